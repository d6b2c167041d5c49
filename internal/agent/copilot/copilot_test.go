package copilot

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

func hookOf(t *testing.T, ev, fields string) *agent.Hook {
	t.Helper()
	hook := parse(agent.Payload{Data: []byte(`{"hook_event_name":"` + ev + `","session_id":"s","timestamp":"t",` + fields + `}`)})
	if hook == nil {
		t.Fatalf("%s with %s is no event", ev, fields)
	}
	return hook
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestPayloadsAreToldFromClaudeCodes(t *testing.T) {
	for data, want := range map[string]bool{
		`{"hook_event_name":"PreToolUse","timestamp":"t","tool_name":"Write"}`:                           true,
		`{"hook_event_name":"Stop","timestamp":"t","transcript_path":"/h/session-state/s/events.jsonl"}`: true,
		`{"hook_event_name":"PreToolUse","tool_input":{"timestamp":"t"}}`:                                false,
		`{"hook_event_name":"PreToolUse","timestamp":"t","tool_use_id":"toolu_1"}`:                       false,
		`{"hook_event_name":"Stop","timestamp":"t","transcript_path":"/h/.claude/projects/p/s.jsonl"}`:   false,
		`{"hook_event_name":"Stop","timestamp":"t","cursor_version":"2"}`:                                false,
		`{"timestamp":"t"`: false,
	} {
		if got := sent([]byte(data)); got != want {
			t.Errorf("%s: got %v", data, got)
		}
	}
}

func TestToolsNameTheirFiles(t *testing.T) {
	const patch = `*** Begin Patch\n*** Add File: a\n+x\n*** Delete File: b\n*** End Patch\n`
	for _, fields := range []string{
		`"tool_name":"Edit","tool_input":"` + patch + `"`,
		`"tool_name":"apply_patch","tool_input":{"input":"` + patch + `"}`,
		`"tool_name":"Grep","tool_input":{"pattern":"x","paths":["a","b"]}`,
		`"tool_name":"Glob","tool_input":"{\"paths\":[\"a\",\"b\"]}"`,
	} {
		var paths []string
		for _, step := range hookOf(t, preToolUse, fields).Event.Calls[0].Operations {
			paths = append(paths, step.Path)
		}
		if !slices.Equal(paths, []string{"a", "b"}) {
			t.Errorf("%s: got %q", fields, paths)
		}
	}
}

func TestServerTools(t *testing.T) {
	for name, want := range map[string]string{
		"notes-lookup": "mcp__notes__lookup", "github-mcp-server-list_issues": "mcp__github-mcp-server__list_issues", "docs-get-page": "mcp__docs__get-page",
	} {
		if call := newCall("", name, nil); call.Tool != want || call.Action() != event.External {
			t.Errorf("%s: got %s", name, call.Tool)
		}
	}
}

func TestCommandStatus(t *testing.T) {
	for _, c := range []struct {
		text, output string
		outcome      event.Outcome
		background   bool
	}{
		{"a\n<shellId: 0 completed with exit code 0>", "a", event.Succeeded, false},
		{"a\n<shellId: 7 completed with exit code 10>", "a", event.Failed, false},
		{"<exited with exit code 1>\n<shellId: 0 completed with exit code 0>", "<exited with exit code 1>", event.Succeeded, false},
		{"<command started in background with shellId: 2>", "", event.Succeeded, true},
	} {
		call := event.Call{Operations: []event.Operation{{Action: event.Shell}}}
		succeed(&call, c.text)
		if call.Output != c.output || call.Outcome != c.outcome || call.Background != c.background {
			t.Errorf("%q: got %q, %v, background %v", c.text, call.Output, call.Outcome, call.Background)
		}
	}
}

func TestSecondHookSeesTheSameEventAfterMasking(t *testing.T) {
	first := hookOf(t, postToolUse, `"tool_name":"Bash","tool_result":{"text_result_for_llm":"secret"}`)
	second := hookOf(t, postToolUse, `"tool_name":"Bash","tool_result":{"text_result_for_llm":"SECRET"}`)
	if first.Event.Digest != second.Event.Digest {
		t.Error("the digests differ")
	}
	got := string(first.Reply([]detectors.Finding{{Verdict: detectors.Warn, Message: "m", Notice: "n", Rewrite: strings.ToUpper}}))
	want := `{"type":"progress","message":"Guardrails: n"}` + "\n" +
		`{"additionalContext":"m","modifiedResult":{"resultType":"success","textResultForLlm":"SECRET"}}` + "\n"
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestTranscriptLeavesOutSubagents(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, transcriptOf(dir, "s"), `{"type":"session.usage_record","data":{"usage":{"inputTokens":5,"maxPromptTokens":100}}}
{"type":"assistant.message","data":{"content":"All tests pass."}}
{"type":"session.usage_record","data":{"usage":{"inputTokens":9}},"agentId":"a"}
{"type":"assistant.message","data":{"content":"done"},"agentId":"a"}
`)
	ev := parse(agent.Payload{Data: []byte(`{"hook_event_name":"Stop","session_id":"s"}`), AgentDir: dir}).Event
	if ev.Text != "All tests pass." {
		t.Errorf("the last message is %q", ev.Text)
	}
	if got := tail(ev.Transcript, &pb.Cursor{}, false); !slices.Equal(got, []event.Reading{{Tokens: 5, Window: 100}}) {
		t.Errorf("got %+v", got)
	}
	if path := transcriptOf(dir, "../s"); path != "" {
		t.Errorf("a session's id leads to %s", path)
	}
}

func TestLastMessageIsWaitedFor(t *testing.T) {
	const earlier = `{"type":"assistant.message","data":{"content":"old"}}` + "\n" + `{"type":"user.message"}` + "\n"
	path := filepath.Join(t.TempDir(), transcriptFile)
	writeFile(t, path, earlier)
	synctest.Test(t, func(t *testing.T) {
		if got := lastMessage(path); got != "" {
			t.Errorf("an earlier turn's message is taken: %q", got)
		}
		time.AfterFunc(110*time.Millisecond, func() { writeFile(t, path, earlier+`{"type":"assistant.message","data":{"content":"new"}}`+"\n") })
		if got := lastMessage(path); got != "new" {
			t.Errorf("got %q", got)
		}
	})
}

func TestObstacles(t *testing.T) {
	const user, sandboxed = ".copilot/settings.json", `{"sandbox":{"enabled":true,"userPolicy":{"filesystem":`
	for _, c := range []struct{ file, text, want string }{
		{user, `{"sandbox":{"enabled":false}}`, ""},
		{user, "\uFEFF// Mine\r\n{\"disableAllHooks\": true}", "switched off"},
		{"app/.github/copilot/settings.json", `{"disableAllHooks":true}`, "switched off"},
		{user, `{"sandbox":{"enabled":true}}`, "hides the state folder"},
		{user, sandboxed + `{"readonlyPaths":["~/state"]}}}}`, ""},
		{user, sandboxed + `{"readonlyPaths":["~/sta"]}}}}`, "hides the state folder"},
		{user, sandboxed + `{"readonlyPaths":["~/state"],"deniedPaths":["~/state"]}}}}`, "hides the state folder"},
		{user, `{`, "can't be read"},
	} {
		home := t.TempDir()
		writeFile(t, filepath.Join(home, c.file), c.text)
		var causes string
		for _, found := range obstacles(agent.Site{Home: home, Dir: home + "/.copilot", Root: home + "/app", State: home + "/state"}) {
			causes += found.Cause
		}
		if !strings.Contains(causes, c.want) || c.want == "" && causes != "" {
			t.Errorf("%s: got %q", c.text, causes)
		}
	}
}
