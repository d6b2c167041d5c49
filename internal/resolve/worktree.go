package resolve

import (
	"cmp"
	"path"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
)

// removeWorktree covers an agent's own tool that removes the worktree it is in, and the worktree's branch.
func (sh *shell) removeWorktree(loses effects.Loss) {
	root := cmp.Or(sh.place.Root, sh.place.Dir)
	sh.Emit(programs.Lookup("git").Describe(effects.Run{Program: "git", Args: []string{"worktree", "remove", root}}))
	gitDir, isLinked := strings.CutPrefix(strings.TrimSpace(sh.TextOfFile(root+"/.git")), "gitdir: ")
	if !isLinked {
		// A hook may have made this work tree in its own way, so only the stated loss is known.
		if loses.Has(trackedWork) {
			sh.EmitAt(root, effects.Discard{Loses: trackedWork | untrackedWork})
		}
		return
	}
	sh.EmitOn(root, wholeTree, effects.Discard{Loses: loses})
	gitDir = sh.in(root).Absolute(gitDir)
	branch, onBranch := strings.CutPrefix(strings.TrimSpace(sh.TextOfFile(gitDir+"/HEAD")), "ref: refs/heads/")
	if main, _, found := strings.Cut(gitDir, "/.git/worktrees/"); found && onBranch && path.IsAbs(main) {
		sh.EmitAt(main, effects.DropBranch{Name: branch})
	}
}
