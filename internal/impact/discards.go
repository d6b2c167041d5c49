package impact

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
)

func (a *Assessor) discarded(ctx context.Context, loss *Loss, e *effects.Effect, discard effects.Discard) {
	if e.Remote || e.Glob || strings.HasPrefix(e.Path, effects.Elsewhere) {
		loss.Unsure = discard.Loses != 0
		return
	}
	dir := Target(a.world, e)
	tree := pathutil.WorkTree(a.world, dir)
	switch {
	case e.Recursive:
		a.removedWorktree(ctx, loss, dir, discard)
	case tree == "":
		// A folder that does not exist holds neither a named file nor a stopped merge.
		isNarrow := discard.InOperation || len(discard.Pathspecs) > 0 && !slices.Contains(discard.Pathspecs, ".")
		loss.Unsure = discard.Loses != 0 && (!isNarrow || pathutil.Exists(a.world, dir))
	case discard.InOperation && OperationIn(a.world, tree).Name == "":
	default:
		a.discardedIn(ctx, loss, tree, dir, discard)
	}
}

const untrackedKinds = effects.Untracked | effects.Ignored

func (a *Assessor) discardedIn(ctx context.Context, loss *Loss, tree, dir string, discard effects.Discard) {
	untracked := git.NoUntracked
	if (discard.Loses | discard.Spared).Has(untrackedKinds) {
		untracked = git.UntrackedAreas
	}
	s := a.statusOf(ctx, tree, dir, untracked, discard.Pathspecs)
	if s.failed {
		loss.Unsure = discard.Loses != 0
		return
	}
	merged := a.mergedVersions(ctx, tree, s)
	for _, name := range slices.Sorted(maps.Keys(s.changed)) {
		file, affected := discardedChange(name, s.changed[name], discard)
		if !affected {
			continue
		}
		// A file that is still as a merge left it is nobody's work.
		file.InGit = append(file.InGit, merged[name]...)
		if file.Staged == "" && slices.ContainsFunc(merged[name], func(id string) bool { return id != "" && !a.differs(name, id) }) {
			file.Worth = Recoverable
		}
		a.add(loss, file)
	}
	for _, name := range slices.Sorted(maps.Keys(s.untracked)) {
		a.discardedArea(ctx, loss, s, tree, name, discard)
	}
	if discard.Commit != "" {
		a.overwrittenByCommit(ctx, loss, s, tree, dir, discard)
	}
	if len(s.submodules) > 0 && a.reachesSubmodules(ctx, tree, discard) {
		inner := discard
		inner.Pathspecs, inner.Commit = nil, ""
		inner.Loses |= discard.InSubmodules
		for _, submodule := range s.submodules {
			if pathutil.Exists(a.world, submodule+"/.git") {
				a.discardedIn(ctx, loss, submodule, submodule, inner)
			}
		}
	}
}

func discardedChange(name string, c Changed, discard effects.Discard) (File, bool) {
	var held effects.Loss
	if c.Unstaged {
		held |= effects.Unstaged
	}
	if c.Staged {
		held |= effects.Staged
	}
	file := File{Path: name, Worth: Recoverable, InGit: []string{c.HeadID}}
	if discard.Loses.Has(held) {
		file.Worth = Work
	}
	affected := discard.Loses | discard.Spared
	if !affected.Has(effects.Staged) {
		file.InGit = append(file.InGit, c.IndexID)
	} else if c.IndexMode != "" {
		file.Staged, file.StagedMode = c.IndexID, c.IndexMode
	}
	return file, affected.Has(held)
}

// discardedArea covers an untracked or ignored file or folder.
func (a *Assessor) discardedArea(ctx context.Context, loss *Loss, s *status, tree, name string, discard effects.Discard) {
	kind := effects.Untracked
	if found := s.untracked[name]; found.ignored {
		kind = effects.Ignored
	} else if found.folder {
		kind = effects.UntrackedFolders
	}
	info, err := a.world.Lstat(name)
	affected := discard.Loses | discard.Spared
	if err != nil || !affected.Has(kind) && len(discard.IgnoreRules) == 0 {
		return
	}
	above := inherited{status: s, worth: Work}
	if discard.Spared.Has(kind) {
		above.worth = Recoverable
	}
	admits := func(below string) bool {
		// Git lists the ignored files in an untracked folder by themselves, and they are judged that way.
		if top, _ := s.areaOf(below); top != name {
			return false
		}
		// An ignore rule protects a file from git clean, but -X deletes just what is ignored.
		if ignored, matched := pathutil.Ignores(a.world, discard.IgnoreRules, tree, below); matched {
			return ignored != affected.Has(effects.Untracked)
		}
		return affected.Has(kind)
	}
	search := search{Assessor: a, loss: loss, admits: admits, keepsRepositories: !discard.Loses.Has(effects.Repositories)}
	search.visit(ctx, name, fs.FileInfoToDirEntry(info), above)
}

// overwrittenByCommit covers the files that the index lacks and the commit has: a forced checkout writes over them.
func (a *Assessor) overwrittenByCommit(ctx context.Context, loss *Loss, s *status, tree, dir string, discard effects.Discard) {
	worth := Work
	if discard.Spared.Has(effects.Untracked) {
		worth = Recoverable
	}
	ids := a.missingFromIndex(ctx, s, tree, dir, discard)
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		if a.differs(name, ids[name]) {
			a.add(loss, File{Path: name, Worth: worth})
		}
	}
}

// missingFromIndex has the ids of those files, by path.
func (a *Assessor) missingFromIndex(ctx context.Context, s *status, tree, dir string, discard effects.Discard) map[string]string {
	ids := map[string]string{}
	if discard.Commit == "HEAD" {
		for name, c := range s.changed {
			if c.HeadID != "" && c.IndexID == "" && !c.Conflicted {
				ids[name] = c.HeadID
			}
		}
		return ids
	}
	repo := git.In(a.world, dir)
	differences, err := repo.Staged(ctx, discard.Commit, discard.Pathspecs...)
	if err != nil {
		// A branch that only the remote has is checked out by its short name.
		differences, _ = repo.Staged(ctx, "origin/"+discard.Commit, discard.Pathspecs...)
	}
	for _, difference := range differences {
		if name := tree + "/" + difference.Name; difference.NewID == "" && !s.changed[name].Conflicted {
			ids[name] = difference.OldID
		}
	}
	return ids
}

func (a *Assessor) reachesSubmodules(ctx context.Context, tree string, discard effects.Discard) bool {
	if discard.InSubmodules != 0 || discard.Commit == "" {
		return discard.InSubmodules != 0
	}
	return git.In(a.world, tree).IsSet(ctx, "submodule.recurse")
}

// removedWorktree covers git worktree remove, which takes the ignored files even without --force.
func (a *Assessor) removedWorktree(ctx context.Context, loss *Loss, dir string, discard effects.Discard) {
	main, tree := a.findWorktree(ctx, dir)
	info, err := a.world.Lstat(tree)
	if tree == "" || err != nil {
		return
	}
	var whole Loss
	a.searchAll(&whole).visit(ctx, tree, fs.FileInfoToDirEntry(info), inherited{worth: Work})
	s := a.statusForDeletes(ctx, tree, tree)
	for _, file := range whole.Files {
		_, found := s.areaOf(file.Path)
		// Without --force git refuses if there is other work. And settings are often copied from the main worktree.
		if !found.ignored && !discard.Loses.Has(effects.Unstaged) || found.ignored && a.isCopy(file.Path, main+file.Path[len(tree):]) {
			file.Worth = min(file.Worth, Recoverable)
		}
		loss.Files = append(loss.Files, file)
	}
	loss.Unsure, loss.Partial = whole.Unsure, whole.Partial
	// The worktree's HEAD and index go too, and it would be no worktree without them.
	gitDir := project.Find(tree).GitDir()
	if info, err := a.world.Lstat(gitDir); err == nil && tree != main {
		a.searchAll(loss).visit(ctx, gitDir, fs.FileInfoToDirEntry(info), inherited{untracked: true, worth: Recoverable})
	}
}

func (a *Assessor) searchAll(loss *Loss) search {
	return search{Assessor: a, loss: loss, admits: func(string) bool { return true }}
}

// findWorktree returns the main worktree, and the one that dir names. Git accepts the last part of its path, too.
func (a *Assessor) findWorktree(ctx context.Context, dir string) (main, named string) {
	within := a.dir
	if pathutil.Exists(a.world, dir+"/.git") {
		within, named = dir, dir
	}
	for line := range strings.Lines(git.In(a.world, within).Ask(ctx, "worktree", "list", "--porcelain")) {
		tree, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "worktree ")
		if !ok {
			continue
		}
		main = cmp.Or(main, tree)
		if path.Base(tree) == path.Base(dir) {
			named = cmp.Or(named, tree)
		}
	}
	return main, named
}

func (a *Assessor) isCopy(name, original string) bool {
	content, err := a.world.ReadFile(original, maxComparedLength)
	return err == nil && len(content) <= maxComparedLength && name != original && !a.differs(name, git.BlobID("", content))
}
