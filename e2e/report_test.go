package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"guardrails/e2e/harness"
	"guardrails/store/report"
)

// controlAsPerson runs guardrailsctl outside this process tree, as the tests themselves may be run by an agent.
func controlAsPerson(t *testing.T, home *harness.Home, args ...string) {
	t.Helper()
	const orphan = `(while kill -0 $$ 2>/dev/null; do sleep 0.05; done; exec "$@") &`
	if out, err := home.Run("/bin/sh", append([]string{"-c", orphan, "sh", bin + "/guardrailsctl"}, args...)...); err != nil || strings.Contains(out, "guardrailsctl:") {
		t.Fatalf("guardrailsctl %v: %v: %s", args, err, out)
	}
}

func TestReportNeedsNoDaemonAndNoLog(t *testing.T) {
	s := newSubject(t)
	must(t, s.Write("notes.txt", "one\n"))
	must(t, s.Commit())
	must(t, s.Write("notes.txt", "one\ntwo\n"))
	s.withDaemonScript(onlyOneShot())
	s.Env = append(s.Env, "GUARDRAILS_LOG=off")
	s.expect("deny", s.Encode(s.bash("rm -rf /")))
	reset := s.bash("git reset --hard")
	s.expect("ask", s.Encode(reset))
	must(t, s.Write("notes.txt", "one\n"))
	reset.Event, reset.Response = "PostToolUse", json.RawMessage(`{"stdout":""}`)
	s.expect("", s.Encode(reset))

	s.Bin = bin
	var made report.Report
	must(t, json.Unmarshal([]byte(control(t, s.Home, "report|--json|--project|.")), &made))
	if len(made.Needs) != 2 || made.Needs[0].Kind != report.WorkLost || made.Needs[1].Kind != report.Refused {
		t.Fatalf("the needs are %s", report.Summary(made.Needs))
	}
	control(t, s.Home, "report|--session|on", "you said yes to git reset --hard", "notes.txt +0 -1")
	control(t, s.Home, "undo|"+made.Needs[0].ID)
	control(t, s.Home, "report|--markdown", "1 thing needs you", "`rm -rf /`", "it has been restored")
}

func TestReportRefusesBadInput(t *testing.T) {
	home := newHome(t)
	control(t, home, "report", "0 sessions, nothing needs you")
	control(t, home, "report|--json", `"needs": []`)
	controlFails(t, home, "report|--since|soon", "not a time")
	controlFails(t, home, "report|--since|2999-01-01", "in the future")
	controlFails(t, home, "report|--session|5b1e", "no session")
	controlFails(t, home, "report|--json|--markdown", "markdown")
}

func TestAllowAndPauseAreLoggedAndReported(t *testing.T) {
	home := newHome(t)
	id := propose(t, home, "s1", "rm -rf /")
	control(t, home, "report", "1 thing needs you", "allow "+id)
	controlAsPerson(t, home, "allow", id)
	controlAsPerson(t, home, "pause", "5m")
	control(t, home, "resume")
	control(t, home, "report", "nothing needs you", "allow once in ~/project: Bash rm -rf /", "pause all sessions until", "resume all sessions")
	controlAsPerson(t, home, "allow", "--revoke", id)
	logged := control(t, home, "log|--verdict|allow,revoke,pause,resume", id, "rm -rf /", "all sessions until")
	if t.Log(logged); strings.Count(logged, "\n") != 4 {
		t.Errorf("the log has: %s", logged)
	}
}

func TestAllowFindsAStopOfTheOneShotRunWithNoLog(t *testing.T) {
	const command = "git push --force origin main"
	s := newSubject(t)
	s.withDaemonScript(onlyOneShot())
	s.Env = append(s.Env, "GUARDRAILS_LOG=off")
	reply := s.expect("ask", s.Encode(s.bash(command))).Specific
	words := strings.Fields(reply.Reason + reply.Context)
	controlAsPerson(t, s.Home, "allow", words[len(words)-1])
	s.expect("", s.Encode(s.bash(command)))
	if _, err := os.Stat(s.State + "/stops.jsonl"); err == nil {
		t.Error("stops.jsonl was written")
	}
}

func TestCommitsAndPushesOfAMakeTargetAreReported(t *testing.T) {
	s := newSubject(t)
	must(t, s.Write("Makefile", "ship:\n\tgrep -q ready notes.txt\n\tgit commit -am 'Ship it'\n\tgit push origin main\n"))
	must(t, s.Write("notes.txt", "one\n"))
	must(t, s.Commit())
	const setUp = `git config user.name Dev && git config user.email dev@example.com &&
		git init -q --bare "$0" && git remote add origin "$0" && git push -q origin main`
	if out, err := s.Run("sh", "-c", setUp, s.Home.Home+"/remote.git"); err != nil {
		t.Fatal(out, err)
	}
	s.serve()
	ship := func(notes string) string {
		must(t, s.Write("notes.txt", notes))
		call := s.bash("make ship")
		s.tell(call)
		if out, err := s.Run("make", "ship"); err != nil {
			call.Event, call.Error = "PostToolUseFailure", "Exit code 2\n"+out
		} else {
			call.Event, call.Response = "PostToolUse", json.RawMessage(fmt.Sprintf(`{"stdout":%q}`, out))
		}
		s.tell(call)
		var made report.Report
		must(t, json.Unmarshal([]byte(control(t, s.Home, "report|--json")), &made))
		var work []string
		for _, session := range made.Sessions {
			for _, commit := range session.Commits.Items {
				work = append(work, commit.Message)
			}
			for _, push := range session.Pushes.Items {
				work = append(work, fmt.Sprintf("%+v", push))
			}
		}
		return strings.Join(work, ", ")
	}
	if got := ship("not yet\n"); got != "" {
		t.Errorf("the first step failed, but the report has: %s", got)
	}
	const want = "Ship it, {Target:origin main Forced:false Failed:false Unconfirmed:false}"
	if got := ship("ready\n"); got != want {
		t.Errorf("the report has %q, want %q", got, want)
	}
	if got := ship("broken again\n"); got != want {
		t.Errorf("after another failure the report has %q, want %q", got, want)
	}
}
