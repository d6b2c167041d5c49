package undo

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
)

// clearTheWay plans to remove what the session put in a file's way. If anything else is there, the file is left alone.
func (p *planner) clearTheWay(step *Step) {
	if !step.writes() {
		return
	}
	var removals []*Step
	for _, name := range p.obstaclesTo(step) {
		removals = append(removals, newStep(name, checkpoint.Version{}))
		if other := p.steps[name]; other != nil && other.Action == Blocked {
			step.hold(Blocked, path.Base(name)+" is in its way")
			return
		} else if !p.Force && !p.isSessions(name) {
			step.hold(Newer, path.Base(name)+" is in its way")
			return
		}
	}
	for _, removal := range removals {
		if !p.steps[removal.Path].changes() {
			p.steps[removal.Path] = removal
		}
	}
}

// obstaclesTo lists a file or symlink where a folder above the path must be, or what is in a folder where a file must be.
func (p *planner) obstaclesTo(step *Step) []string {
	if above := firstNonFolder(path.Dir(step.Path)); above != "" {
		return []string{above}
	}
	var inside []string
	if info, err := os.Lstat(step.Path); err == nil && info.IsDir() && step.Target.Kind != checkpoint.Folder {
		_ = pathutil.Walk(p.ctx, pathutil.OS{}, step.Path, pathutil.NoLimit, func(name string, _ fs.DirEntry) bool {
			inside = append(inside, name)
			return true
		})
	}
	return inside
}

// firstNonFolder returns the topmost part of a path that exists and is no folder, or "".
func firstNonFolder(dir string) string {
	for end := 1; end <= len(dir); end++ {
		if end < len(dir) && dir[end] != '/' {
			continue
		}
		if info, err := os.Lstat(dir[:end]); err != nil {
			return ""
		} else if !info.IsDir() {
			return dir[:end]
		}
	}
	return ""
}

// isSessions reports whether what is at a path is as the session left it, and holds nothing of anyone else's.
func (p *planner) isSessions(name string) bool {
	changes := p.chains[name]
	if len(changes) == 0 || !changes.isUnbroken() {
		return false
	}
	_, theirs := p.changedSince(name, changes[len(changes)-1])
	return !theirs && (changes[0].Before.Kind != checkpoint.File || p.steps[name].changes())
}

// addMissingFolders plans the folders that restored files need, so that they are in the undo's own entry too.
func (p *planner) addMissingFolders() {
	for _, step := range p.sortedSteps() {
		if !step.writes() {
			continue
		}
		for dir := path.Dir(step.Path); !isFolder(dir); dir = path.Dir(dir) {
			if !p.steps[dir].writes() {
				p.steps[dir] = newStep(dir, checkpoint.Version{Kind: checkpoint.Folder, Mode: 0o755})
			}
		}
	}
}

// isFolder is false for a folder that is reached through a symlink.
func isFolder(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && firstNonFolder(dir) == ""
}

// keepFilledFolders drops the removal of a folder that would not be empty.
func (p *planner) keepFilledFolders() {
	filled := map[string]bool{}
	for _, step := range slices.Backward(p.sortedSteps()) {
		if step.changes() && !step.writes() && step.found.Kind == checkpoint.Folder {
			entries, _ := os.ReadDir(step.Path)
			stays := func(entry fs.DirEntry) bool { return !p.steps[step.Path+"/"+entry.Name()].changes() }
			if filled[step.Path] || slices.ContainsFunc(entries, stays) {
				delete(p.steps, step.Path)
			}
		}
		if step.writes() {
			filled[path.Dir(step.Path)] = true
		}
	}
}

// glance is what is at a path. Below a symlink or a file there is nothing, wherever the path leads.
func glance(name string) (checkpoint.Version, error) {
	if firstNonFolder(path.Dir(name)) != "" {
		return checkpoint.Version{}, nil
	}
	version, _, err := checkpoint.Glance(name)
	return version, err
}

// holds reports whether a path has a version, in the same way.
func holds(name string, version checkpoint.Version) bool {
	if firstNonFolder(path.Dir(name)) != "" {
		return version.Kind == checkpoint.Absent
	}
	return checkpoint.Holds(name, version)
}
