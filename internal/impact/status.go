package impact

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// maxPathspecs keeps git fast: it tries each pathspec on each file in the index.
const maxPathspecs = 16

// status is what git knows of the files in a part of a work tree, by absolute path.
type status struct {
	failed bool
	// changed files differ from the last commit.
	changed map[string]Changed
	// untracked has the top of each untracked or ignored area.
	untracked  map[string]area
	submodules []string
}

// Changed is how a tracked file differs from HEAD. A deletion is neither Staged nor Unstaged, as it has nothing to lose.
type Changed struct {
	Staged, Unstaged, Conflicted bool
	// HeadID and IndexID are empty where there is no such version. In a conflict, HeadID is our side.
	HeadID, IndexID string
	// IndexMode is set if the index holds a version that neither HEAD nor the file has.
	IndexMode string
}

// TrackedStatus is what git status would say of the tracked files of a work tree, by absolute path.
type TrackedStatus struct {
	Changed    map[string]Changed
	Submodules []string
}

// Picture is a source that may know a work tree's status without running git.
type Picture interface {
	// Tracked is false unless the answer is current.
	Tracked(ctx context.Context, tree string) (TrackedStatus, bool)
}

type area struct{ ignored, folder bool }

// statusOf asks git about some pathspecs, which are relative to dir. Submodules are left to the caller,
// as git would run the filters in their config.
func (a *Assessor) statusOf(ctx context.Context, tree, dir string, untracked git.Untracked, pathspecs []string) *status {
	s := &status{changed: map[string]Changed{}, untracked: map[string]area{}}
	if untracked == git.NoUntracked && a.fillFromPicture(ctx, s, tree, dir, pathspecs) {
		return s
	}
	repo := git.In(a.world, dir)
	entries, err := repo.Status(ctx, untracked, pathspecs...)
	if err != nil {
		s.failed = true
		return s
	}
	for _, entry := range entries {
		s.add(tree+"/"+entry.Name, entry)
	}
	index, err := repo.Index(ctx, pathspecs...)
	s.failed = err != nil
	for _, entry := range index {
		name := tree + "/" + entry.Name
		if entry.Mode == git.SubmoduleMode {
			s.submodules = append(s.submodules, name)
		} else if entry.Unwatched && a.differs(name, entry.ID) {
			s.changed[name] = Changed{Unstaged: true, Staged: s.changed[name].Staged, HeadID: entry.ID, IndexID: entry.ID}
		}
	}
	return s
}

// fillFromPicture reports whether the picture could answer. It can't for pathspecs with globs or magic.
func (a *Assessor) fillFromPicture(ctx context.Context, s *status, tree, dir string, pathspecs []string) bool {
	scope := []string{tree}
	if len(pathspecs) > 0 {
		scope = nil
	}
	for _, pathspec := range pathspecs {
		name := path.Clean(pathutil.Absolute(dir, pathspec))
		if strings.ContainsAny(pathspec, `:*?[\`) || !pathutil.Inside(name, tree) {
			return false
		}
		scope = append(scope, name)
	}
	if a.Picture == nil {
		return false
	}
	known, current := a.Picture.Tracked(ctx, tree)
	if !current {
		return false
	}
	for name, c := range known.Changed {
		if pathutil.InsideAny(name, scope) {
			s.changed[name] = c
		}
	}
	s.submodules = slices.DeleteFunc(slices.Clone(known.Submodules), func(name string) bool { return !pathutil.InsideAny(name, scope) })
	return true
}

func (s *status) add(name string, entry git.StatusEntry) {
	switch entry.State {
	case git.NotTracked, git.IgnoredByGit:
		s.untracked[name] = area{ignored: entry.State == git.IgnoredByGit, folder: entry.Folder}
	case git.Conflicted:
		s.changed[name] = Changed{Staged: true, Unstaged: true, Conflicted: true, HeadID: entry.HeadID}
	case git.Changed:
		holdsWork := func(letter byte) bool { return letter != git.Unchanged && letter != git.Deleted }
		c := Changed{Staged: holdsWork(entry.Staged), Unstaged: holdsWork(entry.Unstaged), HeadID: entry.HeadID, IndexID: entry.IndexID}
		if c.Staged && entry.Unstaged != git.Unchanged {
			c.IndexMode = entry.IndexMode
		}
		s.changed[name] = c
	}
}

// maxComparedLength bounds a file that is read to compare it with a blob. A larger one is taken to differ.
const maxComparedLength = 16 << 20

// differs reports whether a file exists with other content than a blob.
func (a *Assessor) differs(name, id string) bool {
	content, err := a.world.ReadFile(name, maxComparedLength)
	return err == nil && git.BlobID(id, content) != id
}

// areaOf returns the untracked or ignored area that holds a path, and its top.
func (s *status) areaOf(name string) (top string, found area) {
	for ; len(name) > 1; name = path.Dir(name) {
		if found, ok := s.untracked[name]; ok {
			return name, found
		}
	}
	return "", area{}
}

// statusForDeletes covers all that the call deletes in a work tree with one run of git status.
func (a *Assessor) statusForDeletes(ctx context.Context, tree, target string) *status {
	if tree == target {
		return a.cachedStatus(ctx, tree, nil)
	}
	own := a.statusScope(tree, target)
	known := a.deleteStatuses[tree]
	if _, isCovered := slices.BinarySearch(known.names, own); isCovered {
		return known.status
	}
	names := []string{own}
	for i := range a.effects {
		if !effects.Is[effects.Delete](&a.effects[i]) {
			continue
		}
		for _, other := range a.Targets(ctx, &a.effects[i]) {
			if other != tree && pathutil.Inside(other, tree) && !a.IsDisposable(other) {
				names = append(names, a.statusScope(tree, other))
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	a.deleteStatuses[tree] = scopedStatus{names, a.cachedStatus(ctx, tree, pathspecsFor(names))}
	return a.deleteStatuses[tree].status
}

// IsWorthless reports whether a path is disposable, or lies in a build folder of the project that git ignores as a whole.
func (a *Assessor) IsWorthless(ctx context.Context, name string) bool {
	if isDisposable := a.IsDisposable(name); isDisposable || name == a.Root || !pathutil.Inside(name, a.Root) {
		return isDisposable
	}
	scope := a.statusScope(a.Root, name)
	return IsBuildName(path.Base(scope)) && a.cachedStatus(ctx, a.Root, pathspecsFor([]string{scope})).untracked[a.Root+"/"+scope].ignored
}

// scopedStatus is a status, with the sorted names that it was asked for.
type scopedStatus struct {
	names  []string
	status *status
}

func (a *Assessor) cachedStatus(ctx context.Context, tree string, pathspecs []string) *status {
	key := tree + "\x00" + strings.Join(pathspecs, "\x00")
	if a.statuses[key] == nil {
		a.statuses[key] = a.statusOf(ctx, tree, tree, git.UntrackedAreas, pathspecs)
	}
	return a.statuses[key]
}

// statusScope is the path to ask git about for a target. It ends at the first folder that is named like build output,
// because that folder is output only if git tracks nothing in it.
func (a *Assessor) statusScope(tree, target string) string {
	parts := strings.Split(target[len(tree)+1:], "/")
	if at := slices.IndexFunc(parts, LooksLikeOutput); at >= 0 {
		parts = parts[:at+1]
	}
	return strings.Join(parts, "/")
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// pathspecsFor covers some names. Many are merged into one glob for each depth, with * where they differ.
func pathspecsFor(names []string) []string {
	var pathspecs []string
	if len(names) <= maxPathspecs {
		for _, name := range names {
			pathspecs = append(pathspecs, ":(literal)"+name)
		}
		return pathspecs
	}
	byDepth := map[int][]string{}
	for _, name := range names {
		parts := strings.Split(globEscaper.Replace(name), "/")
		for i, earlier := range byDepth[len(parts)] {
			if parts[i] != earlier {
				parts[i] = "*"
			}
		}
		byDepth[len(parts)] = parts
	}
	for _, depth := range slices.Sorted(maps.Keys(byDepth)) {
		glob := ":(glob)" + strings.Join(byDepth[depth], "/")
		pathspecs = append(pathspecs, glob, glob+"/**")
	}
	return pathspecs
}
