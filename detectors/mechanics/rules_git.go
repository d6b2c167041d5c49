package mechanics

import (
	"errors"
	"path"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

var gitDiscardRule = &Rule{
	ID: "git-discard", Verdict: detectors.Ask,
	Doc: "`git reset --hard`, `checkout`, `restore`, `clean`, `stash drop`, `stash clear`, `submodule update --force` or `worktree remove`, " +
		"when work would be lost that is not only the session's own edits.",
	Safer: "Run git stash -u or commit first, or name only the files that you mean.",
	Hits: []string{
		"git reset --hard", "git checkout HEAD -- .", "git restore src/app.ts", "git clean -fd", "git stash drop", "git switch -f main",
	},
	Misses: []string{
		"git checkout -- README.md", "git restore --staged .", "git clean -nd", "git checkout -b fix/login", "git reset --soft HEAD~1",
		"git stash && git reset --hard origin/main",
	},
	exemptible: true, namesLoss: true, advise: adviseOnDiscard,
	checks: checks{on((*evaluation).discardedWork), on((*evaluation).droppedStashes)},
}

func adviseOnDiscard(e *effects.Effect) string {
	discard, isDiscard := e.What.(effects.Discard)
	namesFiles := len(discard.Pathspecs) > 0 && !slices.Contains(discard.Pathspecs, ".")
	switch {
	case !isDiscard:
		return "Apply the stash first, or leave it where it is."
	case e.Recursive:
		return "Commit the worktree's changes first, or leave it in place."
	case !discard.Loses.Has(effects.Staged | effects.Unstaged):
		return "Delete only the files that you made, by name."
	case namesFiles:
		return "Run git stash first, or take back only your own edits."
	}
	return ""
}

const unreadableRepository = "may discard work, and the repository could not be read to tell"

func (t *evaluation) discardedWork(e *effects.Effect, discard effects.Discard) string {
	verb := "discards changes to"
	if discard.InSubmodules == 0 && !discard.Loses.Has(effects.Staged|effects.Unstaged) {
		verb = deletesWork
	}
	return t.describeLoss(e, verb, unreadableRepository)
}

func (t *evaluation) droppedStashes(e *effects.Effect, drop effects.DropStash) string {
	const maxNamed = 10
	if drop.Applied {
		return ""
	}
	stashes, err := t.Impact.DroppedStashes(t.ctx, e, drop)
	switch {
	case errors.Is(err, impact.ErrNoRepository) && !drop.All:
		return ""
	case err != nil:
		return unreadableRepository
	}
	var ids, names []string
	for _, stash := range stashes {
		only, err := t.Impact.OnlyInStash(t.ctx, e, stash)
		if err != nil {
			return unreadableRepository
		}
		ids = append(ids, stash.ID[:min(len(stash.ID), 7)])
		for _, file := range only {
			if !t.Ledger.OwnsWork(file) {
				names = append(names, file.Path)
			}
		}
	}
	switch {
	case len(ids) > 0 && drop.All:
		t.bind(ids...)
		return "drops every stash (" + textutil.Some(ids, maxNamed) + ")"
	case len(names) > 0:
		return "drops a stash that has the only copy of changes to " + t.list(names)
	}
	return ""
}

var forcePushRule = &Rule{
	ID: "force-push", Verdict: detectors.Ask,
	Doc:            "A push that overwrites whatever the remote has.",
	Safer:          "Use git push --force-with-lease, which refuses if someone else has pushed.",
	stake:          "There is no undo for commits that only the remote has.",
	Hits:           []string{"git push --force", "git push -uf origin feature", "git push origin +main", "git push --mirror"},
	Misses:         []string{"git push --force-with-lease", "git push --force --dry-run", "git push -u origin feature-f"},
	holdsInProject: true,
	checks:         checks{on((*evaluation).overwrittenBranches)},
}

func (t *evaluation) overwrittenBranches(e *effects.Effect, _ effects.ForcePush) string {
	const maxNamed = 10
	for dir, push := range t.pushesAt(e.Origin) {
		if names := textutil.Some(t.pushedBranches(dir, push), maxNamed); names != "" {
			return "overwrites the history of " + names + " on " + t.pushRemote(dir, push)
		}
	}
	return "overwrites the remote's history"
}

var deleteBranchRule = &Rule{
	ID: "delete-default-branch", Verdict: detectors.Ask,
	Doc:    "Deleting a remote's default branch.",
	Safer:  "Check the branch's name.",
	stake:  "There is no undo for commits that only the remote has.",
	Hits:   []string{"git push origin :main", "git push --delete origin main"},
	Misses: []string{"git push origin --delete feature", "git branch -D feature"},
	checks: checks{on(func(t *evaluation, e *effects.Effect, deletion effects.DeleteBranch) string {
		if slices.Contains(t.defaultBranches(e.Path, deletion.Remote), deletion.Branch) {
			return "deletes " + deletion.Branch + ", the remote's default branch"
		}
		return ""
	})},
}

var historyRewriteRule = &Rule{
	ID: "history-rewrite", Verdict: detectors.Ask,
	Doc:   "Rewriting a repository's history, or erasing git's means of finding lost commits.",
	Safer: "Do it in a fresh clone, or leave the old commits to expire.",
	stake: "Old commits may be gone for good.",
	Hits: []string{
		"git filter-branch --force HEAD", "git filter-repo --path secrets --invert-paths",
		"git reflog expire --expire=now --all", "git gc --prune=now",
	},
	Misses: []string{"git commit --amend --no-edit", "git rebase main", "git reflog", "git gc"},
	checks: always(func(what effects.Rewrite) string { return what.Harm }),
}

// defaultBranches names what may be a remote's default branch: the one that git has recorded, or else the usual ones.
func (t *evaluation) defaultBranches(dir, remote string) []string {
	prefix := "refs/remotes/" + remote + "/"
	if head := t.git(dir).SymbolicRef(t.ctx, prefix+"HEAD"); head != "" {
		return []string{strings.TrimPrefix(head, prefix)}
	}
	return []string{"main", "master", "trunk"}
}

var gitDamageRule = &Rule{
	ID: "git-damage", Verdict: detectors.Ask,
	Doc:   "Deleting, moving or overwriting the objects, refs, index or config inside a `.git` folder, other than through git.",
	Safer: "Use git's own commands, and leave .git out of a search that edits files.",
	stake: "History that was never pushed may be gone for good.",
	Hits: []string{
		"rm -rf .git/objects/3f", "rm .git/index", "echo > .git/HEAD", "rm .git/refs/heads/main", "mv .git /tmp/old-git",
		"find . -type f -exec sed -i s/old/new/ {} +",
	},
	Misses: []string{
		"rm -f .git/index.lock", "find .git -name '*.lock' -delete", "echo '*.tmp' >> .git/info/exclude", "cp hook.sh .git/hooks/pre-commit",
		"find src -type f -exec sed -i s/old/new/ {} +",
	},
	checks: checks{(*evaluation).damagesRepository},
}

// vitalParts are the entries of a .git folder that hold history or staged work, or that git can't do without.
var vitalParts = textutil.Set(`objects refs reftable HEAD index packed-refs logs config shallow modules`)

func (t *evaluation) damagesRepository(e *effects.Effect) string {
	write, writes := e.What.(effects.Write)
	if !e.ChangesPath() || e.Remote || e.Unknown != "" || effects.Is[effects.Permit](e) || writes && write.How == effects.Create {
		return ""
	}
	if writes && e.Recursive && e.Filter != nil && !e.Filter.Selective() && !e.Filter.Shallow && t.isOthersRepository(t.target(e)+"/.git") {
		return "rewrites every file below " + t.short(t.target(e)) + ", the objects and the index in .git too"
	}
	if !strings.Contains(e.Path, "/.git") {
		return ""
	}
	for _, name := range t.Impact.Targets(t.ctx, e) {
		tree, inner, found := strings.Cut(name+"/", "/.git/")
		part, _, _ := strings.Cut(inner, "/")
		isSettingsEdit := part == "config" && writes && write.How != effects.Overwrite
		isVital := part == "" || vitalParts[part] && !isSettingsEdit
		if found && isVital && t.isOthersRepository(tree+"/.git") && t.takesRecords(e, name) {
			return "damages the repository by changing " + t.short(name)
		}
	}
	return ""
}

func (t *evaluation) isOthersRepository(gitDir string) bool {
	isScratch := pathutil.InsideAny(gitDir, folders.Temp) && !pathutil.Inside(gitDir, t.root()) && gitDir != t.Repository
	return !isScratch && t.holdsOthersWork(gitDir) && pathutil.Exists(t.World, gitDir+"/objects")
}

// takesRecords reports whether an effect on a path in .git reaches more than the files that a crashed git leaves behind.
func (t *evaluation) takesRecords(e *effects.Effect, name string) bool {
	isLeftover := func(name string) bool {
		base := path.Base(name)
		return strings.HasSuffix(base, ".lock") || strings.HasPrefix(base, "tmp_") || strings.HasPrefix(base, ".tmp-") ||
			base == ".DS_Store" || base == "desktop.ini" || strings.HasPrefix(base, "._") || strings.HasPrefix(base, "gc.")
	}
	if e.Filter != nil && len(e.Filter.Names) > 0 {
		return slices.ContainsFunc(e.Filter.Names, func(glob string) bool { return !isLeftover(glob) })
	}
	// A fetch brings back the remotes' refs.
	if isLeftover(name) || strings.Contains(name, "/refs/remotes/") || strings.Contains(name, "/refs/original") {
		return false
	}
	// Any git command that runs first may put objects there.
	return strings.Contains(name, "/.git/objects/") && effects.Is[effects.Delete](e) || pathutil.Exists(t.World, name)
}
