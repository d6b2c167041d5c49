package track

import (
	"context"
	"slices"
	"time"
)

// No hook fires between the person's yes and a call's start, or while a command runs in the background.
// So a project is followed for as long as it has an open call, and what the person saves is copied.
const (
	// followDelay spares the many calls that end at once.
	followDelay = 100 * time.Millisecond
	// stillTime lets a save finish before it is read.
	stillTime = 50 * time.Millisecond
	// restFactor keeps the following to a tenth of a core.
	restFactor = 10
	// Where no watcher tells of changes, the disk is polled: often at first, then seldom, and at last not at all.
	quickPoll, quickPollTime = 150 * time.Millisecond, 10 * time.Minute
	slowPoll, slowPollTime   = 2 * time.Second, time.Hour
)

// follow replaces the tree's follower by one for the calls that are open now. Without mayStart it only replaces one that is running.
func (t *tree) follow(mayStart bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	earlier := t.follower
	if t.recorder.lifetime.Err() != nil || !mayStart && isClosed(earlier) {
		return
	}
	t.endFollower()
	ctx, end := context.WithCancel(t.recorder.lifetime)
	t.endFollower = end
	t.follower = t.recorder.background(func() {
		defer end()
		<-earlier
		t.followCalls(ctx)
	})
}

func (t *tree) followCalls(ctx context.Context) {
	for calls := t.openCalls(); len(calls) > 0 && ctx.Err() == nil; calls = t.openCalls() {
		started := time.Now()
		unwatched := t.followOnce(calls)
		// A new call ends the rest, as the person may save at its prompt at once.
		sleep(ctx, min(restFactor*time.Since(started), slowPoll*restFactor)-stillTime)
		t.awaitChange(ctx, calls, unwatched)
		sleep(t.recorder.lifetime, stillTime)
	}
}

// followOnce reports whether the calls may change something that no watcher sees.
func (t *tree) followOnce(calls []*call) (unwatched bool) {
	done := make(chan struct{})
	defer close(done)
	t.mu.Lock()
	t.following = done
	t.mu.Unlock()
	isOpaque := slices.ContainsFunc(calls, func(c *call) bool { return c.Intent.Opaque })
	isScanned := t.picture.Walk && (isOpaque || t.picture.IsWatched())
	if isScanned {
		<-t.scan(narrowed)
	}
	var names []string
	for _, c := range calls {
		names = append(names, c.namedIn(t, isScanned)...)
	}
	t.read(t.recorder.lifetime, names)
	return len(names) > 0 || isScanned && !t.picture.IsWatched()
}

func (t *tree) followed() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.following
}

func (t *tree) awaitChange(ctx context.Context, calls []*call, unwatched bool) {
	age := t.recorder.Now().Sub(calls[len(calls)-1].Opened)
	if unwatched && age < slowPollTime {
		pause := quickPoll
		if age > quickPollTime {
			pause = slowPoll
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pause)
		defer cancel()
	}
	if t.picture.IsWatched() {
		t.picture.Wait(ctx)
	} else {
		<-ctx.Done()
	}
}

// mayHaveMissed reports whether the person may have saved a file unseen while a call was open, as the polling had stopped.
func (r *Recorder) mayHaveMissed(c *call, name string) bool {
	picture := c.treeFor(name).picture
	return r.Now().Sub(c.Opened) > slowPollTime && (!picture.IsWatched() || !picture.Covers(name))
}

func sleep(ctx context.Context, duration time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	<-ctx.Done()
}

func (r *Recorder) startFollowing(c *call) {
	if !r.isDaemon || c.Project.Settings.Off {
		return
	}
	c.follower = time.AfterFunc(followDelay, func() {
		for _, t := range c.trees {
			t.follow(true)
		}
	})
}
