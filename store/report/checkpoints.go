package report

import (
	"context"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/database"
	"guardrails/internal/git"
	"guardrails/store/journal"
)

// readCheckpoints finds each session's entries.
func (t *tally) readCheckpoints(ctx context.Context) {
	store := checkpoint.In(t.State)
	for entry, err := range store.Find(checkpoint.Query{Since: t.Since, OldestFirst: true}) {
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			t.damaged++
		case entry.Cause == checkpoint.ByUndo, entry.Session == "", entry.NotRun, entry.IsOpen:
		case t.matches(journal.AsStored(string(entry.Project)), entry.Session):
			t.addEntry(entry, store.PositionOf(entry))
		}
	}
}

// restore is what the latest undo made of a path.
type restore struct {
	time    time.Time
	version checkpoint.Version
}

// checkLosses finds what has become of each loss. If time runs out, a loss counts as not undone.
func (t *tally) checkLosses(ctx context.Context) {
	unfound, oldest := map[string]*Loss{}, t.Now
	for _, session := range t.sessions {
		for _, loss := range session.allLosses {
			unfound[loss.ID] = loss
			if loss.Time.Before(oldest) {
				oldest = loss.Time
			}
		}
	}
	if len(unfound) == 0 {
		return
	}
	store := checkpoint.In(t.State)
	contents := store.Reader(ctx)
	defer contents.Close()
	restored := latestRestores(store, oldest.Add(-time.Minute))
	databases, _ := store.List(checkpoint.Query{Databases: true, Since: oldest.Add(-time.Minute)})
	for _, entry := range databases {
		if loss := unfound[entry.ID]; loss != nil {
			loss.Database, loss.Undone = entry.Database.Address, database.IsUndone(entry, databases)
			loss.Expired = contents.Gap(entry.Database.Dump) != ""
			delete(unfound, entry.ID)
		}
	}
	// A call may have begun long before its loss was seen, so the search goes on until all are found.
	for entry, err := range store.Find(checkpoint.Query{Losses: true}) {
		if ctx.Err() != nil {
			return
		} else if len(unfound) == 0 {
			break
		} else if err != nil || entry.NotRun || unfound[entry.ID] == nil {
			continue
		}
		loss := unfound[entry.ID]
		loss.Undone = loss.filesAreBack(entry, restored) && loss.refsAreBack(ctx, entry)
		loss.Unsaved = max(loss.Unsaved, loss.countUnsaved(entry, contents))
		delete(unfound, entry.ID)
		if len(unfound) == 0 {
			// Asking for one more loss could list the whole history.
			break
		}
	}
	for _, loss := range unfound {
		loss.Expired = true
	}
	t.closeOldLosses()
}

// latestRestores leaves out an undo that was cut short, as it has not brought back all that it lists.
func latestRestores(store *checkpoint.Store, since time.Time) map[checkpoint.Name]restore {
	restored := map[checkpoint.Name]restore{}
	for undo, err := range store.Find(checkpoint.Query{Since: since, Undos: true, Finished: true, OldestFirst: true}) {
		if err != nil {
			continue
		}
		for _, change := range undo.Changes {
			if change.After != nil {
				restored[change.Path] = restore{undo.Time, *change.After}
			}
		}
	}
	return restored
}

func (t *tally) addEntry(entry *checkpoint.Entry, position checkpoint.Position) {
	session := t.session(entry.Session, entry.Time)
	session.isEarlier = false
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

func (l *Loss) filesAreBack(entry *checkpoint.Entry, restored map[checkpoint.Name]restore) bool {
	changes := l.changes(entry)
	for _, change := range changes {
		// An undo may have merged the work with later edits. One that leaves the file as the call did has lost it again.
		latest := restored[change.Path]
		wasUndone := latest.time.After(entry.Time) && (change.After == nil || !latest.version.Same(*change.After))
		if !wasUndone && !checkpoint.Holds(string(change.Path), change.Before) {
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
