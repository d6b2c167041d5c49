package copilot

import (
	"cmp"
	"io"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
)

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
