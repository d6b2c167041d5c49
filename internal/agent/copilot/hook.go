package copilot

import (
	"bytes"
	"cmp"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

var machinePrompts = payload.MachinePrompts{agent.SentBack, "<system_notification", "<system_reminder", "<skill-context"}

type hookInput struct {
	payload.Fields
	Time payload.Loose[string] `json:"timestamp"`
	// Parent is set for a subagent, which has a session of its own.
	Parent payload.Loose[string] `json:"parent_agent_id"`
	Tool   payload.Loose[string] `json:"tool_name"`
	Input  jsontext.Value        `json:"tool_input"`
	Error  payload.Loose[string] `json:"error"`
	Reason payload.Loose[string] `json:"reason"`
	Result payload.Loose[struct {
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

func parse(p agent.Payload) *agent.Hook { return payload.Parse[hookInput](p, events, machinePrompts) }

func (in *hookInput) Fill(hook *agent.Hook, p agent.Payload) bool {
	ev := &hook.Event
	ev.Session = payload.SessionID(cmp.Or(in.Parent.Value, in.Session.Value))
	ev.Transcript = cmp.Or(ev.Transcript, transcriptOf(p.AgentDir, ev.Session))
	switch {
	case ev.Kind == event.Stop && ev.Subagent != "":
		// SubagentStop follows, and says more.
		return false
	case ev.Kind == event.Stop && ev.Text == "":
		ev.Text = lastMessage(ev.Transcript)
	case ev.Kind == event.SessionEnd && in.Reason.Value == "error":
		ev.Error = cmp.Or(lastError(ev.Transcript), "the session ended on an error")
	case ev.Kind == event.BeforeCall, ev.Kind == event.AfterCalls:
		ev.Calls, ev.Digest = []event.Call{in.call()}, in.digest(p.Data)
	}
	return true
}

// digest leaves out a call's result, which the first of two hooks may have changed. Both get the same timestamp.
func (in *hookInput) digest(data []byte) uint64 {
	if in.Time.Value == "" || in.Event != postToolUse {
		return textutil.Digest(string(data))
	}
	return textutil.Digest(in.Event, in.Session.Value, in.Time.Value)
}

func (in *hookInput) call() event.Call {
	call := newCall("", in.Tool.Value, in.Input)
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

// progress is a line before the reply, and the one way to tell the person something.
type progress struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

func (in *hookInput) Reply(answer agent.Answer) []byte {
	out := agent.Reply{Context: answer.Context}
	switch kind := events.Kind(in.Event); {
	case kind == event.SessionEnd:
		out.Context = ""
	case (kind == event.Stop || kind == event.SubagentStop) && answer.Context != "":
		out = agent.Reply{Decision: "block", Reason: agent.SentBack + "\n\n" + answer.Context}
	case kind == event.BeforeCall:
		out.Decide(in.Event, answer)
	case in.Event == postToolUse && answer.Rewrite != nil:
		if rewritten := answer.Rewrite(in.Result.Value.Text); rewritten != in.Result.Value.Text {
			out.Result.Type, out.Result.Text = "success", rewritten
		}
	}
	if notice := answer.NoticeWithRefusal(); notice != "" {
		return append(agent.JSONLine(progress{Type: "progress", Message: notice}), agent.JSONLine(out)...)
	}
	return agent.JSONLine(out)
}
