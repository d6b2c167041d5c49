package checkpoint

import (
	"errors"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/fs/files"
)

// The journal has one JSON file for each entry. See Position for its name.
const format = 1

var errNewer = errors.New("a newer Guardrails wrote it")

// CallKey names a call's open entry, which another process may have to close.
type CallKey uint64

func (s *Store) openPath(key CallKey) string {
	return filepath.Join(s.dir, openDir, strconv.FormatUint(uint64(key), 36)+".json")
}

func (s *Store) writeEntry(path string, entry *Entry) error {
	entry.Format = format
	text, err := json.Marshal(entry, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return s.putBytes(path, text)
}

// readEntry never returns nil. With an error, the entry has the fields that came before the damage.
func readEntry(path string) (*Entry, error) {
	entry := &Entry{}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, entry)
	}
	if entry.Format > format {
		err = errNewer
	} else if err == nil && entry.ID == "" {
		err = errors.New("it has no id")
	}
	return entry, err
}

// Write adds an entry to the journal, or replaces it. Its time, id, session and project must not change,
// nor whether it is an undo's.
func (s *Store) Write(entry *Entry) error {
	fields := fieldsOf(entry)
	if entry.Cause == ByUndo && entry.Time.After(s.LastUndo()) {
		if err := errors.Join(s.putBytes(s.undoMark(), nil), os.Chtimes(s.undoMark(), entry.Time, entry.Time)); err != nil {
			return err
		}
	}
	// Renaming first means that a crash never leaves the entry under both its names.
	_ = syscall.Rename(s.pathOf(fields.twin()), s.pathOf(fields))
	return s.writeEntry(s.pathOf(fields), entry)
}

// undoMark is an empty file, whose time is that of the journal's latest undo.
func (s *Store) undoMark() string { return filepath.Join(s.dir, "undone") }

// LastUndo returns when the journal's latest undo began, or zero. It spares a search at each change.
func (s *Store) LastUndo() time.Time {
	info, err := os.Lstat(s.undoMark())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Open writes the entry of a call that is about to run.
func (s *Store) Open(key CallKey, entry *Entry) error { return s.writeEntry(s.openPath(key), entry) }

// Opened returns a call's open entry, or nil. Find reports one that is damaged.
func (s *Store) Opened(key CallKey) *Entry {
	entry, err := readEntry(s.openPath(key))
	if err != nil {
		return nil
	}
	return entry
}

// OpenEntries returns all that Opened would.
func (s *Store) OpenEntries() map[CallKey]*Entry {
	entries := map[CallKey]*Entry{}
	names, _ := os.ReadDir(filepath.Join(s.dir, openDir))
	for _, name := range names {
		key, _ := strconv.ParseUint(strings.TrimSuffix(name.Name(), ".json"), 36, 64)
		if entry := s.Opened(CallKey(key)); entry != nil {
			entries[CallKey(key)] = entry
		}
	}
	return entries
}

// Close moves a call's entry to the journal. One that holds nothing is dropped.
func (s *Store) Close(key CallKey, entry *Entry) error {
	if !entry.IsEmpty() {
		if err := s.Write(entry); err != nil {
			return err
		}
	}
	_ = syscall.Unlink(s.openPath(key))
	return nil
}

// At returns nil if the entry has gone, or can't be read.
func (s *Store) At(position Position) *Entry {
	if fields, ok := position.fields(); ok {
		if entry, err := s.read(fields); err == nil {
			return entry
		}
	}
	return nil
}

// read also finds an entry that has been given its other name since it was listed.
func (s *Store) read(fields nameFields) (*Entry, error) {
	entry, err := readEntry(s.pathOf(fields))
	if errors.Is(err, fs.ErrNotExist) {
		return readEntry(s.pathOf(fields.twin()))
	}
	return entry, err
}

// IsEmpty reports whether an entry records nothing.
func (e *Entry) IsEmpty() bool {
	movedHead := slices.ContainsFunc(e.Heads, func(head Head) bool { return head.Before != "" })
	return len(e.Changes) == 0 && len(e.Refs) == 0 && !movedHead
}

// maxSynced bounds the wait of Sync. The kernel writes the rest within seconds.
const maxSynced = 64

const parallelSyncs = 8

// SyncOpen waits until an open entry, and the first of its copies, would outlast a power cut.
func (s *Store) SyncOpen(key CallKey, entry *Entry) { _ = s.sync(s.openPath(key), entry, maxSynced) }

// SyncUndo is SyncOpen for all copies of an undo, which no hook waits for.
func (s *Store) SyncUndo(entry *Entry) { _ = s.sync(s.openPath(UndoKey), entry, math.MaxInt) }

// Sync is SyncOpen for an entry of the journal.
func (s *Store) Sync(entry *Entry) { _ = s.sync(s.pathOf(fieldsOf(entry)), entry, maxSynced) }

// Import adds an entry whose original is about to be deleted. It waits until all its copies would outlast a power cut.
func (s *Store) Import(entry *Entry) error {
	if err := s.Write(entry); err != nil {
		return err
	}
	return s.sync(s.pathOf(fieldsOf(entry)), entry, math.MaxInt)
}

func (s *Store) sync(entryPath string, entry *Entry, maxFiles int) error {
	var paths []string
	for version := range entry.versions() {
		if version.InStore() && len(paths) < maxFiles {
			paths = append(paths, s.objectPath(version.ID))
			if version.Size > smallFile {
				_, pieces := s.describe(s.objectPath(version.ID))
				paths = append(paths, pieces...)
			}
		}
	}
	paths = append(paths[:min(len(paths), maxFiles)], entryPath, filepath.Dir(entryPath))
	faults := make([]error, len(paths))
	// Flushes that are under way together share one commit of the file system's journal.
	for first := 0; first < len(paths); first += parallelSyncs {
		var flushes sync.WaitGroup
		for i := first; i < min(first+parallelSyncs, len(paths)); i++ {
			flushes.Go(func() { faults[i] = files.Sync(paths[i]) })
		}
		flushes.Wait()
	}
	return errors.Join(faults...)
}

// versions yields each version that an entry names, with its change. That is nil for a ref's pack or a database's dump.
func (e *Entry) versions() iter.Seq2[*Version, *Change] {
	return func(yield func(*Version, *Change) bool) {
		for i := range e.Changes {
			change := &e.Changes[i]
			if !yield(&change.Before, change) || change.After != nil && !yield(change.After, change) {
				return
			}
		}
		for i := range e.Refs {
			if !yield(&e.Refs[i].Pack, nil) {
				return
			}
		}
		if e.Database != nil {
			yield(&e.Database.Dump, nil)
		}
	}
}
