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
	since := oldest.Add(-time.Minute)
	restores := store.RestoresSince(since)
	databases, _ := store.List(checkpoint.Query{Databases: true, Since: since})
	for _, entry := range databases {
		if loss := unfound[entry.ID]; loss != nil {
			loss.Database, loss.Undone = entry.Database.Address, database.IsUndone(entry, databases)
			loss.Expired, loss.NeedsAdmin = contents.Gap(entry.Database.Dump) != "", entry.Database.Lacks != ""
			if !loss.Undone {
				loss.Entry = entry
			}
			delete(unfound, entry.ID)
		}
	}
	// A call may have begun long before its loss was seen, so the search goes on until all are found.
	for entry, err := range store.Find(checkpoint.Query{Losses: true}) {
		if ctx.Err() != nil {
			return
		} else if err == nil && !entry.NotRun && unfound[entry.ID] != nil {
			unfound[entry.ID].check(ctx, entry, restores, contents)
			delete(unfound, entry.ID)
		}
		// Asking for one more loss could list the whole history.
		if len(unfound) == 0 {
			break
		}
	}
	for _, loss := range unfound {
		loss.Expired = true
	}
	t.closeOldLosses()
}

func (l *Loss) check(ctx context.Context, entry *checkpoint.Entry, restores checkpoint.Restores, contents *checkpoint.Reader) {
	l.Undone = l.filesAreBack(entry, restores) && l.refsAreBack(ctx, entry)
	if !l.Undone {
		l.Entry = entry
	}
	l.Unsaved = max(l.Unsaved, l.countUnsaved(entry, contents))
	l.UnsavedRefs = min(len(slices.DeleteFunc(l.refs(entry), contents.HasRef)), len(l.Refs))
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

// refs are those of an entry that the loss is about.
func (l *Loss) refs(entry *checkpoint.Entry) []checkpoint.RefChange {
	return slices.DeleteFunc(slices.Clone(entry.Refs), func(ref checkpoint.RefChange) bool { return !ref.Lost || len(l.Refs) == 0 })
}

// withLogs returns a change and, for a database, those of its log files. The lost rows may have been in a log alone.
func withLogs(entry *checkpoint.Entry, change checkpoint.Change) []checkpoint.Change {
	if !change.Database {
		return []checkpoint.Change{change}
	}
	return slices.DeleteFunc(slices.Clone(entry.Changes), func(other checkpoint.Change) bool { return other.Unit != change.Unit })
}

func (l *Loss) filesAreBack(entry *checkpoint.Entry, restores checkpoint.Restores) bool {
	isLost := func(change checkpoint.Change) bool {
		return restores.BackSince(entry, &change).IsZero() && !checkpoint.Holds(string(change.Path), change.Before)
	}
	changes := l.changes(entry)
	for _, change := range changes {
		if slices.ContainsFunc(withLogs(entry, change), isLost) {
			return false
		}
	}
	return len(changes) > 0 || l.Files == 0
}

func (l *Loss) refsAreBack(ctx context.Context, entry *checkpoint.Entry) bool {
	for _, ref := range l.refs(entry) {
		isBack := git.At(string(ref.Tree)).Reaches
		if ref.IsStash() {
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
	lacksCopy := func(change checkpoint.Change) bool { return contents.Gap(change.Before) != "" }
	unsaved := 0
	for _, change := range l.changes(entry) {
		if slices.ContainsFunc(withLogs(entry, change), lacksCopy) {
			unsaved++
		}
	}
	return min(unsaved, l.Files)
}
