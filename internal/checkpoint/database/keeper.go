package database

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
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

// Keeper copies the covered databases in the daemon's background. Its methods may be called at the same time.
type Keeper struct {
	lifetime context.Context
	state    string
	onLoss   func(Loss)

	// mu guards the rest, and the fields of each watcher that say so.
	mu       sync.Mutex
	listed   files.Version
	fault    error
	watchers map[Covered]*watcher
}

// NewKeeper returns a Keeper that works until the context ends.
func NewKeeper(ctx context.Context, state string, onLoss func(Loss)) *Keeper {
	return &Keeper{lifetime: ctx, state: state, onLoss: onLoss}
}

// Call is a call that may change a database.
type Call struct {
	Key              checkpoint.CallKey
	Session, Command string
	// Task is set if it goes on in the Background.
	Task       string
	Background bool
	// Destroys says that the rules know it to erase something. Prompted says that the person is asked first.
	Destroys, Prompted, Refused bool
	Started                     time.Time
	ended                       time.Time
	// hasBaseline says that the database was looked at just before it, so what is new after it is its own.
	hasBaseline bool
}

// look is one check of a database, with a copy if it has changed. Its results may be read once it is done.
type look struct {
	done  chan struct{}
	entry *checkpoint.Entry
	err   error
}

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

// watching returns a project's databases, or those of all for "". It costs one stat.
func (k *Keeper) watching(project string) (found []*watcher) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if version := files.VersionOf(listPath(k.state)); version != k.listed {
		var all []Covered
		all, k.fault = List(k.state)
		old := k.watchers
		k.listed, k.watchers = version, map[Covered]*watcher{}
		for _, c := range all {
			if k.watchers[c] = old[c]; old[c] == nil {
				k.watchers[c] = &watcher{keeper: k, covered: c, limits: checkpoint.DefaultLimits}
			}
			delete(old, c)
		}
		for _, removed := range old {
			removed.probe.close()
		}
	}
	for c, w := range k.watchers {
		if project == "" || c.Project == project {
			found = append(found, w)
		}
	}
	return found
}

func (k *Keeper) locked(work func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	work()
}

// Look has a project's databases copied if they have changed, and does not wait.
func (k *Keeper) Look(project string, limits checkpoint.Limits) {
	for _, w := range k.watching(project) {
		w.request(limits)
	}
}

// Before brings the copies up to date for a call that is about to run. For one that Destroys, it waits until the context ends.
// It returns the copy of each database that is known to be current.
func (k *Keeper) Before(ctx context.Context, project string, limits checkpoint.Limits, call Call) map[Covered]*checkpoint.Entry {
	current := map[Covered]*checkpoint.Entry{}
	for _, w := range k.watching(project) {
		pending, patience := w.request(limits)
		if call.Destroys {
			patience = maxLook
		}
		if call.hasBaseline = pending.wait(ctx, patience) && pending.err == nil; call.hasBaseline {
			current[w.covered] = pending.entry
		}
		// The person may add rows while the prompt is open.
		if call.hasBaseline = call.hasBaseline && !call.Prompted; !call.Refused {
			w.note(call)
		}
	}
	return current
}

// After looks at what a call has done. It waits for that only where copies are quick.
func (k *Keeper) After(ctx context.Context, project string, limits checkpoint.Limits, call Call) {
	for _, w := range k.watching(project) {
		if !call.Background {
			call.ended = time.Now()
		}
		w.note(call)
		if pending, patience := w.request(limits); patience == quickCopy {
			pending.wait(ctx, patience)
		}
	}
}

// Withdraw takes the blame off a call that did not run.
func (k *Keeper) Withdraw(project string, didNotRun func(*Call) bool) {
	for _, w := range k.watching(project) {
		k.locked(func() {
			w.calls = slices.DeleteFunc(w.calls, func(call *Call) bool { return call.ended.IsZero() && !call.Background && didNotRun(call) })
		})
	}
}

// End notes that some open calls are over, and looks at what they have done.
func (k *Keeper) End(project string, limits checkpoint.Limits, isOver func(*Call) bool) {
	for _, w := range k.watching(project) {
		hasEnded := false
		k.locked(func() {
			for _, call := range w.calls {
				if call.ended.IsZero() && isOver(call) {
					call.ended, hasEnded = time.Now(), true
				}
			}
		})
		if hasEnded {
			w.request(limits)
		}
	}
}

// Settle waits for the looks at a project's databases, or at all for "". It starts one where a call is open.
func (k *Keeper) Settle(ctx context.Context, project string) {
	for _, w := range k.watching(project) {
		var pending []*look
		var limits checkpoint.Limits
		isOpen := false
		k.locked(func() { pending, limits, isOpen = []*look{w.running, w.next}, w.limits, len(w.calls) > 0 })
		if isOpen {
			pending[1], _ = w.request(limits)
		}
		for _, one := range pending {
			if one != nil {
				one.wait(ctx, maxLook)
			}
		}
	}
}

// Faults says why databases are not being copied. It connects to none.
func (k *Keeper) Faults() (faults []error) {
	byName := map[string]error{}
	for _, w := range k.watching("") {
		_, err := w.covered.login()
		if err == nil {
			k.locked(func() { err = w.fault })
		}
		if err != nil {
			byName[w.covered.String()+" ("+w.covered.Variable+")"] = err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		faults = append(faults, fmt.Errorf("the database %s is not copied: %w", name, byName[name]))
	}
	k.locked(func() {
		if k.fault != nil {
			faults = append(faults, k.fault)
		}
	})
	return faults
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
		if w.isSlow || w.running != nil && w.fault != nil {
			patience = headStart
		}
		w.startNext()
	})
	return pending, patience
}

// startNext needs the keeper's lock.
func (w *watcher) startNext() {
	if w.running == nil && w.next != nil {
		w.running, w.next = w.next, nil
		go w.run(w.running, &Database{Covered: w.covered, State: w.keeper.state, Limits: w.limits})
	}
}

func (w *watcher) run(l *look, db *Database) {
	began := time.Now()
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("the copy of a database panicked", "cause", cause)
			l.err = errors.New("copying it failed")
		}
		w.keeper.locked(func() {
			if l.err == nil {
				w.calls = slices.DeleteFunc(w.calls, func(call *Call) bool { return !call.ended.IsZero() && call.ended.Before(began) })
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
	if held := w.latest; held != nil && held.Database.Mark == mark && time.Since(w.latestAt) < time.Hour && db.store().Has(held.Database.Dump.ID) {
		return held, nil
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
