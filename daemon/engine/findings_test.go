package engine_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"guardrails/detectors"
	"guardrails/e2e/harness"
	"guardrails/internal/agent/claude"
	"guardrails/internal/event"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
)

func (s *script) add(detector detectors.Detector) {
	s.engine.Detectors = append(s.engine.Detectors, &detector)
}

func saying(finding detectors.Finding, events ...event.Kind) detectors.Detector {
	return detectors.Detector{Name: finding.Signal, Events: events, Run: func(context.Context, *detectors.Pass) []detectors.Finding {
		return []detectors.Finding{finding}
	}}
}

func TestTheStrongestVerdictWins(t *testing.T) {
	for _, c := range []struct {
		detector      detectors.Verdict
		command, want string
	}{
		{detectors.Ask, "rm -rf /", "deny"}, {detectors.Deny, "git push -f", "deny"}, {detectors.Ask, "git push -f", "ask"}, {detectors.Ask, "ls", "ask"},
	} {
		s := newScript(t)
		s.add(saying(detectors.Finding{Signal: "extra", Verdict: c.detector, Message: "An objection."}, event.BeforeCall))
		reply := s.before(s.call("Bash", harness.Input{Command: c.command}))
		if reply.Specific.Decision != c.want || !strings.Contains(reply.Specific.Reason, "An objection.") {
			t.Errorf("%s beside a detector's %s: %+v", c.command, c.detector, reply)
		}
	}
}

func TestAStopAfterTheCallIsOnlyAWarning(t *testing.T) {
	s := newScript(t)
	s.add(saying(detectors.Finding{Signal: "late", Verdict: detectors.Deny, Message: "Too late."}, event.AfterCalls))
	if reply := s.succeed(s.call("Bash", harness.Input{Command: "ls"}), "a"); reply.Specific.Decision != "" || reply.Specific.Context != "Too late." {
		t.Errorf("%+v", reply)
	}
}

func TestRewritesCompose(t *testing.T) {
	s := newScript(t)
	shout := saying(detectors.Finding{Signal: "shout", Verdict: detectors.Warn, Rewrite: func(text string) string { return text + "!" }}, event.AfterCalls)
	shout.Slow = true
	s.add(shout)
	output := string(s.succeed(s.call("Bash", harness.Input{Command: "./deploy"}), token).Specific.Output)
	if want := `{"stdout":"` + secrets.MarkerPrefix + `github-token]!"}`; output != want {
		t.Errorf("the output is %s", output)
	}
}

func TestAPromptAndARefusalHaveTheirOwnReaders(t *testing.T) {
	for verdict, want := range map[detectors.Verdict]string{detectors.Ask: "For the person.", detectors.Deny: "For the model."} {
		s := newScript(t)
		s.add(saying(detectors.Finding{Signal: "extra", Verdict: verdict, Message: "For the model.", Notice: "For the person."}, event.BeforeCall))
		if reason := s.before(s.call("Bash", harness.Input{Command: "ls"})).Specific.Reason; !strings.HasPrefix(reason, want) {
			t.Errorf("%s: %q", verdict, reason)
		}
	}
}

func TestASlowDetectorRemembersAcrossARestart(t *testing.T) {
	s := newScript(t)
	seen := 0
	s.add(detectors.Detector{Name: "counter", Slow: true, Events: []event.Kind{event.Prompt}, Run: func(_ context.Context, pass *detectors.Pass) []detectors.Finding {
		pass.Locked(func(locked *detectors.Pass) {
			locked.Agent.Context.PeakTokens++
			seen = int(locked.Agent.GetContext().GetPeakTokens())
		})
		return nil
	}})
	s.prompt("one")
	s.bash("ls", "")
	s.restart()
	s.prompt("two")
	if seen != 2 {
		t.Errorf("it counted %d prompts", seen)
	}
}

func TestALossIsNamedAndSavedWhicheverRuleSpeaks(t *testing.T) {
	s := newProject(t)
	s.must(s.Write(".claude/settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"guardrails-shim"}]}]}}`))
	s.must(s.Write(".claude/notes/a.md", "work"))
	s.try("rm -rf .claude")
	s.expect("guard-tamper", ".claude/notes/a.md", "guardrailsctl undo "+s.log()[0].ID)
}

// lockChecker fails a test when the disk or git is used while the session can't be read.
type lockChecker struct {
	project.World
	s *script
}

func (c lockChecker) check(what string) {
	session := c.s.engine.Sessions.Find(c.s.session)
	read := make(chan struct{})
	go session.View(func(*pb.Session) { close(read) })
	select {
	case <-read:
	case <-time.After(5 * time.Second):
		c.s.Errorf("%s was used under the session's lock", what)
	}
}

func (c lockChecker) Real(name string) string {
	c.check(name)
	return c.World.Real(name)
}

func (c lockChecker) Lstat(name string) (fs.FileInfo, error) {
	c.check(name)
	return c.World.Lstat(name)
}

func (c lockChecker) ReadDir(name string) ([]fs.DirEntry, error) {
	c.check(name)
	return c.World.ReadDir(name)
}

func (c lockChecker) ReadFile(name string, limit int) ([]byte, error) {
	c.check(name)
	return c.World.ReadFile(name, limit)
}

func (c lockChecker) Git(ctx context.Context, dir string, args ...string) (string, error) {
	c.check("git")
	return c.World.Git(ctx, dir, args...)
}

func TestNothingWaitsUnderASessionsLock(t *testing.T) {
	s := newProject(t)
	checker := lockChecker{s.engine.World, s}
	s.engine.World = checker
	t.Cleanup(func() { claude.Agent.Tail = claude.Tail })
	claude.Agent.Tail = func(path string, cursor *pb.Cursor, ofSubagent bool) []event.Reading {
		checker.check("the transcript")
		return claude.Tail(path, cursor, ofSubagent)
	}
	s.prompt("Add a generator")
	s.write("a.txt", "new")
	s.doing("mkdir gen && ./generate", func() error { return s.Write("gen/b.txt", "new") })
	thrice(func(i int) { s.read(fmt.Sprint("missing", i, ".go")) })
	s.try("rm -rf notes")
	s.expect("phantom-files delete-work")
}

func TestTheMostRecentSessionsSurviveTheBound(t *testing.T) {
	const most, kept = 2000, 1800
	s := newScript(t)
	name := func(number int) string { return fmt.Sprint("s", number) }
	for number := range most {
		// All within the time between two sweeps, so that only the bound drops any.
		s.session, s.now = name(number), s.now.Add(-900*time.Millisecond)
		s.prompt("hello")
	}
	s.session = name(0)
	s.prompt("the first is still at work")
	s.session = name(most)
	s.prompt("one too many")
	for number := range most + 1 {
		want := number == 0 || number > most-kept
		if got := s.engine.Sessions.Find(name(number)) != nil; got != want {
			t.Fatalf("session %d: kept is %t", number, got)
		}
	}
}
