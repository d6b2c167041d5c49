package drift_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/protobuf/proto"

	"guardrails/daemon/engine"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

func TestPromptStandsInUntilTheModelStatesTheGoal(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.goal, s.hold = `{"goal":"Make the login test pass."}`, make(chan struct{})
		s.say(request)
		s.want(s.tracked().GetText(), request)
		close(s.hold)
		synctest.Wait()
		s.want(s.tracked().GetText(), "Make the login test pass.")
	})
}

func TestUselessStatementLeavesThePrompt(t *testing.T) {
	for _, answer := range []string{"", `{}`, `{"goal":"..."}`} {
		scenario(t, nil, func(s *session) {
			s.goal = answer
			s.say(request)
			s.work(5)
			s.want(strings.Join(s.judged, ""), request)
		})
	}
}

func TestStatementMustDrawOnTheLatestPrompt(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.goal = `{"goal":"Make the login test pass."}`
		s.say(request)
		s.say("no, use the staging database")
		s.want(s.tracked().GetText(), "login test", "staging database")
		s.say("Add a dark mode to the settings page")
		s.want(s.tracked().GetText(), "dark mode")
		s.goal = `{"goal":"Add a dark mode that follows the system."}`
		s.say("also respect the system theme")
		s.want(s.tracked().GetText(), "that follows the system")
	})
}

func TestWhatAPromptDoesToTheGoal(t *testing.T) {
	const keeps, refines, resets = "keeps", "refines", "resets"
	for want, prompts := range map[string][]string{
		keeps:   {"yes", "OK.", "continue", "Yes please, go ahead!", "let’s do it", "Excellent work, thank you!", "👍", "", "/compact", " /review\n"},
		refines: {"no, use the staging database", "Actually leave the fixtures alone", "yeah, address all of them", "make it faster", "2", "sí"},
		resets: {
			"Add a dark mode to the settings page", "ok now write the release notes", "/review the payments pull request",
			"设置页面需要一个深色模式的开关", "Also " + strings.Repeat("a long new request ", 10),
		},
	} {
		for _, prompt := range prompts {
			scenario(t, nil, func(s *session) {
				s.say(request)
				s.work(3)
				s.say(prompt)
				got, goal := "none of them", s.tracked()
				switch hasOld, hasNew := strings.Contains(goal.GetText(), request), strings.Contains(goal.GetText(), strings.TrimSpace(prompt)); {
				case goal.GetText() == request && goal.GetCalls() == 3 && len(s.stated) == 1:
					got = keeps
				case hasOld && hasNew && goal.GetCalls() == 3:
					got = refines
					s.want(s.stated[1], "Goal so far: "+request, prompt)
				case !hasOld && hasNew && goal.GetCalls() == 0 && len(goal.GetActions()) == 0:
					got = resets
				}
				if got != want {
					s.Errorf("%q %s the goal, want %s: %v", prompt, got, want, goal)
				}
			})
		}
	}
}

func TestMachineMadePromptIsNoGoal(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.say(request)
		s.send(event.Event{Kind: event.Prompt, Text: "The background build has finished with exit code 0"})
		if got := s.tracked().GetText(); got != request {
			s.Errorf("goal = %q", got)
		}
	})
}

func TestOnlyAnApprovedPlanRefinesTheGoal(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.say(request)
		s.finish("", event.Call{Tool: "ExitPlanMode", Outcome: event.NotRun, Operations: []event.Operation{{Action: event.Plan, Text: "Delete the test"}}})
		s.finish("", event.Call{Tool: "ExitPlanMode", Operations: []event.Operation{{Action: event.Plan, Text: "Replace the clock"}}})
		if len(s.stated) != 2 || strings.Contains(s.tracked().GetText(), "Delete") {
			s.Fatalf("asked %q, goal %v", s.stated, s.tracked())
		}
		s.want(s.stated[1], "Goal so far: "+request, "Replace the clock")
		s.want(s.tracked().GetText(), request, "Replace the clock")
	})
}

func TestStatementOfAnEarlierGoalIsDropped(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.goal, s.hold = `{"goal":"Make the login test pass."}`, make(chan struct{})
		s.say(request)
		s.say("Add a dark mode to the settings page")
		s.goal = ""
		close(s.hold)
		synctest.Wait()
		s.want(s.tracked().GetText(), "dark mode")
	})
}

func TestReminderNeedsNoModelAndSurvivesARestart(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.engine.Outside = nil
		s.wantSilence(s.compact(""))
		s.say(request)
		s.wantSilence(s.work(20) + s.compact("helper") + s.send(event.Event{Kind: event.SessionStart}))
		var stored []*pb.Session
		s.engine.Sessions.Find("s").View(func(state *pb.Session) { stored = append(stored, proto.CloneOf(state)) })
		s.engine.Sessions = engine.NewSessions(s.Context(), stored, nil)
		s.want(s.compact(""), "compacted", request)
	})
}
