package copilot

import (
	"bytes"
	"cmp"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

const transcriptFile = "events.jsonl"

// record is a line of a transcript. A session's subagents write to the same file.
type record struct {
	Type     string `json:"type"`
	Time     string `json:"timestamp"`
	Subagent string `json:"agentId"`
	Data     struct {
		Dir     payload.Loose[string] `json:"cwd"`
		Context payload.Loose[struct {
			Dir string `json:"cwd"`
		}] `json:"context"`
		Usage     payload.Loose[usage]      `json:"usage"`
		Content   payload.Loose[string]     `json:"content"`
		Message   payload.Loose[string]     `json:"message"`
		Source    payload.Loose[string]     `json:"source"`
		Autopilot payload.Loose[bool]       `json:"isAutopilotContinuation"`
		Requests  payload.Loose[[]struct{}] `json:"toolRequests"`
		CallID    payload.Loose[string]     `json:"toolCallId"`
		Tool      payload.Loose[string]     `json:"toolName"`
		Arguments jsontext.Value            `json:"arguments"`
		Success   payload.Loose[bool]       `json:"success"`
		Result    payload.Input             `json:"result"`
		Error     payload.Input             `json:"error"`
	} `json:"data"`
}

type usage struct {
	Model  string `json:"model"`
	Input  int64  `json:"inputTokens"`
	Window int64  `json:"maxPromptTokens"`
	// Purpose tells the conversation from side requests, such as one for a title.
	Purpose string `json:"interactionType"`
}

func (r *record) reading() event.Reading {
	switch use := r.Data.Usage.Value; {
	case r.Subagent != "":
	case r.Type == "session.usage_record" && (use.Purpose == "" || use.Purpose == "conversation-agent"):
		return event.Reading{Tokens: use.Input, Window: use.Window, Model: payload.Identifier(use.Model)}
	case r.Type == "session.compaction_complete":
		return event.Reading{Compacted: r.Data.Success.Value}
	}
	return event.Reading{}
}

// transcriptOf is for the events that name no transcript, which is most of them.
func transcriptOf(agentDir, session string) string {
	if agentDir == "" || !filepath.IsLocal(session) {
		return ""
	}
	return filepath.Join(agentDir, sessionsFolder, session, transcriptFile)
}

// isOfType looks only at the start of a line, which can be megabytes long.
func isOfType(line []byte, types ...string) bool {
	return textutil.Mentions(string(line[:min(len(line), 64)]), types...)
}

func isTranscript(start []byte) bool { return isOfType(start, `"session.start"`) }

func tail(path string, cursor *pb.Cursor, ofSubagent bool) []event.Reading {
	if ofSubagent {
		return nil
	}
	return readingsIn.Tail(path, cursor, false)
}

func isUseful(line []byte) bool {
	return isOfType(line, `"session.usage_record"`, `"session.compaction_complete"`) ||
		isOfType(line, `"tool.execution_complete"`) && bytes.Contains(line, []byte(`"read_target_state"`))
}

var readingsIn = transcript.ByLine(isUseful, func(r *record) event.Reading {
	reading := r.reading()
	// When a command in the background ends, Copilot reads its output with no hook. What a hook has seen is recorded as masked.
	reading.Unhooked = r.Data.Result.Text("content")
	return reading
})

const maxLag, lagStep = 400 * time.Millisecond, 20 * time.Millisecond

// lastMessage is what the model said to end this turn, which a Stop leaves out.
// Copilot writes its transcript about 100 ms late, so the message has to be waited for.
func lastMessage(path string) string {
	for deadline := time.Now().Add(maxLag); ; time.Sleep(lagStep) {
		var last record
		found := transcript.LastLine(path, func(line []byte) bool {
			last = record{}
			isMessage := isOfType(line, `"assistant.message"`, `"user.message"`)
			return isMessage && json.Unmarshal(line, &last, payload.Lenient) == nil && last.Subagent == ""
		})
		switch {
		case found != nil && last.endsTurn():
			return last.Data.Content.Value
		case found == nil, time.Now().After(deadline):
			return ""
		}
	}
}

// lastError waits as lastMessage does. It is "" if the transcript has none.
func lastError(path string) string {
	for deadline := time.Now().Add(maxLag); ; time.Sleep(lagStep) {
		line := transcript.LastLine(path, func(line []byte) bool { return isOfType(line, `"session.error"`, `"user.message"`) })
		if message := payload.As[record](line).Data.Message.Value; message != "" || time.Now().After(deadline) {
			return message
		}
	}
}

func (r *record) endsTurn() bool {
	return r.Type == "assistant.message" && r.Subagent == "" && len(r.Data.Requests.Value) == 0
}

// windowOf goes by what Copilot states. By default it starts to compact at 80%.
func windowOf(use *pb.Context, _ *detectors.Settings) agent.Window {
	return agent.Window{Size: use.GetStatedWindow(), CompactsAt: use.GetStatedWindow() * 80 / 100}
}

func readHistory(text io.Reader, emit func(*event.Event, int)) (agent.Counts, error) {
	return transcript.Play(text, emit, nil, readRecord)
}

func readRecord(p *transcript.Player, r *record) {
	data := &r.Data
	id := payload.Identifier(data.CallID.Value)
	p.At(r.Time)
	p.Subagent = payload.Identifier(r.Subagent)
	p.Note(r.reading())
	switch r.Type {
	case "session.start", "session.resume", "session.context_changed":
		p.Dir = cmp.Or(data.Context.Value.Dir, data.Dir.Value, p.Dir)
	case "user.message":
		isTyped := r.Subagent == "" && !data.Autopilot.Value && cmp.Or(data.Source.Value, "user") == "user"
		p.Prompt(data.Content.Value, isTyped && !machinePrompts.Match(data.Content.Value))
	case "assistant.message":
		if r.endsTurn() {
			p.Emit(&event.Event{Kind: event.Stop, Text: data.Content.Value})
		}
	case "tool.execution_start":
		p.Begin(newCall(id, data.Tool.Value, data.Arguments))
	case "tool.execution_complete":
		p.End(id, r.finish)
	}
}

func (r *record) finish(call *event.Call) {
	if failure := r.Data.Error; !r.Data.Success.Value {
		fail(call, failure.Text("message"), failure.Text("code"))
		return
	}
	// What hooks had to say is recorded as part of the output.
	guidance := "\n\nTool \"" + call.Tool + "\" succeeded. Additional guidance from postToolUse hooks:"
	output, _, _ := strings.Cut(r.Data.Result.Text("content"), guidance)
	succeed(call, output)
}
