package track

import (
	"cmp"
	"context"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

const (
	// afterWait is how long a call's end waits to learn what it lost. A later notice goes with the session's next event.
	afterWait = 300 * time.Millisecond
	// namedTime bounds the copying of what a call wrote to the paths that it names. A scan copies the rest.
	namedTime = 3 * time.Second
	// maxOpenTime is how long a call stays open with no word of it.
	maxOpenTime = 24 * time.Hour
)

// Ending is what an event says of a finished call.
type Ending int

// The endings.
const (
	// Ran includes a call that failed or was interrupted, as it may have done part of its work.
	Ran Ending = iota
	// NotRun is a call that was refused or never started.
	NotRun
	// GoesOn is a command that was started in the background.
	GoesOn
)

// End starts to record what a call has done. The agent must not go on before wait has returned.
func (r *Recorder) End(ctx context.Context, request *Call, ending Ending) (wait func()) {
	r.resumed.Do(r.resumeCalls)
	c, ended := r.find(request.Key), time.Now()
	next := map[Ending]state{Ran: ran, NotRun: unreported, GoesOn: inBackground}[ending]
	if c == nil || !c.advance(next, announced, superseded) {
		return func() {}
	}
	looked, hasLooked := context.WithCancel(ctx)
	recorded := r.background(func() {
		defer hasLooked()
		c.mu.Lock()
		c.ended, c.Task, c.Background, c.isRefused = ended, request.Task, ending == GoesOn, ending == NotRun
		c.mu.Unlock()
		if ending == Ran && c.Intent.Detaches {
			r.openDetached(c)
		}
		r.lookAndRecord(c, hasLooked)
	})
	// With no notice to wait for, the agent may go on as soon as the files have been read.
	if r.isDaemon && !c.mayLoseWork() {
		ctx = looked
	}
	return func() { r.awaitBriefly(ctx, afterWait, recorded) }
}

// mayLoseWork is false for a call that only edits committed files, or writes over nobody else's work.
func (c *call) mayLoseWork() bool {
	for _, named := range c.Intent.Named {
		mayReplace := named.Step != impact.Edits || named.Before.Committed == ""
		if mayReplace && named.Before.IsWork() && !c.owns(named.Before.Owner) {
			return true
		}
	}
	return c.Intent.Opaque || c.Intent.OnlyDestroys
}

// openDetached opens a call in the background for the programs that a command has left running. No event will report their end.
func (r *Recorder) openDetached(c *call) {
	c.mu.Lock()
	entry := c.entry.Sequel(r.Now())
	c.mu.Unlock()
	job := callOf(checkpoint.CallKey(textutil.Digest(entry.ID)), entry)
	job.Project, job.Entered, job.trees = c.Project, c.Entered, c.trees
	job.Session, job.Subagent, job.Intent = c.Session, c.Subagent, c.Intent
	job.Started, job.Opened, job.Background = c.Started, r.Now(), true
	job.advance(inBackground, announced)
	r.open(job)
	if r.isDaemon {
		r.background(func() {
			// The session may have no further event.
			if sleep(r.lifetime, maxCallLength); r.lifetime.Err() == nil {
				r.giveUp(job)
			}
		})
	}
}

// Abandon gives up on the calls of an agent that were never reported as finished, as its turn is over.
// The person may have dismissed a prompt and gone on to edit.
func (r *Recorder) Abandon(ctx context.Context, session, subagent string) {
	r.resumeCalls()
	var works []<-chan struct{}
	for _, c := range r.callsWhere(func(c *call) bool { return c.Session == session && c.Subagent == subagent && c.is() <= superseded }) {
		works = append(works, r.giveUp(c))
	}
	r.awaitBriefly(ctx, afterWait, works...)
	r.endOverdue(ctx)
}

// CutOff ends the calls that were running when a session's agent died, just now.
func (r *Recorder) CutOff(session string) {
	now := r.Now()
	for _, c := range r.callsWhere(func(c *call) bool { return c.Session == session && c.is() == announced }) {
		c.mu.Lock()
		c.cutOff = now
		c.mu.Unlock()
		r.giveUp(c)
	}
}

// EndTasks closes those of a session's background commands that are over. A task's id is empty if the agent gave none.
func (r *Recorder) EndTasks(ctx context.Context, session string, isOver func(task string, age time.Duration) bool) {
	var works []<-chan struct{}
	r.eachTask(session, func(c *call) {
		if isOver(c.Task, r.Now().Sub(c.Opened)) {
			works = append(works, r.giveUp(c))
		}
	})
	r.awaitBriefly(ctx, afterWait, works...)
}

// HandOver passes a session's commands in the background on to another.
func (r *Recorder) HandOver(from, to string) {
	r.eachTask(from, func(c *call) {
		if !r.isClosedElsewhere(c) {
			c.Heir = to
			// The Recorder's Status has the error.
			_ = r.writeOpen(c)
		}
	})
}

// eachTask visits the commands that run in the background for a session, each under its lock.
func (r *Recorder) eachTask(session string, visit func(*call)) {
	r.resumed.Do(r.resumeCalls)
	for _, c := range r.callsWhere(func(c *call) bool { return c.is() == inBackground }) {
		c.mu.Lock()
		if cmp.Or(c.Heir, c.Session) == session && c.is() == inBackground {
			visit(c)
		}
		c.mu.Unlock()
	}
}

// AwaitSession waits, until the context ends, for the notices of a session's calls that have ended or run in the background.
func (r *Recorder) AwaitSession(ctx context.Context, session string) {
	for _, c := range r.callsWhere(func(c *call) bool { return c.Session == session && c.is() > superseded }) {
		await(ctx, r.catchUp(c))
	}
}

func (r *Recorder) endOverdue(ctx context.Context) {
	for _, c := range r.callsWhere(func(c *call) bool { return r.Now().Sub(c.Opened) > maxOpenTime }) {
		r.awaitBriefly(ctx, afterWait, r.giveUp(c))
	}
}

// giveUp ends a call whose end no event has reported.
func (r *Recorder) giveUp(c *call) <-chan struct{} {
	if c.advance(unreported, announced, superseded) || c.advance(leftBackground, inBackground) {
		r.background(func() { r.lookAndRecord(c, func() {}) })
	}
	return c.done
}

// catchUp records what a call is known to have done by now, and leaves it open if it is.
func (r *Recorder) catchUp(c *call) <-chan struct{} {
	if c.is().isEnding() {
		return c.done
	}
	return r.background(func() {
		r.look(c)
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.is().isEnding() {
			c.entry.RefsGone = len(r.droppedAsPlanned(r.lifetime, c))+len(r.abortedBy(r.lifetime, c)) > 0
			r.recordOpen(r.lifetime, c, true)
		}
	})
}

// lookAndRecord is the last look of a call that is ending, or the first of one that goes on in the background.
func (r *Recorder) lookAndRecord(c *call, hasLooked func()) {
	isLast := c.is().isEnding()
	if isLast {
		defer r.remove(c)
	}
	r.look(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	// Under the lock, so that no later change can still go to the call.
	hasLooked()
	switch {
	case r.lifetime.Err() != nil:
		// The next process takes it up.
	case isLast:
		r.recordEnd(r.lifetime, c)
	case !c.is().isEnding():
		r.recordOpen(r.lifetime, c, true)
	}
}

// look brings all up to date that a call may have changed.
func (r *Recorder) look(c *call) {
	for _, t := range c.trees {
		<-t.loaded
		if c.mayLoseWork() {
			// The call may have deleted a new file that the follower has copied, but not yet put into the picture.
			<-t.followed()
		}
	}
	ctx, cancel := context.WithTimeout(r.lifetime, namedTime)
	defer cancel()
	c.assumeTargets()
	scans := r.startScans(c)
	for _, t := range c.trees {
		t.read(ctx, c.namedIn(t, c.Intent.Opaque && !c.isResumed))
	}
	await(context.Background(), scans...)
}

// startScans scans the trees of an opaque call, and those of other opaque calls that hold one of a call's, as a repository
// holds a worktree. They must see the call's changes while it is open, or they would take them for their own call's.
func (r *Recorder) startScans(c *call) (scans []<-chan struct{}) {
	wanted := map[*tree]bool{}
	for _, other := range r.callsWhere(func(other *call) bool { return other.Intent.Opaque }) {
		for _, t := range other.trees {
			wanted[t] = slices.ContainsFunc(c.trees, func(own *tree) bool { return own.root != t.root && pathutil.Inside(own.root, t.root) })
		}
	}
	for _, t := range c.trees {
		wanted[t] = c.Intent.Opaque
	}
	for t, isWanted := range wanted {
		if isWanted {
			scans = append(scans, t.scan(narrowed))
		}
	}
	return scans
}

func (r *Recorder) remove(c *call) {
	c.state.Store(int32(closed))
	r.mu.Lock()
	if r.calls[c.key] == c {
		delete(r.calls, c.key)
	}
	if c.follower != nil {
		c.follower.Stop()
	}
	r.mu.Unlock()
	defer close(c.done)
	if r.lifetime.Err() != nil {
		return
	}
	for _, t := range c.trees {
		t.follow(false)
		t.trim()
		t.applying.Lock()
		t.save()
		t.applying.Unlock()
		if !r.isDaemon {
			// This process is about to exit, and the next sees no move to copy the commits for.
			<-t.commitsKept()
		}
	}
}

// isClosedElsewhere reports whether another process has ended a call, as a one-shot run does when the daemon is slow.
// It needs the call's lock.
func (r *Recorder) isClosedElsewhere(c *call) bool {
	return c.isOnDisk && c.is() != ran && r.store.Opened(c.key) == nil
}
