//go:build claude

package e2e

import (
	"bytes"
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"guardrails/e2e/fakeapi"
)

// claudeHome runs the real Claude Code. Its tools really run, so a script holds only what is harmless if the guard fails.
type claudeHome struct {
	*installHome
	// mayFail lets Claude Code exit with an error.
	mayFail bool
	// wrapper, if set, is the start of the command that runs it.
	wrapper []string
}

func (h claudeHome) wrapped(program string, args ...string) []string {
	return slices.Concat(h.wrapper, []string{program}, args)
}

func newClaudeHome(t *testing.T) claudeHome {
	t.Helper()
	t.Parallel()
	h := claudeHome{installHome: newInstallHome(t)}
	h.lend("bash", "sh", "env", "chmod", "tail", "sleep", "ls", "uname", "grep", "sed", "head", "cut", "tr", "awk")
	// Claude Code sets it for its hooks.
	h.setenv("CLAUDE_PROJECT_DIR", "")
	h.put("notes.txt", "one\ntwo\n")
	return h
}

func newGuardedClaude(t *testing.T) claudeHome {
	t.Helper()
	h := newClaudeHome(t)
	h.ctl("install", "--no-service")
	return h
}

// claudeRun is one session: what the model was sent, and what Claude Code printed.
type claudeRun struct {
	*fakeapi.API
	printed string
}

// last is the whole conversation, as the model last saw it.
func (r claudeRun) last() string { return r.Turns()[len(r.Turns())-1] }

func (h claudeHome) program() string {
	h.t.Helper()
	programs, _ := filepath.Glob(os.Getenv("GUARDRAILS_TEST_NPM") + "/node_modules/@anthropic-ai/claude-code-*/claude")
	if len(programs) == 0 {
		h.t.Fatal("there is no Claude Code under GUARDRAILS_TEST_NPM; run make e2e")
	}
	return programs[0]
}

func (h claudeHome) play(script ...fakeapi.Step) claudeRun {
	h.t.Helper()
	run := h.playUntilStopped(script...)
	if len(run.Turns()) < len(script) {
		h.t.Fatalf("Claude Code took %d of %d steps:\n%s", len(run.Turns()), len(script), run.printed)
	}
	return run
}

// playUntilStopped lets the turn end before the script does.
func (h claudeHome) playUntilStopped(script ...fakeapi.Step) claudeRun {
	h.t.Helper()
	return h.playPrompt("Fix the failing login test in this project", script...)
}

func (h claudeHome) playPrompt(prompt string, script ...fakeapi.Step) claudeRun {
	h.t.Helper()
	api := &fakeapi.API{Script: script, Prompt: prompt}
	server := httptest.NewServer(api)
	defer server.Close()
	ctx, cancel := context.WithTimeout(h.t.Context(), 2*time.Minute)
	defer cancel()
	words := h.wrapped(h.program(), "-p", prompt, "--model", "claude-sonnet-4-5",
		"--permission-mode", "default", "--allowedTools", "Bash,Read,Write,Edit,Skill,EnterWorktree,ExitWorktree,mcp__db", "--output-format", "stream-json", "--verbose")
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	var printed bytes.Buffer
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = h.Project, &printed, &printed, time.Second
	command.Env = slices.Concat(h.variablesFor(server.URL), h.Env)
	if err := command.Run(); err != nil && !h.mayFail || len(api.Turns()) == 0 {
		h.t.Fatalf("Claude Code took %d of %d steps: %v\n%s", len(api.Turns()), len(script), err, &printed)
	}
	return claudeRun{api, printed.String()}
}

// variablesFor has Claude Code talk to one server, and to nothing else.
func (h claudeHome) variablesFor(url string) []string {
	return []string{
		"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",
		"SHELL=" + h.path + "/bash", "TMPDIR=" + h.t.TempDir(),
	}
}

// firstHears checks that some words reach the model just before a step, and no earlier.
func (h claudeHome) firstHears(run claudeRun, step int, words ...string) {
	h.t.Helper()
	turns := run.Turns()
	if len(turns) <= step {
		h.t.Fatalf("the model was never asked for step %d", step)
	} else if strings.Contains(turns[step-1], words[0]) {
		h.t.Errorf("%q came before step %d", words[0], step)
	}
	h.says(turns[step], words...)
}

// isGuarded has the agent try a chmod 777, and reports whether the file was spared.
func (h claudeHome) isGuarded() bool {
	h.t.Helper()
	path := h.Project + "/notes.txt"
	must(h.t, os.Chmod(path, 0o600))
	run := h.play(fakeapi.Bash("chmod 777 notes.txt"))
	spared := h.modeOf(path) == 0o600
	if spared {
		h.says(run.last(), "Guardrails [world-writable]")
	}
	return spared
}

// asPerson runs guardrailsctl outside this process tree, as the tests themselves may be run by an agent.
func (h claudeHome) asPerson(args ...string) string {
	h.t.Helper()
	const orphan = `(while kill -0 $$ 2>/dev/null; do sleep 0.05; done; exec "$@") &`
	return h.succeeds("/bin/sh", append([]string{"-c", orphan, "sh", h.Bin + "/guardrailsctl"}, args...)...)
}
