package copilot

import (
	"bytes"
	"cmp"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

var kinds = map[string]event.Kind{
	"SessionStart": event.SessionStart, "UserPromptSubmit": event.Prompt, preToolUse: event.BeforeCall,
	postToolUse: event.AfterCalls, toolFailure: event.AfterCalls,
	"Stop": event.Stop, "SubagentStop": event.SubagentStop, "SessionEnd": event.SessionEnd,
}

type hookInput struct {
	Event string                `json:"hook_event_name"`
	Time  payload.Loose[string] `json:"timestamp"`
	// Session is a subagent's own, if there is a Parent.
	Session     payload.Loose[string] `json:"session_id"`
	Parent      payload.Loose[string] `json:"parent_agent_id"`
	Subagent    payload.Loose[string] `json:"agent_id"`
	Transcript  payload.Loose[string] `json:"transcript_path"`
	Dir         payload.Loose[string] `json:"cwd"`
	Prompt      payload.Loose[string] `json:"prompt"`
	Continued   payload.Loose[bool]   `json:"stop_hook_active"`
	LastMessage payload.Loose[string] `json:"last_assistant_message"`
	Tool        payload.Loose[string] `json:"tool_name"`
	Input       jsontext.Value        `json:"tool_input"`
	Error       payload.Loose[string] `json:"error"`
	Result      payload.Loose[struct {
		Type string `json:"result_type"`
		Text string `json:"text_result_for_llm"`
	}] `json:"tool_result"`
}

// sent tells Copilot's payloads from Claude Code's. The environment can't, as either may have been started by the other.
func sent(data []byte) bool {
	if !bytes.Contains(data, []byte(`"timestamp"`)) {
		return false
	}
	var in struct {
		Time       string `json:"timestamp"`
		Transcript string `json:"transcript_path"`
		CallID     string `json:"tool_use_id"`
		Cursor     string `json:"cursor_version"`
	}
	if payload.Decode(agent.Payload{Data: data}, &in) != nil {
		return false
	}
	return in.Time != "" && in.CallID == "" && in.Cursor == "" && (in.Transcript == "" || filepath.Base(in.Transcript) == transcriptFile)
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
		Kind: kinds[in.Event], Time: p.Time, Session: payload.SessionID(cmp.Or(in.Parent.Value, in.Session.Value)),
		Subagent: payload.Identifier(in.Subagent.Value), Dir: in.Dir.Value, Continued: in.Continued.Value, Digest: in.digest(p.Data),
	}
	ev.Transcript = cmp.Or(in.Transcript.Value, transcriptOf(p.AgentDir, ev.Session))
	switch ev.Kind {
	case event.Prompt:
		ev.Text = in.Prompt.Value
		ev.FromPerson = ev.Subagent == "" && typedByPerson(ev.Text)
	case event.Stop:
		// SubagentStop follows, and says more.
		if ev.Subagent != "" {
			return nil
		}
		ev.Text = in.LastMessage.Value
		if ev.Text == "" {
			ev.Text = lastMessage(ev.Transcript)
		}
	case event.SubagentStop:
		ev.Text = in.LastMessage.Value
	case event.BeforeCall, event.AfterCalls:
		if in.Tool.Value == "" {
			return nil
		}
		ev.Calls = []event.Call{in.call()}
	case event.SessionStart, event.SessionEnd:
	default:
		return nil
	}
	return &agent.Hook{Event: ev, Reply: replier{event: in.Event, output: in.Result.Value.Text}.reply}
}

// digest leaves out a call's result, which the first of two hooks may have changed. Both get the same timestamp.
func (in *hookInput) digest(data []byte) uint64 {
	if in.Time.Value == "" || in.Event != postToolUse {
		return textutil.Digest(string(data))
	}
	return textutil.Digest(in.Event, in.Session.Value, in.Time.Value)
}

func (in *hookInput) call() event.Call {
	call := newCall(in.Tool.Value, in.Input)
	switch result := in.Result.Value; {
	case in.Event == preToolUse:
		return call
	case in.Event == toolFailure:
		fail(&call, in.Error.Value, "")
	case result.Type == "" || result.Type == "success":
		succeed(&call, result.Text)
		call.Replaceable = true
	default:
		fail(&call, result.Text, result.Type)
	}
	call.Ran = !refusals[in.Result.Value.Type]
	return call
}

func typedByPerson(prompt string) bool {
	return !textutil.StartsWithAny(strings.TrimSpace(prompt), sentBack, "<system_notification", "<system_reminder", "<skill-context")
}

func shellPayload(session, dir, command string) []byte {
	return payload.ShellEvent(preToolUse, "Bash", session, dir, command)
}

// inputOf reads a call's arguments: an object, an object in a string, or a bare patch.
func inputOf(value jsontext.Value) payload.Input {
	if value.Kind() == '"' {
		text := payload.Unquote(value)
		if !strings.HasPrefix(strings.TrimSpace(text), "{") {
			return payload.Input{"input": value}
		}
		value = jsontext.Value(text)
	}
	var in payload.Input
	_ = json.Unmarshal(value, &in, payload.Lenient)
	return in
}
