package track

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
)

// tree is one project's picture, with the work that keeps it up to date.
type tree struct {
	recorder *Recorder
	project  Project
	root     string
	// picture may be used once loaded is closed.
	picture *scan.Picture
	loaded  <-chan struct{}
	size    atomic.Int64
	// starting counts the calls that read their paths, and are not open yet.
	starting atomic.Int32
	// scanned is when the last finished scan began, by the Recorder's clock. It is never nil.
	scanned atomic.Pointer[time.Time]
	// used and expiry are under the Recorder's lock.
	used   time.Time
	expiry *time.Timer
	// release ends the watcher.
	release context.CancelFunc

	// scanning is held for a whole look at the project. It guards began and lastWhole, which are by the real clock.
	scanning         sync.Mutex
	began, lastWhole time.Time
	// applying is held from a change of the picture until its changes have been given out, so that they stay in order.
	applying sync.Mutex

	// mu guards the rest, and is taken last of all locks.
	mu sync.Mutex
	// keeping is closed when the commits that no remote has are in the store.
	keeping <-chan struct{}
	// following is closed when the follower's latest look is in the picture.
	following <-chan struct{}
	// follower is closed when the latest one has ended, which endFollower tells it to.
	follower    <-chan struct{}
	endFollower context.CancelFunc
}

func newTree(r *Recorder, in Project) *tree {
	t := &tree{recorder: r, project: in, root: in.Root}
	t.scanned.Store(&time.Time{})
	config := scan.Config{
		Store: r.store, Project: in.Name, Root: in.Root, Limits: in.Settings.Limits, Private: r.private,
		Walk:     Scannable(in.Root, in.Home) && !in.Settings.Off,
		Watch:    r.isDaemon && !in.Settings.NoWatcher,
		Settings: textutil.Digest(append([]string{strconv.FormatBool(in.Settings.Off)}, in.Settings.Exclude...)...),
	}
	held, release := context.WithCancel(r.lifetime)
	t.release = release
	t.loaded = r.background(func() {
		excluded := in.Settings.Exclude
		if in.Settings.Off {
			// The picture still says whose each file is.
			excluded = []string{"/**/*"}
		}
		config.Excluded = pathutil.NewPatterns(excluded, in.Home, in.Root, project.Machine{}.Real)
		t.picture = scan.Open(config)
		context.AfterFunc(held, t.picture.Close)
	})
	t.keeping, t.following, t.follower, t.endFollower = t.loaded, t.loaded, t.loaded, func() {}
	return t
}

// fits reports whether the tree was made under the same settings.
func (t *tree) fits(settings checkpoint.Settings) bool {
	own := t.project.Settings
	isSame := own.Off == settings.Off && own.NoWatcher == settings.NoWatcher && own.Limits == settings.Limits
	return isSame && slices.Equal(own.Exclude, settings.Exclude)
}

// reach says how much of a project a scan lists.
type reach bool

const (
	// narrowed trusts the watcher, if there is one.
	narrowed reach = false
	// recheckAll checks the copies, and lists all unless that was done a moment ago.
	// It finds what no watcher sees, such as a write through mapped memory.
	recheckAll reach = true
)

// scan returns a channel that is closed when a scan which began after this moment is done.
func (t *tree) scan(how reach) <-chan struct{} {
	const recheckEvery = time.Minute
	asked, ctx := time.Now(), t.recorder.lifetime
	if how == recheckAll && isClosed(t.loaded) {
		t.picture.DoubtCopies()
	}
	return t.recorder.background(func() {
		<-t.loaded
		t.scanning.Lock()
		defer t.scanning.Unlock()
		if t.began.After(asked) || !t.picture.Walk {
			return
		}
		if !t.picture.IsComplete() {
			t.scanOnce(ctx, true)
		}
		t.scanOnce(ctx, how == recheckAll && time.Since(t.lastWhole) > recheckEvery)
	})
}

func (t *tree) scanOnce(ctx context.Context, whole bool) {
	began, now := time.Now(), t.recorder.Now()
	isFirst := t.began.IsZero()
	findings := t.picture.Scan(ctx, whole)
	if ctx.Err() != nil {
		return
	}
	t.apply(ctx, findings, true)
	t.began = began
	if whole || isFirst {
		t.lastWhole = began
	}
	t.scanned.Store(&now)
	for _, repository := range t.picture.Repositories() {
		hasMoved := slices.ContainsFunc(findings.Moves, func(move scan.Move) bool { return move.Tree() == repository.Tree })
		if repository.Fault == "" && (hasMoved || findings.MayLackCopies && t.recorder.isDaemon) {
			t.keepCommits(repository.Tree)
		}
	}
	if size := t.picture.Size(); t.size.Swap(size) != size {
		t.recorder.reportPaths()
	}
}

// read brings some paths up to date, wherever they lie.
func (t *tree) read(ctx context.Context, names []string) {
	if len(names) > 0 {
		t.apply(t.recorder.lifetime, t.picture.Read(ctx, names), false)
	}
}

func (t *tree) apply(ctx context.Context, findings *scan.Findings, isScan bool) {
	t.applying.Lock()
	defer t.applying.Unlock()
	changes := t.picture.Apply(findings)
	if isScan {
		changes = append(changes, t.picture.FollowIndexes(ctx)...)
	}
	t.recorder.giveOut(ctx, t, changes, findings.Moves)
	if err := findings.Fault(); err != nil {
		t.recorder.noteWrite(err)
	}
	t.save()
	if len(changes) > 0 || isScan {
		t.recorder.tidy(t.project.Settings.Limits)
	}
}

// save writes the picture only when its changes are in entries, so that after a kill a change is found twice rather than never.
// A call that is ending has not written them yet, and saves when it has. It needs the applying lock.
func (t *tree) save() {
	if t.recorder.lifetime.Err() != nil || slices.ContainsFunc(t.openCalls(), func(c *call) bool { return c.is().isEnding() }) {
		return
	}
	if err := t.picture.Save(); err != nil {
		t.recorder.noteWrite(err)
	}
}

func (t *tree) openCalls() []*call {
	return t.recorder.callsWhere(func(c *call) bool { return slices.Contains(c.trees, t) })
}

// mirror copies the commits that no remote has. atRisk is as in checkpoint.KeepOptions.
func (t *tree) mirror(ctx context.Context, workTree string, atRisk bool) {
	// Without it, the check behind each promise finds that there is no copy.
	_ = t.recorder.store.KeepUnpushed(ctx, workTree, checkpoint.KeepOptions{
		Limit: t.project.Settings.File, Excluded: t.picture.IsLeftOut, AtRisk: atRisk, ReliedOnBy: checkpoint.Name(t.project.Name),
	})
}

// keepCommits copies what no remote has, as a program can wipe .git.
func (t *tree) keepCommits(workTree string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	earlier := t.keeping
	t.keeping = t.recorder.background(func() {
		<-earlier
		t.mirror(t.recorder.lifetime, workTree, false)
	})
}

func (t *tree) commitsKept() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.keeping
}

// trim forgets the paths that were in the picture only for calls that have ended.
func (t *tree) trim() {
	// This is read under the picture's lock, so that no call can start unseen.
	look := sync.OnceValues(func() (bool, []*call) { return t.starting.Load() > 0, t.openCalls() })
	t.picture.Trim(func(name string) bool {
		isStarting, calls := look()
		return isStarting || slices.ContainsFunc(calls, func(c *call) bool {
			return c.Intent.Named[checkpoint.Name(name)] != nil || pathutil.InsideAny(name, c.Intent.Swept)
		})
	})
}
