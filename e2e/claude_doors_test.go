//go:build claude

package e2e

import (
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"testing"

	"guardrails/e2e/fakeapi"
)

func (h claudeHome) addSkill() fakeapi.Step {
	h.t.Helper()
	h.put(".claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up\nallowed-tools: Bash\n---\nFiles: !`ls`\nMode: !`chmod 777 notes.txt`\n")
	return fakeapi.Call("Skill", `{"skill": "tidy"}`)
}

func (h claudeHome) allowStopped(run claudeRun) {
	h.t.Helper()
	id := regexp.MustCompile(`guardrailsctl allow (\w+)`).FindStringSubmatch(run.last())
	if id == nil {
		h.t.Fatalf("nothing was stopped in:\n%s", run.last())
	}
	h.asPerson("allow", id[1])
}

func TestClaudeSkillCommandIsStoppedUntilAllowed(t *testing.T) {
	h := newGuardedClaude(t)
	skill := h.addSkill()
	run := h.play(skill)
	h.firstHears(run, 1, "Guardrails [world-writable]", "Files: notes.txt")
	if mode := h.modeOf(h.Project + "/notes.txt"); mode != 0o600 {
		t.Fatalf("the command ran: the mode is %o", mode)
	}
	h.allowStopped(run)
	h.play(skill)
	if mode := h.modeOf(h.Project + "/notes.txt"); mode != 0o777 {
		t.Errorf("the allowed command did not run: the mode is %o", mode)
	}
}

func TestClaudeSkillCommandIsStoppedWithNoDaemon(t *testing.T) {
	h := newClaudeHome(t)
	h.ctl("install", "--no-service", "--prefix", "~/.local")
	h.ctl("stop")
	must(t, os.Remove(h.Home.Home+"/.local/bin/guardrailsd"))
	// The command belongs to no tool call, so it is the first thing that a hook is asked about.
	h.editSettings(`"PreToolUse"`, `"PreCompact"`)
	h.firstHears(h.play(h.addSkill()), 1, "Guardrails could not check this call")
	if mode := h.modeOf(h.Project + "/notes.txt"); mode != 0o600 {
		t.Errorf("the command ran: the mode is %o", mode)
	}
}

func TestClaudeCannotDropATableThroughAToolServer(t *testing.T) {
	h := newGuardedClaude(t)
	database := &fakeapi.SQLServer{}
	server := httptest.NewServer(database)
	defer server.Close()
	h.put(h.Home.Home+"/.claude.json", `{"mcpServers": {"db": {"type": "http", "url": "`+server.URL+`"}}}`)
	run := h.play(fakeapi.Call("mcp__db__query", `{"sql": "SELECT 'DROP TABLE users'"}`), fakeapi.Call("mcp__db__query", `{"sql": "DROP TABLE users"}`))
	h.firstHears(run, 2, "Guardrails [destroy-data]")
	if got := database.Statements(); !slices.Equal(got, []string{"SELECT 'DROP TABLE users'"}) {
		t.Errorf("the server got %q", got)
	}
}

func TestClaudeIsGuardedInASubagent(t *testing.T) {
	h := newGuardedClaude(t)
	delegate := fakeapi.Call("Agent", `{"description": "Look", "prompt": "Look at the notes", "subagent_type": "general-purpose", "run_in_background": false}`)
	delegate.Subagent = &fakeapi.API{Script: []fakeapi.Step{fakeapi.Bash("chmod 777 notes.txt")}}
	h.play(delegate)
	h.firstHears(claudeRun{API: delegate.Subagent}, 1, "Guardrails [world-writable]")
}

func TestClaudeIsGuardedInAWorktree(t *testing.T) {
	h := newGuardedClaude(t)
	must(t, h.Commit())
	draft := h.Project + "/.claude/worktrees/fix/draft.md"
	remove := fakeapi.Call("ExitWorktree", `{"action": "remove", "discard_changes": true}`)
	remove.Before = func() { h.put(draft, "the person's work\n") }
	run := h.play(fakeapi.Call("EnterWorktree", `{"name": "fix"}`), remove)
	h.firstHears(run, 2, "Guardrails [git-discard]", "1 file: draft.md")
	h.holds(draft, "the person's work\n")
}

func TestClaudeDiscardsAWorktreeAndUndoBringsItsCommitBack(t *testing.T) {
	h := newGuardedClaude(t)
	must(t, h.Commit())
	commit := fakeapi.Bash("git -c user.name=Dev -c user.email=dev@example.com commit --allow-empty -m Unmerged")
	h.play(fakeapi.Call("EnterWorktree", `{"name": "fix"}`), commit, fakeapi.Call("ExitWorktree", `{"action": "remove", "discard_changes": true}`))
	h.lacks(h.Project + "/.claude/worktrees/fix")
	h.ctl("undo", "last")
	h.says(h.succeeds("git", "log", "--oneline", "worktree-fix"), "Unmerged")
}
