package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/ctl/client"
)

// killProgress is how far one session has got, with the time at which each call was acknowledged.
type killProgress struct {
	id    string
	sent  uint64
	acked []time.Time
}

func (p *killProgress) work(ctx context.Context, s *subject, c *client.Client, base uint64) {
	p.sent, p.acked = base, p.acked[:0]
	for ctx.Err() == nil {
		p.sent++
		if _, err := c.Hook(ctx, s.Request(s.Work(p.id, int(s.calls.Add(1)))[1])); err != nil {
			return
		}
		p.acked = append(p.acked, time.Now())
		time.Sleep(time.Millisecond)
	}
}

// killUnderLoad kills the daemon at random moments, and returns the age of the oldest call that was lost.
func (s *subject) killUnderLoad(kills int) (oldestLost time.Duration) {
	t := s.t
	must(t, s.Write("work.txt", "committed"))
	must(t, s.Commit())
	must(t, s.Write("work.txt", "not committed"))
	sessions := []*killProgress{{id: "a"}, {id: "b"}, {id: "c"}, {id: "d"}}
	daemon := s.serve()
	for round := range kills {
		granted := fmt.Sprint("git push --force origin branch", round)
		s.grant(granted, true)
		ctx, cancel := context.WithCancel(t.Context())
		c, bases := s.connect(), map[string]uint64{}
		var load sync.WaitGroup
		for _, p := range sessions {
			base := s.session(p.id).GetCalls()
			bases[p.id] = base
			load.Go(func() { p.work(ctx, s, c, base) })
		}
		// Every fourth round is long enough to have calls that must not be lost.
		time.Sleep(rand.N(400*time.Millisecond) + time.Duration(max(round%4-2, 0))*time.Second)
		saved := s.tell(s.bash("git reset --hard")).Specific.Reason
		killed := time.Now()
		_, _ = daemon.End(os.Kill)
		cancel()
		load.Wait()
		c.Close()

		daemon = s.serve()
		if problems := s.status().GetProblems(); len(problems) > 0 {
			t.Fatalf("after kill %d: %v", round, problems)
		}
		for _, p := range sessions {
			calls := s.session(p.id).GetCalls()
			if calls < bases[p.id] || calls > p.sent {
				t.Fatalf("after kill %d: %d calls, not from %d to %d", round, calls, bases[p.id], p.sent)
			} else if kept := int(calls - bases[p.id]); kept < len(p.acked) {
				oldestLost = max(oldestLost, killed.Sub(p.acked[kept]))
			}
		}
		if reply := s.tell(s.bash(granted)); reply.Specific.Decision != "" {
			t.Fatalf("after kill %d: the grant is gone", round)
		}
		if snapshots, err := checkpoint.In(s.State).List(checkpoint.Query{Losses: true}); err != nil || len(snapshots) != round+1 {
			t.Fatalf("after kill %d: %d snapshots, %v; the last prompt was %q", round, len(snapshots), err, saved)
		}
	}
	s.logged("")
	return oldestLost
}

func TestFaultKilledUnderLoad(t *testing.T) { newSubject(t).killUnderLoad(4) }
