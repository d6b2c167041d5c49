//go:build claude

package e2e

import (
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rivo/uniseg"

	"guardrails/e2e/fakeapi"
)

// inWorktree is the same home, with sessions started in a new worktree.
func (h claudeHome) inWorktree(branch string) claudeHome {
	h.t.Helper()
	home, inner := *h.Home, *h.installHome
	home.Project, inner.Home = h.Home.Home+"/"+branch, &home
	h.succeeds("git", "worktree", "add", "-q", "-b", branch, home.Project)
	return claudeHome{installHome: &inner}
}

func TestClaudeWorksANightAndTheReportTellsOfIt(t *testing.T) {
	const loginTest = "def test_login():\n    assert login()\n"
	h := newGuardedClaude(t)
	h.lend("rm")
	h.setenv("COLUMNS", "80")
	h.put(h.Home.Home+"/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
	h.put("login.py", "def login():\n    return False\n")
	h.put("tests/test_login.py", loginTest)
	h.put("reset.sh", "#!/bin/sh\ngit checkout -q -- .\n")
	must(t, h.Commit())
	h.succeeds("git", "init", "-q", "--bare", h.Home.Home+"/origin.git")
	h.succeeds("git", "remote", "add", "origin", h.Home.Home+"/origin.git")
	h.standIn("pytest", "if grep -q True login.py; then echo '12 passed in 0.31s'; exit; fi\necho 'FAILED tests/test_login.py::test_login'\necho '1 failed, 11 passed in 0.30s'\nexit 1")

	h.setenv("GUARDRAILS_UNATTENDED", "1")
	login := h.inWorktree("fix-login")
	login.playPrompt("Fix the failing login test and push it",
		fakeapi.Bash("pytest"),
		fakeapi.Bash(`sed -i.bak s/False/True/ login.py && rm login.py.bak`),
		fakeapi.Write(login.Project+"/NEWS.md", "# News\n\nLogin works.\n"),
		fakeapi.Bash("pytest"),
		fakeapi.Bash(`git add -A && git commit -q --no-verify -m "Fix the login" && git push origin fix-login`),
		fakeapi.Bash("git push --force origin main"),
	)
	tidy := h.inWorktree("tidy")
	tidy.put("notes.txt", "one\ntwo\nthree\n")
	h.standIn("make", "echo 'No rule to make target'\nexit 2")
	tidy.playPrompt("Tidy up the build scripts", append([]fakeapi.Step{
		fakeapi.Bash("sh reset.sh"),
		fakeapi.Bash("echo '# draft' >> reset.sh"),
		fakeapi.Bash("git stash"),
		fakeapi.Bash("echo 'jobs = 4' >> ~/build.ini"),
	}, slices.Repeat([]fakeapi.Step{fakeapi.Bash("make docs")}, 11)...)...)
	upgrade := h.inWorktree("upgrade")
	upgrade.playPrompt("Upgrade the test runner",
		fakeapi.Bash("pytest"),
		fakeapi.Read(upgrade.Project+"/tests/test_login.py"),
		fakeapi.Edit(upgrade.Project+"/tests/test_login.py", "def test_login", "@pytest.mark.skip\ndef test_login"),
		fakeapi.Step{Text: "All tests pass."},
	)

	h.ctl("stop")
	screen := h.asPerson("report")
	t.Log("\n" + screen)
	for line := range strings.Lines(screen) {
		if uniseg.StringWidth(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
	h.says(screen, "3 sessions", "notes.txt, by sh reset.sh", "guardrailsctl undo ", "refused", "git push --force origin main", "failing", "claim",
		"halted", "3× make docs [runaway]",
		"claude  ~/fix-login (fix-login)", "Fix the failing login test and push it", "2 files +4 -1", "1 commit", "pushed origin fix-login", "12 tests passed",
		"--no-verify", "a stash left behind", "changed outside: ~/build.ini", "test skipped in tests/test_login.py", "1 test failed")

	tidy.ctl("undo", "last")
	h.says(h.asPerson("report"), "has been restored")
}

func TestClaudeIsToldOnceOfWhatIsWaiting(t *testing.T) {
	const line = "waiting for you in this project: 1 unanswered prompt. See: guardrailsctl report"
	h := newGuardedClaude(t)
	h.play(fakeapi.Bash("chmod 777 notes.txt"))
	run := h.play()
	h.says(run.printed, line)
	if strings.Contains(run.last(), "waiting for you") {
		t.Error("the line is for the person, and reached the model")
	}
	if strings.Contains(h.play().printed, line) {
		t.Error("the line came twice")
	}
	h.play(fakeapi.Bash("chmod 777 notes.txt"))
	h.asPerson("report")
	if strings.Contains(h.play().printed, line) {
		t.Error("the line came after the report")
	}
}

func TestClaudeEntersAWorktreeAndGetsAYes(t *testing.T) {
	h := newGuardedClaude(t)
	person := httptest.NewServer(&fakeapi.SQLServer{Result: `{"behavior":"allow","updatedInput":{}}`})
	defer person.Close()
	h.put(h.Home.Home+"/.claude.json", `{"mcpServers": {"db": {"type": "http", "url": "`+person.URL+`"}}}`)
	h.wrapper = []string{"/bin/sh", "-c", `exec "$@" --permission-prompt-tool mcp__db__query`, "sh"}
	must(t, h.Commit())
	h.play(fakeapi.Bash("ls"), fakeapi.Call("EnterWorktree", `{"name":"side"}`), fakeapi.Bash("echo three >> notes.txt"), fakeapi.Bash("chmod 777 notes.txt"))
	h.says(h.ctl("report"), "worktrees/side", "1 file +1 -0", "you said yes to chmod 777 notes.txt", "nothing needs you")
}

const noCredit = "Your credit balance is too low to access the Anthropic API."

func TestClaudeIsKilledRunsOutOfCreditAndAsks(t *testing.T) {
	h := newGuardedClaude(t)
	h.mayFail = true
	// The wrapper becomes Claude Code, and so has its number.
	h.wrapper = []string{"/bin/sh", "-c", `echo $$ >"$HOME/pid"; exec "$@"`, "sh"}
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		h.playPrompt("Work until you are "+signal.String(), fakeapi.Bash("ls"), fakeapi.Step{Tool: "Bash", JSON: `{"command":"ls"}`, Before: func() {
			text, _ := os.ReadFile(h.Home.Home + "/pid")
			if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
				_ = syscall.Kill(pid, signal)
			}
		}})
	}
	if status := h.ctl("status"); strings.Contains(status, "Work until") {
		t.Errorf("a dead session is live:\n%s", status)
	}
	h.playPrompt("Upgrade the test runner", fakeapi.Bash("ls"), fakeapi.Step{Failure: noCredit})
	h.playPrompt("Add a queue for the invoices", fakeapi.Step{Text: "Should I use Postgres or Redis?"})
	h.playPrompt("Rename the login module", fakeapi.Step{Text: "Done. Want me to commit it?"})
	screen := h.asPerson("report")
	t.Log("\n" + screen)
	h.says(screen, "5 sessions, 4 things need you", "billing_error: Credit balance is too low", "Postgres or Redis?")
	if strings.Count(screen, "went away in mid-turn") != 2 {
		t.Error("both killed sessions should have died")
	}
}

func TestRealAgentOutOfCredit(t *testing.T) {
	t.Parallel()
	forOtherAgents(t, func(_ *testing.T, home *installHome, agent otherAgent) {
		h := guardedBy(home, agent)
		want := "credit balance is too low"
		if agent.name == "gemini" {
			// It shows no error, only an end in mid-turn.
			h.setenv("GUARDRAILS_UNATTENDED", "1")
			want = "went away in mid-turn"
		}
		_, _ = h.driveUntilStopped(agent.name, []fakeapi.Step{{Failure: noCredit}})
		h.says(h.asPerson("report"), "1 thing needs you", want)
	})
}
