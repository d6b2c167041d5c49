package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
)

func hookOf(format string, values ...any) *agent.Hook {
	return parse(agent.Payload{Data: fmt.Appendf(nil, format, values...)})
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const patch = "*** Begin Patch\n*** Add File: a.txt\n+one $HOME\n*** End Patch"

func TestAPatchThroughTheShellIsOneCall(t *testing.T) {
	again := hookOf(`{"hook_event_name":"PreToolUse","tool_name":"apply_patch","tool_use_id":"inner","parent_tool_use_id":"outer","tool_input":{"command":%s}}`,
		payload.Quote(patch)).Event.Calls[0]
	body := " <<'EOF'\n" + patch + "\nEOF\n"
	for start, dir := range map[string]string{"apply_patch": "", "cd web && apply_patch": "web", `cd "my app" && apply_patch`: "my app"} {
		call := newCall("outer", shellTool, payload.Input{"command": payload.Quote(start + body)})
		if call.ID != again.ID || call.Input != again.Input || call.First().Path != "a.txt" || call.Operations[0].Dir != dir {
			t.Errorf("%s gives %+v", start, call)
		}
	}
	for _, command := range []string{
		"apply_patch" + body + "make", "make && apply_patch" + body, "cd a || apply_patch" + body, "cd $(make) && apply_patch" + body,
		"A=1 apply_patch" + body, "apply_patch > out" + body, "cat > apply_patch" + body, "apply_patch <<EOF\n" + patch + "\nEOF",
	} {
		if call := newCall("", shellTool, payload.Input{"command": payload.Quote(command)}); call.First().Command != command {
			t.Errorf("%q is not judged as a command", command)
		}
	}
}

func TestTheExitCodeAndFirstFolderComeFromTheTranscript(t *testing.T) {
	long := `{"type":"event_msg","payload":{"type":"item_completed","item":{"id":"long","aggregated_output":"` + strings.Repeat("x", 100_000) + `","exit_code":1}}}`
	path := writeFile(t, t.TempDir()+"/rollout.jsonl", session+long+"\n")
	for id, want := range map[string]event.Outcome{
		"exec-1": event.Succeeded, "c1": event.Failed, "long": event.Failed, "c": event.NotEnded,
	} {
		hook := hookOf(`{"hook_event_name":"PostToolUse","cwd":"/srv","tool_name":"Bash","tool_use_id":%q,"transcript_path":%q,"tool_response":""}`, id, path)
		if got := hook.Event.Calls[0].Outcome; got != want || hook.StartDir() != "/home/dev/app" {
			t.Errorf("%s: %v in %q, want %v", id, got, hook.StartDir(), want)
		}
	}
}

func TestRepliesHaveOnlyKeysThatCodexTakes(t *testing.T) {
	warning := detectors.Finding{Verdict: detectors.Warn, Message: "m", Notice: "n", Urgent: true}
	masking := detectors.Finding{Verdict: detectors.Warn, Message: "m", Rewrite: strings.ToUpper}
	for _, c := range []struct {
		event, output string
		finding       detectors.Finding
		want          string
	}{
		{preToolUse, "", detectors.Finding{Verdict: detectors.Ask, Message: "m"},
			`{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"m"}}`},
		{postToolUse, "", warning, `{"systemMessage":"Guardrails: n","hookSpecificOutput":{"hookEventName":"PostToolUse","additionalContext":"m"}}`},
		{postToolUse, "key", masking, `{"decision":"block","reason":"` + agent.Replaced + `\n\nKEY\n\nm"}`},
		{postToolUse, "KEY", masking, `{"hookSpecificOutput":{"hookEventName":"PostToolUse","additionalContext":"m"}}`},
		{"Stop", "", warning, `{"decision":"block","reason":"m","systemMessage":"Guardrails: n"}`},
		{"Stop", "", detectors.Finding{Verdict: detectors.Warn, Notice: "n"}, `{"systemMessage":"Guardrails: n"}`},
		{"SessionEnd", "", warning, ""},
		{preToolUse, "", detectors.Finding{}, ""},
	} {
		hook := hookOf(`{"hook_event_name":%q,"tool_name":"Bash","tool_response":%q}`, c.event, c.output)
		if got := strings.TrimSpace(string(hook.Reply([]detectors.Finding{c.finding}))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.event, got, c.want)
		}
	}
}

func TestOnlyThePersonsPromptsAreTheirs(t *testing.T) {
	for fields, want := range map[string]bool{`"prompt":"Fix it"`: true, `"prompt":"Fix it","agent_id":"a"`: false, `"prompt":"<hook_prompt id=1>Go on"`: false} {
		if got := hookOf(`{"hook_event_name":"UserPromptSubmit",%s}`, fields).Event.FromPerson; got != want {
			t.Errorf("%s: %v", fields, got)
		}
	}
}
