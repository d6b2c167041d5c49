package gemini

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

var machinePrompts = payload.MachinePrompts{agent.SentBack, "System: ", "<session_context>", "<state_snapshot>", "<scratchpad>"}

type hookInput struct {
	payload.Fields
	Answer payload.Loose[string] `json:"prompt_response"`
	Tool   payload.Loose[string] `json:"tool_name"`
	Input  payload.Input         `json:"tool_input"`
	Server payload.Loose[struct {
		Name string `json:"server_name"`
		Tool string `json:"tool_name"`
	}] `json:"mcp_context"`
	Response payload.Loose[struct {
		Content jsontext.Value         `json:"llmContent"`
		Error   payload.Loose[failure] `json:"error"`
	}] `json:"tool_response"`
}

func parse(p agent.Payload) *agent.Hook { return payload.Parse[hookInput](p, events, machinePrompts) }

func (in *hookInput) Fill(hook *agent.Hook, p agent.Payload) bool {
	switch ev := &hook.Event; ev.Kind {
	case event.Prompt:
		ev.Text, ev.FromPerson = readPrompt(ev.Text)
	case event.Stop:
		ev.Text = in.Answer.Value
	case event.BeforeCall, event.AfterCalls:
		call := newCall("", in.toolName(), in.Input)
		correctPaths(&call, ev.Dir)
		if response := &in.Response.Value; ev.Kind == event.AfterCalls {
			finish(&call, payload.TextOf(response.Content), response.Error.Value)
			call.Ran, call.Replaceable = true, true
		}
		// Each payload has a timestamp, so two calls that are alike differ.
		ev.Calls, ev.Digest = []event.Call{call}, textutil.Digest(string(p.Data))
	default:
	}
	return true
}

// toolName spells a server's tool as the other agents do, so that one policy fits them all.
func (in *hookInput) toolName() string {
	if server := in.Server.Value; server.Name != "" && server.Tool != "" {
		return "mcp__" + server.Name + "__" + server.Tool
	}
	return in.Tool.Value
}

// readPrompt leaves out what hooks have put around a prompt.
func readPrompt(prompt string) (text string, fromPerson bool) {
	if strings.HasPrefix(prompt, "<hook_context>") {
		_, prompt, _ = strings.Cut(prompt, "</hook_context>")
	}
	prompt, _, _ = strings.Cut(prompt, "<hook_context>")
	text = strings.TrimSpace(prompt)
	// The files that a prompt names with @ follow it.
	text, _, _ = strings.Cut(text, "\n--- Content from referenced files ---")
	return text, text != "" && text != "Please continue." && !machinePrompts.Match(text)
}

func (in *hookInput) Reply(answer agent.Answer) []byte {
	out := agent.Reply{Notice: answer.NoticeWithRefusal()}
	// If a tool failed, the model gets only this message.
	failure := in.Response.Value.Error.Value.Message
	switch kind := events.Kind(in.Event); {
	case kind == event.BeforeCall && answer.Verdict >= detectors.Ask:
		out.Decision, out.Reason = "deny", answer.Reason
		out.Halt(answer.Halt)
	case kind == event.BeforeCall, kind == event.SessionEnd:
	case kind == event.Stop:
		if answer.Context != "" {
			out.Block(agent.SentBack, answer.Context)
		}
	case failure != "" && answer.Rewrite != nil:
		out.Block(answer.Rewrite(failure), answer.Context)
	case failure != "" && answer.Context != "":
		out.Block(failure, answer.Context)
	case kind == event.AfterCalls && answer.Rewrite != nil && out.Replace(payload.TextOf(in.Response.Value.Content), answer):
	default:
		out.AddContext(in.Event, answer.Context)
	}
	return agent.JSONLine(out)
}
