package database

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/secrets"
)

const (
	// smallDump is the size up to which a copy takes about a tenth of a second. A program waits for such a copy, up to smallWait.
	smallDump, smallWait = 8 << 20, time.Second
	// snapshotWait is the most that it waits for a larger dump to take its snapshot.
	snapshotWait = 250 * time.Millisecond
	// restTime follows a dump that was over the size limit.
	restTime = 10 * time.Minute
	maxLook  = 15 * time.Minute
	maxCalls = 64
)

// look is one check of a database, with a copy if it has changed. Its results may be read once it is done.
type look struct {
	done chan struct{}
	// snapshot ends once later writes can't get into the copy.
	snapshot    context.Context
	endSnapshot context.CancelFunc
	began       time.Time
	entry       *checkpoint.Entry
	err         error
}

// watcher runs the looks at one database, one at a time.
type watcher struct {
	keeper  *Keeper
	covered Covered
	// These are under the keeper's lock. calls are those that may have changed the database since its last copy.
	limits        checkpoint.Limits
	running, next *look
	calls         []*Call
	fault         error
	isLarge       bool
	probe         *probe

	// These belong to the running look.
	conn      *conn
	login     login
	latest    *checkpoint.Entry
	latestAt  time.Time
	restUntil time.Time
}

func waitFor(ctx context.Context, ready <-chan struct{}, patience time.Duration) {
	select {
	case <-ready:
	case <-ctx.Done():
	case <-time.After(patience):
	}
}

func (l *look) hasSucceeded() bool {
	if l == nil {
		return false
	}
	select {
	case <-l.done:
		return l.err == nil
	default:
		return false
	}
}

// note adds a call, or brings it up to date.
func (w *watcher) note(call Call) {
	w.keeper.locked(func() {
		if at := slices.IndexFunc(w.calls, func(old *Call) bool { return old.Key == call.Key }); at >= 0 {
			call.baseline, call.spared, call.Started = w.calls[at].baseline, w.calls[at].spared, w.calls[at].Started
			w.calls = slices.Delete(w.calls, at, at+1)
		}
		w.calls = append(w.calls[max(0, len(w.calls)-maxCalls):], &call)
	})
}

// request is a look that had not begun when it was asked for, with the watcher's state at that time.
type request struct {
	*look
	watcher           *watcher
	running           *look
	isLarge, isFaulty bool
}

func (w *watcher) request(limits checkpoint.Limits) (r request) {
	w.keeper.locked(func() {
		if w.next == nil {
			w.next = &look{done: make(chan struct{})}
			w.next.snapshot, w.next.endSnapshot = context.WithCancel(context.Background())
		}
		w.limits, r.look, r.watcher = limits, w.next, w
		w.startNext()
		r.running, r.isFaulty = w.running, w.fault != nil
		r.isLarge = w.isLarge || time.Since(w.running.began) > smallWait
	})
	return r
}

// holdProgram waits before a program, so that what the person has just written is in the copy. A stopped server holds nothing.
func (r request) holdProgram(ctx context.Context) {
	if r.isLarge && !r.isFaulty {
		waitFor(ctx, r.snapshot.Done(), snapshotWait-time.Since(r.running.began))
	} else {
		r.awaitSmallCopy(ctx)
	}
}

func (r request) awaitSmallCopy(ctx context.Context) {
	if !r.isLarge && !r.isFaulty {
		waitFor(ctx, r.done, smallWait)
	}
}

// startNext needs the keeper's lock.
func (w *watcher) startNext() {
	if w.running == nil && w.next != nil {
		w.running, w.next = w.next, nil
		w.running.began = time.Now()
		go w.run(w.running, w.keeper.Open(w.covered, w.limits))
	}
}

func (w *watcher) run(l *look, db *Database) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("the copy of a database panicked", "cause", secrets.PanicExcerpt(cause))
			l.err = errors.New("copying it failed")
		}
		w.keeper.locked(func() {
			if l.err == nil {
				w.calls = slices.DeleteFunc(w.calls, func(call *Call) bool { return !call.ended.IsZero() && call.ended.Before(l.began) })
			}
			if w.keeper.watchers[w.covered] != w {
				w.probe.close()
			} else if len(w.calls) == 0 {
				w.probe.closeAfter(probeBetweenCalls)
			}
			w.fault, w.running = l.err, nil
			l.endSnapshot()
			close(l.done)
			w.startNext()
		})
	}()
	ctx, cancel := context.WithTimeout(w.keeper.lifetime, maxLook)
	defer cancel()
	l.entry, l.err = w.look(ctx, l, db)
}

func (w *watcher) look(ctx context.Context, l *look, db *Database) (*checkpoint.Entry, error) {
	if time.Now().Before(w.restUntil) {
		return nil, w.fault
	}
	mark, err := w.mark(ctx)
	if err != nil {
		return nil, err
	}
	isRecent := w.latest != nil && time.Since(w.latestAt) < time.Hour
	if isRecent && w.latest.Database.Mark == mark && db.store.Has(w.latest.Database.Dump.ID) {
		return w.latest, nil
	}
	unlock, err := db.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := db.finishRestore(ctx, w.conn); err != nil {
		return nil, err
	}
	entry, loss, err := db.refresh(ctx, w.conn, mark, func() blame { return w.blame(l) })
	if loss != nil {
		w.keeper.onLoss(*loss)
	}
	if errors.Is(err, errTooLarge) {
		w.restUntil = time.Now().Add(restTime)
	} else if err == nil {
		w.latest, w.latestAt = entry, time.Now()
		w.keeper.locked(func() { w.isLarge = entry.Database.Dump.Size > smallDump || time.Since(l.began) > smallWait })
	}
	return entry, err
}

// mark reads the variable each time, so that nothing connects once it names another database.
func (w *watcher) mark(ctx context.Context) (string, error) {
	found, err := w.covered.login()
	if err == nil && found == w.login {
		if mark := w.probe.mark(w.conn); mark != "" {
			return mark, nil
		}
	}
	w.probe.close()
	if w.conn, err = w.covered.connect(ctx); err != nil {
		w.login = login{}
		return "", err
	}
	fresh := startProbe(w.keeper.lifetime, w.conn)
	w.keeper.locked(func() { w.probe, w.login = fresh, found })
	if mark := fresh.mark(w.conn); mark != "" {
		return mark, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return w.conn.mark(ctx, w.conn.Name)
}

// suspicion is least for a call in the background, which is open all the time.
func (c *Call) suspicion() int {
	if c.Background {
		return 0
	} else if c.Unlikely {
		return 1
	}
	return 2
}

// blame goes to the latest of the most suspect calls.
func (w *watcher) blame(l *look) (by blame) {
	defer l.endSnapshot()
	w.keeper.locked(func() {
		var chosen *Call
		for _, call := range w.calls {
			if call.spared != l && (chosen == nil || call.suspicion() >= chosen.suspicion()) {
				chosen = call
			}
		}
		if chosen != nil {
			isShared := slices.ContainsFunc(w.calls, func(call *Call) bool { return call.Session != chosen.Session && !call.Background })
			by = blame{session: chosen.Session, command: chosen.Command, began: chosen.Started, inBackground: chosen.Background}
			by.ownsRows = chosen.baseline.hasSucceeded() && !chosen.Background && !isShared
		}
	})
	return by
}
