// Package snapshot reads the snapshots that earlier releases took. Package checkpoint has taken their place.
//
// A snapshot is one tar file: a manifest, then each file under its absolute path.
package snapshot

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
)

// Limits on one snapshot, and on all that are kept.
const (
	maxSize   = 100 << 20
	maxAge    = 14 * 24 * time.Hour
	maxTotal  = 1 << 30
	maxCount  = 500
	format    = 1
	firstName = "manifest.json"
)

// Manifest says what a snapshot holds.
type Manifest struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Project string    `json:"project"`
	// Command has secrets masked.
	Command string   `json:"command"`
	Paths   []string `json:"paths"`
	Bytes   int64    `json:"bytes"`
	// Heads has the commit that each work tree was at, to tell later commits by.
	Heads map[string]string `json:"heads"`
}

// Store is the folder of snapshots.
type Store struct{ dir string }

// In returns the snapshots of a state folder.
func In(state string) *Store { return &Store{state + "/snapshots"} }

// Dir is the folder.
func (s *Store) Dir() string { return s.dir }

func (s *Store) path(id string) string { return filepath.Join(s.dir, filepath.Base(id)+".tar") }

// open returns a snapshot, positioned after its manifest.
func (s *Store) open(id string) (*os.File, *tar.Reader, *Manifest, error) {
	file, _, err := files.Open(s.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil, fmt.Errorf("there is no snapshot %q; guardrailsctl undo lists them", id)
	} else if err != nil {
		return nil, nil, nil, err
	}
	archive, manifest := tar.NewReader(file), &Manifest{}
	if _, err = archive.Next(); err == nil {
		err = json.UnmarshalRead(archive, manifest)
	}
	if err == nil && manifest.Format > format {
		err = errors.New("a newer Guardrails wrote it")
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, nil, fmt.Errorf("%s can't be read: %w", s.path(id), err)
	}
	return file, archive, manifest, nil
}

// List returns the snapshots that can be read, newest first, and says what is wrong with the others.
func (s *Store) List() ([]*Manifest, error) {
	var manifests []*Manifest
	var faults error
	for _, info := range s.newestFirst() {
		if id, ok := strings.CutSuffix(info.Name(), ".tar"); ok {
			file, _, manifest, err := s.open(id)
			if faults = errors.Join(faults, err); err == nil {
				manifests = append(manifests, manifest)
				_ = file.Close()
			}
		}
	}
	return manifests, faults
}

func (s *Store) newestFirst() []fs.FileInfo {
	entries, _ := os.ReadDir(s.dir)
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return infos
}

// Prune deletes the oldest snapshots beyond the limits, and what a killed process left half written.
func (s *Store) Prune(now time.Time) {
	var total int64
	for i, info := range s.newestFirst() {
		age := now.Sub(info.ModTime())
		if total += info.Size(); age > maxAge || total > maxTotal || i >= maxCount || !strings.HasSuffix(info.Name(), ".tar") && age > time.Hour {
			_ = os.Remove(filepath.Join(s.dir, info.Name()))
		}
	}
}

// Each visits the files of a snapshot, and the folders above them.
func (s *Store) Each(id string, visit func(*Manifest, string, *tar.Header, []byte) error) error {
	file, archive, manifest, err := s.open(id)
	if err != nil {
		return err
	}
	defer file.Close()
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(io.LimitReader(archive, 2*maxSize))
		}
		if err != nil {
			return fmt.Errorf("%s is damaged: %w", file.Name(), err)
		} else if err := visit(manifest, filepath.Clean("/"+header.Name), header, content); err != nil {
			return err
		}
	}
}

// Forget takes a file, or the files below a folder, out of every snapshot, and returns how many copies there were.
func (s *Store) Forget(path string) (int, error) {
	manifests, faults := s.List()
	purged := 0
	for _, manifest := range manifests {
		count, err := s.forgetIn(manifest, path)
		purged, faults = purged+count, errors.Join(faults, err)
	}
	return purged, faults
}

func (s *Store) forgetIn(manifest *Manifest, doomed string) (int, error) {
	manifest.Paths = slices.DeleteFunc(manifest.Paths, func(path string) bool { return pathutil.Inside(path, doomed) })
	text, _ := json.Marshal(manifest, jsontext.AllowInvalidUTF8(true))
	var rest bytes.Buffer
	archive := tar.NewWriter(&rest)
	keep := func(header *tar.Header, content []byte) error {
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := archive.Write(content)
		return err
	}
	purged := 0
	err := cmp.Or(keep(&tar.Header{Name: firstName, Mode: 0o600, Size: int64(len(text))}, text), s.Each(manifest.ID,
		func(_ *Manifest, path string, header *tar.Header, content []byte) error {
			if pathutil.Inside(path, doomed) && header.Typeflag != tar.TypeDir {
				purged++
				return nil
			}
			return keep(header, content)
		}), archive.Close())
	if err != nil || purged == 0 {
		return 0, err
	}
	// Its age goes by the file's time.
	return purged, cmp.Or(files.Write(s.path(manifest.ID), 0o600, rest.Bytes()), os.Chtimes(s.path(manifest.ID), manifest.Time, manifest.Time))
}
