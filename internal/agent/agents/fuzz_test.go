package agents_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

// FuzzPayload checks that no payload makes an adapter panic, or reply with anything but JSON.
func FuzzPayload(f *testing.F) {
	recordings, _ := filepath.Glob("../../../e2e/testdata/*-events.jsonl")
	for _, recording := range recordings {
		text, err := os.ReadFile(recording)
		if err != nil {
			f.Fatal(err)
		}
		for line := range bytes.Lines(text) {
			f.Add(line, false)
		}
	}
	findings := []detectors.Finding{{Verdict: detectors.Warn, Message: "m", Notice: "n", Rewrite: strings.ToUpper}}
	f.Fuzz(func(t *testing.T, data []byte, cut bool) {
		payload := agent.Payload{Data: data}
		if cut {
			payload.Cut = pb.Cut_CUT_UNFINISHED
		}
		for _, known := range agents.All() {
			hook := known.Parse(payload)
			if hook == nil {
				continue
			}
			if hook.Event.Session == "" || hook.Event.Kind == event.BeforeCall && len(hook.Event.Calls) != 1 {
				t.Errorf("%s: %+v", known.Name, hook.Event)
			}
			for line := range bytes.Lines(hook.Reply(findings)) {
				if !json.Valid(line) {
					t.Errorf("%s replies %q", known.Name, line)
				}
			}
		}
	})
}

// FuzzTranscript checks that no transcript makes a reader panic, or leaves its cursor outside the file.
func FuzzTranscript(f *testing.F) {
	f.Add([]byte(`{"type":"user","message":{"content":"Fix it"}}
{"type":"assistant","message":{"id":"m","model":"x","usage":{"input_tokens":5},"content":[{"type":"tool_use","id":"a","name":"Bash","input":{"command":"ls"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"b"}]}]}}
{"type":"system","subtype":"compact_boundary","compactMetadata":{"trigger":"auto","preTokens":168000}}
`))
	path := f.TempDir() + "/transcript.jsonl"
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		for _, known := range agents.All() {
			var cursor pb.Cursor
			if known.Tail != nil {
				known.Tail(path, &cursor, false)
			}
			if cursor.GetOffset() < 0 || cursor.GetOffset() > int64(len(text)) {
				t.Errorf("%s: the cursor is at %d", known.Name, cursor.GetOffset())
			}
			if agents.SetupOf(known).History == nil {
				continue
			}
			_, err := agents.SetupOf(known).History.Read(bytes.NewReader(text), func(ev *event.Event, line int) {
				if line < 1 || ev.Kind == event.BeforeCall && len(ev.Calls) != 1 {
					t.Errorf("%s: line %d gives %+v", known.Name, line, ev)
				}
			})
			if err != nil {
				t.Error(err)
			}
		}
	})
}

func TestMCPCallsDifferByEveryArgument(t *testing.T) {
	seen := map[[32]byte]string{}
	for _, input := range []string{`{}`, `{"dry_run":false}`, `{"dry_run":true}`, `{"description":"a"}`, `{"timeout":1}`, `{"where":{"dry_run":false}}`} {
		data := `{"hook_event_name":"PreToolUse","tool_name":"mcp__db__purge","tool_input":` + input + `}`
		digest := agents.Default().Parse(agent.Payload{Data: []byte(data)}).Event.Calls[0].Input
		if other, ok := seen[digest]; ok {
			t.Errorf("%s and %s are taken for one call", input, other)
		}
		seen[digest] = input
	}
}

func TestEachAgentReadsItsOwnShellPayloadEvenIfItIsCut(t *testing.T) {
	for _, known := range agents.All() {
		data := known.ShellPayload("one", "/srv/app", "ls 'a \"b\"'")
		ev := known.Parse(agent.Payload{Data: data}).Event
		if ev.Kind != event.BeforeCall || ev.Session != "one" || ev.Dir != "/srv/app" || ev.Calls[0].First().Command != "ls 'a \"b\"'" {
			t.Errorf("%s: %+v", known.Name, ev)
		}
		half := data[:len(data)-6]
		if hook := known.Parse(agent.Payload{Data: half}); hook != nil {
			t.Errorf("%s takes what is not JSON for an event", known.Name)
		}
		hook := known.Parse(agent.Payload{Data: half, Cut: pb.Cut_CUT_UNFINISHED})
		refusal := hook.Reply([]detectors.Finding{{Verdict: detectors.Deny, Message: "m"}})
		if hook.Event.Unreadable == "" || hook.Event.Dir != "/srv/app" || !bytes.Contains(refusal, []byte(`"deny"`)) {
			t.Errorf("%s: %+v gets %s", known.Name, hook.Event, refusal)
		}
	}
}
