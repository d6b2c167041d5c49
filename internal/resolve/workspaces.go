package resolve

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/tasks"
)

// workspace is one package of a monorepo.
type workspace struct {
	dir string
	*tasks.Manifest
}

// workspaceRoot returns the top of the monorepo around the working folder, and its patterns.
func (sh *shell) workspaceRoot() (dir string, patterns []string) {
	for above := *sh; ; above.dir = path.Dir(dir) {
		found := above.findUpwards("pnpm-workspace.yaml", "package.json")
		if found == "" {
			return "", nil
		}
		dir = path.Dir(found)
		patterns = slices.Concat(
			tasks.PnpmWorkspaces(sh.TextOfFile(dir+"/pnpm-workspace.yaml")),
			tasks.ManifestOf(sh.ContentsOf(dir+"/package.json")).Workspaces,
			tasks.ManifestOf(sh.TextOfFile(dir+"/lerna.json")).Workspaces,
		)
		if len(patterns) > 0 || dir == sh.place.Root || dir == "/" {
			return dir, patterns
		}
	}
}

func (sh *shell) workspaceFolders(root string, patterns []string) []string {
	var dirs []string
	for _, pattern := range patterns {
		if excluded, ok := strings.CutPrefix(pattern, "!"); ok {
			dirs = slices.DeleteFunc(dirs, func(dir string) bool {
				return doublestar.MatchUnvalidated(path.Clean(excluded), strings.TrimPrefix(dir, root+"/"))
			})
			continue
		}
		for _, file := range sh.matchingBelow(path.Join(root, holes.Plain(pattern), "package.json")) {
			if sh.Step(); !slices.Contains(dirs, path.Dir(file)) {
				dirs = append(dirs, path.Dir(file))
			}
		}
	}
	return dirs
}

// matchingBelow expands a glob in which ** stands for any folders but those of dependencies.
func (sh *shell) matchingBelow(glob string) []string {
	top, rest, isDeep := strings.Cut(glob, "/**/")
	if !isDeep {
		return sh.place.Files.Glob(glob)
	}
	var found []string
	for _, dir := range sh.place.Files.Glob(top) {
		if sh.Step(); !folders.InPath(path.Base(dir), folders.Installed) && sh.place.Files.Exists(dir+"/.") {
			found = slices.Concat(found, sh.matchingBelow(dir+"/"+rest), sh.matchingBelow(dir+"/*/**/"+rest))
		}
	}
	return found
}

// workspaces returns the packages that some filters select. With no filter that is all of them.
func (sh *shell) workspaces(filters []string) []workspace {
	root, patterns := sh.workspaceRoot()
	isExclusion := func(filter string) bool { return strings.HasPrefix(filter, "!") }
	inclusions := orDefault(slices.DeleteFunc(slices.Clone(filters), isExclusion), "")
	var selected []workspace
	for _, dir := range sh.workspaceFolders(root, patterns) {
		sh.Steps += holes.StepsPerFile
		w := workspace{dir, tasks.ManifestOf(sh.ContentsOf(dir + "/package.json"))}
		includes := func(filter string) bool { return w.matches(filter, sh.dir) }
		excludes := func(filter string) bool { return isExclusion(filter) && includes(filter[1:]) }
		if slices.ContainsFunc(inclusions, includes) && !slices.ContainsFunc(filters, excludes) {
			selected = append(selected, w)
		}
	}
	return selected
}

// matches reads a filter as a name or a folder. The dependencies that "name..." adds are left out,
// and a filter by git's changes may select any package.
func (w workspace) matches(filter, from string) bool {
	filter, _, _ = strings.Cut(filter, "[")
	filter = strings.Trim(strings.TrimSuffix(strings.TrimPrefix(filter, "..."), "..."), "^")
	if filter == "" || !holes.Known(filter) {
		return true
	}
	_, unscoped, _ := strings.Cut(w.Name, "/")
	if slices.ContainsFunc([]string{w.Name, unscoped}, func(name string) bool { return doublestar.MatchUnvalidated(filter, name) }) {
		return true
	}
	folder := pathutil.Absolute(from, strings.Trim(filter, "{}"))
	return pathutil.Inside(w.dir, folder) || doublestar.MatchUnvalidated(folder, w.dir)
}
