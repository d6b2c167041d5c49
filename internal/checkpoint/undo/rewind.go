package undo

import (
	"cmp"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
)

// A rewind is the undo of all that some sessions did from a moment on, with these differences:
// created files go too, edits by others are merged (merge.go), and commits can be taken back (commits.go).

// maxBackgroundTime is how long before a moment a call may have begun that was still running then.
const maxBackgroundTime = 24 * time.Hour

// SelectMoment selects what was done from a moment on. With no session that is the work in the scope's worktree,
// or if there is none, in the project's other worktrees. Earlier rewinds count as part of the work.
func (u *Undoer) SelectMoment(moment checkpoint.Moment, scope Scope) Selection {
	selection := Selection{Moment: &moment, Clean: true}
	var elsewhere []*checkpoint.Entry
	for entry, err := range u.store.Find(checkpoint.Query{Since: moment.Time.Add(-maxBackgroundTime), OldestFirst: true}) {
		switch {
		case err != nil:
			selection.Damaged = append(selection.Damaged, err)
		case !cutTo(moment, entry):
		case moment.Session != "" || scope.coversWorktree(entry):
			selection.Entries = append(selection.Entries, entry)
		case scope.Covers(entry):
			elsewhere = append(elsewhere, entry)
		}
	}
	if len(selection.Entries) == 0 {
		selection.Entries = elsewhere
	}
	selection.Damaged = damagedSince(selection.Damaged, moment.Time)
	return selection
}

// cutTo leaves in an entry what was done from a moment on, and reports whether there is any.
func cutTo(moment checkpoint.Moment, entry *checkpoint.Entry) bool {
	if rewound := entry.Rewound; rewound != nil {
		// One that went further back is taken back too, unless that would bring back another session's work.
		isWithin := moment.Session == "" || rewound.Session == moment.Session || rewound.Session == "" && !rewound.Time.Before(moment.Time)
		return isWithin && !entry.Time.Before(moment.Time)
	} else if !isSessionsStep(entry) || moment.Session != "" && entry.Session != moment.Session {
		return false
	} else if !entry.Time.Before(moment.Time) {
		return true
	}
	entry.Refs, entry.Heads = nil, nil
	entry.Changes = slices.DeleteFunc(entry.Changes, func(change checkpoint.Change) bool { return entry.TimeOf(&change).Before(moment.Time) })
	return len(entry.Changes) > 0
}

// rewound is what the plan's own entry says of its reach. It is nil for an ordinary undo.
func (p *planner) rewound() *checkpoint.Moment {
	if p.Entry != nil && p.Entry.Rewound != nil {
		return &checkpoint.Moment{Time: p.Entry.Time, Session: p.Entry.Rewound.Session}
	} else if p.Moment == nil {
		return nil
	}
	rewound, first := *p.Moment, p.Entries[0].Whose()
	if !slices.ContainsFunc(p.Entries, func(entry *checkpoint.Entry) bool { return entry.Whose() != first }) {
		rewound.Session = cmp.Or(rewound.Session, first)
	}
	return &rewound
}

// dropRewound removes each earlier rewind that went no further back than this one, with the changes that it took back.
func (p *planner) dropRewound(chains map[string]chain) {
	for name, changes := range chains {
		var kept chain
		var later []*checkpoint.Moment
		for _, l := range slices.Backward(changes) {
			isGone := slices.ContainsFunc(later, func(m *checkpoint.Moment) bool {
				return !l.entry.TimeOf(l.Change).Before(m.Time) && (m.Session == "" || m.Session == l.entry.Whose())
			})
			switch rewound := l.entry.Rewound; {
			case isGone:
			case rewound != nil && !rewound.Time.Before(p.Moment.Time):
				later = append(later, rewound)
			default:
				kept = append(kept, l)
			}
		}
		slices.Reverse(kept)
		chains[name] = kept
		if len(kept) == 0 {
			delete(chains, name)
		}
	}
}
