package undo

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/git"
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
	sessions := map[string]bool{}
	for _, entry := range p.Entries {
		sessions[entry.Whose()] = true
	}
	rewound := *p.Moment
	if len(sessions) == 1 {
		rewound.Session = cmp.Or(rewound.Session, p.Entries[0].Whose())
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
			if rewound := l.entry.Rewound; isGone {
				continue
			} else if rewound != nil && !rewound.Time.Before(p.Moment.Time) {
				later = append(later, rewound)
			} else {
				kept = append(kept, l)
			}
		}
		slices.Reverse(kept)
		if chains[name] = kept; len(kept) == 0 {
			delete(chains, name)
		}
	}
}

// unstageSteps take out of the index what the sessions wrote and the rewind takes back, or the next commit would hold it.
func (p *planner) unstageSteps(planned []*Step, moves []*RefStep) []*Step {
	isPlanned := map[string]bool{}
	for _, step := range planned {
		isPlanned[step.Path] = true
	}
	byTree := map[string][]string{}
	for _, step := range p.sortedSteps() {
		if tree := p.workTreeOf(step.Path); tree != nil && step.changes() && !isPlanned[step.Path] {
			status := tree.status()[step.Path]
			if status.State == git.Changed && status.Staged != git.Unchanged && p.wroteItself(step.Path, status.IndexID) {
				byTree[tree.root] = append(byTree[tree.root], step.Path)
			}
		}
	}
	for _, root := range slices.Sorted(maps.Keys(byTree)) {
		head := "HEAD"
		if move := moveIn(moves, root); move != nil {
			head = move.Commit
		}
		planned = append(planned, p.trees[root].unstage(byTree[root], head)...)
	}
	return planned
}

// unstage gives some paths in the index the version of a commit.
func (t *workTree) unstage(names []string, commit string) []*Step {
	committed := map[string]git.TreeEntry{}
	entries, _ := t.repo.Tree(t.ctx, commit)
	for _, entry := range entries {
		if entry.IsBlob() {
			committed[t.root+"/"+entry.Name] = entry
		}
	}
	var ids []string
	for _, name := range names {
		ids = append(ids, t.index()[name].ID, committed[name].ID)
	}
	t.measure(ids...)
	var steps []*Step
	for _, name := range names {
		target, found := t.blob(committed[name].ID, committed[name].Mode), t.indexedVersion(name)
		if target.ID == committed[name].ID && target.ID != t.index()[name].ID {
			steps = append(steps, &Step{Path: name, Action: actionFor(target), Target: target, Staged: true, found: found})
		}
	}
	return steps
}

// ownsDatabase reports whether a rewind takes back plain writes to a database: nobody else has written to it, or has it open.
func (p *planner) ownsDatabase(database checkpoint.Name) bool {
	if p.Moment == nil {
		return false
	}
	for _, suffix := range databaseSuffixes {
		name := string(database) + suffix
		changes := p.chains[name]
		if len(changes) == 0 || suffix == "-shm" {
			continue
		} else if last := changes[len(changes)-1]; !changes.isUnbroken() || last.After == nil {
			return false
		} else if !holds(name, *last.After) && !p.isAsLeft(database) {
			return false
		}
	}
	return len(usersOf(p.ctx, []string{string(database)})) == 0
}
