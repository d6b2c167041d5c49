package scan

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"guardrails/internal/git/project"
	"guardrails/internal/impact"
)

// A repository's settings are what a person keeps in its git folder, and what neither git nor a remote can give back.
// They are the only files in there that a scan covers.

// compareGitSettings adds the settings that have changed to the candidates.
func (w *walk) compareGitSettings() {
	w.mu.RLock()
	known := maps.Clone(w.gitSettings)
	w.mu.RUnlock()
	found, uncovered := map[string]entry{}, map[string]bool{}
	for _, r := range w.Repositories() {
		// An earlier release's picture has the repository, but not its settings.
		isNew := slices.ContainsFunc(w.moves, func(move Move) bool { return move.Tree() == r.Tree && move.Before == nil })
		isCovered := known[realPath(r.Objects)+"/config"] || isNew && r.Tree != w.Root && strings.HasPrefix(r.Objects, r.Tree+"/")
		for name, e := range w.listGitSettings(r) {
			found[name], uncovered[name] = e, !isCovered
		}
	}
	for name := range known {
		// A symlink may have taken the place of a folder above it.
		if _, isListed := found[name]; !isListed {
			w.candidates = append(w.candidates, candidate{name: name, ofGit: true, gone: realPath(path.Dir(name)) != path.Dir(name)})
		}
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	for name, e := range found {
		if !w.node(name).matches(e) && !w.IsLeftOut(name) {
			w.candidates = append(w.candidates, candidate{name: name, size: e.size, ofGit: true, uncovered: uncovered[name]})
		}
	}
}

func realPath(name string) string { return project.Machine{}.Real(name) }

// listGitSettings returns a repository's settings, and watches the folders in which they lie.
func (w *walk) listGitSettings(r *Repository) map[string]entry {
	found := map[string]entry{}
	shared, own := realPath(r.Objects), realPath(r.GitDir)
	pending := []string{shared + "/config", shared + "/hooks", own + "/config.worktree"}
	for _, dir := range slices.Compact([]string{shared + "/info", own + "/info"}) {
		if e, _ := entryAt(dir); e.isDir {
			w.watch(dir)
			pending = append(pending, dir+"/exclude", dir+"/attributes", dir+"/sparse-checkout")
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		if e, _ := entryAt(name); e.isDir {
			w.watch(name)
			children, _ := os.ReadDir(name)
			for _, child := range children {
				if base := child.Name(); path.Ext(base) != ".sample" && !isNeverScanned(base) && !impact.IsGenerated(base) {
					pending = append(pending, name+"/"+base)
				}
			}
		} else if e.signature != 0 {
			found[name] = e
		}
	}
	return found
}
