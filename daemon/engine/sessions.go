package engine

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"guardrails/detectors"
	"guardrails/detectors/mechanics/provenance"
	"guardrails/internal/event"
	"guardrails/internal/health"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store"
)

// When sessions are forgotten.
const (
	keepEnded   = 24 * time.Hour
	keepIdle    = 7 * 24 * time.Hour
	maxSessions = 2000
	sweepEvery  = 10 * time.Minute
)

// Sessions holds every session's state.
type Sessions struct {
	// changed is told of each session that has changed or expired. It may be nil.
	changed func(id string, encode store.Encoder)
	// background ends when the jobs must.
	background context.Context // Jobs outlive the request that starts them.

	mu    sync.Mutex
	byID  map[string]*Session
	swept time.Time
}

// NewSessions starts from stored sessions. Background jobs run until the context ends.
func NewSessions(ctx context.Context, stored []*pb.Session, changed func(string, store.Encoder)) *Sessions {
	all := &Sessions{changed: changed, background: ctx, byID: map[string]*Session{}}
	for _, state := range stored {
		all.byID[state.GetId()] = all.wrap(state)
	}
	return all
}

// Session is one session, with the lock on its state.
type Session struct {
	all     *Sessions
	id      string
	started time.Time

	mu      sync.Mutex
	state   *pb.Session
	memory  *detectors.Memory
	expired bool
	busy    bool
	// told is the policy problem that the person was last told of.
	told string
	// held are warnings that the agent could not yet pass to the model. A pointer keeps Session comparable, as released.
	held *[]detectors.Finding
	// turnDir is the folder of the latest prompt.
	turnDir string
	// The last event that was not about calls, to know its echo by.
	lastDigest uint64
	lastTime   time.Time
}

func (all *Sessions) wrap(state *pb.Session) *Session {
	return &Session{all: all, id: state.GetId(), started: time.Unix(0, state.GetStartedUnixNano()), state: state, memory: &detectors.Memory{}, held: new([]detectors.Finding)}
}

// get returns a session, new if need be. Sessions expire during event handling, so an idle daemon needs no timer.
func (all *Sessions) get(id string, now time.Time) *Session {
	all.mu.Lock()
	session := all.byID[id]
	if session == nil {
		session = all.wrap(&pb.Session{Id: id, StartedUnixNano: now.UnixNano(), LastSeenUnixNano: now.UnixNano(), Main: newAgent()})
		all.byID[id] = session
	}
	due := len(all.byID) > maxSessions || now.Sub(all.swept).Abs() > sweepEvery
	if due {
		all.swept = now
	}
	all.mu.Unlock()
	if due {
		all.expire(now, session)
	}
	return session
}

func (all *Sessions) expire(now time.Time, spared *Session) {
	type aged struct {
		*Session
		idle  time.Duration
		ended bool
	}
	var list []aged
	for _, s := range all.List() {
		// One that is locked is in use.
		if s != spared && s.mu.TryLock() {
			list = append(list, aged{s, now.Sub(time.Unix(0, s.state.GetLastSeenUnixNano())), s.state.GetEnded()})
			s.mu.Unlock()
		}
	}
	slices.SortFunc(list, func(a, b aged) int { return cmp.Compare(a.idle, b.idle) })
	for i, s := range list {
		if s.idle > keepIdle || s.ended && s.idle > keepEnded || i >= maxSessions*9/10 {
			all.Forget(s.id)
		}
	}
}

// Forget drops a session, from the store too.
func (all *Sessions) Forget(id string) {
	all.mu.Lock()
	session := all.byID[id]
	delete(all.byID, id)
	all.mu.Unlock()
	if session != nil {
		session.Update(func(*pb.Session) { session.expired = true })
	}
}

// Find returns nil for a session that is not known.
func (all *Sessions) Find(id string) *Session {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byID[id]
}

// TurnDir is the folder of a session's latest prompt. It is empty if this process has seen none.
func (all *Sessions) TurnDir(id string) (dir string) {
	if session := all.Find(id); session != nil {
		session.locked(func(*pb.Session) { dir = session.turnDir })
	}
	return dir
}

// List returns the sessions in no order.
func (all *Sessions) List() []*Session {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.byID))
}

// View reads the state, with what the detectors remember written into it.
func (s *Session) View(read func(*pb.Session)) {
	s.locked(func(state *pb.Session) {
		s.memory.Store(state)
		read(state)
	})
}

// locked must do nothing that waits: the store and status take the same lock.
func (s *Session) locked(use func(*pb.Session)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(s.state)
}

// Update changes the state, and has it stored.
func (s *Session) Update(change func(*pb.Session)) {
	s.locked(change)
	if s.all.changed != nil {
		s.all.changed(s.id, s.encode)
	}
}

func (s *Session) encode() (record []byte) {
	s.View(func(state *pb.Session) {
		if !s.expired {
			record = store.Encode(state)
		}
	})
	return record
}

// Mark is part of mechanics.History. Marks are replaced, never changed, so it is safe to keep.
func (s *Session) Mark(path string) (mark *pb.FileMark) {
	s.locked(func(state *pb.Session) { mark = state.GetFiles()[path] })
	return mark
}

func (s *Session) readOrigins(read func(*provenance.Memory)) {
	s.locked(func(state *pb.Session) { read(provenance.Of(state)) })
}

// Started is part of mechanics.History.
func (s *Session) Started() time.Time { return s.started }

// start runs a job unless one is under way. The lock is held.
func (s *Session) start(job detectors.Job) bool {
	if s.busy {
		return false
	}
	s.busy = true
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("a background job panicked", "cause", cause)
			}
			s.locked(func(*pb.Session) { s.busy = false })
		}()
		job(s.all.background, s.Update)
	}()
	return true
}

// unreportedProblems tells the person once of a broken policy. The lock is held.
func (s *Session) unreportedProblems(request *Request) []detectors.Finding {
	var notice string
	for _, problem := range request.Config.Problems {
		if health.PolicyIgnored.Covers(problem) {
			notice += problem.GetText() + ". " + problem.GetCure() + " "
		}
	}
	if notice == s.told || request.Event.Kind == event.SessionEnd {
		return nil
	}
	s.told = notice
	if notice == "" {
		return nil
	}
	return []detectors.Finding{{Verdict: detectors.Warn, Notice: notice}}
}
