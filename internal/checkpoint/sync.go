package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"guardrails/internal/fs/files"
)

// SyncOpen waits until an open entry and all its copies would outlast a power cut, or until the context ends.
func (s *Store) SyncOpen(ctx context.Context, key CallKey, entry *Entry) error {
	paths, done := append(s.filesOf(entry), s.openPath(key)), make(chan error, 1)
	// One flush can hang for seconds behind a busy disk.
	go func() { done <- s.sync(paths...) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Sync is SyncOpen for an entry of the journal, however long it takes.
func (s *Store) Sync(entry *Entry) error {
	return s.sync(append(s.filesOf(entry), s.pathOf(fieldsOf(entry)))...)
}

// Import adds an entry whose original is about to be deleted. It waits until all its copies would outlast a power cut.
func (s *Store) Import(entry *Entry) error {
	if err := s.Write(entry); err != nil {
		return err
	}
	return s.Sync(entry)
}

// filesOf lists the files of the store that hold an entry's copies.
func (s *Store) filesOf(entry *Entry) []string {
	var paths []string
	mirrors := map[string]bool{}
	for version := range entry.versions() {
		switch {
		case version.Kind != File || version.Gap != "":
		case s.Has(version.ID):
			paths = append(paths, s.objectPath(version.ID))
			if version.Size > smallFile {
				_, pieces := s.describe(s.objectPath(version.ID))
				paths = append(paths, pieces...)
			}
		case version.Repository != "":
			mirrors[s.mirrorDir(string(version.Repository), version.ID)] = true
		}
	}
	for dir := range mirrors {
		eachFile(dir, func(path string, _ fs.FileInfo) { paths = append(paths, path) })
	}
	return paths
}

// sync flushes some files of the store, and the folders that lead to them.
func (s *Store) sync(paths ...string) error {
	// Flushes that are under way together share one commit of the file system's journal.
	const parallel = 32
	all := map[string]bool{s.state: true}
	for _, path := range paths {
		for ; !all[path] && len(path) > len(s.state); path = filepath.Dir(path) {
			all[path] = true
		}
	}
	shares := slices.Collect(slices.Chunk(slices.Collect(maps.Keys(all)), (len(all)+parallel-1)/parallel))
	faults := make([]error, len(shares))
	var flushes sync.WaitGroup
	flush := fsync
	for i, share := range shares {
		flushes.Go(func() {
			for _, path := range share {
				faults[i] = cmp.Or(faults[i], flush(path))
			}
		})
	}
	flushes.Wait()
	if runtime.GOOS == "darwin" {
		// There fsync stops at the drive's cache. To empty that is slow, and once is enough.
		faults = append(faults, files.Sync(s.dir))
	}
	return errors.Join(faults...)
}

// fsync is a variable so that tests can see what is flushed.
var fsync = func(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// Some file systems can't flush a folder.
	if err := syscall.Fsync(int(file.Fd())); !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}
