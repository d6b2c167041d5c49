package track

import (
	"cmp"
	"context"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
)

const (
	// extraTime is how long a call waits for copies of files that it does not destroy, such as those it moves.
	extraTime = 200 * time.Millisecond
	// endingWait is how long a call waits to learn whose the files are that the calls before it changed.
	endingWait = time.Second
	// maxOpenCalls is for each project. Past it the oldest is given up on.
	maxOpenCalls = 64
)

// Before brings the picture up to date for a call that is about to run, and opens it. It saves until the context ends.
func (r *Recorder) Before(ctx context.Context, request *Call) Saved {
	r.resumed.Do(r.resumeCalls)
	if earlier := r.find(request.Key); earlier != nil && earlier.saved.id == request.ID {
		return earlier.saved
	} else if earlier != nil {
		await(ctx, r.giveUp(earlier))
	}
	c := r.newCall(request)
	r.awaitEnding(ctx, request.Root)
	for _, t := range c.trees {
		t.starting.Add(1)
		defer t.starting.Add(-1)
		if !await(ctx, t.loaded) {
			return Saved{Fault: checkpoint.NoTime.Reason()}
		}
	}
	c.saved = Saved{id: request.ID, Incomplete: request.Plan.Incomplete, Output: request.Plan.Output}

	// What it names comes first, as a scan may use up the time.
	r.readNamed(ctx, c, request)
	if !request.Settings.Off {
		c.ExpectedRefs = r.plannedRefs(ctx, request.Plan.Refs, request.Settings.File)
	}
	if c.Intent.Opaque {
		r.scanBefore(ctx, c, request)
	}
	if c.Intent.Opaque && !c.Intent.Quiet && !request.Settings.Off {
		c.ExpectedRefs = append(c.ExpectedRefs, r.saveOperations(ctx, c)...)
	}
	r.noteTargets(ctx, c, request)

	c.Started, c.Opened = time.Now(), r.Now()
	c.entry.Changes, c.entry.Refs = c.expectedChanges(nil), c.ExpectedRefs
	c.entry.Heads = c.headsOf(ctx, c.entry.Changes, request.Promised)
	r.checkPromise(ctx, c)
	r.open(c)
	if request.Settings.Off {
		return Saved{Fault: "the policy switches checkpoints off"}
	}
	return c.saved
}

func (r *Recorder) newCall(request *Call) *call {
	c := callOf(request.Key, &checkpoint.Entry{
		ID: request.ID, Time: r.Now(), Cause: checkpoint.ByCall, Project: checkpoint.Name(request.Name), Root: checkpoint.Name(request.Root),
		Session: request.Session, Turn: request.Turn, Command: request.Command, Promised: request.Promised,
	})
	c.Project, c.Session, c.Subagent, c.Intent = request.Project, request.Session, request.Subagent, intentOf(request)
	if c.Intent.Opaque {
		c.Entered = entered(request)
	}
	for _, in := range c.projects() {
		c.trees = append(c.trees, r.treeOf(in))
	}
	return c
}

// open makes a call one that changes can go to.
func (r *Recorder) open(c *call) {
	c.mu.Lock()
	r.mu.Lock()
	r.calls[c.key] = c
	r.startFollowing(c)
	r.mu.Unlock()
	if err := r.writeOpen(c); err != nil {
		c.saved.Fault = checkpoint.Unwritable.Reason()
	}
	c.mu.Unlock()
	others := r.callsWhere(func(other *call) bool {
		return other != c && other.Project.Root == c.Project.Root && other.is() <= superseded
	})
	for i, other := range others {
		if other.Session == c.Session && other.Subagent == c.Subagent && c.is() == announced {
			other.advance(superseded, announced)
		}
		if len(others)-i >= maxOpenCalls {
			r.giveUp(other)
		}
	}
}

// awaitEnding waits for the calls of a project that have ended, and whose changes are still being recorded.
func (r *Recorder) awaitEnding(ctx context.Context, root string) {
	var works []<-chan struct{}
	for _, c := range r.callsWhere(func(c *call) bool { return c.is() == ran && c.Project.Root == root }) {
		works = append(works, c.done)
	}
	r.awaitBriefly(ctx, endingWait, works...)
}

// scanBefore waits for a scan of each project that an opaque call may change, and for the copies of what it may take from git.
func (r *Recorder) scanBefore(ctx context.Context, c *call, request *Call) {
	if c.Stale = !await(ctx, r.startScans(c)...); c.Stale {
		c.Scanned = *c.trees[len(c.trees)-1].scanned.Load()
	}
	if request.Settings.Off {
		return
	}
	endangered := slices.Clone(request.Plan.Repositories)
	for _, run := range effects.Runs(request.Effects) {
		if !run.Is(effects.PrunesHistory) {
			continue
		}
		if workTree := pathutil.WorkTree(pathutil.OS{}, realGlob(cmp.Or(run.Dir, request.Root))); workTree != "" {
			endangered = append(endangered, workTree)
		}
	}
	for _, t := range c.trees {
		if c.Intent.Hidden || len(endangered) > 0 || !r.isDaemon {
			await(ctx, t.commitsKept())
		}
	}
	for _, workTree := range slices.Compact(endangered) {
		c.treeFor(workTree).mirror(ctx, workTree, true)
	}
}
