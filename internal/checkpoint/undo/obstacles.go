package undo

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
)

// clearTheWay plans to remove what the session put in a file's way. If anything else is there, the file is left alone.
func (p *planner) clearTheWay(step *Step) {
	if step == nil || step.Action != Restore {
		return
	}
	obstacles := p.obstaclesTo(step)
	for _, name := range obstacles {
		if !p.Force && !p.isSessions(name) {
			step.Action, step.Reason = Newer, path.Base(name)+" is in its way"
			return
		}
	}
	for _, name := range obstacles {
		if !p.steps[name].changes() {
			p.steps[name] = &Step{Path: name, Action: Remove}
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
		_ = pathutil.Walk(p.ctx, pathutil.OS{}, step.Path, func(name string, _ fs.DirEntry) (bool, error) {
			inside = append(inside, name)
			return true, nil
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
	chain := p.chains[name]
	if len(chain) == 0 {
		return false
	}
	for i := 1; i < len(chain); i++ {
		if !follows(chain[i-1], chain[i]) {
			return false
		}
	}
	_, theirs := p.changedSince(name, chain[len(chain)-1])
	return !theirs && (chain[0].Before.Kind != checkpoint.File || p.steps[name].changes())
}

// addMissingFolders plans the folders that restored files need, so that they are in the undo's own entry too.
func (p *planner) addMissingFolders() {
	for _, name := range slices.Sorted(maps.Keys(p.steps)) {
		if p.steps[name].Action != Restore {
			continue
		}
		for dir := path.Dir(name); !isFolder(dir); dir = path.Dir(dir) {
			if step := p.steps[dir]; step == nil || step.Action != Restore {
				p.steps[dir] = &Step{Path: dir, Action: Restore, Target: checkpoint.Version{Kind: checkpoint.Folder, Mode: 0o755}}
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
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(p.steps))) {
		info, err := os.Lstat(name)
		if p.steps[name].Action != Remove || err != nil || !info.IsDir() {
			continue
		}
		entries, _ := os.ReadDir(name)
		stays := func(entry fs.DirEntry) bool {
			step := p.steps[name+"/"+entry.Name()]
			return step == nil || step.Action != Remove
		}
		if slices.ContainsFunc(entries, stays) {
			delete(p.steps, name)
		}
	}
}
