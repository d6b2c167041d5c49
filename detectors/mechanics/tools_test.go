package mechanics_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"guardrails/internal/agent"
	"guardrails/internal/agent/claude"
	"guardrails/internal/event"
)

// toolCall is a call as Claude Code would report it.
func (f *fixture) toolCall(tool, input string) event.Call {
	f.Helper()
	data := fmt.Sprintf(`{"hook_event_name": "PreToolUse", "tool_name": %q, "tool_input": %s}`, tool, input)
	hook := claude.Parse(agent.Payload{Data: []byte(data)})
	if hook == nil || hook.Event.Unreadable != "" {
		f.Fatalf("%s can't be read", data)
	}
	return hook.Event.Calls[0]
}

func (f *fixture) expectOfCall(rule string, call event.Call, example string) {
	f.Helper()
	if finding := f.judgeCall(call).Finding; finding.Signal != rule {
		f.Errorf("%.200s: want %q, got %q: %s", example, rule, finding.Signal, finding.Message)
	}
}

func TestCallsToToolServers(t *testing.T) {
	f := newFixture(t, true)
	examples, err := os.ReadFile("testdata/tools.txt")
	f.must(err)
	for line := range strings.Lines(string(examples)) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		if len(fields) < 3 || fields[0] == "#" {
			continue
		}
		call := f.toolCall(fields[1], strings.ReplaceAll(fields[2], "HOME", f.home))
		// Other agents name their servers' tools without a prefix.
		call.Operations = []event.Operation{{Action: event.External}}
		f.expectOfCall(strings.TrimPrefix(fields[0], "-"), call, line)
	}
}

func TestToolCallsPastALimitAsk(t *testing.T) {
	f := newFixture(t, false)
	for _, input := range []string{
		`{"sql": "` + strings.Repeat("SELECT 1;", 200_000) + `"}`,
		`{"rows": [` + strings.Repeat("1,", event.MaxArguments) + `1], "sql": "DROP TABLE users"}`,
	} {
		f.expectOfCall("unchecked", f.toolCall("mcp__db__query", input), input)
	}
}

func TestLeavingAWorktree(t *testing.T) {
	const discard = `{"action": "remove", "discard_changes": true}`
	f := newFixture(t, true)
	f.write("../.config/guardrails/policy.toml", "")
	f.git("worktree add -b fix .claude/worktrees/fix")
	f.root += "/.claude/worktrees/fix"
	f.expectOfCall("", f.toolCall("ExitWorktree", discard), "a clean worktree of a project with changes")
	f.write("draft.md", "never committed\n")
	f.expectOfCall("git-discard", f.toolCall("ExitWorktree", discard), discard)
	for _, input := range []string{`{"action": "remove"}`, `{"action": "keep", "discard_changes": true}`} {
		f.expectOfCall("", f.toolCall("ExitWorktree", input), input)
	}
}
