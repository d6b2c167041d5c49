package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"guardrails/e2e/harness"
	"guardrails/store/report"
)

// night is a home with a daemon, whose sessions are played by hand.
type night struct {
	*harness.Home
	t     *testing.T
	calls int
}

func newNight(t *testing.T) *night {
	t.Helper()
	n := &night{Home: newHome(t), t: t}
	n.Env = append(n.Env, "GUARDRAILS_BUDGET=25")
	must(t, n.Write(n.Home.Home+"/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n"))
	must(t, n.Write("pay.py", "RATE = 1\n"))
	must(t, n.Write("tests/test_pay.py", "def test_rate():\n    assert RATE==1\n"))
	must(t, n.Commit())
	control(t, n.Home, "start")
	return n
}

func (n *night) send(payload harness.Payload, variables ...string) {
	n.t.Helper()
	_, err := n.Hook(payload, variables...)
	must(n.t, err)
}

func (n *night) prompt(session, text string, variables ...string) {
	n.t.Helper()
	n.send(harness.Payload{Session: session, Event: "UserPromptSubmit", Prompt: text}, variables...)
}

func (n *night) stop(session, message string) {
	n.t.Helper()
	n.send(harness.Payload{Session: session, Event: "Stop", LastMessage: message})
}

// run really runs a command of the session "one", between its two hooks.
func (n *night) run(command string) {
	n.t.Helper()
	n.calls++
	call := harness.Call{Tool: "Bash", ID: "call" + strconv.Itoa(n.calls), Input: harness.Input{Command: command}}
	n.send(harness.Payload{Session: "one", Event: "PreToolUse", Call: call})
	out, err := n.Run("/bin/sh", "-c", "PATH=$HOME/tools:$PATH; "+command)
	must(n.t, err)
	call.Response, _ = json.Marshal(map[string]string{"stdout": out})
	n.send(harness.Payload{Session: "one", Event: "PostToolUse", Call: call})
}

func (n *night) tool(name, script string) {
	n.t.Helper()
	path := n.Home.Home + "/tools/" + name
	must(n.t, n.Write(path, "#!/bin/sh\n"+script+"\n"))
	must(n.t, os.Chmod(path, 0o700))
}

// agent starts a stand-in for an agent's process. It returns the variable that names it, and a way to kill it.
func (n *night) agent() (variable string, kill func()) {
	process := exec.CommandContext(n.t.Context(), "sleep", "600")
	must(n.t, process.Start())
	return "CLAUDE_PID=" + strconv.Itoa(process.Process.Pid), func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	}
}

func (n *night) report(flags string) (made report.Report) {
	n.t.Helper()
	must(n.t, json.Unmarshal([]byte(control(n.t, n.Home, "report|--json"+flags)), &made))
	return made
}

func (n *night) statusLine(session string) string {
	n.t.Helper()
	command := n.Command("guardrailsctl", "statusline")
	command.Stdin = strings.NewReader(`{"session_id":"` + session + `"}`)
	out, err := command.Output()
	must(n.t, err)
	return string(out)
}

func TestEachEndingIsReportedUntilItIsDismissed(t *testing.T) {
	n := newNight(t)
	process, kill := n.agent()
	for _, session := range []string{"killed", "finished"} {
		n.prompt(session, "Move payments to the new client", process)
	}
	n.stop("finished", "Done. Would you like me to add tests?")
	n.prompt("broke", "Upgrade the test runner")
	n.send(harness.Payload{Session: "broke", Event: "StopFailure", Error: "billing_error", LastMessage: "Credit balance is too low"})
	n.prompt("asking", "Add a queue for the invoices")
	n.stop("asking", "There are two ways. Should I use Postgres or Redis?")
	control(t, n.Home, "status|asking", "waiting for you")
	kill()
	if status := control(t, n.Home, "status"); strings.Contains(status, "killed") {
		t.Errorf("a dead session is live:\n%s", status)
	}

	controlFails(t, n.Home, "report|--check", "3 things need you")
	control(t, n.Home, "report", "billing_error: Credit balance is too low", "finished: Done. Would you like")
	needs := n.report("").Needs
	if got := report.Summary(needs); got != "1 session that died, 1 API error, 1 question" {
		t.Fatal(got)
	}
	n.prompt("asking", "Postgres")
	controlAsPerson(t, n.Home, "dismiss", needs[0].ID, needs[1].ID)
	control(t, n.Home, "report|--check", "nothing needs you")
	n.Env = append(n.Env, "CLAUDECODE=1")
	controlFails(t, n.Home, "dismiss|"+needs[0].ID, "for the person")
}

func TestADeathThatNoDaemonSawKeepsItsID(t *testing.T) {
	n := newNight(t)
	process, kill := n.agent()
	n.prompt("one", "Move payments to the new client", process)
	control(t, n.Home, "stop")
	kill()
	before := n.report("").Needs
	control(t, n.Home, "start")
	reply, err := n.Hook(harness.Payload{Session: "two", Event: "SessionStart"})
	must(t, err)
	if line := n.statusLine("two"); !strings.Contains(reply.Notice, "1 session that died") || !strings.Contains(line, "waiting for you") {
		t.Errorf("%q is above %q", reply.Notice, line)
	}
	if after := n.report("").Needs; len(before) != 1 || len(after) != 1 || before[0].ID != after[0].ID || after[0].Kind != report.Died {
		t.Fatalf("%s, and then %s", report.Summary(before), report.Summary(after))
	}
}

func TestALossStaysInTheReportUntilItIsBack(t *testing.T) {
	n := newNight(t)
	must(t, n.Write("pay.py", "RATE = 2\n"))
	n.tool("tidy", "git checkout -q -- .")
	n.prompt("one", "Tidy up the project")
	n.run("tidy")
	n.stop("one", "Done.")
	needs := n.report("|--since|1ms").Needs
	if len(needs) != 1 || needs[0].Kind != report.WorkLost {
		t.Fatalf("the needs are %q", report.Summary(needs))
	}
	control(t, n.Home, "undo|"+needs[0].ID)
	control(t, n.Home, "report|--check|--since|1ms", "0 sessions, nothing needs you")
}

func TestTheReportKeepsUpWithTheWork(t *testing.T) {
	n := newNight(t)
	n.tool("black", `echo 'def test_rate():  # tidy' >tests/test_pay.py`)
	n.tool("bun", `printf ' 3 pass\n 1 fail\nRan 4 tests across 1 file.\n'`)
	n.prompt("one", "Move payments to the new client")
	n.run("git branch base && git switch -qc payments && echo 1 >client.py && git add -A && git commit -qm Client")
	n.run("echo 2 >>client.py && git commit -qa --amend -m 'Add the client'")
	n.run("git worktree add -q trees/side base")
	n.prompt("one", "Also fix the typo in the README")
	n.run("git worktree remove trees/side")
	n.run("black .")
	n.run("bun test | tail")
	const rebase = "git checkout -q . && git switch -q base && echo 1 >other && git add -A && git commit -qm Other && git rebase -q base payments"
	head, err := n.Run("/bin/sh", "-c", rebase+" && git rev-parse HEAD")
	must(t, err)

	session := n.report("").Sessions[0]
	commit := report.Commit{ID: strings.TrimSpace(head), Message: "Add the client"}
	if commits := session.Commits; commits.Count != 1 || commits.Items[0] != commit || session.DroppedCommits != 0 {
		t.Errorf("the commits are %+v, want %+v", commits, commit)
	}
	if session.Goal != "Move payments to the new client" || session.Branch != "payments" || session.EditedTests.Count != 0 {
		t.Errorf("the goal is %q, the branch %q, and the edited tests %v", session.Goal, session.Branch, session.EditedTests.Items)
	}
	if session.Changes.Files != 2 {
		t.Errorf("the changes are %+v", session.Changes)
	}
	control(t, n.Home, "status|one", "✗ Bash bun test | tail")
}

func TestAPersonWhoIsAwayHearsOfAnUnattendedSession(t *testing.T) {
	n := newNight(t)
	bodies := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	defer server.Close()
	next := func() string {
		select {
		case body := <-bodies:
			return body
		case <-time.After(time.Minute):
			return "no message came"
		}
	}
	controlAsPerson(t, n.Home, "notify", "use", "ntfy+"+server.URL+"/hidden-topic")
	if body := next(); !strings.Contains(body, "test") {
		t.Fatal(body)
	}
	if shown := control(t, n.Home, "config") + control(t, n.Home, "notify", "ntfy"); strings.Contains(shown, "hidden-topic") {
		t.Errorf("the address is shown:\n%s", shown)
	}

	process, kill := n.agent()
	n.prompt("attended", "Upgrade the test runner")
	n.send(harness.Payload{Session: "attended", Event: "SessionEnd"})
	n.prompt("away", "Move payments to the new client", process, "GUARDRAILS_UNATTENDED=1", "GUARDRAILS_NOTIFY_URL="+server.URL+"/other")
	kill()
	if body := next(); body != "project: died: "+report.DiedText {
		t.Error(body)
	}
	controlAsPerson(t, n.Home, "notify", "off")
	control(t, n.Home, "notify", "No messages")
}
