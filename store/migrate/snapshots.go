package migrate

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
)

// The first release saved a call's files as snapshots/ID.tar: a manifest, the folders above the files, then each file
// under its absolute path.
type manifest struct {
	Format  int               `json:"format"`
	ID      string            `json:"id"`
	Time    time.Time         `json:"time"`
	Project string            `json:"project"`
	Command string            `json:"command"`
	Paths   []string          `json:"paths"`
	Heads   map[string]string `json:"heads"`
}

// damagedSuffix marks a tar from which all that can be read has been imported.
const damagedSuffix = ".damaged"

var errDamaged = errors.New("is damaged")

// Snapshots imports the first release's tar files as checkpoints with the same ids, and deletes each once it is safe
// on the disk. It can be killed and run again. The error names each file that is left; the others were imported.
func Snapshots(ctx context.Context, state string) error {
	dir := state + "/snapshots"
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	unlock, err := files.Lock(ctx, dir, files.Exclusive)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	names, faults := os.ReadDir(dir)
	if errors.Is(faults, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		faults = errors.Join(faults, migrateFile(ctx, checkpoint.In(state), filepath.Join(dir, name.Name())))
	}
	// This fails if anything is left.
	_ = os.Remove(dir)
	return faults
}

func migrateFile(ctx context.Context, store *checkpoint.Store, path string) error {
	if strings.HasSuffix(path, ".tar") {
		err := importTar(ctx, store, path)
		if err == nil {
			return os.Remove(path)
		} else if !errors.Is(err, errDamaged) {
			return fmt.Errorf("%s can't be imported: %w", path, err)
		} else if err := os.Rename(path, path+damagedSuffix); err != nil {
			return err
		}
		path += damagedSuffix
	}
	// What is left is damaged or half written. It may hold secrets, so it is not kept for ever.
	if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > checkpoint.DefaultLimits.Age {
		return os.Remove(path)
	} else if strings.HasSuffix(path, damagedSuffix) {
		return fmt.Errorf("%s %w; all of it that could be read was imported, so you may delete it", path, errDamaged)
	}
	return nil
}

func importTar(ctx context.Context, store *checkpoint.Store, path string) error {
	file, _, err := files.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	archive := tar.NewReader(file)
	var m manifest
	if _, err := archive.Next(); err != nil || json.UnmarshalRead(archive, &m) != nil || m.ID == "" {
		return errDamaged
	} else if m.Format > 1 {
		return errors.New("a newer Guardrails wrote it")
	}
	versions, readErr := saveMembers(ctx, store, archive)
	if readErr != nil && !errors.Is(readErr, errDamaged) {
		return readErr
	}
	return cmp.Or(store.Import(m.entry(versions)), readErr)
}

// saveMembers copies the rest of an archive into the store. It returns what it read before an error too.
func saveMembers(ctx context.Context, store *checkpoint.Store, archive *tar.Reader) (map[string]checkpoint.Version, error) {
	versions := map[string]checkpoint.Version{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return versions, nil
		} else if err != nil {
			return versions, errDamaged
		}
		path := filepath.Clean("/" + header.Name)
		var version checkpoint.Version
		switch header.Typeflag {
		case tar.TypeSymlink:
			versions[path] = checkpoint.Version{Kind: checkpoint.Link, Target: checkpoint.Name(header.Linkname)}
			continue
		case tar.TypeDir:
			// Every folder up to the root is listed. An undo must not change the mode of those that are still there.
			if pathutil.Exists(pathutil.OS{}, path) {
				continue
			}
			version.Kind = checkpoint.Folder
		default:
			version = store.SaveOutput(ctx, path, math.MaxInt64, func(out io.Writer) error {
				_, err = io.Copy(out, archive)
				return err
			})
		}
		version.Mode = header.FileInfo().Mode().Perm()
		if errors.Is(err, io.ErrUnexpectedEOF) {
			versions[path] = checkpoint.Version{Kind: checkpoint.File, Gap: checkpoint.Corrupt}
			return versions, errDamaged
		} else if version.Gap != "" {
			return nil, cmp.Or(err, errors.New(version.Gap.Reason()))
		}
		versions[path] = version
	}
}

// entry marks the listed files as work. The others were saved along with them.
func (m *manifest) entry(versions map[string]checkpoint.Version) *checkpoint.Entry {
	entry := &checkpoint.Entry{
		ID: m.ID, Time: m.Time, Cause: checkpoint.Imported, Project: checkpoint.Name(m.Project), Command: m.Command, Promised: true,
	}
	listed := map[string]bool{}
	for _, path := range m.Paths {
		listed[path] = true
		if _, read := versions[path]; !read {
			versions[path] = checkpoint.Version{Kind: checkpoint.File, Gap: checkpoint.Corrupt}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(versions)) {
		entry.Changes = append(entry.Changes, checkpoint.Change{
			Path: checkpoint.Name(path), Before: versions[path], Harm: checkpoint.Reverted, Named: true, Work: listed[path],
		})
	}
	for _, tree := range slices.Sorted(maps.Keys(m.Heads)) {
		entry.Heads = append(entry.Heads, checkpoint.Head{Tree: checkpoint.Name(tree), Commit: m.Heads[tree]})
	}
	return entry
}
