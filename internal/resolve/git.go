package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/secrets"
)

// gitOptions are the options of git's subcommands.
var gitOptions = map[string]string{
	"push":      "f,force force-with-lease? force-if-includes mirror n,dry-run d,delete prune o,push-option= repo= follow-tags",
	"send-pack": "f,force mirror dry-run",
	"reset":     "hard soft mixed merge keep",
	"apply":     "R,reverse cached index check stat",
	"checkout":  "f,force b,orphan= B= p,patch 2,ours 3,theirs m,merge conflict= pathspec-from-file=",
	"switch":    "f,force,discard-changes c,create= C,force-create=",
	"restore":   "s,source= S,staged W,worktree p,patch 2,ours 3,theirs m,merge conflict= pathspec-from-file=",
	"clean":     "f,force n,dry-run i,interactive e,exclude=",
	"rm":        "f,force cached n,dry-run",
	"stash":     "u,include-untracked a,all m,message= k,keep-index p,patch S,staged",
	"commit":    "a,all m,message= F,file= C,c,reuse-message,reedit-message= dry-run amend i,include author= date= fixup= squash= trailer= cleanup= t,template= S? u?",
	"tag":       "m,message= F,file= u,local-user= d,delete",
	"add":       "A,all u,update f,force n,dry-run p,patch pathspec-from-file=",
	"branch":    "d,D,delete r,remotes f,force m,move c,copy M C",
	"submodule": "f,force",
	"worktree":  "f,force b,B=",
	"clone":     "b,branch= depth= o,origin= c,config= reference=",
	"reflog":    "n,dry-run",
	"gc":        "prune?",
	"rebase":    "x,exec= abort skip",
	"merge":     "abort m,message=",
}

func git(c *call) string {
	sh := c.shell
	for _, dir := range c.Values("C", "work-tree") {
		sh = sh.in(dir)
	}
	if tree := sh.ValuesOf("GIT_WORK_TREE"); len(tree) > 0 {
		sh = sh.in(tree[0])
	}
	verb := c.Operand(0)
	for _, setting := range c.Values("c") {
		if expansion, ok := strings.CutPrefix(setting, "alias."+verb+"="); ok {
			command, isShell := strings.CutPrefix(expansion, "!")
			if !isShell {
				command = "git " + command
			}
			return sh.fork().Script(command+" "+strings.Join(c.From(1), " "), c.stdin)
		}
	}
	if verb == "stage" {
		verb = "add"
	}
	g := &call{shell: sh, name: "git " + verb, words: c.From(1), stdin: c.stdin}
	g.Arguments = programs.ReadOptions(gitOptions[verb]).Parse(g.words, false)
	if g.Has("help", "h") {
		return ""
	}
	g.changeIndex(verb)
	switch verb {
	case "push", "send-pack":
		g.push()
	case "reset", "read-tree", "checkout-index", "switch", "checkout", "restore", "merge", "cherry-pick", "revert", "am", "apply":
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
	case "tag":
		if g.Has("delete") {
			g.dropRefs(true)
		}
	case "filter-branch", "filter-repo", "reflog", "gc", "prune":
		g.rewrite(verb)
	case "worktree", "clone", "init":
		g.workTree(verb)
	case "submodule":
		g.submodule()
		return g.delegate(verb)
	case "rebase":
		g.revert(verb)
		return g.delegate(verb)
	case "bisect":
		return g.delegate(verb)
	case "rev-parse":
		if g.Has("show-toplevel") && !sh.remote && sh.dir == sh.place.Dir {
			return cmp.Or(sh.place.Root, sh.dir) + "\n"
		}
	case "update-ref":
		if g.Has("d") && g.Operand(0) == "refs/stash" {
			g.EmitAt(".", effects.DropStash{All: true})
		} else if name, ok := strings.CutPrefix(g.Operand(0), "refs/heads/"); ok && g.Has("d") {
			g.EmitAt(".", effects.DropBranch{Name: g.Display(name)})
		}
	case "diff":
		if g.Has("no-index") && !g.Has("quiet", "stat") {
			return g.output(g.inputs(g.Operands))
		}
	case "ls-files":
		return g.listed([]string{"."}, holes.Listing{Filter: effects.Filter{Names: g.Operands, Narrowed: true}})
	case "show", "cat-file":
		if _, name, found := strings.Cut(strings.Join(g.Operands, " "), ":"); found && secrets.IsCredentialFile(g.Absolute(name), g.home) {
			return g.Read(name)
		}
	}
	return g.opaque()
}

func (g *call) push() {
	if g.Has("dry-run") {
		return
	}
	if g.Has("force", "mirror") {
		g.Emit(effects.ForcePush{})
	}
	push := effects.Push{Remote: g.Display(cmp.Or(g.Operand(0), g.Value("repo"))), All: g.Has("all", "branches", "mirror"), CheckedOut: g.checkedOut()}
	for _, word := range g.From(1) {
		for _, refspec := range g.Variants(word) {
			branch, deletes := strings.CutPrefix(strings.TrimPrefix(refspec, "+"), ":")
			if deletes && branch != "" || g.Has("delete") {
				g.EmitAt(".", effects.DeleteBranch{Remote: g.Display(g.Operand(0)), Branch: g.Display(strings.TrimPrefix(branch, "refs/heads/"))})
				continue
			}
			if strings.HasPrefix(refspec, "+") {
				g.Emit(effects.ForcePush{})
			}
			// What a program prints here is nearly always the current branch.
			if g.Only(refspec) != nil {
				refspec = "HEAD"
			}
			push.Refspecs = append(push.Refspecs, g.Display(refspec))
		}
	}
	if len(g.Operands) <= 1 && g.Has("tags") {
		push.Refspecs = []string{"refs/tags/"}
	}
	if len(push.Refspecs) > 0 || len(g.Operands) <= 1 {
		g.EmitAt(".", push)
	}
}

// checkedOut is the branch that the command has last switched to in this folder.
func (g *call) checkedOut() string {
	g.Steps += len(g.found) / 16
	for _, run := range slices.Backward(effects.Runs(g.found)) {
		if run.Program != "git" || run.Dir != g.dir || len(run.Args) < 2 || run.Args[0] != "checkout" && run.Args[0] != "switch" {
			continue
		}
		a := programs.ReadOptions(gitOptions[run.Args[0]]).Parse(run.Args[1:], false)
		if created := a.Value("orphan", "force-create"); created != "" {
			return created
		}
		if name := a.Operand(0); len(a.Operands) == 1 && a.Dashes < 0 && name != "-" && !g.place.Files.Exists(g.Absolute(name)) {
			return name
		}
	}
	return ""
}

// changeTracked is git rm or git mv. Git reads a glob in a name itself, and lets it match in any folder.
func (g *call) changeTracked() {
	if g.Has("cached", "dry-run", "n") {
		return
	}
	for _, name := range g.Operands {
		extent := wholeTree
		if strings.Contains(name, "*") && holes.Known(name) {
			extent.Filter = &effects.Filter{Paths: []string{path.Join("/", name)}}
			name = "."
		}
		g.EmitOn(name, extent, effects.GitChange{})
	}
}

func (g *call) rewrite(verb string) {
	switch action := g.Operand(0); {
	case g.Has("dry-run", "analyze", "version", "n"):
	case verb == "reflog" && (action == "expire" || action == "drop"):
		g.Emit(effects.Rewrite{Harm: "erases the record that lost commits are found by"})
	case verb == "gc" && (g.Value("prune") == "now" || g.Value("prune") == "all"), verb == "prune":
		g.Emit(effects.Rewrite{Harm: "deletes every commit and stash that no branch leads to"})
	case strings.HasPrefix(verb, "filter-"):
		g.Emit(effects.Rewrite{Harm: "replaces the repository's commits"})
	}
}

func (g *call) workTree(verb string) {
	switch action := g.Operand(0); {
	case verb == "clone":
		g.made(cmp.Or(g.Operand(1), strings.TrimSuffix(path.Base(action), ".git")))
	case verb == "init":
		g.made(cmp.Or(action, "."))
		g.made(cmp.Or(action, ".") + "/.git")
	case action == "add":
		g.made(g.Operand(1))
	case action == "remove" && g.Has("force"):
		g.EmitOn(g.Operand(1), wholeTree, effects.Discard{Loses: trackedWork | untrackedWork | effects.Ignored})
	case action == "remove":
		g.EmitOn(g.Operand(1), wholeTree, effects.Discard{Loses: effects.Ignored})
	}
}

// delegate covers the subcommands that run a command of the caller's.
func (g *call) delegate(verb string) string {
	switch {
	case verb == "rebase":
		return g.fork().Script(strings.Join(g.Values("exec"), "\n"), "")
	case g.Operand(0) == "run":
		return g.fork().Exec(g.words[1:], "")
	case g.Operand(0) == "foreach":
		words := programs.OptionTable{}.Parse(g.words[slices.Index(g.words, "foreach")+1:], true).Operands
		return g.inSubmodules(strings.Join(words, " "))
	}
	return g.opaque()
}

// inSubmodules runs a command in each submodule. If none is found, the command is still looked at.
func (g *call) inSubmodules(command string) string {
	var out string
	found := false
	for line := range strings.Lines(g.TextOfFile(g.place.Root + "/.gitmodules")) {
		if key, dir, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "path" {
			out += g.in(g.place.Root+"/"+strings.TrimSpace(dir)).Script(command, "")
			found = true
		}
	}
	if !found {
		return g.elsewhere(effects.Elsewhere).Script(command, "")
	}
	return out
}
