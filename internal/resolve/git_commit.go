package resolve

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
)

// changeIndex records what a git command stages, unstages or commits.
func (g *call) changeIndex(verb string) {
	if g.Has("dry-run") {
		return
	}
	switch {
	case verb == "add":
		g.stage()
	case verb == "commit":
		g.commitIndex()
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

func (g *call) stage() {
	if len(g.Operands) == 0 && !g.Has("all", "update", "patch", "pathspec-from-file") {
		return
	}
	untracked := !g.Has("update", "patch")
	// A name that is not known would otherwise stand for every ignored file.
	named := !g.Has("pathspec-from-file") && !slices.ContainsFunc(g.Operands, func(word string) bool {
		return !holes.Known(strings.Join(g.Variants(word), ""))
	})
	g.EmitAt(".", effects.Stage{Pathspecs: g.pathspecs(g.Operands), Untracked: untracked, Ignored: untracked && named && g.Has("force")})
}

func (g *call) commitIndex() {
	commit := effects.Commit{Amend: g.Has("amend")}
	if g.Has("all") || len(g.Operands) > 0 {
		g.EmitAt(".", effects.Stage{Pathspecs: g.pathspecs(g.Operands)})
	}
	if !g.Has("include") {
		commit.Only = g.pathspecs(g.Operands)
	}
	g.EmitAt(".", commit)
	g.post("a commit message", g.message())
}

func (g *call) message() string {
	return strings.Join(g.Values("message", "trailer"), "\n") + g.postedFiles(g.Values("file"))
}

// resetPaths leaves out the commit that git reset may be given first.
func (g *call) resetPaths() []string {
	if g.Dashes >= 0 {
		return g.From(g.Dashes)
	}
	if first := g.Operand(0); g.isPathspec(first) || g.written(g.Absolute(first)) && !strings.HasPrefix(first, "HEAD") {
		return g.Operands
	}
	return g.From(1)
}

func (g *call) pathspecs(words []string) []string {
	var all []string
	for _, word := range words {
		for _, variant := range g.Variants(word) {
			all = append(all, g.Fill(variant, func(*holes.Hole) string { return "*" }))
		}
	}
	return all
}
