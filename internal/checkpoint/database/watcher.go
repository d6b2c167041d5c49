package database

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
)

const (
	// quickCopy is the most that a call which is not known to destroy data waits for a copy.
	quickCopy = time.Second
	// headStart is its wait where copies take longer. That is time for the dump to fix the state that it will read.
	headStart = 250 * time.Millisecond
	// restTime follows a dump that was over the size limit.
	restTime = 10 * time.Minute
	maxLook  = 15 * time.Minute
	maxCalls = 64
)

// look is one check of a database, with a copy if it has changed. Its results may be read once it is done.
type look struct {
	done  chan struct{}
	began time.Time
	entry *checkpoint.Entry
	err   error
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
	isSlow        bool
	probe         *probe

	// These belong to the running look.
	conn      *conn
	login     login
	latest    *checkpoint.Entry
	latestAt  time.Time
	restUntil time.Time
}

func (l *look) wait(ctx context.Context, patience time.Duration) bool {
	select {
	case <-l.done:
		return true
	case <-ctx.Done():
	case <-time.After(patience):
	}
	return false
}

// note adds a call, or brings it up to date.
func (w *watcher) note(call Call) {
	w.keeper.locked(func() {
		if at := slices.IndexFunc(w.calls, func(old *Call) bool { return old.Key == call.Key }); at >= 0 {
			call.hasBaseline, call.Started = w.calls[at].hasBaseline, w.calls[at].Started
			w.calls = slices.Delete(w.calls, at, at+1)
		}
		w.calls = append(w.calls[max(0, len(w.calls)-maxCalls):], &call)
	})
}

// request returns a look that has not begun before now, and how long an ordinary call may wait for it.
func (w *watcher) request(limits checkpoint.Limits) (pending *look, patience time.Duration) {
	w.keeper.locked(func() {
		if w.next == nil {
			w.next = &look{done: make(chan struct{})}
		}
		w.limits, pending, patience = limits, w.next, quickCopy
		w.startNext()
		if w.fault != nil {
			// A server that is stopped must not slow every call.
			patience = 0
		} else if w.isSlow {
			patience = headStart - time.Since(w.running.began)
		}
	})
	return pending, patience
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
			slog.Error("the copy of a database panicked", "cause", cause)
			l.err = errors.New("copying it failed")
		}
		w.keeper.locked(func() {
			if l.err == nil {
				w.calls = slices.DeleteFunc(w.calls, func(call *Call) bool { return !call.ended.IsZero() && call.ended.Before(l.began) })
			}
			if w.keeper.watchers[w.covered] != w {
				w.probe.close()
			}
			w.fault, w.running = l.err, nil
			close(l.done)
			w.startNext()
		})
	}()
	ctx, cancel := context.WithTimeout(w.keeper.lifetime, maxLook)
	defer cancel()
	slow := time.AfterFunc(quickCopy, func() { w.keeper.locked(func() { w.isSlow = true }) })
	defer slow.Stop()
	l.entry, l.err = w.look(ctx, db)
}

func (w *watcher) look(ctx context.Context, db *Database) (*checkpoint.Entry, error) {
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
	began := time.Now()
	entry, loss, err := db.refresh(ctx, w.conn, mark, w.blame)
	w.keeper.locked(func() { w.isSlow = time.Since(began) > quickCopy })
	if loss != nil {
		w.keeper.onLoss(*loss)
	}
	if errors.Is(err, errTooLarge) {
		w.restUntil = time.Now().Add(restTime)
	} else if err == nil {
		w.latest, w.latestAt = entry, time.Now()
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
	answer, err := w.conn.query(ctx, w.conn.Name, w.conn.markSQL)
	return markOf(answer), err
}

// blame goes to the latest call, and to one in the background only if there is no other.
func (w *watcher) blame() (by blame) {
	w.keeper.locked(func() {
		var chosen *Call
		for _, call := range w.calls {
			if chosen == nil || chosen.Background || !call.Background {
				chosen = call
			}
		}
		if chosen != nil {
			isShared := slices.ContainsFunc(w.calls, func(call *Call) bool { return call.Session != chosen.Session && !call.Background })
			by = blame{session: chosen.Session, command: chosen.Command, began: chosen.Started, inBackground: chosen.Background}
			by.ownsRows = chosen.hasBaseline && !chosen.Background && !isShared
		}
	})
	return by
}
