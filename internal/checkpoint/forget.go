package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// Forget deletes every copy of a file, or of the files below a folder, and returns how many there were.
// Another file with the very same content loses its copy too, and a pack of commits that holds the file goes whole.
func (s *Store) Forget(ctx context.Context, path string) (int, error) {
	ids := map[string]bool{}
	if id, err := IDOf(ctx, path, ""); err == nil {
		ids[id] = true
	}
	faults := s.forgetInEntries(path, ids)
	objects, pieces := s.filesToForget(path, ids)
	purged := len(objects)
	s.eachPack(func(pack string, _ fs.FileInfo, _ series) {
		list, _ := os.ReadFile(pack + ".paths")
		if slices.ContainsFunc(git.Records(string(list)), func(held string) bool { return pathutil.Inside(held, path) }) {
			purged++
			for _, suffix := range packSuffixes {
				objects = append(objects, pack+suffix)
			}
		}
	})
	for _, file := range slices.Concat(objects, pieces) {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			faults = errors.Join(faults, err)
		}
	}
	if purged > 0 {
		faults = errors.Join(faults, s.MarkPurged())
	}
	return purged, faults
}

// forgetInEntries marks the entries' copies of a path as gone, and adds their ids to a set.
func (s *Store) forgetInEntries(path string, ids map[string]bool) (faults error) {
	forgetIn := func(entry *Entry) (changed bool) {
		for version, change := range entry.versions() {
			if change == nil || version.Kind != File || version.Gap != "" || !pathutil.Inside(string(change.Path), path) {
				continue
			}
			ids[version.ID] = true
			if version.InStore() {
				version.Gap, changed = Forgotten, true
			}
		}
		for i := range entry.Refs {
			if ref := &entry.Refs[i]; ref.Pack.InStore() && s.packHolds(ref, path) {
				ids[ref.Pack.ID], ref.Pack.Gap, changed = true, Forgotten, true
			}
		}
		return changed
	}
	for key, entry := range s.OpenEntries() {
		if forgetIn(entry) {
			faults = errors.Join(faults, s.Open(key, entry))
		}
	}
	// The copies that a damaged entry names are still found by their labels.
	for entry, err := range s.Find(Query{Finished: true}) {
		if err == nil && forgetIn(entry) {
			faults = errors.Join(faults, s.Write(entry))
		}
	}
	return faults
}

// packHolds reports whether the pack of a dropped ref has a path, or a file below it.
func (s *Store) packHolds(ref *RefChange, path string) bool {
	var listing strings.Builder
	if !ref.Listing.InStore() || s.Copy(&listing, ref.Listing) != nil {
		return false
	}
	for line := range strings.Lines(listing.String()) {
		_, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if name != "" && pathutil.Inside(string(ref.Tree)+"/"+name, path) {
			return true
		}
	}
	return false
}

// filesToForget lists the objects that have some ids or came from a path, and the pieces that only they need.
func (s *Store) filesToForget(path string, ids map[string]bool) (objects, pieces []string) {
	doomed, needed := map[string]bool{}, map[string]bool{}
	eachFile(filepath.Join(s.dir, piecesDir), func(piece string, _ fs.FileInfo) {
		if source, _ := s.describe(piece); pathutil.Inside(source, path) {
			doomed[piece] = true
		}
	})
	eachFile(filepath.Join(s.dir, objectsDir), func(object string, _ fs.FileInfo) {
		source, itsPieces := s.describe(object)
		set := needed
		if ids[idAt(object)] || pathutil.Inside(source, path) {
			objects, set = append(objects, object), doomed
		}
		for _, piece := range itsPieces {
			set[piece] = true
		}
	})
	maps.DeleteFunc(doomed, func(piece string, _ bool) bool { return needed[piece] })
	return objects, slices.Collect(maps.Keys(doomed))
}

func (s *Store) purgeMark() string { return filepath.Join(s.dir, "purged") }

// MarkPurged tells the daemon that copies which it counts on may be gone.
func (s *Store) MarkPurged() error { return s.putBytes(s.purgeMark(), nil) }

// Generation changes when any process deletes copies, or the whole store.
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
