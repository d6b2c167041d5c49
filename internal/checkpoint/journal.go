package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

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
	// What it replaces may have been flushed for a promise.
	return s.put(path, text, entry.Promised && files.Exists(path))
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
	// Renaming first means that a crash never leaves the entry under both its names.
	_ = syscall.Rename(s.pathOf(fields.twin()), s.pathOf(fields))
	return s.writeEntry(s.pathOf(fields), entry)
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

// OpenKeys lists the calls that have an open entry.
func (s *Store) OpenKeys() (keys []CallKey) {
	names, _ := os.ReadDir(filepath.Join(s.dir, openDir))
	for _, name := range names {
		key, _ := strconv.ParseUint(strings.TrimSuffix(name.Name(), ".json"), 36, 64)
		keys = append(keys, CallKey(key))
	}
	return keys
}

// OpenEntries returns all that Opened would.
func (s *Store) OpenEntries() map[CallKey]*Entry {
	entries := map[CallKey]*Entry{}
	for _, key := range s.OpenKeys() {
		if entry := s.Opened(key); entry != nil {
			entries[key] = entry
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
		if entry.Promised {
			// The open entry was flushed, and must not go before this one is.
			_ = s.sync(s.pathOf(fieldsOf(entry)))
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
