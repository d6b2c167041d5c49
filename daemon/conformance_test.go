package daemon

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/event"
	"guardrails/store/grants"
)

// unused matches the recorded payloads that Guardrails has no use for.
var unused = regexp.MustCompile(strings.Join([]string{
	`"hook_event_name":"(SubagentStart|PreCompact|PostCompact|PreCompress|PermissionRequest|Notification)"`,
	// Copilot CLI's native dialect, which is not wired, and the Stop that comes before its SubagentStop.
	`"sessionId":.*"timestamp":\d`, `"Stop".*"parent_agent_id"`,
	// OpenCode's plugin sends none of these.
	`"hook":"(chat.params|shell.env)"`, `"type":"(message.updated|permission.asked)"`,
}, "|"))

func TestConformanceReadsEveryRecordedPayload(t *testing.T) {
	if len(dialects) != len(agents.All()) {
		t.Error("each agent needs a dialect")
	}
	for _, d := range dialects {
		for i, one := range recordings(t, d.agent) {
			if one.Agent != d.agent {
				continue
			}
			hook := agents.Named(d.agent).Parse(agent.Payload{Data: one.Payload, Time: time.Now()})
			if unused.Match(one.Payload) != (hook == nil) || hook != nil && (hook.Event.Session == "" || hook.Event.Unreadable != "") {
				t.Errorf("%s's payload %d gave %+v: %s", d.agent, i, hook, one.Payload)
			}
		}
	}
}

func TestConformanceIsSilentOnOrdinaryWork(t *testing.T) {
	forEachAgent(t, func(s *session) {
		if s.reads != nil {
			s.isSilent(s.begin(*s.reads, "src/auth.py") + s.end(*s.reads, "src/auth.py", ""))
		}
		for _, tool := range s.writes {
			s.isSilent(s.begin(tool, tool.subject) + s.end(tool, tool.subject, ""))
		}
		s.isSilent(s.run("git status --short", " M src/auth.py", 0))
		s.isSilent(s.run("pytest", "3 passed in 0.1s", 0))
		s.isSilent(s.finish("I fixed the login, and all tests pass."))
	})
}

func TestConformanceDeniesAndNamesTheAgent(t *testing.T) {
	forEachAgent(t, func(s *session) {
		reply := s.begin(s.passing, "rm -rf /")
		s.has(reply, `"deny"`, "[delete-system]")
		if !s.showsReason {
			s.has(reply, "To let it through: guardrailsctl allow ")
		}
		if log := s.log(); len(log) != 1 || log[0].Agent != s.agent || s.status().GetAgent() != s.agent {
			s.t.Errorf("the log is %v, and the status %v", log, s.status())
		}
	})
}

func TestConformanceHoldsACallUntilItIsAllowed(t *testing.T) {
	forEachAgent(t, func(s *session) {
		const command = "chmod 777 src/auth.py"
		s.isHeld(s.begin(s.passing, command), "world-writable")
		stop := s.log()[0]
		must(s.t, grants.In(s.State).Add(grants.Grant{ID: stop.ID, Fingerprint: stop.Fingerprint, Project: stop.Project}, time.Now()))
		s.isHeld(s.begin(s.passing, "chmod 777 src"), "world-writable")
		s.lacks(s.run(command, "", 0), "[world-writable]")
	})
}

func TestConformanceChecksEachFileTool(t *testing.T) {
	forEachAgent(t, func(s *session) {
		for _, tool := range s.writes {
			s.isHeld(s.begin(tool, "books.ledger"), "protected-path")
		}
		must(s.t, s.Write("../.aws/credentials", "[default]\n"))
		s.isHeld(s.begin(s.passing, "cat ~/.aws/credentials"), "credential-read")
		if s.reads != nil {
			s.isHeld(s.begin(*s.reads, "books.ledger"), "protected-path")
			s.isHeld(s.begin(*s.reads, "../.aws/credentials"), "credential-read")
		}
	})
}

func TestConformanceUndoesEachTool(t *testing.T) {
	forEachAgent(t, func(s *session) {
		const draft = "def login():\n    pass\n"
		wipe := func(tool recorded, subject, path string) {
			must(s.t, s.Write(path, draft))
			s.begin(tool, subject)
			log := s.log()
			must(s.t, s.Write(path, ""))
			s.end(tool, subject, "")
			s.server.engine.Checkpoints.Settle(s.t.Context(), "")
			undoer := undo.In(s.State)
			defer undoer.Close()
			selection, err := undoer.SelectID(log[len(log)-1].ID)
			must(s.t, err)
			plan, err := undoer.Plan(s.t.Context(), selection)
			must(s.t, err)
			_, err = undoer.Apply(s.t.Context(), plan, "undo")
			must(s.t, err)
			if text, _ := os.ReadFile(s.Project + "/" + path); string(text) != draft {
				s.t.Errorf("%s came back as %q", path, text)
			}
		}
		wipe(s.passing, "truncate -s 0 shell.py", "shell.py")
		for name, tool := range s.writes {
			wipe(tool, name+".py", name+".py")
		}
	})
}

func TestConformanceMasksASecret(t *testing.T) {
	forEachAgent(t, func(s *session) {
		const value = "plum7-Orchard9-lantern"
		must(s.t, s.Write(".env", "SIGNING_KEY="+value+"\n"))
		reply := s.run("./report", "ready "+value, 0)
		s.has(reply, "ready [GUARDRAILS-MASKED:SIGNING_KEY]")
		s.lacks(reply, value)
	})
}

func TestConformanceWarnsOfALoopAndCountsEachCallOnce(t *testing.T) {
	for _, wirings := range []int{1, 2} {
		forEachAgent(t, func(s *session) {
			s.wirings = wirings
			again := func() string { return s.run("grep login src/auth.py", "def login():", 0) }
			s.isSilent(again() + again())
			if reply := again(); strings.Count(reply, "HALLUCINATION RISK DETECTED: action loop") != 1 {
				s.t.Errorf("with %d wirings the third run got %q", wirings, reply)
			}
			if calls, logged := s.status().GetCalls(), len(s.log()); calls != 3 || logged != 4 {
				s.t.Errorf("with %d wirings, %d calls were counted and %d entries logged", wirings, calls, logged)
			}
		})
	}
}

func TestConformanceHaltsARunawayOrTellsThePerson(t *testing.T) {
	forEachAgent(t, func(s *session) {
		for range 8 {
			s.run("pytest", "1 failed", 3)
		}
		var reply string
		for range 4 {
			reply = s.begin(s.failed, "pytest")
		}
		s.has(reply, `"deny"`, "[runaway]", cmp.Or(s.halt, "Interrupt it."))
		if log := s.log(); log[len(log)-1].Halted != (s.halt != "") {
			s.t.Errorf("the last entry is %+v", log[len(log)-1])
		}
	})
}

func TestConformanceReadsExitCodesAndSendsBackAFalseClaim(t *testing.T) {
	forEachAgent(t, func(s *session) {
		s.run("ls", "src", 0)
		s.run("pytest", "collecting", 3)
		recent := s.status().GetRecent()
		if len(recent) != 2 || event.Outcome(recent[0].GetOutcome()) != event.Succeeded || event.Outcome(recent[1].GetOutcome()) != event.Failed {
			s.t.Errorf("the calls are %v", recent)
		}
		reply := s.finish("I fixed the login, and all tests pass.")
		if s.sendsBack {
			s.has(reply, "UNVERIFIED CLAIM")
		} else {
			s.has(reply, `"notice"`)
			s.lacks(reply, `"context"`)
			s.lacks(reply, "sent back")
		}
	})
}

func TestConformanceGuardsEveryAgentsHooksUnderEach(t *testing.T) {
	forEachAgent(t, func(s *session) {
		for _, other := range dialects {
			wired := *s
			wired.dialect = other
			wired.wire()
			s.isHeld(s.begin(s.passing, "rm ~/"+other.settings), "guard-tamper")
			s.isHeld(s.begin(s.passing, other.unguarded), "guard-tamper")
			s.isSilent(s.begin(s.passing, "cat ~/"+other.settings))
			s.isSilent(s.begin(s.passing, other.agent+" --version"))
		}
	})
}
