package checkpoint

import (
	"os"
	"slices"
	"time"
)

// UndoLock is the path of the file that an undo holds while it runs. Its time is the end of the latest undo.
func (s *Store) UndoLock() string { return s.dir + "/undo.lock" }

// TempDir is a private folder for files that are needed for a moment.
func (s *Store) TempDir() string { return s.dir + "/" + tempDir }

// WriteUndo adds the entry of an undo that has ended to the journal.
func (s *Store) WriteUndo(entry *Entry) error {
	if err := s.Write(entry); err != nil {
		return err
	}
	// Without the time the daemon does not learn of the undo, but the files are back all the same.
	_ = os.Chtimes(s.UndoLock(), entry.Ended, entry.Ended)
	return nil
}

// LastUndo returns when the latest undo ended, or zero. It spares a search at each change.
func (s *Store) LastUndo() time.Time {
	info, err := os.Stat(s.UndoLock())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// UndosAfter returns those that ended after a time, oldest first, and the time to give next. If there are none it costs one stat.
func (s *Store) UndosAfter(since time.Time) (undos []*Entry, next time.Time) {
	const longestUndo = time.Hour
	if next = s.LastUndo(); !next.After(since) {
		return nil, since
	}
	for entry, err := range s.Find(Query{Since: since.Add(-longestUndo), Undos: true, Finished: true, OldestFirst: true}) {
		if err == nil && entry.Ended.After(since) {
			undos = append(undos, entry)
			// Some file systems round a time down.
			if entry.Ended.After(next) {
				next = entry.Ended
			}
		}
	}
	return undos, next
}

// Restore is one change of an undo.
type Restore struct {
	*Change
	Undo *Entry
}

// Restores has what undos did to each path, oldest first.
type Restores map[Name][]Restore

// RestoresSince leaves out an undo that is open, as it has not brought back all that it lists.
func (s *Store) RestoresSince(since time.Time) Restores {
	restores := Restores{}
	undos, _ := s.List(Query{Since: since, Undos: true, Finished: true, OldestFirst: true})
	for _, undo := range undos {
		restores.Add(undo)
	}
	return restores
}

// Add takes in an undo that is later than the others.
func (r Restores) Add(undo *Entry) {
	for i := range undo.Changes {
		if change := &undo.Changes[i]; change.After != nil {
			r[change.Path] = append(r[change.Path], Restore{change, undo})
		}
	}
}

// BackSince returns when an undo took back one of an entry's changes. It is zero if none has, or if that was undone in turn.
func (r Restores) BackSince(entry *Entry, change *Change) (since time.Time) {
	// An undo may go further back than the change, or merge it with later edits. So several versions may have the work.
	withWork, withoutWork := []Version{change.Before}, []Version{}
	// A log that the call removed may have been absent at an earlier time too.
	if isLog := change.Database && change.Path != change.Unit; change.After != nil && !isLog {
		withoutWork = append(withoutWork, *change.After)
	}
	for _, restore := range r[change.Path] {
		// A merge that is reopened brings back its whole index, with its files as one unit.
		isSamePlace := restore.Staged == change.Staged || change.Staged && restore.Unit != ""
		switch target := *restore.After; {
		case !isSamePlace || !restore.Undo.Time.After(entry.Time):
		case slices.ContainsFunc(withoutWork, target.Same) && !slices.ContainsFunc(withWork, target.Same):
			since = time.Time{}
		case since.IsZero() && (restore.BackTo <= change.Seen || slices.ContainsFunc(withWork, target.Same)):
			since = restore.Undo.Time
			withWork, withoutWork = append(withWork, target), append(withoutWork, restore.Before)
		}
	}
	return since
}
