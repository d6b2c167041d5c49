package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
)

// Purge is what Forget did.
type Purge struct {
	// Versions counts the copies that were deleted.
	Versions int
	// Alike are the other files that lost a copy, as it had the very same content.
	Alike []Name
	// Holders were deleted only with force.
	Holders []Holder
	// InGit says that the repository has the file in commits which will be copied again.
	InGit bool
}

// forgetting is one run of Forget.
type forgetting struct {
	*Store
	Purge
	path  string
	force bool
	// historyPath is compiled here, as every hook's fallback would pay for a global.
	historyPath *regexp.Regexp
	// in is the project that holds the path.
	in project.Project
	// contents are the ids that the file has had, and doomed those of the holders that go.
	contents, doomed map[string]bool
	// history has the ids that entries name for git's data, and others those that they name for other files.
	history map[string]bool
	others  map[string]Name
	removed bool
	faults  error
}

// Forget deletes every copy of a file, or of the files below a folder. Where git's history holds it together with
// other work, that is only listed, unless force is set.
// It is no method, as the linker would then keep it in the daemon.
func Forget(ctx context.Context, s *Store, path string, force bool) (Purge, error) {
	f := &forgetting{Store: s, path: path, force: force, in: project.Find(path), historyPath: regexp.MustCompile(historyPath)}
	f.contents, f.doomed, f.history, f.others = map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]Name{}
	if id, err := IDOf(ctx, path, ""); err == nil {
		f.contents[id] = true
	}
	f.rewriteEntries(f.forgetVersions)
	// An empty file says nothing, and many others share its id.
	delete(f.contents, git.BlobID("", nil))
	f.forgetInMirrors(ctx)
	f.rewriteEntries(f.forgetHistory)
	for _, file := range f.filesToForget() {
		f.remove(file)
	}
	if f.removed {
		f.faults = errors.Join(f.faults, s.MarkPurged())
	}
	slices.Sort(f.Alike)
	f.Alike = slices.Compact(f.Alike)
	return f.Purge, errors.Join(f.faults, ctx.Err())
}

func (f *forgetting) remove(file string) {
	if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
		f.removed, f.faults = true, errors.Join(f.faults, err)
	}
}

// rewriteEntries passes over damaged entries. The copies that those name are still found by their labels.
func (f *forgetting) rewriteEntries(change func(*Entry) (changed bool)) {
	for key, entry := range f.OpenEntries() {
		if change(entry) {
			f.faults = errors.Join(f.faults, f.Open(key, entry))
		}
	}
	for entry, err := range f.Find(Query{Finished: true}) {
		if err == nil && change(entry) {
			f.faults = errors.Join(f.faults, f.Write(entry))
		}
	}
}

// forgetVersions marks an entry's copies of the path as gone.
func (f *forgetting) forgetVersions(entry *Entry) (changed bool) {
	for version, change := range entry.versions() {
		switch {
		case version.ID == "":
		case change != nil && pathutil.Inside(string(change.Path), f.path):
			f.contents[version.ID] = true
			if version.InStore() {
				version.Gap, changed = Forgotten, true
			}
		case change == nil || f.historyAt(string(change.Path)) != "":
			f.history[version.ID] = true
		case version.InStore():
			f.others[version.ID] = change.Path
		}
	}
	return changed
}

// filesToForget lists the objects that go, and the pieces that only they need.
func (f *forgetting) filesToForget() (objects []string) {
	doomed, needed := map[string]bool{}, map[string]bool{}
	eachFile(filepath.Join(f.dir, piecesDir), func(piece string, _ fs.FileInfo) {
		if source, _ := f.describe(piece); pathutil.Inside(source, f.path) || f.historyAt(source) != "" {
			doomed[piece] = true
		}
	})
	eachFile(filepath.Join(f.dir, objectsDir), func(object string, _ fs.FileInfo) {
		id := idAt(object)
		source, itsPieces := f.describe(object)
		isCopy := f.contents[id] || pathutil.Inside(source, f.path)
		if isCopy {
			f.Versions++
		}
		set := needed
		// History that no entry names can't be searched, nor brought back.
		if isCopy || f.doomed[id] || !f.history[id] && f.others[id] == "" && f.historyAt(source) != "" {
			objects, set = append(objects, object), doomed
			if other := f.others[id]; other != "" {
				f.Alike = append(f.Alike, other)
			}
		}
		for _, piece := range itsPieces {
			set[piece] = true
		}
	})
	maps.DeleteFunc(doomed, func(piece string, _ bool) bool { return needed[piece] })
	return slices.AppendSeq(objects, maps.Keys(doomed))
}

func (s *Store) purgeMark() string { return filepath.Join(s.dir, "purged") }

// MarkPurged tells the daemon that copies which it counts on may be gone.
func (s *Store) MarkPurged() error { return s.WriteFile(s.purgeMark(), nil) }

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
