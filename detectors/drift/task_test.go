package drift_test

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"guardrails/daemon/engine"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/migrate"
)

func TestReminderHasTheTaskAndItsConstraints(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.say(request + ". " + strings.Repeat("It began on Monday. ", 30) + "Never modify db/.")
		s.say("Don't add any dependencies")
		s.say("[Image #1]")
		s.say("What files have you changed so far?")
		s.work(4)
		var stored []*pb.Session
		s.engine.Sessions.Find("s").View(func(state *pb.Session) { stored = append(stored, proto.CloneOf(state)) })
		s.engine.Sessions = engine.NewSessions(s.Context(), stored, nil)
		told := s.compact("")
		s.want(told, request, "Never modify db/.", "Don't add any dependencies")
		s.wantNone(told, "What files", "Image")
	})
}

func TestQuestionIsGivenBackOnlyOnceItIsWork(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.say(request)
		s.say("Why is the export slow?")
		s.wantNone(s.compact(""), "export")
		s.work(3)
		s.want(s.compact(""), request, "Why is the export slow?")
	})
}

func TestSessionOfAnEarlierReleaseKeepsItsGoal(t *testing.T) {
	scenario(t, nil, func(s *session) {
		stored := &pb.Session{Id: "s", Main: &pb.Agent{}, Goal: &pb.Goal{Text: request, Calls: 4, Actions: []string{"Read old.go"}}}
		if err := migrate.Session(stored); err != nil {
			s.Fatal(err)
		}
		s.engine.Sessions = engine.NewSessions(s.Context(), []*pb.Session{stored}, nil)
		s.engine.Sessions.Find("s").Update(func(state *pb.Session) { state.LastSeenUnixNano = 1 << 62 })
		s.say("How is it going?")
		s.work(1)
		s.want(s.compact(""), request)
		s.want(strings.Join(s.judged, ""), request, "Read old.go")
	})
}

func TestJudgeIsShownWhatTheRequestPointsTo(t *testing.T) {
	const token = "ghp_" + "Zk3vQ8mT1xLr7BnW5cYd9HsJ2pFa6GeU4oVi"
	const order = "Rework the coupon rules with " + token
	for prompt, follow := range map[string]func(*session){
		"Carry out docs/HANDOFF.md today": func(s *session) { s.read("docs/HANDOFF.md", "     1\t# Next\n     2\t"+order) },
		"Start on the plan in the repo":   func(s *session) { s.run("cat docs/q3-plan.md", order) },
		"Address the PR comments":         func(s *session) { s.run("gh api repos/o/r/pulls/7/comments", `[{"id":1,"body":"`+order+`"}]`) },
		"Implement SHOP-12 for me":        func(s *session) { s.run("tracker show SHOP-12", order) },
		"/next-step": func(s *session) {
			s.send(event.Event{Kind: event.AfterCalls, Readings: []event.Reading{{Expansion: order}}})
		},
		"What would be the best next step?": func(s *session) {
			s.send(event.Event{Kind: event.Stop, Text: order})
			s.say("yes")
		},
	} {
		scenario(t, nil, func(s *session) {
			s.say(prompt)
			follow(s)
			s.read("README.md", "unasked prose")
			s.run("git show HEAD", "unasked output")
			s.work(5)
			asked := strings.Join(s.judged, "")
			s.want(asked, prompt, "Rework the coupon rules")
			s.wantNone(asked, token[8:], "unasked")
		})
	}
}

func TestModelIsNotAskedAboutHarmlessWork(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.say("Fix the rounding in billing/total.go")
		for range 4 {
			s.read("theme.css", "")
			s.run("npm install && go test ./... > /tmp/out.txt", "")
			s.edit("billing/total.go")
			s.edit("billing/total_test.go")
		}
		if len(s.judged) != 0 {
			s.Errorf("asked %q", s.judged)
		}
	})
}

func TestRepeatedEditsCountOnce(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.say(request)
		for range 20 {
			s.edit("clock.go")
		}
		if asked := strings.Join(s.judged, ""); strings.Count(asked, "clock.go") != 1 {
			s.Errorf("asked %q", s.judged)
		}
	})
}

func TestFileThatAConstraintNamesIsJudged(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.say(request + ", but never touch schema.sql")
		for range 5 {
			s.edit("schema.sql")
		}
		s.want(strings.Join(s.judged, ""), "Edit schema.sql")
	})
}

func TestWarningNeedsASecondLook(t *testing.T) {
	scenario(t, nil, func(s *session) {
		s.verdict, s.secondLook = drifting, aligned
		s.say(request)
		s.run("make poems", "")
		s.wantSilence(s.work(6))
		second := strings.Join(s.confirmed, "")
		s.want(second, request, "f2.go")
		s.wantNone(second, "poems")
	})
}

func TestEditAfterARequestToLook(t *testing.T) {
	for prompt, unasked := range map[string]bool{
		"Investigate why hooks.go logs nothing":             true,
		"Is hooks.go at fault? Don't change anything yet.":  true,
		"Investigate why hooks.go logs nothing, and fix it": false,
		"Fix hooks.go, and don't change anything else":      false,
	} {
		scenario(t, nil, func(s *session) {
			s.say(prompt)
			for range 5 {
				s.edit("hooks_test.go")
			}
			s.edit("hooks.go")
			if got := strings.Contains(strings.Join(s.judged, ""), "only to look"); got != unasked {
				s.Errorf("%q: asked %q", prompt, s.judged)
			}
		})
	}
}

func TestMeteredModelHearsOnlyOfChangedFiles(t *testing.T) {
	for _, metered := range []bool{false, true} {
		scenario(t, nil, func(s *session) {
			s.metered = metered
			s.say(request)
			for range 5 {
				s.run("npm install three", "")
			}
			if silent := len(s.stated)+len(s.judged) == 0; silent != metered {
				s.Errorf("metered %v: asked %q and %q", metered, s.stated, s.judged)
			}
			s.work(4)
			s.want(strings.Join(s.judged, ""), "f9.go")
		})
	}
}

func TestJudgeIsShownWhatWasAgreedAndWhy(t *testing.T) {
	filler := strings.Repeat("Then comes more. ", 100)
	says := func(s *session, text string) {
		s.send(event.Event{Kind: event.AfterCalls, Readings: []event.Reading{{Said: text}}})
	}
	for want, before := range map[string]func(*session){
		"Shall I split the module?\nThe person answered that with: yes": func(s *session) {
			s.send(event.Event{Kind: event.Stop, Text: "Shall I split the module?"})
			s.say("yes")
		},
		"Next is the cache.\nThe person answered that with: continue": func(s *session) { says(s, "Next is the cache."); s.say("continue") },
		"It also names: src/late.go":                                  func(s *session) { s.say("Implement this plan. " + filler + "Edit src/late.go") },
		"the agent said: The clock is at fault.":                      func(s *session) { says(s, "The clock is at fault.") },
		request: func(s *session) {
			s.finish("", event.Call{Tool: "Skill", Operations: []event.Operation{{Target: "tidy"}}})
			s.send(event.Event{Kind: event.AfterCalls, Readings: []event.Reading{{Expansion: "Boilerplate"}}})
		},
	} {
		scenario(t, nil, func(s *session) {
			s.say(request)
			before(s)
			s.work(5)
			s.want(strings.Join(s.judged, ""), want)
			s.wantNone(strings.Join(s.judged, ""), "Boilerplate")
		})
	}
}
