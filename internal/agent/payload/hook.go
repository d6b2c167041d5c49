package payload

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

// Fields are the members of a payload that Claude Code, Codex, Gemini CLI and Copilot CLI name alike. An adapter's own type embeds them.
type Fields struct {
	Event       string        `json:"hook_event_name"`
	Session     Loose[string] `json:"session_id"`
	Subagent    Loose[string] `json:"agent_id"`
	Transcript  Loose[string] `json:"transcript_path"`
	Dir         Loose[string] `json:"cwd"`
	Source      Loose[string] `json:"source"`
	Prompt      Loose[string] `json:"prompt"`
	Continued   Loose[bool]   `json:"stop_hook_active"`
	LastMessage Loose[string] `json:"last_assistant_message"`
}

// Common lets Parse reach the Fields in an adapter's type.
func (f *Fields) Common() *Fields { return f }

// EventField is the member of Fields that names the event.
const EventField = "hook_event_name"

// Dialect is a pointer to an adapter's own type for a payload.
type Dialect[In any] interface {
	*In
	Common() *Fields
	// Fill adds the calls, and whatever else is special to the agent. It reports false for an event that is to be ignored.
	Fill(hook *agent.Hook, p agent.Payload) bool
	// Reply writes an answer to this payload.
	Reply(answer agent.Answer) []byte
}

// Parse reads a payload that has Fields. It returns nil for one that is no event which Guardrails uses.
func Parse[In any, D Dialect[In]](p agent.Payload, events agent.Events, machine MachinePrompts) *agent.Hook {
	in := D(new(In))
	reply := func(findings []detectors.Finding) []byte { return in.Reply(agent.NewAnswer(findings)) }
	if err := Decode(p, in); err != nil {
		in = new(In)
		in.Common().Event = events.Gate()
		return Unreadable(p, err, events, Names{Event: EventField, Session: "session_id", Dir: "cwd", Tool: "tool_name"}, reply)
	}
	hook := &agent.Hook{Event: in.Common().event(events, machine), Reply: reply}
	hook.Event.Time = p.Time
	if hook.Event.Kind == 0 || !in.Fill(hook, p) {
		return nil
	}
	return Checked(hook, p)
}

func (f *Fields) event(events agent.Events, machine MachinePrompts) event.Event {
	ev := event.Event{
		Kind: events.Kind(f.Event), Session: SessionID(f.Session.Value), Subagent: Identifier(f.Subagent.Value),
		Dir: f.Dir.Value, Transcript: f.Transcript.Value, Continued: f.Continued.Value,
	}
	switch {
	case ev.Kind == event.SessionStart && f.Source.Value == "compact":
		ev.Compacted, ev.Readings = true, []event.Reading{{Compacted: true}}
	case ev.Kind == event.Prompt:
		ev.Text = f.Prompt.Value
		ev.FromPerson = ev.Subagent == "" && !machine.Match(ev.Text)
	case ev.Kind == event.Stop, ev.Kind == event.SubagentStop:
		ev.Text = f.LastMessage.Value
	}
	return ev
}

// Checked returns nil for a call with no tool. It gives an event with no calls its digest.
func Checked(hook *agent.Hook, p agent.Payload) *agent.Hook {
	ev := &hook.Event
	if len(ev.Calls) == 0 {
		ev.Digest = textutil.Digest(string(p.Data))
	} else if ev.Calls[0].Tool == "" && !ev.WholeReply {
		return nil
	}
	return hook
}

// MachinePrompts start the prompts that an agent sends by itself.
type MachinePrompts []string

// Match reports whether a prompt is one of them.
func (m MachinePrompts) Match(prompt string) bool {
	return textutil.StartsWithAny(strings.TrimSpace(prompt), m...)
}

// Names are those of the members that are needed to ask about a call.
type Names struct{ Event, Session, Dir, Tool string }

// Unreadable makes an event of a payload that Decode refused, from the members near its two ends.
// It returns nil unless the payload comes before a call.
func Unreadable(p agent.Payload, cause error, events agent.Events, names Names, reply func([]detectors.Finding) []byte) *agent.Hook {
	const end = 64 << 10
	data := p.Data
	if len(data) > 2*end {
		data = slices.Concat(data[:end], data[len(data)-end:])
	}
	find := func(name string) string {
		if match := regexp.MustCompile(`"` + name + `"\s*:\s*"([^"\\]{1,1000})"`).FindSubmatch(data); match != nil {
			return string(match[1])
		}
		return ""
	}
	if errors.Is(cause, errNotJSON) || events.Kind(find(names.Event)) != event.BeforeCall {
		return nil
	}
	return &agent.Hook{Reply: reply, Event: event.Event{
		Kind: event.BeforeCall, Time: p.Time, Session: SessionID(find(names.Session)), Dir: find(names.Dir),
		Calls: []event.Call{{Tool: Identifier(find(names.Tool))}}, Unreadable: cause.Error(),
	}}
}

// ShellPayload returns an Agent.ShellPayload for an agent whose payloads have Fields.
func ShellPayload(gate, tool string) func(session, dir, command string) []byte {
	return func(session, dir, command string) []byte {
		const format = `{"hook_event_name":%q,"session_id":%s,"cwd":%s,"tool_name":%q,"tool_input":{"command":%s}}`
		return fmt.Appendf(nil, format, gate, Quote(session), Quote(dir), tool, Quote(command))
	}
}
