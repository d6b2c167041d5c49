package mechanics

import (
	"slices"

	"guardrails/internal/effects"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

// othersWork lists the work that an effect destroys and that is not the session's own, exempt or a mere duplicate.
func (t *evaluation) othersWork(e *effects.Effect) []string {
	var names []string
	mayBeDuplicates := effects.Is[effects.Delete](e) && t.Ledger.Owners != nil
	for _, file := range t.Impact.Of(t.ctx, e).Work() {
		if !t.Ledger.OwnsWork(file) && !t.exempted.Covers(file.Path) {
			names = append(names, file.Path)
			mayBeDuplicates = mayBeDuplicates && file.Staged == ""
		}
	}
	if len(names) == 0 || !mayBeDuplicates {
		return names
	}
	doomed, isWhole := t.doomedFiles()
	if !isWhole {
		return names
	}
	duplicates := t.Ledger.Owners.Duplicates(names, doomed)
	if slices.ContainsFunc(names, func(name string) bool { return !duplicates[name] }) {
		return names
	}
	return nil
}

// doomedFiles returns those that the call deletes or writes, and reports whether it can harm no others.
func (t *evaluation) doomedFiles() (doomed map[string]bool, isWhole bool) {
	doomed = map[string]bool{}
	for i := range t.Call.Effects {
		e := &t.Call.Effects[i]
		switch e.What.(type) {
		case effects.Delete, effects.Write:
			loss := t.Impact.Of(t.ctx, e)
			if loss.Unsure || loss.Partial || len(loss.Output) > 0 || e.Unknown != "" {
				return nil, false
			}
			for _, file := range loss.Files {
				doomed[file.Path] = true
			}
		default:
			if !impact.ReadsOnly(t.Call.Effects[i : i+1]) {
				return nil, false
			}
		}
	}
	return doomed, true
}

// describeLoss names what an effect destroys after a verb such as "deletes". If that is nothing it returns "",
// or unknown if it can't be told.
func (t *evaluation) describeLoss(e *effects.Effect, verb, unknown string) string {
	loss, names := t.Impact.Of(t.ctx, e), t.othersWork(e)
	switch {
	case loss.Unpushed != "" && !t.Ledger.Created(loss.Unpushed+"/.git"):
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

// list counts some files, and names the first few. A yes covers all of them, and no others.
func (t *evaluation) list(files []string) string {
	var names []string
	for _, name := range files {
		names = append(names, t.short(name))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	t.bind(names...)
	return textutil.Count(len(names), "file") + ": " + textutil.Some(names, 3)
}

const deletesWork = "deletes, with no copy in git,"

func (t *evaluation) deletedWork(e *effects.Effect) string {
	return t.describeLoss(e, deletesWork, "deletes "+t.short(t.target(e))+", which could not be checked for unsaved work")
}

// workAtRisk lists what the call's recursive deletes and discards destroy, whether or not a rule objects.
func (t *evaluation) workAtRisk() []string {
	var names []string
	for i := range t.Call.Effects {
		e := &t.Call.Effects[i]
		isSweeping := effects.Is[effects.Discard](e) || effects.Is[effects.Delete](e) && (e.Recursive || t.isPrecious(e))
		if !isSweeping || e.Origin.Trusted {
			continue
		}
		for _, file := range t.Impact.Of(t.ctx, e).Work() {
			names = append(names, file.Path)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
