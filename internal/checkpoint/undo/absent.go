package undo

import (
	"slices"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
)

// projectHasMoved reports whether a path's project is no longer at its place, and no call deleted it.
func (p *planner) projectHasMoved(item link) bool {
	root := item.entry.Root
	if root == "" || !pathutil.Inside(string(item.Path), string(root)) || files.Exists(string(root)) {
		return false
	}
	deletedIt := slices.ContainsFunc(p.Entries, func(entry *checkpoint.Entry) bool { return entry.Root == root && entry.RootGone })
	return !deletedIt && len(p.chains[string(root)]) == 0
}

// removedByGit reports whether a path is absent because it has since been removed or renamed in git, or is on another branch.
func (p *planner) removedByGit(item link) bool {
	name := string(item.Path)
	tree := p.workTreeOf(name)
	if tree == nil {
		return false
	} else if _, tracked := tree.index()[name]; tracked {
		return false
	} else if slices.Contains(tree.committedSince(item.entry)[name], "") {
		return true
	}
	wasTracked := tree.filesAt(tree.headAt(item.entry))[name]
	if item.After != nil && item.After.Kind != checkpoint.Absent {
		return wasTracked
	}
	// The call deleted it. That the session went on to commit this is no reason to leave it so.
	var sessionsHead string
	for _, entry := range p.Entries {
		if head := tree.headAt(entry); head != "" {
			sessionsHead = head
		}
	}
	return wasTracked && tree.filesAt(sessionsHead)[name] && !tree.filesAt("HEAD")[name]
}

// filesAt returns the paths in a commit.
func (t *workTree) filesAt(commit string) map[string]bool {
	if t.files[commit] == nil && commit != "" {
		t.files[commit] = map[string]bool{}
		entries, _ := t.repo.Tree(t.ctx, commit)
		for _, entry := range entries {
			t.files[commit][t.root+"/"+entry.Name] = true
		}
	}
	return t.files[commit]
}
