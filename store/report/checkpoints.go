package report

import (
	"context"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/git"
	"guardrails/store/journal"
)

// readCheckpoints finds each session's entries, and what has become of each loss.
func (t *tally) readCheckpoints(ctx context.Context) {
	// A call may have begun long before its loss was seen, so each of these is looked for until it is found.
	unfound := map[string]*Loss{}
	for _, session := range t.sessions {
		for _, loss := range session.allLosses {
			loss.Expired, unfound[loss.ID] = true, loss
		}
	}
	store := checkpoint.In(t.State)
	contents := store.Reader(ctx)
	defer contents.Close()
	// restored has the time of each path's latest undo. The newest entries come first, so it is ready for each loss.
	restored := map[checkpoint.Name]time.Time{}
	check := func(loss *Loss, entry *checkpoint.Entry) {
		delete(unfound, loss.ID)
		loss.Expired = false
		loss.Undone = loss.filesAreBack(entry, restored) && loss.refsAreBack(ctx, entry)
		loss.Unsaved = max(loss.Unsaved, loss.countUnsaved(entry, contents))
	}
	for entry, err := range store.Find(checkpoint.Query{Since: t.Since}) {
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			t.damaged++
		case entry.Cause == checkpoint.ByUndo:
			// One that was cut short has not brought back all that it lists.
			if len(unfound) > 0 && !entry.IsOpen {
				noteRestored(restored, entry)
			}
		case entry.Session != "" && !entry.NotRun && t.matches(journal.AsStored(string(entry.Project)), entry.Session):
			if !entry.IsOpen {
				t.addEntry(entry, store.PositionOf(entry))
			}
			if loss := unfound[entry.ID]; loss != nil {
				check(loss, entry)
			}
		}
	}
	for _, session := range t.sessions {
		slices.Reverse(session.Checkpoints)
	}
	for id, loss := range unfound {
		for entry, err := range store.Find(checkpoint.Query{ID: id, Losses: true}) {
			if err == nil && !entry.NotRun {
				check(loss, entry)
				break
			}
		}
	}
}

func noteRestored(restored map[checkpoint.Name]time.Time, undo *checkpoint.Entry) {
	for _, change := range undo.Changes {
		if restored[change.Path].IsZero() {
			restored[change.Path] = undo.Time
		}
	}
}

func (t *tally) addEntry(entry *checkpoint.Entry, position checkpoint.Position) {
	session := t.session(entry.Session, entry.Time)
	session.Checkpoints = append(session.Checkpoints, position)
	if session.Project == "" {
		session.Project, session.Worktree = journal.AsStored(string(entry.Project)), journal.AsStored(string(entry.Root))
	}
}

// changes are those of an entry that the loss is about.
func (l *Loss) changes(entry *checkpoint.Entry) []checkpoint.Change {
	return slices.DeleteFunc(slices.Clone(entry.Changes), func(change checkpoint.Change) bool {
		if !change.Work || change.Own || change.Harm == "" {
			return true
		}
		return l.Files == len(l.Paths) && !slices.Contains(l.Paths, journal.Path(string(change.Path)))
	})
}

func (l *Loss) filesAreBack(entry *checkpoint.Entry, restored map[checkpoint.Name]time.Time) bool {
	changes := l.changes(entry)
	for _, change := range changes {
		if !restored[change.Path].After(entry.Time) && !checkpoint.Holds(string(change.Path), change.Before) {
			return false
		}
	}
	return len(changes) > 0 || l.Files == 0
}

func (l *Loss) refsAreBack(ctx context.Context, entry *checkpoint.Entry) bool {
	for _, ref := range entry.Refs {
		if !ref.Lost || len(l.Refs) == 0 {
			continue
		}
		isBack := git.At(string(ref.Tree)).Reaches
		if ref.Name == checkpoint.StashRef {
			isBack = git.At(string(ref.Tree)).HasStash
		}
		if !isBack(ctx, ref.Commit) {
			return false
		}
	}
	return true
}

// countUnsaved looks again, as copies may have been dropped or purged since the loss.
func (l *Loss) countUnsaved(entry *checkpoint.Entry, contents *checkpoint.Reader) int {
	unsaved := 0
	for _, change := range l.changes(entry) {
		if contents.Gap(change.Before) != "" {
			unsaved++
		}
	}
	return min(unsaved, l.Files)
}

// checkStashes keeps the stashes that their repository still has.
func (t *tally) checkStashes(ctx context.Context) {
	kept := map[string][]git.Stash{}
	for _, session := range t.sessions {
		if _, read := kept[session.Project]; !read && len(session.Stashes) > 0 {
			kept[session.Project], _ = git.At(session.Project).Stashes(ctx)
		}
		session.Stashes = slices.DeleteFunc(session.Stashes, func(made Commit) bool {
			return !slices.ContainsFunc(kept[session.Project], func(stash git.Stash) bool { return stash.ID == made.ID })
		})
	}
}
