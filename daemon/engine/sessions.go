package engine

import (
	"context"
	"maps"
	"slices"
	"sort"
	"sync"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/effects"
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

// maxOpenCalls bounds the calls whose effects are kept. The others are resolved again when they end.
const maxOpenCalls = 128

// Sessions holds every session's state.
type Sessions struct {
	// changed is told of each session that has changed or expired. It may be nil.
	changed func(id string, encode store.Encoder)
	// background ends when the jobs must.
	background context.Context // Jobs outlive the request that starts them.
	// effects are those of the latest open calls, of all sessions.
	effects *bounded.Cache[effectsKey, []effects.Effect]

	mu    sync.Mutex
	byID  map[string]*Session
	swept time.Time
}

// NewSessions starts from stored sessions. Background jobs run until the context ends.
func NewSessions(ctx context.Context, stored []*pb.Session, changed func(string, store.Encoder)) *Sessions {
	all := &Sessions{changed: changed, background: ctx, byID: map[string]*Session{}}
	all.effects = bounded.NewCache[effectsKey, []effects.Effect](maxOpenCalls)
	for _, state := range stored {
		all.byID[state.GetId()] = all.wrap(state)
	}
	return all
}

func (all *Sessions) wrap(state *pb.Session) *Session {
	return &Session{all: all, id: state.GetId(), state: state}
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
	sort.Slice(list, func(i, j int) bool { return list[i].idle < list[j].idle })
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
