package codex

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
)

var machinePrompts = payload.MachinePrompts{
	"<hook_prompt", "<subagent_notification", "<turn_aborted", "<user_shell_command", "<environment_context", "<heartbeat",
}

type hookInput struct {
	payload.Fields
	SubagentTranscript payload.Loose[string] `json:"agent_transcript_path"`
	CallID             payload.Loose[string] `json:"tool_use_id"`
	// ParentID is that of the shell call which issued a patch.
	ParentID payload.Loose[string] `json:"parent_tool_use_id"`
	Tool     payload.Loose[string] `json:"tool_name"`
	Input    payload.Input         `json:"tool_input"`
	Response jsontext.Value        `json:"tool_response"`
}

func parse(p agent.Payload) *agent.Hook { return payload.Parse[hookInput](p, events, machinePrompts) }

func (in *hookInput) Fill(hook *agent.Hook, _ agent.Payload) bool {
	ev := &hook.Event
	ev.Transcript = cmp.Or(in.SubagentTranscript.Value, ev.Transcript)
	if ev.Kind == event.BeforeCall || ev.Kind == event.AfterCalls {
		ev.Calls = []event.Call{in.call()}
		hook.StartDir = func() string { return startDir(ev.Transcript) }
	}
	if ev.Kind == event.SessionEnd {
		ev.Error = lastError(ev.Transcript)
	}
	return true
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

func (in *hookInput) Reply(answer agent.Answer) []byte {
	out := agent.Reply{Notice: answer.Notice}
	switch kind := events.Kind(in.Event); {
	case kind == event.SessionEnd:
		return nil
	case kind == event.Stop, kind == event.SubagentStop:
		if answer.Context != "" {
			out.Block(answer.Context)
		}
	case kind == event.BeforeCall && answer.Verdict >= detectors.Ask:
		out.Specific = agent.Specific{Event: in.Event, Decision: "deny", Reason: answer.Reason, Context: answer.Context}
	case kind == event.AfterCalls && answer.Rewrite != nil && out.Replace(payload.TextOf(in.Response), answer):
	default:
		out.AddContext(in.Event, answer.Context)
	}
	return agent.JSONLine(out)
}
