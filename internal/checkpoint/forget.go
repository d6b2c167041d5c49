package checkpoint

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
)

// Forget deletes every copy of a file, or of the files below a folder, and returns how many there were.
// Another file with the very same content loses its copy too.
func (s *Store) Forget(ctx context.Context, path string) (int, error) {
	doomed := map[string]bool{}
	for id := range s.objects() {
		if pathutil.Inside(sourceOf(s.objectPath(id)), path) {
			doomed[id] = true
		}
	}
	if id, err := IDOf(ctx, path, ""); err == nil {
		doomed[id] = true
	}
	var faults error
	for _, file := range s.entryFiles() {
		if entry, err := readEntry(file); err == nil && entry.forget(path, doomed) {
			faults = errors.Join(faults, s.writeEntry(file, entry))
		}
	}
	purged := 0
	for id := range doomed {
		if err := os.Remove(s.objectPath(id)); err == nil {
			purged++
		} else if !errors.Is(err, fs.ErrNotExist) {
			faults = errors.Join(faults, err)
		}
	}
	if purged > 0 {
		faults = errors.Join(faults, s.MarkPurged())
	}
	return purged, faults
}

// forget marks the entry's versions of a path as gone, adds their ids to doomed, and reports whether there were any.
func (e *Entry) forget(path string, doomed map[string]bool) bool {
	changed := false
	for version, change := range e.versions() {
		if change != nil && version.InStore() && pathutil.Inside(string(change.Path), path) {
			doomed[version.ID] = true
			version.Gap = Forgotten
			changed = true
		}
	}
	return changed
}

func (s *Store) purgeMark() string { return filepath.Join(s.dir, "purged") }

// MarkPurged tells the daemon that copies which it counts on may be gone.
func (s *Store) MarkPurged() error {
	return s.put(func(io.Writer) (string, error) { return s.purgeMark(), nil })
}

// Generation changes when another process deletes copies, or the whole store.
func (s *Store) Generation() files.Version {
	if version := files.VersionOf(s.purgeMark()); version != (files.Version{}) {
		return version
	}
	// Without a mark there would be no telling that the folder was deleted.
	if _, err := os.Stat(s.state); err == nil {
		_ = s.MarkPurged()
	}
	return files.VersionOf(s.purgeMark())
}
