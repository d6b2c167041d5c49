package leaks

import (
	"os"
	"strings"
	"testing"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

const leaked = "DB_PASSWORD=k3Jd9QzX1mPa7LwB4nRt"

func expectNotices(t *testing.T, want int, ev *event.Event) {
	t.Helper()
	findings := run(t.Context(), &detectors.Pass{Event: ev})
	if len(findings) != want || want > 0 && !strings.Contains(findings[0].Notice, "(DB_PASSWORD) got through") {
		t.Errorf("want %d notices, got %+v for %+v", want, findings, ev)
	}
}

func TestOutputThatOnlyTheTranscriptShowsIsReported(t *testing.T) {
	const codex = `{"type":"response_item","payload":{"type":"function_call_output","call_id":"a","output":"Process STATE\nOutput:\nTEXT"}}`
	const copilot = `{"type":"tool.execution_complete","data":{"result":{"content":"TEXT"},"toolTelemetry":{"properties":{"STATE":"active"}}}}`
	for _, test := range []struct {
		agent, line, state string
		want               int
	}{
		{"codex", codex, "running with session ID 1", 1},
		{"codex", codex, "exited with code 0", 0},
		{"copilot", copilot, "read_target_state", 1},
		{"copilot", copilot, "other", 0},
	} {
		name := t.TempDir() + "/transcript.jsonl"
		if err := os.WriteFile(name, []byte(strings.NewReplacer("STATE", test.state, "TEXT", leaked).Replace(test.line)+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		readings := agents.Named(test.agent).Tail(name, &pb.Cursor{}, false)
		expectNotices(t, test.want, &event.Event{Kind: event.Stop, Readings: readings})
	}
}

func TestOutputInANotificationIsReportedButNotWhatThePersonTypes(t *testing.T) {
	expectNotices(t, 1, &event.Event{Kind: event.Prompt, Text: "<task-notification><event>" + leaked + "</event>"})
	expectNotices(t, 0, &event.Event{Kind: event.Prompt, Text: leaked, FromPerson: true})
}

func TestAMemberOfAServersAnswerIsMaskedByItsName(t *testing.T) {
	_, value, _ := strings.Cut(leaked, "=")
	hook := agents.Named("claude").Parse(agent.Payload{Data: []byte(`{"hook_event_name": "PostToolUse", "tool_name": "mcp__shop__get",
		"tool_response": {"name": "shop", "login": {"client_secret": "` + value + `"}}}`)})
	reply := string(hook.Reply(run(t.Context(), &detectors.Pass{Event: &hook.Event})))
	if !strings.Contains(reply, `{"name":"shop","login":{"client_secret":"[GUARDRAILS-MASKED:client_secret]"}}`) {
		t.Errorf("the reply is %s", reply)
	}
}
