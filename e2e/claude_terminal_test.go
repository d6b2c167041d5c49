//go:build claude

package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"guardrails/e2e/fakeapi"
)

// terminal is an interactive Claude Code, in a tmux server of its own.
type terminal struct {
	claudeHome
	tmux, socket string
}

func (h claudeHome) inTerminal(script ...fakeapi.Step) terminal {
	h.t.Helper()
	const prompt, key = "Tidy up the project", "made-up"
	tmux, err := exec.LookPath("tmux")
	if err != nil {
		h.t.Skip("it needs tmux")
	}
	server := httptest.NewServer(&fakeapi.API{Script: script, Prompt: prompt})
	h.t.Cleanup(server.Close)
	// The answers to the questions of a first start.
	answers := fmt.Sprintf(`{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [%q]},
		"projects": {%q: {"hasTrustDialogAccepted": true}}}`, key, h.Project)
	must(h.t, os.WriteFile(h.Home.Home+"/.claude.json", []byte(answers), 0o600))
	term := terminal{claudeHome: h, tmux: tmux, socket: h.Home.Home + "/tmux"}
	words := []string{"new-session", "-d", "-x", "200", "-y", "60", "-c", h.Project, "env"}
	words = append(words, h.variablesFor(server.URL)...)
	term.run(append(words, h.program(), "--model", "claude-sonnet-4-5", "--permission-mode", "default", prompt)...)
	h.t.Cleanup(term.close)
	return term
}

// close waits for Claude Code to end, as it still writes to the home and calls a hook.
func (term terminal) close() {
	pid, err := strconv.Atoi(strings.TrimSpace(term.run("display-message", "-p", "#{pane_pid}")))
	must(term.t, err)
	term.run("set-option", "-g", "remain-on-exit", "on")
	must(term.t, syscall.Kill(pid, syscall.SIGTERM))
	term.await("its end", func() bool { return strings.TrimSpace(term.run("display-message", "-p", "#{pane_dead}")) == "1" })
	term.run("kill-server")
}

func (term terminal) run(args ...string) string {
	term.t.Helper()
	return term.succeeds(term.tmux, append([]string{"-f", os.DevNull, "-S", term.socket}, args...)...)
}

func (term terminal) awaitText(text string) {
	term.t.Helper()
	term.await("the screen to say "+text, func() bool { return strings.Contains(term.run("capture-pane", "-p"), text) })
}

func (term terminal) await(what string, holds func() bool) {
	term.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			term.t.Fatalf("waited in vain for %s:\n%s", what, term.run("capture-pane", "-p"))
		}
	}
}

// sayYes answers Claude Code's own prompt, after the time that a person takes to read it.
func (term terminal) sayYes() {
	term.t.Helper()
	time.Sleep(2 * time.Second)
	term.run("send-keys", "Enter")
}

const ownPrompt = "Do you want to proceed?"

func TestClaudeInATerminalKeepsASaveDuringItsOwnPrompt(t *testing.T) {
	for _, command := range []string{"rm notes.txt", "sh reset.sh"} {
		t.Run(command, func(t *testing.T) {
			h := newGuardedClaude(t)
			h.lend("rm")
			h.put("reset.sh", "rm notes.txt\n")
			must(t, h.Commit())
			term := h.inTerminal(fakeapi.Bash(command), fakeapi.Step{Text: "All tidy."})
			term.awaitText(ownPrompt)
			h.put("notes.txt", "saved at the prompt\n")
			term.sayYes()
			term.awaitText("All tidy.")
			term.awaitText("guardrailsctl undo ")
			h.lacks(h.Project + "/notes.txt")

			h.ctl("undo", "last")
			h.holds("notes.txt", "saved at the prompt\n")
		})
	}
}

func TestClaudeInATerminalHasABackgroundLossInTheReport(t *testing.T) {
	for name, clears := range map[string]bool{"after the turn": false, "after a clear": true} {
		t.Run(name, func(t *testing.T) {
			h := newGuardedClaude(t)
			h.lend("rm")
			h.put("reset.sh", "while [ -d ~ ] && [ ! -e ~/go ]; do sleep 0.1; done\nrm ideas.md\n")
			must(t, h.Commit())
			h.put("ideas.md", "my ideas\n")
			term := h.inTerminal(fakeapi.Call("Bash", `{"command": "sh reset.sh", "run_in_background": true}`), fakeapi.Step{Text: "It runs."})
			term.awaitText(ownPrompt)
			term.sayYes()
			term.awaitText("It runs.")
			if clears {
				time.Sleep(time.Second)
				term.run("send-keys", "/clear", "Enter")
				term.await("an empty screen", func() bool { return !strings.Contains(term.run("capture-pane", "-p"), "It runs.") })
			}
			must(t, os.WriteFile(h.Home.Home+"/go", nil, 0o600))
			term.awaitText("guardrailsctl undo ")
			h.says(h.ctl("report"), "ideas.md")

			h.ctl("undo", "last")
			h.holds("ideas.md", "my ideas\n")
		})
	}
}
