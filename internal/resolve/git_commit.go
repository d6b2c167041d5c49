package resolve

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
)

// changeIndex records what a git command stages, unstages or commits.
func (g *gitCall) changeIndex() {
	switch verb := g.verb; {
	case g.Has("dry-run"):
	case verb == "add":
		g.stage()
	case verb == "commit":
		g.commit()
	case g.Has("continue") && slices.Contains([]string{"merge", "rebase", "cherry-pick", "revert", "am"}, verb):
		g.EmitAt(".", effects.Commit{Continues: true})
	case verb == "tag" && g.Has("message", "file"):
		g.post("a tag's message", g.message())
	case g.Has("patch", "soft"):
	case verb == "reset":
		g.EmitAt(".", effects.Unstage{Pathspecs: g.pathspecs(g.resetPaths())})
	case verb == "rm", verb == "restore" && g.Has("staged"):
		g.EmitAt(".", effects.Unstage{Pathspecs: g.pathspecs(g.Operands)})
	}
}

func (g *gitCall) stage() {
	if len(g.Operands) == 0 && !g.Has("all", "update", "patch", "pathspec-from-file") {
		return
	}
	untracked := !g.Has("update", "patch")
	// A name that is not known would otherwise stand for every ignored file.
	named := !g.Has("pathspec-from-file") && holes.Known(strings.Join(g.variantsOfAll(g.Operands), ""))
	g.EmitAt(".", effects.Stage{Pathspecs: g.pathspecs(g.Operands), Untracked: untracked, Ignored: untracked && named && g.Has("force")})
	if untracked && (len(g.Operands) == 0 && g.Has("all") || g.Operand(0) == "." && g.dir == g.place.Root) {
		g.addedAll = true
	} else if untracked {
		g.added = slices.Concat(g.added, g.Operands)
	}
}

func (g *gitCall) commit() {
	commit := effects.Commit{Amend: g.Has("amend")}
	if g.Has("all") || len(g.Operands) > 0 {
		g.EmitAt(".", effects.Stage{Pathspecs: g.pathspecs(g.Operands)})
	}
	if !g.Has("include") {
		commit.Only = g.pathspecs(g.Operands)
	}
	g.EmitAt(".", commit)
	g.post("a commit message", g.message())
	if len(g.Operands) > 0 || g.Has("patch") {
		return
	}
	// What it has committed is safe for the rest of the command.
	if g.addedAll {
		g.kept |= trackedWork | untrackedWork
	} else if g.Has("all") {
		g.kept |= trackedWork
	}
	g.added = nil
}

func (g *gitCall) message() string {
	return strings.Join(g.Values("message", "trailer"), "\n") + g.postedFiles(g.Values("file"))
}

// resetPaths leaves out the commit that git reset may be given first.
func (g *gitCall) resetPaths() []string {
	if g.Dashes >= 0 {
		return g.From(g.Dashes)
	}
	if first := g.Operand(0); g.isPathspec(first) || g.written(g.Absolute(first)) && !strings.HasPrefix(first, "HEAD") {
		return g.Operands
	}
	return g.From(1)
}

func (g *gitCall) pathspecs(words []string) []string {
	all := g.variantsOfAll(words)
	for i, variant := range all {
		all[i] = g.AsGlob(variant)
	}
	return all
}
