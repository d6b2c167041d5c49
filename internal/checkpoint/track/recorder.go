// Package track says which call made each change that package scan finds, and writes that into the checkpoint store.
//
// A call is open from its first hook to its last. The picture is brought up to date at both (before.go, after.go), and in
// between (follow.go). A change goes to the open call that most likely made it (giveout.go), and is divided between that call
// and the person when the call ends (blame.go). harm.go says what it lost, outcome.go sums that up, and record.go stores it.
//
// Terms:
//   - An opaque call may change files that it does not name, as make or a script does.
//   - A call is promised if a prompt or a notice gave the person its id before it ran.
package track

import (
	"context"
	"log/slog"
	"maps"
	"path"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// Bounds on what is kept in memory.
const (
	maxTrees = 64
	// maxNodes is for all trees together.
	maxNodes = 500_000
	// idleTime is how long a picture stays in memory after its project's last event.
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
	// OnChanges gets the entry of each call that has ended, once it is stored. It must not keep or change it.
	OnChanges func(*checkpoint.Entry)
	// Now is the clock for entries, and for how long a call is taken to be running. Files' times are compared with the real one.
	Now func() time.Time

	store *checkpoint.Store
	// lifetime ends the background work.
	lifetime context.Context
	// isDaemon is false in a process that handles one event, and so can't go on with anything after it.
	isDaemon bool
	// private are the folders that are never looked into: our own state.
	private []string
	// scanned is told how many paths are held in memory, when that may have changed.
	scanned   func(paths int64)
	resumed   sync.Once
	working   sync.WaitGroup
	isTidying atomic.Bool

	// mu guards the rest. It is taken after a tree's lock and after a call's.
	mu    sync.Mutex
	trees map[string]*tree
	calls map[checkpoint.CallKey]*call
	// fault is why the latest write to the store failed, and failed when one last did.
	fault  error
	failed time.Time
}

// New returns a Recorder for a daemon, which works in the background until the context ends.
// It calls scanned with the number of paths that it holds in memory, whenever that may have changed.
func New(ctx context.Context, state string, limits checkpoint.Limits, scanned func(paths int64)) *Recorder {
	r := NewOneShot(state)
	r.lifetime, r.isDaemon, r.scanned = ctx, true, scanned
	r.tidy(limits)
	return r
}

// NewOneShot returns a Recorder that has finished its work when a method returns.
func NewOneShot(state string) *Recorder {
	return &Recorder{
		OnLoss: func(Notice) {}, OnChanges: func(*checkpoint.Entry) {}, Now: time.Now,
		store: checkpoint.In(state), lifetime: context.Background(), private: []string{project.Machine{}.Real(state)},
		scanned: func(int64) {}, trees: map[string]*tree{}, calls: map[checkpoint.CallKey]*call{},
	}
}

// Wait returns when the background work has ended, which it does soon after the context that New was given.
func (r *Recorder) Wait() { r.working.Wait() }

// background runs some work by itself, and returns a channel that is closed when it is done.
func (r *Recorder) background(work func()) <-chan struct{} {
	done := make(chan struct{})
	r.working.Go(func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("the checkpoints panicked", "cause", secrets.PanicExcerpt(cause), "stack", string(debug.Stack()))
			}
		}()
		work()
	})
	return done
}

// await reports whether some work was done before the context ended.
func await(ctx context.Context, works ...<-chan struct{}) bool {
	for _, done := range works {
		select {
		case <-done:
		case <-ctx.Done():
		}
		if !isClosed(done) {
			return false
		}
	}
	return true
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// awaitBriefly is for work that a daemon goes on with after its reply.
func (r *Recorder) awaitBriefly(ctx context.Context, most time.Duration, works ...<-chan struct{}) {
	if r.isDaemon {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, most)
		defer cancel()
	}
	await(ctx, works...)
}

// Look starts a scan of a project, as the person may have changed files. It does not wait.
func (r *Recorder) Look(in Project) {
	if r.isDaemon {
		r.resumed.Do(r.resumeCalls)
		r.treeOf(in).scan(recheckAll)
	}
}

// Settle brings the history up to date for a reader of it, until the context ends. With a root it looks only at that project.
// What open calls are known to have lost is told.
func (r *Recorder) Settle(ctx context.Context, root string) {
	r.resumeCalls()
	calls := r.callsWhere(func(c *call) bool { return root == "" || c.Project.Root == root })
	var works []<-chan struct{}
	for _, c := range calls {
		// Another process may have opened the call.
		project.Project{Name: c.Project.Name, Root: c.Project.Root}.LearnSecrets(ctx, c.Project.Home)
		works = append(works, r.catchUp(c))
	}
	for _, t := range r.allTrees() {
		if root == "" || t.root == root {
			works = append(works, t.scan(narrowed))
		}
	}
	await(ctx, works...)
}

// Scannable reports whether a project is one to copy from. The home, the folders above it and temp itself are not.
func Scannable(root, home string) bool {
	return path.IsAbs(root) && !pathutil.Inside(home, root) && root != "/" &&
		!slices.Contains(folders.Temp, root) && !systemFolders[root]
}

var systemFolders = textutil.Set(`/etc /home /usr /var /opt /srv /mnt /media /proc /sys /dev
	/Users /Library /System /Applications /Volumes`)

func (r *Recorder) allTrees() []*tree {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.trees))
}

// callsWhere returns some of the open calls, oldest first. The test may read only what does not change after a call's start.
func (r *Recorder) callsWhere(passes func(*call) bool) []*call {
	r.mu.Lock()
	defer r.mu.Unlock()
	var calls []*call
	for _, c := range r.calls {
		if passes(c) {
			calls = append(calls, c)
		}
	}
	slices.SortFunc(calls, func(a, b *call) int { return a.Started.Compare(b.Started) })
	return calls
}

// treeOf returns a project's tree, and starts to load it if it is not in memory.
func (r *Recorder) treeOf(in Project) *tree {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lockedTreeOf(in)
}

func (r *Recorder) lockedTreeOf(in Project) *tree {
	t := r.trees[in.Root]
	if t != nil && !t.fits(in.Settings) {
		r.drop(t)
		t = nil
	}
	if t == nil {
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

// expire frees an idle tree. One with an open call stays until that call is given up on.
func (r *Recorder) expire(t *tree) {
	r.endOverdue(r.lifetime)
	r.mu.Lock()
	if r.isInUse(t) {
		t.expiry.Reset(maxOpenTime)
	} else {
		r.drop(t)
	}
	r.mu.Unlock()
	r.reportPaths()
}

func (r *Recorder) reportPaths() {
	var paths int64
	for _, t := range r.allTrees() {
		paths += t.size.Load()
	}
	r.scanned(paths)
}

// The methods from here on need the lock.

func (r *Recorder) isInUse(t *tree) bool {
	for _, c := range r.calls {
		if slices.Contains(c.trees, t) {
			return true
		}
	}
	return false
}

// drop leaves the tree usable for the calls that still hold it.
func (r *Recorder) drop(t *tree) {
	if r.trees[t.root] == t {
		delete(r.trees, t.root)
	}
	t.expiry.Stop()
	t.release()
}

func (r *Recorder) dropOldest() {
	newestFirst := slices.SortedFunc(maps.Values(r.trees), func(a, b *tree) int { return b.used.Compare(a.used) })
	var nodes int64
	for i, t := range newestFirst {
		nodes += t.size.Load()
		if (i >= maxTrees || i > 1 && nodes > maxNodes) && !r.isInUse(t) {
			r.drop(t)
		}
	}
}
