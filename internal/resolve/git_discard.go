package resolve

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
)

const (
	trackedWork   = effects.Unstaged | effects.Staged
	untrackedWork = effects.Untracked | effects.UntrackedFolders
	allWork       = trackedWork | untrackedWork | effects.Ignored
)

// discard records a loss within some pathspecs, or with none in the whole work tree.
func (g *gitCall) discard(discard effects.Discard, pathspecs ...string) {
	// A repository that this command made holds nobody's work.
	if g.isNew(g.dir) {
		return
	}
	if discard.Loses.Has(effects.Staged) && g.addedAll {
		discard.Loses |= untrackedWork
	} else if discard.Loses.Has(effects.Staged) && len(g.added) > 0 && len(pathspecs) == 0 {
		g.discard(effects.Discard{Loses: untrackedWork}, g.added...)
	}
	if g.Has("recurse-submodules") {
		discard.InSubmodules = discard.Loses
	}
	discard.Spared = discard.Loses & g.kept
	discard.Loses &^= g.kept
	discard.Commit = g.Display(discard.Commit)
	discard.Pathspecs = g.pathspecs(pathspecs)
	g.EmitAt(".", discard)
}

// revert covers the commands that put committed or staged content over the files.
func (g *gitCall) revert() {
	verb := g.verb
	toCommit := effects.Discard{Loses: trackedWork, Commit: cmp.Or(g.Operand(0), "HEAD")}
	if verb == "checkout" || verb == "switch" {
		g.resetBranch(g.Value("B", "force-create"))
	}
	switch {
	case g.Has("cached", "dry-run"), g.Has("patch") && g.stdin == "":
		// With no answers piped in, --patch changes nothing.
	case g.Has("abort", "skip") && (verb == "rebase" || verb == "am"):
		g.discard(effects.Discard{Loses: trackedWork, InOperation: true})
	case g.Has("abort", "skip") && (verb == "merge" || verb == "cherry-pick" || verb == "revert"):
		// These run git reset --merge, which keeps what is not staged.
		g.discard(effects.Discard{Loses: effects.Staged, InOperation: true})
	case verb == "reset" && g.Has("merge"):
		g.discard(effects.Discard{Loses: effects.Staged})
	case verb == "apply":
		g.reverseDiff()
	case verb == "reset" && g.Has("hard"), verb == "read-tree" && g.Has("reset") && g.Has("u"), verb == "switch" && g.Has("discard-changes"):
		g.discard(toCommit)
	case verb == "checkout-index" && g.Has("f", "force"):
		g.discard(effects.Discard{Loses: effects.Unstaged}, g.Operands...)
	case verb == "rm" && g.Has("force"):
		g.discard(effects.Discard{Loses: trackedWork, InSubmodules: allWork}, g.Operands...)
	case verb == "restore" && g.Has("staged") && g.Has("worktree"):
		g.discard(effects.Discard{Loses: trackedWork, Commit: g.Value("source")}, g.Operands...)
	case verb == "restore" && !g.Has("staged"):
		g.discardUnstaged(g.Operands)
	case verb == "checkout":
		g.checkout(toCommit)
	case verb == "submodule" && g.Operand(0) == "update" && g.Has("force"):
		g.discard(effects.Discard{InSubmodules: trackedWork}, g.From(1)...)
	case verb == "submodule" && g.Operand(0) == "deinit" && g.Has("force"):
		g.discard(effects.Discard{InSubmodules: allWork}, g.From(1)...)
	}
}

// discardUnstaged covers a checkout or a restore from the index. With --merge it also makes resolved conflicts again.
func (g *gitCall) discardUnstaged(pathspecs []string) {
	g.discard(effects.Discard{Loses: effects.Unstaged, Commit: g.Value("source")}, pathspecs...)
	if g.Has("merge", "conflict") {
		g.discard(effects.Discard{Loses: effects.Staged, InOperation: true}, pathspecs...)
	}
}

// reverseDiff covers git diff | git apply -R, which discards what the diff shows.
func (g *gitCall) reverseDiff() {
	if g.diff == nil || !g.Has("reverse") || g.Has("check", "stat") || g.stdin == "" {
		return
	}
	paths := slices.DeleteFunc(slices.Clone(g.diff.Operands), func(word string) bool { return word == "HEAD" })
	switch {
	case g.diff.Dashes != 0 && len(paths) > 0 && !g.isPathspec(paths[0]):
		// It takes back a commit.
	case g.diff.Has("staged") || len(paths) < len(g.diff.Operands):
		g.discard(effects.Discard{Loses: trackedWork}, paths...)
	default:
		g.discard(effects.Discard{Loses: effects.Unstaged}, paths...)
	}
}

func (g *gitCall) checkout(toCommit effects.Discard) {
	// With no "--", the first operand is a branch or commit unless a file has that name.
	commits := g.Dashes
	if commits < 0 && (g.isPathspec(g.Operand(0)) || g.Has("ours", "theirs")) {
		commits = 0
	} else if commits < 0 {
		commits = 1
	}
	pathspecs := g.From(commits)
	hasPaths := len(pathspecs) > 0 && !g.Has("orphan") || g.Has("pathspec-from-file", "patch")
	switch {
	case hasPaths && (commits == 0 || len(g.Operands) == 0):
		g.discardUnstaged(pathspecs)
	case hasPaths:
		g.discard(toCommit, pathspecs...)
	case g.Has("force"):
		g.discard(toCommit)
	}
}

func (g *gitCall) isPathspec(word string) bool {
	if word == "." || pathutil.IsGlob(word) || strings.HasPrefix(word, ":") {
		return true
	}
	return word != "" && holes.Known(word) && !g.remote && g.place.Files.Exists(g.Absolute(word))
}

func (g *gitCall) clean() {
	if g.Has("dry-run") || g.Has("interactive") && g.stdin == "" {
		return
	}
	loses := effects.Untracked
	if g.Has("X") {
		loses = effects.Ignored
	} else if g.Has("x") {
		loses |= effects.Ignored
	}
	if (g.Has("d") || len(g.Operands) > 0) && !g.Has("X") {
		loses |= effects.UntrackedFolders
	}
	if len(g.Values("force")) > 1 {
		loses |= effects.Repositories
	}
	discard := effects.Discard{Loses: loses}
	for _, rule := range g.Values("exclude") {
		if holes.Known(rule) {
			discard.IgnoreRules = append(discard.IgnoreRules, rule)
		} else if g.Has("X") {
			// It may add any file to those that are deleted.
			discard.IgnoreRules = append(discard.IgnoreRules, "*")
		}
	}
	g.discard(discard, orDefault(g.Operands, ".")...)
}

func (g *gitCall) stash() {
	number, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(g.Operand(1), "stash@{"), "}"))
	switch action := g.Operand(0); action {
	case "clear":
		g.EmitAt(".", effects.DropStash{All: true})
		g.dropOwnStash()
	case "drop":
		if g.stashed && number == 0 {
			g.dropOwnStash()
		} else {
			g.EmitAt(".", effects.DropStash{Number: max(number, 0), Applied: g.applied})
		}
	case "pop", "apply":
		if action == "pop" && !g.stashed {
			g.EmitAt(".", effects.DropStash{Number: max(number, 0), Applied: true})
		}
		g.gitState = gitState{applied: true, checkedOut: g.checkedOut}
	case "", "save", "push":
		if action == "push" && len(g.Operands) > 1 || g.Has("patch", "staged") {
			return
		}
		g.stashed = g.stashed || !g.kept.Has(trackedWork)
		g.kept |= trackedWork
		if g.Has("include-untracked", "all") || g.addedAll {
			g.kept |= untrackedWork
		}
	}
}

// dropOwnStash discards the work that the command has just stashed.
func (g *gitCall) dropOwnStash() {
	if g.stashed {
		g.EmitAt(".", effects.Discard{Loses: g.kept})
	}
}

// changeRefs is git branch or git tag.
func (g *gitCall) changeRefs() {
	switch isTag := g.verb == "tag"; {
	case g.Has("remotes"), isTag && !g.Has("delete"):
	case g.Has("delete"):
		for _, name := range g.variantsOfAll(g.Operands) {
			g.EmitAt(".", effects.DropBranch{Name: g.Display(name), Tag: isTag})
		}
	case g.Has("M", "C"), g.Has("force") && g.Has("move", "copy"):
		g.resetBranch(g.LastOperand())
	case g.Has("force"):
		g.resetBranch(g.Operand(0))
	}
}

// resetBranch covers the commands that create a branch even if one has its name.
func (g *gitCall) resetBranch(name string) {
	if name != "" {
		g.EmitAt(".", effects.DropBranch{Name: g.Display(name), Reset: true})
	}
}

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
