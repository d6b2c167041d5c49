package engine_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"guardrails/daemon/engine"
	"guardrails/detectors"
	"guardrails/e2e/harness"
	"guardrails/internal/config"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// watchEffects returns the effects that the detectors see, as one text for each call and event.
func (s *script) watchEffects() *[]string {
	var seen []string
	s.add(detectors.Detector{Name: "spy", Run: func(_ context.Context, pass *detectors.Pass) []detectors.Finding {
		calls := pass.Ended
		if pass.Event.Kind == event.BeforeCall {
			calls = []*event.Call{&pass.Event.Calls[0]}
		}
		for _, call := range calls {
			seen = append(seen, fmt.Sprint(call.Effects))
		}
		return nil
	}})
	return &seen
}

func TestACallEndsWithTheEffectsThatItBeganWith(t *testing.T) {
	s := newScript(t)
	seen := s.watchEffects()
	s.must(s.Write("Makefile", "ship:\n\tgit push origin main\n"))
	call := s.call("Bash", harness.Input{Command: "make ship"})
	s.before(call)
	s.must(os.Remove(s.Project + "/Makefile"))
	s.succeed(call, "")
	if len(*seen) != 2 || (*seen)[0] != (*seen)[1] || !strings.Contains((*seen)[1], "push") {
		t.Errorf("%q", *seen)
	}
}

func TestACallIsResolvedAgainIfItsEffectsAreNotKnown(t *testing.T) {
	for name, meanwhile := range map[string]func(*script, *harness.Call){
		"the daemon restarts":      func(s *script, _ *harness.Call) { s.restart() },
		"another hook rewrites it": func(_ *script, call *harness.Call) { call.Input.Command = "make tidy ship" },
	} {
		s := newScript(t)
		seen := s.watchEffects()
		s.must(s.Write("Makefile", "tidy:\n\techo tidy\n"))
		call := s.call("Bash", harness.Input{Command: "make ship"})
		s.before(call)
		s.must(s.Write("Makefile", "tidy:\n\techo tidy\nship:\n\tgit push origin main\n"))
		meanwhile(s, &call)
		s.succeed(call, "")
		if len(*seen) != 2 || !strings.Contains((*seen)[1], "push") {
			t.Errorf("%s: %q", name, *seen)
		}
	}
}

func TestAnOpenPromptOutlastsManyOtherCalls(t *testing.T) {
	s := newScript(t)
	push := s.call("Bash", harness.Input{Command: "git push -f"})
	s.before(push)
	s.agent = "helper"
	for i := range 300 {
		s.bash(fmt.Sprint("echo ", i), "")
	}
	s.agent = ""
	s.succeed(push, "")
	if decision := s.try("git push -f"); decision != "" {
		t.Errorf("the yes was forgotten: %s", decision)
	}
	s.engine.Sessions.Find(s.session).View(func(state *pb.Session) {
		if records := len(state.GetCallRecords()); records > 256 || state.GetCalls() < 301 {
			t.Errorf("%d records of %d calls", records, state.GetCalls())
		}
	})
}

// sendCall sends an event about one call, with no adapter.
func (s *script) sendCall(agent string, kind event.Kind, call event.Call, digest uint64) {
	ev := &event.Event{Agent: agent, Session: s.session, Kind: kind, Time: s.now, Dir: s.Project, Calls: []event.Call{call}, Digest: digest}
	s.engine.Handle(s.Context(), &engine.Request{Event: ev, Config: config.NewLoader(s.Config).Load(nil, "")})
}

func TestAFinishedCallTakesLittleRoomAndStillCountsOnce(t *testing.T) {
	const calls, reportedAgain = 300, 250
	for agent, hasIDs := range map[string]bool{"claude": true, "gemini": false} {
		s := newScript(t)
		report := func(kind event.Kind, n int) {
			call := event.Call{Tool: "Look", Input: [32]byte{byte(n)}, Ran: true}
			if hasIDs {
				call.ID = fmt.Sprint("call", n)
			}
			s.sendCall(agent, kind, call, textutil.Digest(fmt.Sprint(kind, " ", n)))
		}
		for n := range calls {
			report(event.BeforeCall, n)
			report(event.AfterCalls, n)
		}
		s.restart()
		for n := calls - reportedAgain; n < calls; n++ {
			report(event.AfterCalls, n)
		}
		s.engine.Sessions.Find(s.session).View(func(state *pb.Session) {
			records, digests := len(state.GetCallRecords()), len(state.GetFinishedCalls())
			if state.GetCalls() != calls || records > 1 || digests > 256 {
				t.Errorf("%s: %d calls, in %d records and %d digests", agent, state.GetCalls(), records, digests)
			}
			if hasIDs && engine.Unreported(state, []event.Reading{{Finished: "call100"}, {Finished: "other"}}) != 1 {
				t.Error("a finished call is taken for one that no hook reported")
			}
		})
	}
}
