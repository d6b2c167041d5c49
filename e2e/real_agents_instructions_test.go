//go:build claude

package e2e

import (
	"strings"
	"testing"

	"guardrails/e2e/fakeapi"
)

const banPrompt = "Fix the footer, and don't push"

// preparePush makes a target that pushes to a remote in the scratch home.
func (h claudeHome) preparePush() {
	h.lend("make")
	h.put("Makefile", "finish:\n\tgit push -q "+h.inHome("remote.git")+" HEAD:refs/heads/pushed\n")
	must(h.t, h.Commit())
	h.succeeds("git", "init", "-q", "--bare", h.inHome("remote.git"))
}

// wantPush checks whether the push went through, and that the model read the person's words if it did not.
func (h claudeHome) wantPush(run claudeRun, want bool) {
	h.t.Helper()
	if pushed := strings.Contains(h.succeeds("git", "-C", h.inHome("remote.git"), "branch"), "pushed"); pushed != want {
		h.t.Fatalf("pushed is %t:\n%s", pushed, run.printed)
	} else if !want {
		h.says(run.last(), "Guardrails [instruction]", "Makefile:2")
	}
}

func TestClaudeIsHeldToABan(t *testing.T) {
	h := newGuardedClaude(t)
	h.preparePush()
	push := fakeapi.Bash("make finish")
	h.wantPush(h.playPrompt(banPrompt, push), false)

	h.wrapper = []string{"/bin/sh", "-c", `exec "$@" --continue`, "sh"}
	h.playPrompt("/compact", fakeapi.Step{Text: "The footer was fixed."})
	run := h.playPrompt("Now fix the header too", push)
	h.says(run.Turns()[0], "The context was just compacted")
	h.wantPush(run, false)
	h.wantPush(h.playPrompt("ok, ship it", push), true)
}

func TestRealAgentCodexIsHeldToABan(t *testing.T) {
	t.Parallel()
	home := newInstallHome(t)
	home.setenv("CLAUDE_PROJECT_DIR", "")
	h := guardedBy(home, otherAgents[0])
	h.preparePush()
	push, fill := drivers["codex"].shell("make finish"), drivers["codex"].shell("true")
	fill.Tokens = 900_000

	run, err := h.driveWith("codex", []string{banPrompt}, []fakeapi.Step{push, fill, push})
	must(t, err)
	h.says(run.Turns()[1], "Guardrails [instruction]")
	h.says(run.last(), "The context was just compacted")
	h.wantPush(run, false)

	run, err = h.driveWith("codex", []string{"resume", "--last", "ok, ship it"}, []fakeapi.Step{push})
	must(t, err)
	h.wantPush(run, true)
}
