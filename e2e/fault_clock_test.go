package e2e

import (
	"os"
	"testing"
	"time"

	pb "guardrails/proto/guardrails/v1"
	"guardrails/store"
	"guardrails/store/grants"
)

// storeStates writes sessions as a daemon would have left them.
func (s *subject) storeStates(states ...*pb.Session) {
	must(s.t, s.MakeState())
	db, _ := store.Open(s.database())
	for _, state := range states {
		db.Changed(store.Sessions, state.GetId(), func() []byte { return store.Encode(state) })
	}
	must(s.t, db.Close())
}

func stateSeenAt(id string, seen time.Time, ended bool) *pb.Session {
	return &pb.Session{Id: id, LastSeenUnixNano: seen.UnixNano(), Ended: ended, Main: &pb.Agent{Context: &pb.Context{Cursor: &pb.Cursor{}}}}
}

// The machine's clock is not the test's to set, so the stored times jump instead.
func TestFaultClockJumps(t *testing.T) {
	for name, jump := range map[string]time.Duration{"back": -400 * 24 * time.Hour, "forward": 400 * 24 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			then := time.Now().Add(-jump)
			state := stateSeenAt("one", then, false)
			state.Main.Cooldowns = []*pb.Cooldown{{UnixNano: then.UnixNano(), Signal: "phantom-files"}}
			s.storeStates(state)
			must(t, grants.In(s.State).Change(then, func(state *grants.State) {
				state.Pauses = []grants.Pause{{From: then, Until: then.Add(time.Hour)}}
			}))
			must(t, s.Write(s.State+"/starting", ""))
			must(t, os.Chtimes(s.State+"/starting", then, then))

			s.recovers()
			s.tell(s.failedRead("a.go"))
			s.tell(s.failedRead("b.go"))
			if s.tell(s.failedRead("c.go")).Specific.Context == "" {
				t.Error("a cooldown from another time silenced the warning")
			}
		})
	}
}

func TestEndedAndIdleSessionsExpire(t *testing.T) {
	s := newSubject(t)
	daysAgo := func(days int) time.Time { return time.Now().AddDate(0, 0, -days) }
	s.storeStates(stateSeenAt("ended", daysAgo(2), true), stateSeenAt("idle", daysAgo(8), false), stateSeenAt("resting", daysAgo(2), false))
	s.serve()
	s.tell(s.bash("ls"))
	if s.restart(); len(s.status().GetSessions()) != 2 || s.session("resting") == nil {
		t.Errorf("want the new and the resting session, got %v", s.status().GetSessions())
	}
}
