package codex

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

const session = `{"type":"session_meta","payload":{"cwd":"/home/dev/app","source":"exec"}}
{"type":"event_msg","payload":{"type":"task_started","model_context_window":258400}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"UserMessage","content":[{"type":"text","text":"Fix it"}]}}}
{"type":"response_item","payload":{"type":"function_call","name":"exec_command","arguments":"{\"cmd\":\"make\"}","call_id":"c1"}}
{"type":"token_usage_record","payload":{"model":"gpt-5.5","usage":{"input_tokens":20000}}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"c1","status":"failed","exit_code":10}}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"c1","output":"Wall time: 0 seconds\nProcess exited with code 10\nOutput:\nbad"}}
{"type":"response_item","payload":{"type":"custom_tool_call","name":"apply_patch","call_id":"c2","input":"*** Begin Patch\n*** Update File: a.py\n@@\n-a\n+b"}}
{"type":"response_item","payload":{"type":"custom_tool_call_output","call_id":"c2","output":"apply_patch verification failed: Failed to find expected lines"}}
half a line
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"exec-1","command":["/bin/bash","-lc","ls"],` +
	`"source":"unified_exec_startup","status":"completed","exit_code":0}}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"FileChange","id":"exec-2","status":"completed","changes":{"/b":{"type":"delete"}}}}}
{"type":"compacted","payload":{"message":"summary"}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"AgentMessage","content":[{"type":"Text","text":"done"}]}}}
{"type":"event_msg","payload":{"type":"task_complete","last_agent_message":"done"}}
`

func TestTailReadsUseAndWindow(t *testing.T) {
	path := writeFile(t, t.TempDir()+"/rollout.jsonl", session)
	var cursor pb.Cursor
	want := []event.Reading{{Window: 258400}, {Tokens: 20000, Model: "gpt-5.5"}, {Compacted: true}, {Said: "done"}}
	if got := Agent.Tail(path, &cursor, false); !slices.Equal(got, want) {
		t.Errorf("at first sight: %+v", got)
	}
	writeFile(t, path, session+session)
	want = slices.Insert(want, 2, event.Reading{Finished: "exec-1"})
	if got := Agent.Tail(path, &cursor, false); !slices.Equal(got, want) {
		t.Errorf("after it grew: %+v", got)
	}
	if window := windowOf(&pb.Context{StatedWindow: 258400}, nil); window.CompactsAt != 244800 {
		t.Errorf("%+v", window)
	}
}

func TestHistoryGivesTheEventsBack(t *testing.T) {
	var got []string
	counts, err := readHistory(strings.NewReader(session), func(ev *event.Event, line int) {
		if ev.Kind == event.AfterCalls {
			call := ev.Calls[0]
			got = append(got, fmt.Sprint(line, " ", call.First().Command, call.First().Path, " ", pb.Outcome(call.Outcome)))
		} else if ev.Kind != event.BeforeCall {
			got = append(got, fmt.Sprint(line, " ", ev.Text, " ", ev.FromPerson, " ", ev.Dir))
		}
	})
	want := []string{
		"3 Fix it true /home/dev/app", "7 make OUTCOME_FAILED", "9 a.py OUTCOME_MISSING_TEXT", "11 ls OUTCOME_SUCCEEDED", "12 /b OUTCOME_SUCCEEDED",
		"15 done false /home/dev/app",
	}
	if err != nil || counts.Calls != 4 || counts.BadLines != 1 || !slices.Equal(got, want) {
		t.Errorf("%+v, %v: %q", counts, err, got)
	}
	if !isTranscript([]byte(session)) || isTranscript([]byte(`{"type":"user","message":{"content":"\"session_meta\""}}`)) {
		t.Error("transcripts are not told apart")
	}
}
