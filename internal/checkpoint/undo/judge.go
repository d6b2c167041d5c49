package undo

import (
	"fmt"
	"slices"

	"guardrails/internal/checkpoint"
)

// This file decides what becomes of one path.

// toTakeBack returns the changes to a path that the undo is about.
func (p *planner) toTakeBack(name string) chain {
	changes := p.chains[name].from(p.Entry)
	if len(changes) == 0 || !changes[0].Database || p.ownsDatabase(changes[0].Unit) {
		return changes
	}
	// What a running program wrote before a call touched its database is kept.
	first := p.firstDeliberate(changes[0].Unit)
	return slices.DeleteFunc(slices.Clone(changes), func(l link) bool { return first != nil && l.entry.Time.Before(first.Time) })
}

// stepFor returns nil for a path that needs no mention.
func (p *planner) stepFor(name string) *Step {
	whole := p.toTakeBack(name)
	if len(whole) == 0 {
		return nil
	}
	step := newStep(name, checkpoint.Version{})
	if step.Action == Error {
		return step
	}
	first, last := whole.metadataChanges()
	if (p.Moment != nil || whole[0].GitSetting && !p.Force) && whole.needsMerge(name) {
		if merged, err := p.merge(step, whole); err == nil {
			whole = chain{merged}
		} else if !p.Force {
			step.Target = whole[0].Before
			step.hold(Newer, err.Error())
			return step
		}
	}
	// A session's undo goes back only to the latest change by someone else. The undo of one call stops there.
	run := whole
	if !p.Force && p.Entry == nil && whole[0].Unit == "" {
		run = whole.lastUnbrokenRun()
	}
	origin := run[0]
	step.Action, step.Target, step.unit, step.database = actionFor(origin.Before), origin.Before, origin.Unit, origin.Database
	step.backTo = origin.Seen
	step.Probable = slices.ContainsFunc(run, link.isProbable)
	earliest := whole[0]
	stopsShort := !earliest.Before.Same(step.Target) && (earliest.Before.Kind != checkpoint.Absent || p.removes(earliest))
	isThere, lacksMetadata := holds(name, step.Target), false
	if first != nil && first.Kind == step.Target.Kind {
		step.Target.Metadata, step.resetsMetadata = first.Metadata, p.Force || step.found.SameMetadata(*last)
		lacksMetadata = !step.found.SameMetadata(step.Target)
	}
	step.inPlace = step.canStay(isThere)
	switch {
	case isThere && lacksMetadata && !step.resetsMetadata:
		step.hold(Newer, "someone else has changed its owner or extended attributes")
	case isThere && !lacksMetadata || step.Action == Remove && !p.removes(origin):
		if stopsShort {
			step.hold(Newer, changedInBetween)
		} else if step.Action == Remove || step.Target.Kind == checkpoint.Folder {
			return nil
		} else {
			step.hold(Unchanged, "")
		}
		return step
	case !p.mayChange(step, run):
	case stopsShort:
		step.Action, step.Reason = Partial, changedInBetween
	case p.Entry != nil:
		step.Reason = describeLater(run[1:])
	}
	return step
}

const changedInBetween = "someone else changed it between two of the session's changes"

// mayChange reports whether it is safe to take back a run of changes. If not, it says why in the step.
func (p *planner) mayChange(step *Step, run chain) bool {
	origin, occupied := run[0], step.found.Kind != checkpoint.Absent
	isOnlyWritten := origin.Database && p.firstDeliberate(origin.Unit) == nil && !p.ownsDatabase(origin.Unit)
	if isOnlyWritten && !slices.Contains(p.Paths, string(origin.Unit)) {
		step.hold(Skip, "a database that was only written to; name it in an undo to restore it")
		return false
	}
	gap := p.contents.Gap(step.Target)
	operation := p.operationOver(step.Path, origin)
	switch {
	case gap != "" && !step.inPlace:
		step.hold(NoCopy, gap.Reason())
	case operation != "" && (!p.Force || !slices.Contains(p.Paths, step.Path)):
		step.hold(Blocked, fmt.Sprintf("part of a git %s that is under way; git %[1]s --abort takes it back", operation))
	case p.Force, step.isIdleLog(), p.isReopenedIndex(origin):
	case p.isOneSessions() && slices.ContainsFunc(run, func(l link) bool { return l.Shared && l.entry != p.Entry }):
		step.hold(Newer, "another session changed it at the same time")
	case p.projectHasMoved(origin):
		step.hold(Newer, "the project's folder has been renamed or removed")
	case occupied && p.holdsOnlyCopy(run) && !p.knowsAllIn(step):
		step.keepAsOnlyCopy("it was moved here from a file which has no copy")
	case p.Entry != nil && !occupied:
		// It was asked for by its id, and nothing is in its way.
		if p.removedByGit(origin) {
			step.hold(Newer, "removed or renamed in git since, or on another branch")
		}
	case !run.isUnbroken():
		step.hold(Newer, "")
	default:
		if reason, theirs := p.changedSince(step.Path, run[len(run)-1]); theirs {
			step.hold(Newer, reason)
		}
	}
	return step.changes()
}

func (p *planner) isOneSessions() bool { return p.Moment == nil || p.Moment.Session != "" }

// removes reports whether the undo of a creation removes the file.
func (p *planner) removes(creation link) bool {
	isLog := creation.Database && creation.Unit != creation.Path
	if main := p.toTakeBack(string(creation.Unit)); isLog && len(main) > 0 {
		// A log that is newer than its database would corrupt it.
		return main[0].Before.Kind != checkpoint.Absent || p.removes(main[0])
	}
	return p.Clean || creation.entry.Cause == checkpoint.ByUndo || p.cameWithAbort(creation)
}
