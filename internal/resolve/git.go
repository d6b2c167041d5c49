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
	"diff":      "cached,staged",
}

// gitState is what the command has so far done to one work tree.
type gitState struct {
	// kept is the work that a commit or a stash has put out of harm's way.
	kept effects.Loss
	// addedAll and added say what has been staged since, and so is no longer safe as untracked.
	addedAll bool
	added    []string
	// stashed says that the latest stash is the command's own, and applied that a stash has been applied.
	stashed, applied bool
	// checkedOut is the branch that it has last switched to.
	checkedOut string
	// diff holds the arguments of the last subcommand other than apply, if that was diff.
	diff *programs.Arguments
}

// gitCall is one run of a subcommand.
type gitCall struct {
	call
	gitState
	verb string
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
	g := gitCall{verb: verb, gitState: sh.repositories[sh.dir]}
	g.call = call{shell: sh, name: "git " + verb, words: c.From(1), stdin: c.stdin}
	g.Arguments = programs.Parse(gitOptions[verb], g.words, false)
	if g.Has("help", "h") {
		return ""
	}
	g.changeIndex()
	g.revert()
	g.changeRepository()
	if verb == "diff" {
		g.diff = &g.Arguments
	} else if verb != "apply" {
		g.diff = nil
	}
	sh.repositories[sh.dir] = g.gitState
	return g.printed()
}

// changeRepository covers what a subcommand does to branches, history, stashes and work trees.
func (g *gitCall) changeRepository() {
	switch action := g.Operand(0); g.verb {
	case "push", "send-pack":
		g.push()
	case "checkout", "switch":
		g.switchBranch()
	case "rm", "mv":
		g.changeTracked()
	case "clean":
		g.clean()
	case "stash":
		g.stash()
	case "branch", "tag":
		g.changeRefs()
	case "filter-branch", "filter-repo", "reflog", "gc", "prune":
		g.rewrite(g.verb)
	case "clone":
		g.made(cmp.Or(g.Operand(1), strings.TrimSuffix(path.Base(action), ".git")))
	case "init":
		g.made(cmp.Or(action, "."))
		g.made(cmp.Or(action, ".") + "/.git")
	case "worktree":
		g.workTree()
	case "update-ref":
		if g.Has("d") && action == "refs/stash" {
			g.EmitAt(".", effects.DropStash{All: true})
		} else if name, ok := strings.CutPrefix(action, "refs/heads/"); ok && g.Has("d") {
			g.EmitAt(".", effects.DropBranch{Name: g.Display(name)})
		}
	}
}

// printed is a subcommand's output. Some run a command of the caller's for it.
func (g *gitCall) printed() string {
	switch verb := g.verb; {
	case verb == "rebase":
		return g.fork().Script(strings.Join(g.Values("exec"), "\n"), "")
	case verb == "bisect" && g.Operand(0) == "run":
		return g.fork().Exec(g.words[1:], "")
	case verb == "submodule" && g.Operand(0) == "foreach":
		words := programs.Parse("", g.words[slices.Index(g.words, "foreach")+1:], true).Operands
		return g.inSubmodules(strings.Join(words, " "))
	case verb == "rev-parse" && g.Has("show-toplevel") && !g.remote && g.dir == g.place.Dir:
		return cmp.Or(g.place.Root, g.dir) + "\n"
	case verb == "diff" && g.Has("no-index") && !g.Has("quiet", "stat"):
		return g.output(g.inputs(g.Operands))
	case verb == "ls-files":
		return g.listed([]string{"."}, holes.Listing{Filter: effects.Filter{Names: g.Operands, Narrowed: true}})
	case verb == "show", verb == "cat-file":
		if _, name, found := strings.Cut(strings.Join(g.Operands, " "), ":"); found && secrets.IsCredentialFile(g.Absolute(name), g.home) {
			return g.Read(name)
		}
	}
	return g.opaque()
}

func (g *gitCall) push() {
	if g.Has("dry-run") {
		return
	}
	if g.Has("force", "mirror") {
		g.Emit(effects.ForcePush{})
	}
	push := effects.Push{Remote: g.Display(cmp.Or(g.Operand(0), g.Value("repo"))), All: g.Has("all", "branches", "mirror"), CheckedOut: g.checkedOut}
	for _, refspec := range g.variantsOfAll(g.From(1)) {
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
	if len(g.Operands) <= 1 && g.Has("tags") {
		push.Refspecs = []string{"refs/tags/"}
	}
	if len(push.Refspecs) > 0 || len(g.Operands) <= 1 {
		g.EmitAt(".", push)
	}
}

// switchBranch notes the branch that a later push would send.
func (g *gitCall) switchBranch() {
	name := g.Value("orphan", "B", "create", "force-create")
	if first := g.Operand(0); name == "" && len(g.Operands) == 1 && g.Dashes < 0 && first != "-" && !g.place.Files.Exists(g.Absolute(first)) {
		name = first
	}
	g.checkedOut = cmp.Or(g.Display(name), g.checkedOut)
}

// changeTracked is git rm or git mv. Git reads a glob in a name itself, and lets it match in any folder.
func (g *gitCall) changeTracked() {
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

func (g *gitCall) workTree() {
	switch action := g.Operand(0); {
	case action == "add":
		g.made(g.Operand(1))
	case action == "remove" && g.Has("force"):
		g.EmitOn(g.Operand(1), wholeTree, effects.Discard{Loses: allWork})
	case action == "remove":
		g.EmitOn(g.Operand(1), wholeTree, effects.Discard{Loses: effects.Ignored})
	}
}

// inSubmodules runs a command in each submodule. If none is found, the command is still looked at.
func (g *gitCall) inSubmodules(command string) string {
	var shells []*shell
	for line := range strings.Lines(g.TextOfFile(g.place.Root + "/.gitmodules")) {
		if key, dir, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "path" {
			shells = append(shells, g.in(g.place.Root+"/"+strings.TrimSpace(dir)))
		}
	}
	if len(shells) == 0 {
		shells = append(shells, g.elsewhere(effects.Elsewhere))
	}
	return outputOfEach(shells, func(sh *shell) string { return sh.Script(command, "") })
}

func (c *call) rewrite(verb string) {
	switch action := c.Operand(0); {
	case c.Has("dry-run", "analyze", "version", "n"):
	case verb == "reflog" && (action == "expire" || action == "drop"):
		c.Emit(effects.Rewrite{Harm: "erases the record that lost commits are found by"})
	case verb == "gc" && (c.Value("prune") == "now" || c.Value("prune") == "all"), verb == "prune":
		c.Emit(effects.Rewrite{Harm: "deletes every commit and stash that no branch leads to"})
	case strings.HasPrefix(verb, "filter-"):
		c.Emit(effects.Rewrite{Harm: "replaces the repository's commits"})
	}
}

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
