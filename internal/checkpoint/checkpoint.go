// Package checkpoint stores copies of files by their content, with a journal of which call changed what.
// Package track fills it, and package undo puts files back.
//
// The daemon, one-shot runs and commands use one store at the same time. So every file in it is written
// under a temporary name and then renamed, and a copy is always in place before an entry names it.
package checkpoint

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"guardrails/internal/git"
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
	// Exclude has patterns for the paths that are never copied.
	Exclude []string
	Limits
}

// DefaultLimits apply unless the user's policy sets others.
var DefaultLimits = Limits{File: 100 << 20, Project: 1 << 30, Store: 1 << 30, Age: 14 * 24 * time.Hour}

// Imported is the cause of an entry that the first release saved as a tar file. The word is part of the JSON output.
const Imported Cause = "snapshot"

// The folders of a store.
const (
	objectsDir = "objects"
	journalDir = "journal"
	// openDir has the entries of calls that have not been reported as finished.
	openDir = "open"
	tempDir = "tmp"
	// indexesDir has private copies of large repositories' indexes.
	indexesDir = "indexes"
)

// Store is the checkpoints folder.
type Store struct {
	state, dir string
	// added counts the bytes that this process has written.
	added atomic.Int64
	// disk, if set, stands between the store and each file that it writes. Tests fill the disk with it.
	disk func(*os.File) io.Writer
}

// In returns the checkpoints of a state folder.
func In(state string) *Store { return &Store{state: state, dir: state + "/checkpoints"} }

// Dir is the store's folder.
func (s *Store) Dir() string { return s.dir }

// Indexes is where private copies of git's indexes are kept.
func (s *Store) Indexes() git.Indexes { return git.Indexes(filepath.Join(s.dir, indexesDir)) }

// Added is how many bytes this process has written so far.
func (s *Store) Added() int64 { return s.added.Load() }

// inFolder runs an operation, and again after making a folder if that was missing.
func inFolder(dir string, operation func() error) error {
	err := operation()
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := socket.MakePrivate(dir); err != nil {
		return err
	}
	return operation()
}

func (s *Store) newTemp() (temp *os.File, err error) {
	dir := filepath.Join(s.dir, tempDir)
	err = inFolder(dir, func() error {
		temp, err = os.CreateTemp(dir, "")
		return err
	})
	return temp, err
}

// put writes a file of the store. The writer returns the file's path, which may depend on the content.
// It does not wait for the disk: a killed process loses nothing, and Sync guards against a power cut.
func (s *Store) put(write func(io.Writer) (path string, err error)) error {
	temp, err := s.newTemp()
	if err != nil {
		return err
	}
	var out io.Writer = temp
	if s.disk != nil {
		out = s.disk(temp)
	}
	path, err := write(out)
	size, _ := temp.Seek(0, io.SeekCurrent)
	err = cmp.Or(err, temp.Close())
	if err == nil {
		err = inFolder(filepath.Dir(path), func() error { return syscall.Rename(temp.Name(), path) })
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return err
	}
	s.added.Add(onDisk(size))
	return nil
}

// onDisk rounds a size up to whole blocks, as many small files take far more than their bytes.
func onDisk(size int64) int64 {
	const block = 4096
	return (size + block - 1) / block * block
}
