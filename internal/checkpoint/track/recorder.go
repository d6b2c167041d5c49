// Package track fills the checkpoint store as an agent works.
//
// Before a call it copies the paths that the call names (before.go). For all else it keeps a picture of each
// project (tree.go), which background scans bring up to date (scan.go). What a scan finds changed goes to the
// call that was running then (blame.go), with the copy from the scan before.
//
// Terms:
//   - An opaque call may change files that it does not name, as make or a script does.
//   - A claim is a running call's hold on a path that it names. Scans leave that path's changes to the call.
//   - A suspect is an opaque call that may have made the changes which the next scan finds.
//   - A unit is a set of files that is only of use whole: a database with its logs, or a .git folder.
//   - A call is promised if a prompt or a notice gave the person its id before it ran.
package track

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

// Bounds on what is kept in memory.
const (
	maxTrees = 64
	// maxNodes is for all trees together.
	maxNodes = 500_000
	maxCalls = 4096
	// maxFormerWork is for each tree.
	maxFormerWork = 4096
	// idleTime is how long the picture of a project outlasts its last event.
	idleTime = time.Hour
)

// Project is where a session works.
type Project struct {
	// Name is the same for all worktrees of a repository. Root and Home have their symlinks resolved.
	Name, Root, Home string
	Settings         checkpoint.Settings
}

// Recorder records the changes of all sessions. Its methods may be called at the same time.
type Recorder struct {
	// OnLoss gets each notice as it is made, which may be after the session's last event. Set it before the first call.
	OnLoss func(Notice)
	// Now is the clock for entries, and for how long a call is taken to be running. Files' times are compared with the real one.
	Now func() time.Time

	store *checkpoint.Store
	// lifetime ends the background work. It is nil in a process that handles one event, and so makes no scans.
	lifetime context.Context
	// uncopied are the folders that are never looked into: our own state.
	uncopied []string
	// scanned is told how many paths are held in memory, when that may have changed.
	scanned func(paths int64)

	mu     sync.Mutex
	trees  map[string]*tree
	calls  map[checkpoint.CallKey]*call
	upkeep upkeep
	// watches are those of the latest prompts.
	watches []*promptWatch
}

// New returns a Recorder for a daemon, which scans and prunes until the context ends.
// It calls scanned with the number of paths that it holds in memory, whenever that may have changed.
func New(ctx context.Context, state string, limits checkpoint.Limits, scanned func(paths int64)) *Recorder {
	r := NewOneShot(state)
	r.lifetime, r.scanned = ctx, scanned
	r.pruneIfDue(limits)
	return r
}

// NewOneShot returns a Recorder that saves only the paths which calls name.
func NewOneShot(state string) *Recorder {
	return &Recorder{
		store: checkpoint.In(state), uncopied: []string{project.Machine{}.Real(state)},
		trees: map[string]*tree{}, calls: map[checkpoint.CallKey]*call{}, OnLoss: func(Notice) {}, Now: time.Now,
	}
}

// Look starts a scan of a project, as the person may have changed files. It does not wait.
func (r *Recorder) Look(in Project) {
	if t := r.treeOf(in); t != nil {
		t.requestScan(urgent)
	}
}

// Settle waits, until the context ends, for the scans that calls have asked for. With a root it waits only for that project's.
func (r *Recorder) Settle(ctx context.Context, root string) {
	for _, t := range r.allTrees() {
		if root == "" || t.root == root {
			wait(ctx, t.pendingScan(), time.Hour)
		}
	}
}

func (r *Recorder) allTrees() []*tree {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.trees))
}

func (r *Recorder) reportPaths() {
	var paths int64
	for _, t := range r.allTrees() {
		paths += t.entries.Load()
	}
	r.scanned(paths)
}

// wait returns when a scan is done, or after some time. A nil channel is no scan.
func wait(ctx context.Context, done <-chan struct{}, most time.Duration) {
	if done == nil {
		return
	}
	timer := time.NewTimer(most)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	case <-ctx.Done():
	}
}

// Scannable reports whether a project is one to copy from. The home, the folders above it and temp itself are not.
func Scannable(root, home string) bool {
	return path.IsAbs(root) && !pathutil.Inside(home, root) && root != "/" &&
		!slices.Contains(impact.TempFolders, root) && !systemFolders[root]
}

var systemFolders = textutil.Set("/etc /home /usr /var /opt /srv /mnt /media /proc /sys /dev /Users /Library /System /Applications /Volumes")

// treeOf returns the picture of a project, which is new if there was none. It is nil where there are no scans.
func (r *Recorder) treeOf(in Project) *tree {
	if r.lifetime == nil || !Scannable(in.Root, in.Home) {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.trees[in.Root]
	if t != nil && !t.fits(in.Settings) {
		r.drop(t)
		t = nil
	}
	if in.Settings.Off {
		return nil
	} else if t == nil {
		t = newTree(r, in)
		r.trees[in.Root] = t
		t.used = time.Now()
		t.expiry = time.AfterFunc(idleTime, func() { r.expire(t) })
		r.dropOldest()
	}
	t.used = time.Now()
	t.expiry.Reset(idleTime)
	return t
}

func (r *Recorder) expire(t *tree) {
	defer r.reportPaths()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.calls {
		if c.tree == t && time.Since(c.started) < 24*time.Hour {
			t.expiry.Reset(idleTime)
			return
		}
	}
	r.drop(t)
}

// drop and dropOldest need the lock.
func (r *Recorder) drop(t *tree) {
	if r.trees[t.root] == t {
		delete(r.trees, t.root)
	}
	t.expiry.Stop()
	t.stop()
}

func (r *Recorder) dropOldest() {
	newestFirst := slices.SortedFunc(maps.Values(r.trees), func(a, b *tree) int { return b.used.Compare(a.used) })
	var nodes int64
	for i, t := range newestFirst {
		nodes += t.entries.Load()
		if i >= maxTrees || i > 1 && nodes > maxNodes {
			r.drop(t)
		}
	}
}
