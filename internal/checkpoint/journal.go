package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/fs/files"
)

// The journal has one JSON file for each entry, named by its time and id so that names sort by age.
const format = 1

func (s *Store) entryPath(entry *Entry) string {
	return filepath.Join(s.dir, journalDir, fmt.Sprintf("%019d-%s.json", entry.Time.UnixNano(), filepath.Base(entry.ID)))
}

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
	return s.put(func(out io.Writer) (string, error) {
		_, err := out.Write(text)
		return path, err
	})
}

func readEntry(path string) (*Entry, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var entry Entry
	err = json.Unmarshal(text, &entry)
	if err == nil && entry.Format > format {
		err = errNewer
	}
	if err != nil {
		return nil, fmt.Errorf("%s can't be read: %w", path, err)
	}
	return &entry, nil
}

var errNewer = errors.New("a newer Guardrails wrote it")

// Write adds an entry to the journal, or replaces it.
func (s *Store) Write(entry *Entry) error { return s.writeEntry(s.entryPath(entry), entry) }

// Open writes the entry of a call that is about to run.
func (s *Store) Open(key CallKey, entry *Entry) error { return s.writeEntry(s.openPath(key), entry) }

// Opened returns a call's open entry, or nil.
func (s *Store) Opened(key CallKey) *Entry {
	entry, _ := readEntry(s.openPath(key))
	return entry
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

// IsEmpty reports whether an entry records nothing.
func (e *Entry) IsEmpty() bool {
	movedHead := slices.ContainsFunc(e.Heads, func(head Head) bool { return head.Before != "" })
	return len(e.Changes) == 0 && len(e.Refs) == 0 && !movedHead
}

// maxSynced bounds the wait of Sync. The kernel writes the rest within seconds.
const maxSynced = 64

// SyncOpen waits until an open entry, and the first of its copies, would outlast a power cut.
func (s *Store) SyncOpen(key CallKey, entry *Entry) { _ = s.sync(s.openPath(key), entry, maxSynced) }

// Sync is SyncOpen for an entry of the journal.
func (s *Store) Sync(entry *Entry) { _ = s.sync(s.entryPath(entry), entry, maxSynced) }

// Import adds an entry whose original is about to be deleted. It waits until all its copies would outlast a power cut.
func (s *Store) Import(entry *Entry) error {
	if err := s.Write(entry); err != nil {
		return err
	}
	return s.sync(s.entryPath(entry), entry, math.MaxInt)
}

func (s *Store) sync(entryPath string, entry *Entry, maxCopies int) error {
	var paths []string
	for version := range entry.versions() {
		if version.InStore() && len(paths) < maxCopies {
			paths = append(paths, s.objectPath(version.ID))
		}
	}
	var faults error
	for _, path := range append(paths, entryPath, filepath.Dir(entryPath)) {
		faults = errors.Join(faults, files.Sync(path))
	}
	return faults
}

// versions yields each version that an entry names, with its change. That is nil for a ref's pack.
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
	}
}

// entryFiles lists the open entries, then the others from the newest.
func (s *Store) entryFiles() []string {
	var paths []string
	for _, folder := range []string{openDir, journalDir} {
		names, _ := os.ReadDir(filepath.Join(s.dir, folder))
		for _, name := range slices.Backward(names) {
			paths = append(paths, filepath.Join(s.dir, folder, name.Name()))
		}
	}
	return paths
}

// Entries returns those that a filter keeps, newest first, and says what is wrong with any that can't be read.
func (s *Store) Entries(keep func(*Entry) bool) ([]*Entry, error) {
	// A call that was closed while the files were listed has both an open entry and a closed one, which comes later.
	byName := map[string]*Entry{}
	var faults error
	for _, path := range s.entryFiles() {
		entry, err := readEntry(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			faults = errors.Join(faults, err)
		case keep(entry):
			byName[s.entryPath(entry)] = entry
		default:
			delete(byName, s.entryPath(entry))
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *Entry) int { return b.Time.Compare(a.Time) }), faults
}
