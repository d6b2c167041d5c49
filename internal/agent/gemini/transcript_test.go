package gemini

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

const (
	calling = `{"id":"m1","type":"gemini","content":"","tokens":{"input":20000},"model":"gemini-2.5-pro",` +
		`"toolCalls":[{"id":"c1","name":"read_file","args":{"file_path":"a.py"},`
	failed  = calling + `"status":"error","result":[{"functionResponse":{"response":{"error":"File not found: a.py"}}}]}]}` + "\n"
	session = `{"sessionId":"s","projectHash":"h","kind":"main"}
{"id":"u0","type":"user","content":[{"text":"<session_context>\n- **Workspace Directories:**\n  - /home/dev/app\n</session_context>"}]}
{"id":"u1","type":"user","content":[{"text":"Fix it"}]}
` + calling + `"status":"scheduled"}]}
` + failed + failed + `{"id":"u2","type":"user","content":[{"functionResponse":{"id":"c1"}}]}
{"$set":{"lastUpdated":"2026-01-01T00:00:00Z"}}
{"id":"m2","type":"gemini","content":"done"}
`
)

func TestHistoryCountsARewrittenMessageOnce(t *testing.T) {
	var got []string
	counts, err := readHistory(strings.NewReader(session), func(ev *event.Event, _ int) {
		if len(ev.Calls) > 0 {
			got = append(got, fmt.Sprint(ev.Calls[0].First().Path, " ", pb.Outcome(ev.Calls[0].Outcome)))
		} else {
			got = append(got, fmt.Sprint(ev.Text, " ", ev.FromPerson, " ", ev.Dir))
		}
	})
	want := []string{"Fix it true /home/dev/app", "a.py OUTCOME_UNSPECIFIED", "a.py OUTCOME_MISSING_PATH", "done false /home/dev/app"}
	if err != nil || counts.Calls != 1 || counts.BadLines != 0 || !slices.Equal(got, want) {
		t.Errorf("%+v, %v: %q", counts, err, got)
	}
	if !isTranscript([]byte(session)) || isTranscript([]byte(`{"sessionId":"s","type":"user"}`)) {
		t.Error("transcripts are not told apart")
	}
}

func TestUseAndWindow(t *testing.T) {
	got := readingsIn([]byte(failed + `{"id":"u3","type":"gemini","content":[{"text":"` + afterSummary + `"}]}` + "\n"))
	if want := []event.Reading{{Tokens: 20000, Model: "gemini-2.5-pro"}, {Compacted: true}}; !slices.Equal(got, want) {
		t.Errorf("%+v", got)
	}
	for model, want := range map[string]int64{"gemini-2.5-pro": 1_048_576, "other": 0} {
		if window := windowOf(&pb.Context{Model: model}, nil); window.Size != want {
			t.Errorf("%s: %+v", model, window)
		}
	}
}

func TestATurnThatACompactionKeepsIsNoNewPrompt(t *testing.T) {
	const lines = `{"id":"a","timestamp":"2026-01-01T00:00:00Z","type":"gemini","content":[{"text":"` + afterSummary + `"}]}
{"id":"b","timestamp":"2026-01-01T00:00:00.001Z","type":"user","content":[{"text":"Kept"}]}
{"id":"c","timestamp":"2026-01-01T00:00:09Z","type":"user","content":[{"text":"New"}]}`
	var got []string
	_, err := readHistory(strings.NewReader(lines), func(ev *event.Event, _ int) {
		got = append(got, fmt.Sprint(ev.Text, " ", len(ev.Readings)))
	})
	if err != nil || !slices.Equal(got, []string{"New 1"}) {
		t.Errorf("%q, %v", got, err)
	}
}
