package mechanics

import (
	"slices"

	"guardrails/internal/effects"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

func (t *trial) assessor() *impact.Assessor {
	if t.Impact == nil {
		t.Impact = impact.New(t.World, impact.Place{Home: t.home(), Root: t.root()}, t.Dir, t.effects)
	}
	return t.Impact
}

// othersWork lists the work that an effect destroys and that is neither the session's own nor exempt.
func (t *trial) othersWork(e *effects.Effect) []string {
	var names []string
	for _, file := range t.assessor().Of(t.ctx, e).Work() {
		if !t.ownsWork(file) && !t.Policy.exempts(file.Path, t) {
			names = append(names, file.Path)
		}
	}
	return names
}

// describeLoss names what an effect destroys after a verb such as "deletes". If that is nothing it returns "",
// or unknown if it can't be told.
func (t *trial) describeLoss(e *effects.Effect, verb, unknown string) string {
	loss, names := t.assessor().Of(t.ctx, e), t.othersWork(e)
	switch {
	case loss.Unpushed != "" && !t.owns(loss.Unpushed+"/.git"):
		return "deletes the repository " + t.short(loss.Unpushed) + ", which has commits or stashes that were never pushed"
	case len(names) > 0 && loss.Unsure:
		return verb + " at least " + t.list(names)
	case len(names) > 0:
		return verb + " " + t.list(names)
	case loss.Unsure:
		return unknown
	}
	return ""
}

// list counts some files, and names the first few.
func (t *trial) list(files []string) string {
	var names []string
	for _, name := range files {
		names = append(names, t.short(name))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return textutil.Count(len(names), "file") + ": " + textutil.Some(names, 3)
}

const deletesWork = "deletes, with no copy in git,"

func (t *trial) deletedWork(e *effects.Effect) string {
	return t.describeLoss(e, deletesWork, "deletes "+t.short(t.target(e))+", which could not be checked for unsaved work")
}

// noteWorkAtRisk lists what the call's recursive deletes and discards destroy, whichever rule spoke of them.
func (t *trial) noteWorkAtRisk() {
	for i := range t.effects {
		e := &t.effects[i]
		sweeping := effects.Is[effects.Discard](e) || effects.Is[effects.Delete](e) && (e.Recursive || t.isPrecious(e))
		if !sweeping || e.Origin.Trusted {
			continue
		}
		loss := t.assessor().Of(t.ctx, e)
		hasWork := len(loss.Work()) > 0
		for _, file := range loss.Files {
			if file.Worth == impact.Work {
				t.AtRisk = append(t.AtRisk, file.Path)
			} else if hasWork {
				t.Alongside = append(t.Alongside, file.Path)
			}
		}
		if loss.Unpushed != "" {
			t.Unsaveable = "commits are not copied"
		} else if loss.Unsure {
			t.Unsaveable = "not all the files could be listed"
		}
	}
	t.AtRisk = slices.Compact(slices.Sorted(slices.Values(t.AtRisk)))
	t.Alongside = slices.Compact(slices.Sorted(slices.Values(t.Alongside)))
}
