package gemini

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/bounded"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

// usage is the part of a transcript's line that tells of the context.
type usage struct {
	Model   string         `json:"model"`
	Content jsontext.Value `json:"content"`
	Tokens  struct {
		Input int64 `json:"input"`
	} `json:"tokens"`
}

func (u *usage) reading() event.Reading {
	if u.Tokens.Input <= 0 {
		return event.Reading{Compacted: payload.TextOf(u.Content) == afterSummary}
	}
	reading := transcript.Said(payload.TextOf(u.Content))
	reading.Tokens, reading.Model = u.Tokens.Input, payload.Identifier(u.Model)
	return reading
}

// afterSummary is the reply that Gemini CLI writes for the model after a compaction. There is no other record of one.
const afterSummary = "Got it. Thanks for the additional context!"

func isUseful(line []byte) bool {
	return bytes.Contains(line, []byte(`"tokens"`)) || bytes.Contains(line, []byte(afterSummary))
}

var readingsIn = transcript.ByLine(isUseful, (*usage).reading)

// windowOf goes by the model's name, as no size is recorded. By default Gemini CLI compacts at half of the window.
func windowOf(use *pb.Context, _ *detectors.Settings) agent.Window {
	const size = 1 << 20
	if !strings.HasPrefix(use.GetModel(), "gemini-") {
		return agent.Window{}
	}
	return agent.Window{Size: size, CompactsAt: size / 2, Guessed: true}
}

func isTranscript(start []byte) bool {
	first, _, _ := bytes.Cut(start, []byte("\n"))
	return bytes.Contains(first, []byte(`"projectHash"`)) && bytes.Contains(first, []byte(`"sessionId"`))
}

// message is a line of a transcript. It is written again, whole, each time that it changes.
type message struct {
	usage
	ID    string     `json:"id"`
	Time  string     `json:"timestamp"`
	Type  string     `json:"type"`
	Kind  string     `json:"kind"`
	Calls []toolCall `json:"toolCalls"`
}

type toolCall struct {
	ID     string        `json:"id"`
	Name   string        `json:"name"`
	Input  payload.Input `json:"args"`
	Status string        `json:"status"`
	Time   string        `json:"timestamp"`
	Result payload.Loose[[]struct {
		Function struct {
			Response payload.Input `json:"response"`
		} `json:"functionResponse"`
	}] `json:"result"`
}

// maxRemembered bounds the ids by which a line that is written again is known.
const maxRemembered = 1024

// rewriteTime is how long the writing of the kept turns may take.
const rewriteTime = 200 * time.Millisecond

type history struct {
	done []string
	// compactedAt is when the turns that a compaction keeps were written again, under new ids.
	compactedAt time.Time
}

func readHistory(text io.Reader, emit func(*event.Event, int)) (agent.Counts, error) {
	return transcript.Play(text, emit, nil, new(history).read)
}

func (h *history) read(p *transcript.Player, m *message) {
	p.OfSubagent = p.OfSubagent || m.Kind == "subagent"
	when, _ := time.Parse(time.RFC3339Nano, m.Time)
	if m.Type == "gemini" && m.reading().Compacted {
		h.compactedAt = when
		p.Note(m.reading())
		return
	} else if m.Tokens.Input == 0 && !h.compactedAt.IsZero() && when.Sub(h.compactedAt).Abs() < rewriteTime {
		return
	}
	switch m.Type {
	case "user":
		h.readUser(p, m)
	case "gemini":
		p.At(m.Time)
		p.Note(m.reading())
		p.Said = payload.TextOf(m.Content)
		for i := range m.Calls {
			p.Said = ""
			h.readCall(p, &m.Calls[i])
		}
	}
}

func (h *history) readUser(p *transcript.Player, m *message) {
	if bytes.Contains(m.Content, []byte(`"functionResponse"`)) || slices.Contains(h.done, m.ID) {
		return
	}
	h.done = bounded.Append(h.done, maxRemembered, m.ID)
	text, fromPerson := readPrompt(payload.TextOf(m.Content))
	// Only the opening message names the folder.
	if _, folders, found := strings.Cut(text, "**Workspace Directories:**\n  - "); found && !fromPerson {
		p.Dir, _, _ = strings.Cut(folders, "\n")
		return
	}
	p.EndTurn()
	p.At(m.Time)
	p.Prompt(text, fromPerson)
}

func (h *history) readCall(p *transcript.Player, use *toolCall) {
	call := newCall(use.ID, use.Name, use.Input)
	if slices.Contains(h.done, call.ID) {
		return
	}
	p.At(use.Time)
	p.Begin(call)
	if use.Status == "success" || use.Status == "error" || use.Status == "cancelled" {
		h.done = bounded.Append(h.done, maxRemembered, call.ID)
		p.End(call.ID, use.finish)
	}
}

func (use *toolCall) finish(call *event.Call) {
	var response payload.Input
	if parts := use.Result.Value; len(parts) > 0 {
		response = parts[0].Function.Response
	}
	if _, output, replaced := strings.Cut(response.Text("error"), agent.Replaced); replaced {
		finish(call, strings.TrimSpace(output), failure{})
	} else {
		finish(call, response.Text("output"), failure{Message: response.Text("error")})
	}
	if use.Status == "cancelled" {
		call.Outcome = event.NotRun
	}
}
