package resolve

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
)

const (
	trackedWork   = effects.Unstaged | effects.Staged
	untrackedWork = effects.Untracked | effects.UntrackedFolders
)

// gitState is what the command has so far done to one work tree.
type gitState struct {
	// kept is the work that a commit or a stash has put out of harm's way.
	kept effects.Loss
	// addedAll and added say what has been staged since, and so is no longer safe as untracked.
	addedAll bool
	added    []string
	// stashed says that the latest stash is the command's own, and applied that a stash has been applied.
	stashed, applied bool
}

// discard records a loss within some pathspecs, or with none in the whole work tree.
func (g *call) discard(discard effects.Discard, pathspecs ...string) {
	// A repository that this command made holds nobody's work.
	if g.isNew(g.dir) {
		return
	}
	state := g.repositories[g.dir]
	if discard.Loses.Has(effects.Staged) && state.addedAll {
		discard.Loses |= untrackedWork
	} else if discard.Loses.Has(effects.Staged) && len(state.added) > 0 && len(pathspecs) == 0 {
		g.discard(effects.Discard{Loses: untrackedWork}, state.added...)
	}
	if g.has("recurse-submodules") {
		discard.InSubmodules = discard.Loses
	}
	discard.Spared = discard.Loses & state.kept
	discard.Loses &^= state.kept
	discard.Commit = g.display(discard.Commit)
	discard.Pathspecs = g.pathspecs(pathspecs)
	g.emitAt(".", discard)
}

// revert covers the commands that put committed or staged content over the files.
func (g *call) revert(verb string) {
	toCommit := effects.Discard{Loses: trackedWork, Commit: cmp.Or(g.operand(0), "HEAD")}
	if verb == "checkout" || verb == "switch" {
		g.resetBranch(g.value("B", "force-create"))
	}
	switch {
	case g.has("patch", "ours", "theirs", "merge", "cached", "dry-run"):
	case verb == "reset" && g.has("hard"), verb == "read-tree" && g.has("reset") && g.has("u"), verb == "switch" && g.has("discard-changes"):
		g.discard(toCommit)
	case verb == "checkout-index" && g.has("f", "force"):
		g.discard(effects.Discard{Loses: effects.Unstaged}, g.operands...)
	case verb == "rm" && g.has("force"):
		g.discard(effects.Discard{Loses: trackedWork, InSubmodules: trackedWork | untrackedWork | effects.Ignored}, g.operands...)
	case verb == "restore" && g.has("staged") && g.has("worktree"):
		g.discard(effects.Discard{Loses: trackedWork, Commit: g.value("source")}, g.operands...)
	case verb == "restore" && !g.has("staged"):
		g.discard(effects.Discard{Loses: effects.Unstaged, Commit: g.value("source")}, g.operands...)
	case verb == "checkout":
		g.checkout(toCommit)
	}
}

func (g *call) checkout(toCommit effects.Discard) {
	// With no "--", the first operand is a branch or commit unless a file has that name.
	commits := g.dashes
	if commits < 0 && g.isPathspec(g.operand(0)) {
		commits = 0
	} else if commits < 0 {
		commits = 1
	}
	switch pathspecs := g.from(commits); {
	case len(pathspecs) > 0 && !g.has("orphan") && commits == 0:
		g.discard(effects.Discard{Loses: effects.Unstaged}, pathspecs...)
	case len(pathspecs) > 0 && !g.has("orphan"):
		g.discard(toCommit, pathspecs...)
	case g.has("force"):
		g.discard(toCommit)
	}
}

func (g *call) isPathspec(word string) bool {
	if word == "." || pathutil.IsGlob(word) || strings.HasPrefix(word, ":") {
		return true
	}
	return word != "" && known(word) && !g.remote && g.place.Files.Exists(g.absolute(word))
}

func (g *call) clean() {
	if g.has("dry-run", "interactive") {
		return
	}
	loses := effects.Untracked
	if g.has("X") {
		loses = effects.Ignored
	} else if g.has("x") {
		loses |= effects.Ignored
	}
	if (g.has("d") || len(g.operands) > 0) && !g.has("X") {
		loses |= effects.UntrackedFolders
	}
	if len(g.values("force")) > 1 {
		loses |= effects.Repositories
	}
	pathspecs := slices.Clone(g.operands)
	if len(pathspecs) == 0 {
		pathspecs = []string{"."}
	}
	for _, kept := range g.values("exclude") {
		pathspecs = append(pathspecs, ":(exclude)"+kept)
	}
	g.discard(effects.Discard{Loses: loses}, pathspecs...)
}

func (g *call) add() {
	state := g.repositories[g.dir]
	switch {
	case g.has("patch", "dry-run", "update"):
	case len(g.operands) == 0 && g.has("all"), g.operand(0) == "." && g.dir == g.place.Root:
		state.addedAll = true
	default:
		state.added = slices.Concat(state.added, g.operands)
	}
	put(&g.repositories, g.dir, state)
}

// commit notes the work that is safe for the rest of the command.
func (g *call) commit() {
	if len(g.operands) > 0 || g.has("patch", "dry-run") {
		return
	}
	state := g.repositories[g.dir]
	if state.addedAll {
		state.kept |= trackedWork | untrackedWork
	} else if g.has("all") {
		state.kept |= trackedWork
	}
	state.added = nil
	put(&g.repositories, g.dir, state)
}

func (g *call) stash() {
	state := g.repositories[g.dir]
	number, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(g.operand(1), "stash@{"), "}"))
	switch action := g.operand(0); action {
	case "clear":
		g.emitAt(".", effects.DropStash{All: true})
		g.dropOwnStash(state)
	case "drop":
		if state.stashed && number == 0 {
			g.dropOwnStash(state)
		} else {
			g.emitAt(".", effects.DropStash{Number: max(number, 0), Applied: state.applied})
		}
	case "pop", "apply":
		if action == "pop" && !state.stashed {
			g.emitAt(".", effects.DropStash{Number: max(number, 0), Applied: true})
		}
		state = gitState{applied: true}
	case "", "save", "push":
		if action == "push" && len(g.operands) > 1 || g.has("patch", "staged") {
			return
		}
		state.stashed = state.stashed || !state.kept.Has(trackedWork)
		state.kept |= trackedWork
		if g.has("include-untracked", "all") || state.addedAll {
			state.kept |= untrackedWork
		}
	}
	put(&g.repositories, g.dir, state)
}

// dropOwnStash discards the work that the command has just stashed.
func (g *call) dropOwnStash(state gitState) {
	if state.stashed {
		g.emitAt(".", effects.Discard{Loses: state.kept})
	}
}

// submodule covers the subcommands that reset or remove a submodule's files.
func (g *call) submodule() {
	switch action := g.operand(0); {
	case action == "update" && g.has("force"):
		g.discard(effects.Discard{InSubmodules: trackedWork}, g.from(1)...)
	case action == "deinit" && g.has("force"):
		g.discard(effects.Discard{InSubmodules: trackedWork | untrackedWork | effects.Ignored}, g.from(1)...)
	}
}

func (g *call) branch() {
	switch {
	case g.has("remotes"), len(g.operands) == 0:
	case g.has("delete"):
		for _, word := range g.operands {
			for _, name := range g.variants(word) {
				g.emitAt(".", effects.DropBranch{Name: g.display(name)})
			}
		}
	case g.has("M", "C"), g.has("force") && g.has("move", "copy"):
		g.resetBranch(g.operands[len(g.operands)-1])
	case g.has("force"):
		g.resetBranch(g.operand(0))
	}
}

// resetBranch covers the commands that create a branch even if one has its name.
func (g *call) resetBranch(name string) {
	if name != "" {
		g.emitAt(".", effects.DropBranch{Name: g.display(name), Reset: true})
	}
}
