package codex

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/reply"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

var kinds = map[string]event.Kind{
	"SessionStart": event.SessionStart, "UserPromptSubmit": event.Prompt, preToolUse: event.BeforeCall, postToolUse: event.AfterCalls,
	"Stop": event.Stop, "SubagentStop": event.SubagentStop, "SessionEnd": event.SessionEnd,
}

type hookInput struct {
	Event              string                `json:"hook_event_name"`
	Session            payload.Loose[string] `json:"session_id"`
	Subagent           payload.Loose[string] `json:"agent_id"`
	Transcript         payload.Loose[string] `json:"transcript_path"`
	SubagentTranscript payload.Loose[string] `json:"agent_transcript_path"`
	Dir                payload.Loose[string] `json:"cwd"`
	Source             payload.Loose[string] `json:"source"`
	Prompt             payload.Loose[string] `json:"prompt"`
	Continued          payload.Loose[bool]   `json:"stop_hook_active"`
	LastMessage        payload.Loose[string] `json:"last_assistant_message"`
	CallID             payload.Loose[string] `json:"tool_use_id"`
	// ParentID is that of the shell call which issued a patch.
	ParentID payload.Loose[string] `json:"parent_tool_use_id"`
	Tool     payload.Loose[string] `json:"tool_name"`
	Input    payload.Input         `json:"tool_input"`
	Response jsontext.Value        `json:"tool_response"`
}

func parse(p agent.Payload) *agent.Hook {
	var in hookInput
	if err := payload.Decode(p, &in); err != nil {
		ev, isGate := payload.Unreadable(p, err, preToolUse)
		if !isGate {
			return nil
		}
		return &agent.Hook{Event: ev, Reply: replier{event: preToolUse}.reply}
	}
	ev := event.Event{
		Kind: kinds[in.Event], Time: p.Time, Session: payload.SessionID(in.Session.Value), Subagent: payload.Identifier(in.Subagent.Value),
		Dir: in.Dir.Value, Transcript: cmp.Or(in.SubagentTranscript.Value, in.Transcript.Value), Continued: in.Continued.Value,
	}
	answers := replier{event: in.Event}
	switch ev.Kind {
	case event.SessionStart:
		if ev.Compacted = in.Source.Value == "compact"; ev.Compacted {
			ev.Readings = []event.Reading{{Compacted: true}}
		}
	case event.Prompt:
		ev.Text = in.Prompt.Value
		ev.FromPerson = ev.Subagent == "" && typedByPerson(ev.Text)
	case event.Stop, event.SubagentStop:
		ev.Text = in.LastMessage.Value
	case event.BeforeCall, event.AfterCalls:
		if in.Tool.Value == "" {
			return nil
		}
		ev.Calls = []event.Call{in.call()}
		answers.output = ev.Calls[0].Output
	case event.SessionEnd:
	default:
		return nil
	}
	hook := &agent.Hook{Event: ev, Reply: answers.reply}
	if len(ev.Calls) == 0 {
		hook.Event.Digest = textutil.Digest(string(p.Data))
	} else {
		hook.StartDir = func() string { return startDir(ev.Transcript) }
	}
	return hook
}

func (in *hookInput) call() event.Call {
	id := in.CallID.Value
	if in.Tool.Value == patchTool {
		id = cmp.Or(in.ParentID.Value, id)
	}
	call := newCall(id, in.Tool.Value, in.Input)
	if in.Event == postToolUse {
		call.Ran, call.Replaceable = true, true
		finishLive(&call, in.Response, in.Transcript.Value)
	}
	return call
}

// machinePrompts start the prompts that Codex itself sends.
var machinePrompts = []string{"<hook_prompt", "<subagent_notification", "<turn_aborted", "<user_shell_command", "<environment_context", "<heartbeat"}

func typedByPerson(prompt string) bool {
	return !textutil.StartsWithAny(strings.TrimSpace(prompt), machinePrompts...)
}

// replier answers one event.
type replier struct{ event, output string }

func (r replier) reply(findings []detectors.Finding) []byte {
	answer := agent.NewAnswer(findings)
	out := reply.Reply{Notice: answer.Notice}
	switch kind := kinds[r.event]; {
	case kind == event.SessionEnd:
		return nil
	case kind == event.Stop, kind == event.SubagentStop:
		if answer.Context != "" {
			out.Block(answer.Context)
		}
	case kind == event.BeforeCall && answer.Verdict >= detectors.Ask:
		out.Specific = reply.Specific{Event: r.event, Decision: "deny", Reason: answer.Reason, Context: answer.Context}
	case kind == event.AfterCalls && out.Replace(r.output, answer):
	default:
		out.AddContext(r.event, answer.Context)
	}
	return out.Bytes()
}

func refusal(stop detectors.Finding) []byte {
	return replier{event: preToolUse}.reply([]detectors.Finding{stop})
}

func shellPayload(session, dir, command string) []byte {
	return payload.ShellEvent(preToolUse, shellTool, session, dir, command)
}
