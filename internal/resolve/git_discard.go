package resolve

import (
	"cmp"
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
	if g.Has("recurse-submodules") {
		discard.InSubmodules = discard.Loses
	}
	discard.Spared = discard.Loses & state.kept
	discard.Loses &^= state.kept
	discard.Commit = g.Display(discard.Commit)
	discard.Pathspecs = g.pathspecs(pathspecs)
	g.EmitAt(".", discard)
}

// revert covers the commands that put committed or staged content over the files.
func (g *call) revert(verb string) {
	toCommit := effects.Discard{Loses: trackedWork, Commit: cmp.Or(g.Operand(0), "HEAD")}
	if verb == "checkout" || verb == "switch" {
		g.resetBranch(g.Value("B", "force-create"))
	}
	switch {
	case g.Has("cached", "dry-run"), g.Has("patch") && g.stdin == "":
		// With no answers piped in, --patch changes nothing.
	case g.Has("abort", "skip") && (verb == "rebase" || verb == "am"):
		g.discard(effects.Discard{Loses: trackedWork, InOperation: true})
	case g.Has("abort", "skip"):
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
		g.discard(effects.Discard{Loses: trackedWork, InSubmodules: trackedWork | untrackedWork | effects.Ignored}, g.Operands...)
	case verb == "restore" && g.Has("staged") && g.Has("worktree"):
		g.discard(effects.Discard{Loses: trackedWork, Commit: g.Value("source")}, g.Operands...)
	case verb == "restore" && !g.Has("staged"):
		g.discardUnstaged(g.Operands)
	case verb == "checkout":
		g.checkout(toCommit)
	}
}

// discardUnstaged covers a checkout or a restore from the index. With --merge it also makes resolved conflicts again.
func (g *call) discardUnstaged(pathspecs []string) {
	g.discard(effects.Discard{Loses: effects.Unstaged, Commit: g.Value("source")}, pathspecs...)
	if g.Has("merge", "conflict") {
		g.discard(effects.Discard{Loses: effects.Staged, InOperation: true}, pathspecs...)
	}
}

// reverseDiff covers git diff | git apply -R, which discards what the diff shows.
func (g *call) reverseDiff() {
	if !g.Has("reverse") || g.Has("check", "stat") || g.stdin == "" {
		return
	}
	for _, run := range slices.Backward(effects.Runs(g.found)) {
		if run.Program != "git" || run.Dir != g.dir || len(run.Args) == 0 || run.Args[0] == "apply" {
			continue
		}
		diff := programs.ReadOptions("cached,staged").Parse(run.Args[1:], false)
		paths := slices.DeleteFunc(slices.Clone(diff.Operands), func(word string) bool { return word == "HEAD" })
		switch {
		case run.Args[0] != "diff", diff.Dashes != 0 && len(paths) > 0 && !g.isPathspec(paths[0]):
			// It takes back a commit.
		case diff.Has("cached") || len(paths) < len(diff.Operands):
			g.discard(effects.Discard{Loses: trackedWork}, paths...)
		default:
			g.discard(effects.Discard{Loses: effects.Unstaged}, paths...)
		}
		return
	}
}

func (g *call) checkout(toCommit effects.Discard) {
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

func (g *call) isPathspec(word string) bool {
	if word == "." || pathutil.IsGlob(word) || strings.HasPrefix(word, ":") {
		return true
	}
	return word != "" && holes.Known(word) && !g.remote && g.place.Files.Exists(g.Absolute(word))
}

func (g *call) clean() {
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
	pathspecs := slices.Clone(g.Operands)
	if len(pathspecs) == 0 {
		pathspecs = []string{"."}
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
	g.discard(discard, pathspecs...)
}

func (g *call) add() {
	state := g.repositories[g.dir]
	switch {
	case g.Has("patch", "dry-run", "update"):
	case len(g.Operands) == 0 && g.Has("all"), g.Operand(0) == "." && g.dir == g.place.Root:
		state.addedAll = true
	default:
		state.added = slices.Concat(state.added, g.Operands)
	}
	put(&g.repositories, g.dir, state)
}

// commit notes the work that is safe for the rest of the command.
func (g *call) commit() {
	if len(g.Operands) > 0 || g.Has("patch", "dry-run") {
		return
	}
	state := g.repositories[g.dir]
	if state.addedAll {
		state.kept |= trackedWork | untrackedWork
	} else if g.Has("all") {
		state.kept |= trackedWork
	}
	state.added = nil
	put(&g.repositories, g.dir, state)
}

func (g *call) stash() {
	state := g.repositories[g.dir]
	number, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(g.Operand(1), "stash@{"), "}"))
	switch action := g.Operand(0); action {
	case "clear":
		g.EmitAt(".", effects.DropStash{All: true})
		g.dropOwnStash(state)
	case "drop":
		if state.stashed && number == 0 {
			g.dropOwnStash(state)
		} else {
			g.EmitAt(".", effects.DropStash{Number: max(number, 0), Applied: state.applied})
		}
	case "pop", "apply":
		if action == "pop" && !state.stashed {
			g.EmitAt(".", effects.DropStash{Number: max(number, 0), Applied: true})
		}
		state = gitState{applied: true}
	case "", "save", "push":
		if action == "push" && len(g.Operands) > 1 || g.Has("patch", "staged") {
			return
		}
		state.stashed = state.stashed || !state.kept.Has(trackedWork)
		state.kept |= trackedWork
		if g.Has("include-untracked", "all") || state.addedAll {
			state.kept |= untrackedWork
		}
	}
	put(&g.repositories, g.dir, state)
}

// dropOwnStash discards the work that the command has just stashed.
func (g *call) dropOwnStash(state gitState) {
	if state.stashed {
		g.EmitAt(".", effects.Discard{Loses: state.kept})
	}
}

// submodule covers the subcommands that reset or remove a submodule's files.
func (g *call) submodule() {
	switch action := g.Operand(0); {
	case action == "update" && g.Has("force"):
		g.discard(effects.Discard{InSubmodules: trackedWork}, g.From(1)...)
	case action == "deinit" && g.Has("force"):
		g.discard(effects.Discard{InSubmodules: trackedWork | untrackedWork | effects.Ignored}, g.From(1)...)
	}
}

func (g *call) branch() {
	switch {
	case g.Has("remotes"), len(g.Operands) == 0:
	case g.Has("delete"):
		g.dropRefs(false)
	case g.Has("M", "C"), g.Has("force") && g.Has("move", "copy"):
		g.resetBranch(g.Operands[len(g.Operands)-1])
	case g.Has("force"):
		g.resetBranch(g.Operand(0))
	}
}

func (g *call) dropRefs(areTags bool) {
	for _, word := range g.Operands {
		for _, name := range g.Variants(word) {
			g.EmitAt(".", effects.DropBranch{Name: g.Display(name), Tag: areTags})
		}
	}
}

// resetBranch covers the commands that create a branch even if one has its name.
func (g *call) resetBranch(name string) {
	if name != "" {
		g.EmitAt(".", effects.DropBranch{Name: g.Display(name), Reset: true})
	}
}
