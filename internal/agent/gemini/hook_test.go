package gemini

import (
	"fmt"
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

func TestACommandsResultIsReadFromItsText(t *testing.T) {
	for text, want := range map[string]struct {
		output  string
		outcome event.Outcome
	}{
		"Output: bad\nExit Code: 3":                  {"bad", event.Failed},
		"Output: (empty)\nSignal: 9":                 {"", event.Failed},
		"Output: ok\nBackground PIDs: 7":             {"ok", event.Succeeded},
		"Output: a log\nExit Code: 3\nthat was then": {"a log\nExit Code: 3\nthat was then", event.Succeeded},
	} {
		content := payload.Quote("<untrusted_context>\n" + text + "\nProcess Group PGID: 12\n</untrusted_context>")
		call := hookOf(`{"hook_event_name":"AfterTool","tool_name":"run_shell_command","tool_response":{"llmContent":%s}}`, content).Event.Calls[0]
		if call.Output != want.output || call.Outcome != want.outcome {
			t.Errorf("%q: %q, %v", text, call.Output, call.Outcome)
		}
	}
}

func TestToolsBecomeOperations(t *testing.T) {
	for fields, want := range map[string]string{
		`"run_shell_command","tool_input":{"command":"ls","dir_path":"web"}`:                     "run_shell_command webls",
		`"web_fetch","tool_input":{"prompt":"Compare https://a.example/x, <http://b.example>."}`: "web_fetch https://a.example/x http://b.example",
		`"read_many_files","tool_input":{"include":["a.go",".env"]}`:                             "read_many_files a.go .env",
		`"mcp_my_db_run","mcp_context":{"server_name":"my_db","tool_name":"run"}`:                "mcp__my_db__run ",
	} {
		call := hookOf(`{"hook_event_name":"BeforeTool","tool_name":%s}`, fields).Event.Calls[0]
		got := []string{call.Tool}
		for _, op := range call.Operations {
			got = append(got, op.Dir+op.Command+op.Path+op.Target)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %q", fields, got)
		}
	}
}

func TestRepliesReachTheModel(t *testing.T) {
	warning := detectors.Finding{Verdict: detectors.Warn, Message: "m"}
	masking := detectors.Finding{Verdict: detectors.Warn, Message: "m", Rewrite: strings.ToUpper}
	for _, c := range []struct {
		event, response string
		finding         detectors.Finding
		want            string
	}{
		{beforeTool, `{}`, detectors.Finding{Verdict: detectors.Ask, Message: "m"}, `{"decision":"deny","reason":"m"}`},
		{afterTool, `{}`, warning, `{"hookSpecificOutput":{"hookEventName":"AfterTool","additionalContext":"m"}}`},
		{afterTool, `{"error":{"message":"gone"}}`, warning, `{"decision":"block","reason":"gone\n\nm"}`},
		{afterTool, `{"error":{"message":"gone"}}`, detectors.Finding{}, ""},
		{afterTool, `{"error":{"message":"key"}}`, masking, `{"decision":"block","reason":"KEY\n\nm"}`},
		{afterTool, `{"llmContent":"key"}`, masking, `{"decision":"block","reason":"` + agent.Replaced + `\n\nKEY\n\nm"}`},
		{"AfterAgent", `{}`, warning, `{"decision":"block","reason":"` + agent.SentBack + `\n\nm"}`},
		{"AfterAgent", `{}`, detectors.Finding{Verdict: detectors.Warn, Notice: "n"}, `{"systemMessage":"Guardrails: n"}`},
	} {
		hook := hookOf(`{"hook_event_name":%q,"tool_name":"read_file","tool_response":%s}`, c.event, c.response)
		if got := strings.TrimSpace(string(hook.Reply([]detectors.Finding{c.finding}))); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.event, c.response, got, c.want)
		}
	}
}

func TestOnlyThePersonsPromptsAreTheirs(t *testing.T) {
	for prompt, want := range map[string]bool{
		"Fix it": true, "<hook_context>notes</hook_context>\n\nFix it": true, "Fix it\n--- Content from referenced files ---\ntext": true,
		agent.SentBack + "\n\nFix it": false, "System: Potential loop detected.": false,
	} {
		if text, fromPerson := readPrompt(prompt); fromPerson != want || want && text != "Fix it" {
			t.Errorf("%q: %q, %v", prompt, text, fromPerson)
		}
	}
}
