// Package project finds the project that a call is made in, and is the real file system and git
// behind project.World.
package project

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/secrets"
)

// Project is a git repository with all its worktrees, or else a folder.
type Project struct {
	// Name is the same for every worktree: the path of the main one.
	Name string
	// Root is the top of this worktree.
	Root string
	// Repository is the shared git folder, or "".
	Repository string
	gitDir     string
}

// LearnSecrets has the values in the project's and the home's credential files masked from here on. Work outside a hook needs it.
func (p Project) LearnSecrets(ctx context.Context, home string) {
	secrets.Load(ctx, Machine{}, secrets.Place{Root: p.Root, Main: p.Name, Home: home})
}

// Find returns the project that holds a folder.
func Find(dir string) Project {
	if !filepath.IsAbs(dir) {
		return Project{}
	}
	dir = Machine{}.Real(filepath.Clean(dir))
	root := pathutil.WorkTree(Machine{}, dir)
	if root == "" {
		return Project{Name: dir, Root: dir}
	}
	p := Project{Name: root, Root: root, gitDir: follow(root+"/.git", "gitdir: ", root+"/.git")}
	if p.Repository = follow(p.gitDir+"/commondir", "", p.gitDir); p.Repository != p.gitDir {
		p.Name = strings.TrimSuffix(p.Repository, "/.git")
	}
	return p
}

// follow reads one of git's files that hold a path.
func follow(file, prefix, otherwise string) string {
	text, err := files.Read(file, 4096)
	target, ok := strings.CutPrefix(strings.TrimSpace(string(text)), prefix)
	if err != nil || !ok {
		return otherwise
	}
	target = pathutil.Absolute(filepath.Dir(file), target)
	return Machine{}.Real(filepath.Clean(target))
}

// GitDir is the worktree's own git folder, or "".
func (p Project) GitDir() string { return p.gitDir }

// Branch is the branch that is checked out, a short commit id, or "".
func (p Project) Branch() string {
	if p.gitDir == "" {
		return ""
	}
	text, _ := files.Read(p.gitDir+"/HEAD", 4096)
	head := strings.TrimSpace(string(text))
	if head == reftableHead {
		head = p.headFromGit()
	}
	if branch, ok := strings.CutPrefix(head, "ref: refs/heads/"); ok {
		return branch
	}
	return head[:min(len(head), 7)]
}

// HeadMovedSince reports whether HEAD's reflog has been written to since a time. It costs one stat.
func (p Project) HeadMovedSince(when time.Time) bool {
	info, err := os.Stat(p.gitDir + "/logs/HEAD")
	return p.gitDir != "" && err == nil && info.ModTime().After(when.Add(-pathutil.ClockSlack))
}

// reftableHead is all that the HEAD file holds in a repository that keeps its refs in a reftable.
const reftableHead = "ref: refs/heads/.invalid"

// headFromGit is what the HEAD file would hold.
func (p Project) headFromGit() string {
	ctx, cancel := context.WithTimeout(context.Background(), lookPatience)
	defer cancel()
	if ref := git.At(p.Root).SymbolicRef(ctx, "HEAD"); ref != "" {
		return "ref: " + ref
	}
	return git.At(p.Root).Head(ctx)
}

const (
	// lookPatience is how long a look at a folder may take. Under launchd one can hang on a privacy prompt.
	lookPatience = 250 * time.Millisecond
	// freshFor is how long an answer holds, so that a `git init` is soon noticed.
	freshFor = 5 * time.Second
)

// Finder is Find for a daemon, which may not be allowed to see a project.
type Finder struct {
	looks *bounded.Cache[string, *look]
}

type look struct {
	started time.Time
	done    chan struct{}
	project Project
	refused bool
}

// NewFinder returns a Finder that knows no folder yet.
func NewFinder() *Finder { return &Finder{looks: bounded.NewCache[string, *look](1024)} }

// Find also reports whether this process may look into the folder.
func (f *Finder) Find(dir string) (Project, bool) { return f.find(dir, freshFor) }

// MaySee looks again, so that a permission given or taken a moment ago counts.
func (f *Finder) MaySee(dir string) bool {
	_, allowed := f.find(dir, 0)
	return allowed
}

func (f *Finder) find(dir string, maxAge time.Duration) (Project, bool) {
	l, ok := f.looks.Get(dir)
	// A look that hangs is never repeated, so it holds one thread at most.
	if !ok || l.finished() && time.Since(l.started) >= maxAge {
		l = &look{started: time.Now(), done: make(chan struct{})}
		f.looks.Add(dir, l)
		go l.run(dir)
	}
	if !l.finished() {
		select {
		case <-l.done:
		case <-time.After(lookPatience - time.Since(l.started)):
			return Project{Name: dir, Root: dir}, false
		}
	}
	return l.project, !l.refused
}

func (l *look) run(dir string) {
	defer close(l.done)
	if info, err := os.Stat(dir); err != nil || info.IsDir() {
		folder, err := os.Open(dir)
		if l.refused = errors.Is(err, fs.ErrPermission); err == nil {
			_ = folder.Close()
		}
	}
	l.project = Find(dir)
}

func (l *look) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}
