package track

import (
	"context"
	"log/slog"
	"runtime/debug"
	"time"
)

// How long a call waits for a scan.
const (
	// smallProject is as many entries as can be scanned before and after each opaque call: some milliseconds' worth.
	// That makes it exact which changes are the call's, and misses nothing that a person saved before it.
	smallProject = 3000
	// firstScanWait is long, as until the first scan ends there are no copies at all.
	firstScanWait = time.Second
	maxFirstWaits = 2
	// personWait is for a scan that was started to see the person's changes.
	personWait = 250 * time.Millisecond
	// briefWait is for a small project's scan after a call.
	briefWait = 100 * time.Millisecond
)

const (
	// restFactor keeps the scans of a large project to a fifth of one core.
	restFactor = 4
	// refreshAfter is the age of a picture at which a call that names all its changes starts a scan too.
	refreshAfter = 30 * time.Second
)

type priority bool

const (
	// urgent scans don't wait out the rest after the last one.
	urgent  priority = true
	routine priority = false
)

// schedule is under the tree's lock.
type schedule struct {
	// next is closed when the scan that has been asked for is done.
	next chan struct{}
	// urgent is the latest urgent scan, and afterCall the latest that a call asked for.
	urgent, afterCall chan struct{}
	running           bool
	hurry             chan struct{}
	// started and ended are of the last scan, and walked is how long its listing took.
	started, ended time.Time
	walked         time.Duration
}

// requestScan returns a channel that is closed when a scan which starts after this moment is done.
func (t *tree) requestScan(how priority) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &t.schedule
	if s.next == nil {
		s.next = make(chan struct{})
	}
	if how == urgent {
		s.urgent = s.next
		s.cutRestShort()
	} else {
		s.afterCall = s.next
	}
	if !s.running {
		s.running = true
		go t.scanWhileAsked()
	}
	return s.next
}

func (s *schedule) cutRestShort() {
	select {
	case s.hurry <- struct{}{}:
	default:
	}
}

// pendingScan hurries the last scan that a call asked for, and returns its channel.
func (t *tree) pendingScan() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := &t.schedule; s.afterCall != nil && s.afterCall == s.next {
		s.cutRestShort()
	}
	return t.schedule.afterCall
}

func (t *tree) isQuickToScan() bool { return t.entries.Load() <= smallProject }

// catchUp is for a call that is about to change files which it does not name.
func (t *tree) catchUp(ctx context.Context) {
	t.mu.Lock()
	complete, forPerson := t.complete, t.schedule.urgent
	t.mu.Unlock()
	switch {
	case !complete:
		t.awaitFirstScan(ctx)
	case t.isQuickToScan():
		wait(ctx, t.requestScan(urgent), firstScanWait)
	default:
		wait(ctx, forPerson, personWait)
	}
}

// awaitFirstScan is also for a call that deletes by name, so that it can be told whether git has the files.
func (t *tree) awaitFirstScan(ctx context.Context) {
	t.mu.Lock()
	complete := t.complete
	t.mu.Unlock()
	// Only the first calls wait: a scan that takes minutes must not slow them all.
	if !complete && t.firstWaits.Add(1) <= maxFirstWaits {
		wait(ctx, t.requestScan(urgent), firstScanWait)
	}
}

// hasRested reports whether the last scan ended some multiple of its own length ago.
func (t *tree) hasRested(factor time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.schedule.running && time.Since(t.schedule.ended) > factor*t.schedule.walked
}

func (t *tree) refreshIfOld() {
	t.mu.Lock()
	old := !t.schedule.running && time.Since(t.schedule.ended) > refreshAfter
	t.mu.Unlock()
	if old {
		t.requestScan(routine)
	}
}

func (t *tree) scanWhileAsked() {
	for {
		t.mu.Lock()
		s := &t.schedule
		rest := restFactor*s.walked - time.Since(s.ended)
		if s.next == nil {
			s.running = false
			t.mu.Unlock()
			return
		}
		t.mu.Unlock()
		if !t.isQuickToScan() && rest > 0 {
			wait(t.ctx, s.hurry, rest)
		}
		t.mu.Lock()
		done := s.next
		s.next = nil
		select {
		case <-s.hurry:
		default:
		}
		t.mu.Unlock()
		t.scanSafely()
		close(done)
	}
}

func (t *tree) scanSafely() {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a scan panicked", "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	t.scan()
}
