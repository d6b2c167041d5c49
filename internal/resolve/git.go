package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"guardrails/internal/effects"
	"guardrails/internal/secrets"
)

var gitTables = sync.OnceValue(func() map[string]optionTable {
	tables := map[string]optionTable{}
	for name, options := range gitOptions {
		tables[name] = readOptionTable(options)
	}
	return tables
})

func git(c *call) string {
	sh := c.shell
	for _, dir := range c.values("C", "work-tree") {
		sh = sh.in(dir)
	}
	if tree := sh.valuesOf("GIT_WORK_TREE"); len(tree) > 0 {
		sh = sh.in(tree[0])
	}
	verb := c.operand(0)
	for _, setting := range c.values("c") {
		if expansion, ok := strings.CutPrefix(setting, "alias."+verb+"="); ok {
			command, isShell := strings.CutPrefix(expansion, "!")
			if !isShell {
				command = "git " + command
			}
			return sh.fork().script(command+" "+strings.Join(c.from(1), " "), c.stdin)
		}
	}
	if verb == "stage" {
		verb = "add"
	}
	g := &call{shell: sh, name: "git " + verb, words: c.from(1), stdin: c.stdin}
	g.arguments = gitTables()[verb].parse(g.words, false)
	if g.has("help", "h") {
		return ""
	}
	g.changeIndex(verb)
	switch verb {
	case "push", "send-pack":
		g.push()
	case "reset", "read-tree", "checkout-index", "switch", "checkout", "restore":
		g.revert(verb)
	case "rm":
		g.revert(verb)
		g.changeTracked()
	case "mv":
		g.changeTracked()
	case "clean":
		g.clean()
	case "add":
		g.add()
	case "commit":
		g.commit()
	case "stash":
		g.stash()
	case "branch":
		g.branch()
	case "filter-branch", "filter-repo", "reflog", "gc", "prune":
		g.rewrite(verb)
	case "worktree", "clone", "init":
		g.workTree(verb)
	case "submodule":
		g.submodule()
		return g.delegate(verb)
	case "rebase", "bisect":
		return g.delegate(verb)
	case "rev-parse":
		if g.has("show-toplevel") && !sh.remote && sh.dir == sh.place.Dir {
			return cmp.Or(sh.place.Root, sh.dir) + "\n"
		}
	case "update-ref":
		if g.has("d") && g.operand(0) == "refs/stash" {
			g.emitAt(".", effects.DropStash{All: true})
		} else if name, ok := strings.CutPrefix(g.operand(0), "refs/heads/"); ok && g.has("d") {
			g.emitAt(".", effects.DropBranch{Name: g.display(name)})
		}
	case "diff":
		if g.has("no-index") && !g.has("quiet", "stat") {
			return g.output(g.inputs(g.operands))
		}
	case "ls-files":
		return g.listed([]string{"."}, listing{filter: effects.Filter{Names: g.operands, Narrowed: true}})
	case "show", "cat-file":
		if _, name, found := strings.Cut(strings.Join(g.operands, " "), ":"); found && secrets.IsCredentialFile(g.absolute(name), g.home) {
			return g.read(name)
		}
	}
	return g.opaque()
}

func (g *call) push() {
	if g.has("dry-run") {
		return
	}
	if g.has("force", "mirror") {
		g.emit(effects.ForcePush{})
	}
	push := effects.Push{Remote: g.display(cmp.Or(g.operand(0), g.value("repo"))), All: g.has("all", "branches", "mirror"), CheckedOut: g.checkedOut()}
	for _, word := range g.from(1) {
		for _, refspec := range g.variants(word) {
			branch, deletes := strings.CutPrefix(strings.TrimPrefix(refspec, "+"), ":")
			if deletes && branch != "" || g.has("delete") {
				g.emitAt(".", effects.DeleteBranch{Remote: g.display(g.operand(0)), Branch: g.display(strings.TrimPrefix(branch, "refs/heads/"))})
				continue
			}
			if strings.HasPrefix(refspec, "+") {
				g.emit(effects.ForcePush{})
			}
			// What a program prints here is nearly always the current branch.
			if g.only(refspec) != nil {
				refspec = "HEAD"
			}
			push.Refspecs = append(push.Refspecs, g.display(refspec))
		}
	}
	if len(g.operands) <= 1 && g.has("tags") {
		push.Refspecs = []string{"refs/tags/"}
	}
	if len(push.Refspecs) > 0 || len(g.operands) <= 1 {
		g.emitAt(".", push)
	}
}

// checkedOut is the branch that the command has last switched to in this folder.
func (g *call) checkedOut() string {
	g.steps += len(g.found) / 16
	for _, run := range slices.Backward(effects.Runs(g.found)) {
		if run.Program != "git" || run.Dir != g.dir || len(run.Args) < 2 || run.Args[0] != "checkout" && run.Args[0] != "switch" {
			continue
		}
		a := gitTables()[run.Args[0]].parse(run.Args[1:], false)
		if created := a.value("orphan", "force-create"); created != "" {
			return created
		}
		if name := a.operand(0); len(a.operands) == 1 && a.dashes < 0 && name != "-" && !g.place.Files.Exists(g.absolute(name)) {
			return name
		}
	}
	return ""
}

// changeTracked is git rm or git mv. Git reads a glob in a name itself, and lets it match in any folder.
func (g *call) changeTracked() {
	if g.has("cached", "dry-run", "n") {
		return
	}
	for _, name := range g.operands {
		extent := wholeTree
		if strings.Contains(name, "*") && known(name) {
			extent.Filter = &effects.Filter{Paths: []string{path.Join("/", name)}}
			name = "."
		}
		g.emitOn(name, extent, effects.GitChange{})
	}
}

func (g *call) rewrite(verb string) {
	switch action := g.operand(0); {
	case g.has("dry-run", "analyze", "version", "n"):
	case verb == "reflog" && (action == "expire" || action == "drop"):
		g.emit(effects.Rewrite{Harm: "erases the record that lost commits are found by"})
	case verb == "gc" && (g.value("prune") == "now" || g.value("prune") == "all"), verb == "prune":
		g.emit(effects.Rewrite{Harm: "deletes every commit and stash that no branch leads to"})
	case strings.HasPrefix(verb, "filter-"):
		g.emit(effects.Rewrite{Harm: "replaces the repository's commits"})
	}
}

func (g *call) workTree(verb string) {
	switch action := g.operand(0); {
	case verb == "clone":
		g.made(cmp.Or(g.operand(1), strings.TrimSuffix(path.Base(action), ".git")))
	case verb == "init":
		g.made(cmp.Or(action, "."))
		g.made(cmp.Or(action, ".") + "/.git")
	case action == "add":
		g.made(g.operand(1))
	case action == "remove" && g.has("force"):
		g.emitOn(g.operand(1), wholeTree, effects.Discard{Loses: trackedWork | untrackedWork | effects.Ignored})
	case action == "remove":
		g.emitOn(g.operand(1), wholeTree, effects.Discard{Loses: effects.Ignored})
	}
}

// delegate covers the subcommands that run a command of the caller's.
func (g *call) delegate(verb string) string {
	switch {
	case verb == "rebase":
		return g.fork().script(strings.Join(g.values("exec"), "\n"), "")
	case g.operand(0) == "run":
		return g.fork().exec(g.words[1:], "")
	case g.operand(0) == "foreach":
		words := optionTable{}.parse(g.words[slices.Index(g.words, "foreach")+1:], true).operands
		return g.inSubmodules(strings.Join(words, " "))
	}
	return g.opaque()
}

// inSubmodules runs a command in each submodule. If none is found, the command is still looked at.
func (g *call) inSubmodules(command string) string {
	var out string
	found := false
	for line := range strings.Lines(g.textOfFile(g.place.Root + "/.gitmodules")) {
		if key, dir, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "path" {
			out += g.in(g.place.Root+"/"+strings.TrimSpace(dir)).script(command, "")
			found = true
		}
	}
	if !found {
		return g.elsewhere(effects.Elsewhere).script(command, "")
	}
	return out
}
