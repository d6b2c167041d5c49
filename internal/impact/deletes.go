package impact

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"syscall"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

func (a *Assessor) deleted(ctx context.Context, loss *Loss, e *effects.Effect) {
	if e.Remote || picksOnlyGenerated(e.Filter) {
		return
	}
	for _, target := range a.Targets(ctx, e) {
		if a.IsDisposable(target) {
			continue
		} else if ctx.Err() != nil {
			loss.Unsure = true
			break
		}
		info, err := a.world.Lstat(target)
		switch {
		case err != nil:
			loss.Unsure = loss.Unsure || !isAbsent(err)
		case !info.IsDir() || e.Recursive && (e.Filter == nil || !e.Filter.Shallow):
			search := search{Assessor: a, loss: loss, admits: func(name string) bool { return e.Filter.Admits(target, name) }}
			search.from(ctx, target, fs.FileInfoToDirEntry(info))
		}
	}
	loss.Unsure = loss.Unsure || ctx.Err() != nil && !a.IsDisposable(Target(a.world, e))
}

func picksOnlyGenerated(filter *effects.Filter) bool {
	if filter == nil || len(filter.Paths) > 0 || len(filter.Names) == 0 {
		return false
	}
	return !slices.ContainsFunc(filter.Names, func(glob string) bool { return !IsGenerated(glob) })
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// search lists what goes when a path is deleted.
type search struct {
	*Assessor
	loss   *Loss
	admits func(name string) bool
	// keepsRepositories passes over the repositories that it meets, as git clean does.
	keepsRepositories bool
}

// inherited is the git status and the worth that a path inherits from the folders above it.
type inherited struct {
	// status is nil outside a work tree.
	status             *status
	untracked, ignored bool
	// worth is the most that an untracked file there can have.
	worth Worth
}

// from looks up the git status of the folders above a target, then searches the target.
func (s search) from(ctx context.Context, target string, entry fs.DirEntry) {
	tree := pathutil.WorkTree(s.world, path.Dir(target))
	// A repository that holds the home says nothing of the files in the home's other folders.
	if tree == "" || tree != s.Root && pathutil.Inside(s.Home, tree) {
		s.visit(ctx, target, entry, inherited{untracked: true, worth: s.worthOfFolders(path.Dir(target), "/", false)})
		return
	}
	if pathutil.Inside(target, tree+"/.git") {
		s.visitGitFolder(ctx, tree, target, entry)
		return
	}
	above := inherited{status: s.statusForDeletes(ctx, tree, target), worth: Work}
	if above.status.failed {
		s.loss.Unsure = s.loss.Unsure || s.worthOfFolders(target, tree, false) == Work
		above.worth, above.untracked = min(Recoverable, s.worthOfFolders(target, tree, true)), true
	} else if top, found := above.status.areaOf(path.Dir(target)); top != "" {
		above.untracked, above.ignored = true, found.ignored
		above.worth = s.worthOfFolders(path.Dir(target), top, found.ignored)
	}
	s.visit(ctx, target, entry, above)
}

// visit reports whether the search should go on.
func (s search) visit(ctx context.Context, name string, entry fs.DirEntry, above inherited) bool {
	here := above
	if above.status != nil {
		if found, ok := above.status.untracked[name]; ok {
			here.untracked, here.ignored = true, found.ignored
		}
	}
	if here.untracked {
		here.worth = min(here.worth, s.worthOf(name, entry.IsDir(), here.ignored))
	}
	switch {
	case ctx.Err() != nil:
		s.loss.Unsure = true
		return false
	case here.untracked && (here.worth == Rebuilt || s.IsDisposable(name)):
		if entry.IsDir() && s.admits(name) {
			s.loss.Output = append(s.loss.Output, name)
		}
		return true
	case entry.IsDir():
		return s.visitFolder(ctx, name, here)
	case !s.admits(name) || entry.Type()&^fs.ModeSymlink != 0:
		return true
	}
	return s.add(s.loss, here.file(name, entry))
}

func (here inherited) file(name string, entry fs.DirEntry) File {
	file := File{Path: name, Worth: Recoverable}
	if here.untracked {
		if entry.Type().IsRegular() {
			file.Worth = here.worth
		}
	} else if c := here.status.changed[name]; c.Staged || c.Unstaged {
		file.Worth, file.InGit = Work, []string{c.HeadID}
	}
	return file
}

func (s search) visitFolder(ctx context.Context, dir string, here inherited) bool {
	entries, err := s.world.ReadDir(dir)
	if err != nil && !isAbsent(err) {
		s.loss.Unsure = s.loss.Unsure || here.worth == Work
		return true
	}
	isTree := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" })
	if isTree && s.keepsRepositories {
		return true
	} else if isTree {
		here = s.enterTree(ctx, dir, here)
	}
	if s.admits(dir) {
		s.add(s.loss, File{Path: dir, Worth: Recoverable})
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if entry.Name() == ".git" {
			s.visitGitFolder(ctx, dir, name, entry)
		} else if !s.visit(ctx, name, entry, here) {
			return false
		}
	}
	return true
}

// enterTree returns what the files inherit in a repository, a submodule or a worktree.
func (s search) enterTree(ctx context.Context, tree string, above inherited) inherited {
	// A clone that a build or a package manager made is output like the rest.
	if above.untracked && above.worth < Work {
		return above
	}
	inside := inherited{status: s.statusForDeletes(ctx, tree, tree), worth: Work}
	if inside.status.failed {
		s.loss.Unsure = true
		return inherited{untracked: true, worth: Recoverable}
	}
	return inside
}

// visitGitFolder handles a work tree's .git, or a path in it. That of a submodule or a linked worktree is a
// small file, and their history is kept elsewhere.
func (s search) visitGitFolder(ctx context.Context, tree, name string, entry fs.DirEntry) {
	switch {
	case !s.admits(name):
	case name != tree+"/.git" || !entry.IsDir():
		s.visit(ctx, name, entry, inherited{untracked: true, worth: Recoverable})
	default:
		s.loss.Repositories = append(s.loss.Repositories, tree)
		if unpushed, err := git.In(s.world, tree).HasUnpushed(ctx); unpushed || err != nil {
			s.loss.Unpushed = tree
		}
	}
}
