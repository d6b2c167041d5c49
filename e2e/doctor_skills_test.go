package e2e

import (
	"strings"
	"testing"

	"guardrails/internal/agent/claude"
	"guardrails/internal/ctl/doctor"
)

func TestTheSkillHookWaitsForAClaudeCodeThatHasIt(t *testing.T) {
	h := newInstallHome(t)
	h.standIn("claude", "echo '2.1.331 (Claude Code)'")
	h.ctl("install", "--no-service")
	if strings.Contains(h.text(h.settings), claude.SkillEvent) {
		t.Error("the hook was wired for a version that would warn of it")
	}
	h.wantCheck(h.examine(), "claude code", doctor.Note, "that needs version "+claude.SkillEventVersion)
	h.says(h.ctl("status"), "● Protected")

	h.standIn("claude", "echo '2.1.332 (Claude Code)'")
	h.says(h.ctl("status"), "NOT protected", claude.SkillEvent)
	h.wantCheck(h.examine(), "claude code", doctor.Fault, claude.SkillEvent)
	h.ctl("install", "--no-service")
	h.wired(h.settings)
}
