package checkpoint

import (
	"os"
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
	// Without the time, the model is only not told.
	_ = os.Chtimes(s.UndoLock(), entry.Ended, entry.Ended)
	return nil
}

// UndosAfter returns those that ended after a time, oldest first, and the time to give next. If there are none it costs one stat.
func (s *Store) UndosAfter(since time.Time) (undos []*Entry, next time.Time) {
	const longestUndo = time.Hour
	info, err := os.Stat(s.UndoLock())
	if err != nil || !info.ModTime().After(since) {
		return nil, since
	}
	next = info.ModTime()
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
