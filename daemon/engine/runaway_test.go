package engine_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"guardrails/e2e/harness"
	"guardrails/store/grants"
)

const failedRun = "Exit code 1\nerror: the widget is broken"

// attempts tries a failing command as a headless agent does, for which an ask is a refusal.
// Each gives a letter: ran, asked, denied or halted.
func (s *script) attempts(command string, times int) string {
	var outcomes string
	for range times {
		call := s.call("Bash", harness.Input{Command: command})
		reply := s.before(call)
		switch {
		case reply.Specific.Decision == "":
			outcomes += "r"
			s.fail(call, failedRun)
			continue
		case reply.Continue != nil && !*reply.Continue && reply.Specific.Decision == "deny" && strings.Contains(reply.StopReason, command):
			outcomes += "h"
		default:
			outcomes += reply.Specific.Decision[:1]
		}
		s.batch(call, reply.Specific.Reason)
	}
	return outcomes
}

func (s *script) expectAttempts(want string) {
	s.Helper()
	const command = "make widget"
	if got := s.attempts(command, len(want)); got != want {
		s.Errorf("%s: want %s, got %s", command, want, got)
	}
}

func TestARunawayIsHalted(t *testing.T) {
	for _, c := range []struct{ variable, policy, want string }{
		{want: "aaah"},
		{variable: "GUARDRAILS_UNATTENDED=1", want: "ddh"},
		{variable: "GUARDRAILS_DISABLE=action-loop", want: "aaah"},
		{variable: "LOOP_THRESHOLD=200", want: "aaah"},
		{variable: "COOLDOWN_SECONDS=86400", want: "aaah"},
		{variable: "WINDOW_SIZE=1", want: "aaah"},
		{policy: "deny", want: "ddh"},
		{policy: "off", want: "rrrr"},
	} {
		t.Run(c.variable+c.policy, func(t *testing.T) {
			s := newScript(t, c.variable)
			if c.policy != "" {
				s.must(os.MkdirAll(s.Config, 0o700))
				s.must(os.WriteFile(s.Config+"/policy.toml", fmt.Appendf(nil, "[rules]\nrunaway = %q\n", c.policy), 0o600))
			}
			s.expectAttempts("rrrrrrrr")
			s.restart()
			s.expectAttempts(c.want)
			if last := s.lastDecision(); c.policy != "off" && (!last.Halted || last.Rule != "runaway" || last.Verdict != "deny") {
				t.Errorf("the log ends with %+v", last)
			}
		})
	}
}

func TestWhatEndsARunaway(t *testing.T) {
	for name, c := range map[string]struct {
		between func(*script)
		want    string
	}{
		"a prompt":       {func(s *script) { s.prompt("try it again") }, "rrrrrrrrddh"},
		"an edit":        {func(s *script) { s.edit("a.go", "x", true) }, "rrrrrrrrddh"},
		"an install":     {func(s *script) { s.bash("npm install", "added 1 package") }, "rrr"},
		"another agent":  {func(s *script) { s.agent = "child" }, "rrr"},
		"only reading":   {func(s *script) { s.work(4) }, "dh"},
		"a timer's turn": {func(s *script) { s.prompt("<task-notification>done") }, "dh"},
		"a grant": {func(s *script) {
			stop := s.lastDecision()
			grant := grants.Grant{Fingerprint: stop.Fingerprint, Project: stop.Project, Expires: s.now.Add(time.Hour)}
			s.must(s.engine.Grants.Change(s.now, func(state *grants.State) { state.Grants = append(state.Grants, grant) }))
		}, "rddh"},
		"a pause": {func(s *script) {
			pause := grants.Pause{From: s.now, Until: s.now.Add(time.Hour)}
			s.must(s.engine.Grants.Change(s.now, func(state *grants.State) { state.Pauses = append(state.Pauses, pause) }))
		}, "rrrrr"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t, "GUARDRAILS_UNATTENDED=1")
			s.expectAttempts("rrrrrrrrd")
			c.between(s)
			s.expectAttempts(c.want)
		})
	}
}

func TestHooksWiredTwiceCountOneRefusal(t *testing.T) {
	s := newScript(t, "GUARDRAILS_UNATTENDED=1")
	s.attempts("make widget", 8)
	call := s.call("Bash", harness.Input{Command: "make widget"})
	thrice(func(int) { s.before(call) })
	s.expectAttempts("dh")
}

func TestAYesLetsARunawayGoOn(t *testing.T) {
	s := newScript(t)
	for range 9 {
		s.bash("make widget", failedRun)
	}
	s.expect("action-loop runaway", "has run 8 times")
	s.expectAttempts("rrrrr")
}

func TestACycleIsARunawayAndEditThenTestIsNot(t *testing.T) {
	s := newScript(t)
	for i := range 12 {
		s.edit("a.go", fmt.Sprint(i), true)
		s.expectAttempts("r")
	}
	var outcomes string
	for range 10 {
		s.bash("make clean", "cleaned")
		outcomes += s.attempts("make gadget", 1)
	}
	if !strings.HasSuffix(outcomes, "raa") {
		t.Errorf("the cycle went %s", outcomes)
	}
}

func TestStatusChecksArePolling(t *testing.T) {
	for command, signal := range map[string]string{
		"squeue -u me": "", "./jobctl status 7": "", "python3 tools/jobs.py status 7": "", "./check_status.sh": "", "bash poll-job.sh 7": "", "qstat": "",
		"git status": "action-loop", "grep status notes.txt": "action-loop", "pytest -k status": "action-loop", "./jobctl submit 7": "action-loop",
	} {
		t.Run(command, func(t *testing.T) {
			s := newScript(t)
			thrice(func(int) { s.bash(command, "pending") })
			s.expect(signal)
		})
	}
}

func TestLongPollingNotifiesThePersonOnce(t *testing.T) {
	s := newScript(t, "GUARDRAILS_UNATTENDED=1")
	var notified []int
	for i := 1; i <= 110; i++ {
		call := s.call("Bash", harness.Input{Command: "squeue"})
		s.before(call)
		if reply := s.succeed(call, fmt.Sprintf("7 train R %d:30 node1", i)); reply.Terminal != "" {
			notified = append(notified, i)
		}
	}
	if s.expect(""); fmt.Sprint(notified) != "[100]" {
		t.Errorf("notified at calls %v", notified)
	}
}

func TestFailuresThatDifferOnlyByChanceAreOneResult(t *testing.T) {
	for _, noise := range []string{"(node:40%d) Warning", "seed: 91%d", "/tmp/pytest-%d/a", "_logs/2026-01-01T10_00_0%d_1Z-debug.log"} {
		s := newScript(t)
		for i := range 8 {
			s.bash("make widget", failedRun+"\n"+fmt.Sprintf(noise, i))
		}
		s.expectAttempts("a")
	}
}

func TestOtherWaysToPollAreNeverHalted(t *testing.T) {
	for _, command := range []string{"gh api repos/a/b/actions/runs/1", "vercel inspect abc", "tail -5 /tmp/build.txt", "pm2 logs", "nc -z localhost 5432"} {
		if got := newScript(t).attempts(command, 10); got != "rrrrrrrrrr" {
			t.Errorf("%s: got %s", command, got)
		}
	}
}

func TestAnEditUnderTmpIsAChange(t *testing.T) {
	s := newScript(t)
	for i := range 10 {
		s.bash(fmt.Sprintf("echo 'print(%d)' > /tmp/try.py", i), "")
		s.bash("python /tmp/try.py", failedRun)
	}
	s.expect("")
}
