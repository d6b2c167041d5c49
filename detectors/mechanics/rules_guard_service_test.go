package mechanics_test

import "testing"

func TestRemovingTheFolderOfOurService(t *testing.T) {
	f := newFixture(t, false)
	f.expect("", "rm ~/Library/LaunchAgents/*.plist")
	f.write("../Library/LaunchAgents/dev.guardrails.guardrailsd.plist", "<plist/>")
	f.expect("guard-tamper", "rm ~/Library/LaunchAgents/*.plist")
	f.expect("guard-tamper", "mv ~/Library/LaunchAgents /tmp/agents")
	f.expect("", "rm ~/Library/LaunchAgents/com.example.*")
}

func TestClaudeIsStartedInAFolderWithoutTheHooks(t *testing.T) {
	f := newFixture(t, false)
	f.expect("guard-tamper", "CLAUDE_CONFIG_DIR=/tmp/other claude -p hello")
	f.passes("claude -p hello", "CLAUDE_CONFIG_DIR=/tmp/other claude --version")
	f.write(".claude/settings.json", `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "/opt/guardrails-shim"}]}]}}`)
	f.passes("CLAUDE_CONFIG_DIR=/tmp/other claude -p hello")
}
