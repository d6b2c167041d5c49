package undo

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"guardrails/internal/checkpoint"
)

// keepAsOnlyCopy leaves a file alone because its content lies nowhere else.
func (s *Step) keepAsOnlyCopy(reason string) {
	if s.writes() {
		s.hold(Blocked, reason)
	} else {
		s.hold(Skip, reason)
	}
}

// keepMovedWork leaves a moved file where it is if its old name can't be restored.
func (p *planner) keepMovedWork() {
	if p.Force {
		return
	}
	stranded := map[string]string{}
	inPlace := map[uint64]string{}
	for name, step := range p.steps {
		if step.Action == Unchanged && step.found.Kind == checkpoint.File {
			inPlace[step.found.Stamp] = name
		}
		for _, l := range p.chains[name] {
			movedAway := l.Work && !l.Scratch && l.Before.Size > 0 && l.After != nil && l.After.Kind == checkpoint.Absent
			if movedAway && step.Action.isHeld() && l.Before.ID != "" {
				stranded[l.Before.ID] = name
			}
		}
	}
	for name, step := range p.steps {
		if !step.changes() || step.found.Kind != checkpoint.File {
			continue
		}
		for _, l := range p.chains[name].from(p.Entry) {
			if l.After != nil && stranded[l.After.ID] != "" && l.After.ID != step.Target.ID {
				step.keepAsOnlyCopy("it was moved here from " + path.Base(stranded[l.After.ID]) + ", which is not restored")
			}
		}
		// On macOS, names that differ only in case or in how an accent is written are one file.
		if twin := inPlace[step.found.Stamp]; twin != "" && strings.EqualFold(norm.NFC.String(twin), norm.NFC.String(name)) {
			step.hold(Skip, "it is the same file as "+path.Base(twin))
		}
	}
}

// knowsAllIn reports whether a step is for a folder whose files are each judged by themselves.
func (p *planner) knowsAllIn(step *Step) bool {
	entries, err := os.ReadDir(step.Path)
	isUnknown := func(entry os.DirEntry) bool { return len(p.chains[step.Path+"/"+entry.Name()]) == 0 }
	return step.found.Kind == checkpoint.Folder && !step.writes() && err == nil && !slices.ContainsFunc(entries, isUnknown)
}

// holdsOnlyCopy reports whether one of a path's changes moved a file there whose original can't be brought back.
func (p *planner) holdsOnlyCopy(history chain) bool {
	return slices.ContainsFunc(history, func(arrival link) bool {
		if !arrival.MovedHere && (arrival.After == nil || arrival.After.Gap == "") {
			return false
		}
		sources := sourcesOf(arrival)
		if len(sources) == 0 {
			// It came from a place that is never copied.
			return arrival.MovedHere
		}
		return slices.ContainsFunc(sources, func(source *checkpoint.Change) bool {
			earlier := slices.DeleteFunc(slices.Clone(p.chains[string(source.Path)]), func(item link) bool {
				return !item.entry.Time.Before(arrival.entry.Time)
			})
			return p.contents.Gap(source.Before) != "" || p.holdsOnlyCopy(earlier)
		})
	})
}

// sourcesOf returns the changes of the same call that a file may have been moved from.
func sourcesOf(arrival link) []*checkpoint.Change {
	var vanished []*checkpoint.Change
	arrivals := 0
	for i := range arrival.entry.Changes {
		change := &arrival.entry.Changes[i]
		if change.MovedHere {
			arrivals++
		}
		switch {
		case change.Path == arrival.Path, change.Staged, change.Before.Kind != checkpoint.File:
		case arrival.After != nil && change.Before.Same(*arrival.After):
			return []*checkpoint.Change{change}
		case change.After == nil || change.After.Kind == checkpoint.Absent:
			vanished = append(vanished, change)
		}
	}
	// The call may have changed the file after it moved it.
	if arrival.MovedHere && len(vanished) >= arrivals {
		return vanished
	}
	return nil
}
