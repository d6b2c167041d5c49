// Package checkpoint stores copies of files by their content, with a journal of which call changed what.
// Package track fills it, and package undo puts files back.
//
// The daemon, one-shot runs and commands use one store at the same time. So every file in it is written
// under a temporary name and then renamed, and a copy is always in place before an entry names it.
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/socket"
)

// Limits bound what is kept.
type Limits struct {
	// File, Project and Store are in bytes. Project bounds the copies of a project's present files, and those for one call.
	File, Project, Store int64
	Age                  time.Duration
}

// Settings are the user's choices.
type Settings struct {
	Off bool
	// NoWatcher has changes found by whole scans alone.
	NoWatcher bool
	// Exclude has patterns for the paths that are never copied.
	Exclude []string
	Limits
}

// DefaultLimits apply unless the user's policy sets others.
var DefaultLimits = Limits{File: 100 << 20, Project: 1 << 30, Store: 1 << 30, Age: 14 * 24 * time.Hour}

// The folders of a store.
const (
	objectsDir = "objects"
	piecesDir  = "pieces"
	journalDir = "journal"
	// databasesDir has the entries of databases, so that finding them does not depend on the journal's length.
	databasesDir = "databases"
	// openDir has the entries of calls that have not been reported as finished.
	openDir = "open"
	tempDir = "tmp"
	// indexesDir is left by an earlier release, and is only emptied.
	indexesDir = "indexes"
	// mirrorsDir has packs of the git objects that may not be had from anywhere else.
	mirrorsDir = "repositories"
)

// Store is the checkpoints folder. Its methods may be called at the same time.
type Store struct {
	state, dir string
	// unrecorded counts the bytes that this process has written, and not yet added to the usage file.
	unrecorded atomic.Int64
	// unfinishedTidy is the Unix time of a Tidy that is running or did not get to its end. The next waits a minute.
	unfinishedTidy atomic.Int64
	verified       verified
	// disk, if set, stands between the store and each file that it writes. Tests fill the disk with it.
	disk func(*os.File) io.Writer
}

// In returns the checkpoints of a state folder.
func In(state string) *Store { return &Store{state: state, dir: state + "/checkpoints"} }

// Dir is the store's folder.
func (s *Store) Dir() string { return s.dir }

func (s *Store) newTemp() (temp *os.File, err error) {
	dir := filepath.Join(s.dir, tempDir)
	if temp, err = os.CreateTemp(dir, ""); !errors.Is(err, fs.ErrNotExist) {
		return temp, err
	}
	// The store is new.
	if err := socket.MakePrivate(dir); err != nil {
		return nil, err
	}
	s.excludeFromBackups()
	return os.CreateTemp(dir, "")
}

// put writes a file of the store. Without flush it does not wait for the disk: a killed process loses nothing,
// and Sync guards against a power cut.
func (s *Store) put(path string, content []byte, flush bool) error {
	temp, err := s.newTemp()
	if err != nil {
		return err
	}
	var out io.Writer = temp
	if s.disk != nil {
		out = s.disk(temp)
	}
	if _, err = out.Write(content); err == nil && flush {
		err = temp.Sync()
	}
	if err = cmp.Or(err, temp.Close()); err == nil {
		err = move(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return err
	}
	s.noteGrowth(onDisk(int64(len(content))))
	return nil
}

// WriteFile replaces a file in the store's folder in one step.
func (s *Store) WriteFile(path string, content []byte) error { return s.put(path, content, false) }

// move makes the new name's folder if that is missing.
func move(from, to string) error {
	// Tidy may remove the folder again while it is empty.
	for range 2 {
		if err := syscall.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if err := socket.MakePrivate(filepath.Dir(to)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return syscall.Rename(from, to)
}

// onDisk rounds a size up to whole blocks, as many small files take far more than their bytes.
func onDisk(size int64) int64 {
	const block = 4096
	return (size + block - 1) / block * block
}

// eachFile visits the files below a folder. It passes over what another process deletes meanwhile.
func eachFile(dir string, visit func(path string, info fs.FileInfo)) {
	_ = pathutil.Walk(context.Background(), pathutil.OS{}, dir, pathutil.NoLimit, func(path string, entry fs.DirEntry) bool {
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			visit(path, info)
		}
		return true
	})
}
