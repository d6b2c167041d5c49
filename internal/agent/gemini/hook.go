package gemini

import (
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
	"SessionStart": event.SessionStart, "BeforeAgent": event.Prompt, beforeTool: event.BeforeCall, afterTool: event.AfterCalls,
	"AfterAgent": event.Stop, "SessionEnd": event.SessionEnd,
}

type hookInput struct {
	Event       string                `json:"hook_event_name"`
	Session     payload.Loose[string] `json:"session_id"`
	Transcript  payload.Loose[string] `json:"transcript_path"`
	Dir         payload.Loose[string] `json:"cwd"`
	Prompt      payload.Loose[string] `json:"prompt"`
	Continued   payload.Loose[bool]   `json:"stop_hook_active"`
	LastMessage payload.Loose[string] `json:"prompt_response"`
	Tool        payload.Loose[string] `json:"tool_name"`
	Input       payload.Input         `json:"tool_input"`
	Server      payload.Loose[struct {
		Name string `json:"server_name"`
		Tool string `json:"tool_name"`
	}] `json:"mcp_context"`
	Response payload.Loose[struct {
		Content jsontext.Value         `json:"llmContent"`
		Error   payload.Loose[failure] `json:"error"`
	}] `json:"tool_response"`
}

func parse(p agent.Payload) *agent.Hook {
	var in hookInput
	if err := payload.Decode(p, &in); err != nil {
		ev, isGate := payload.Unreadable(p, err, beforeTool)
		if !isGate {
			return nil
		}
		return &agent.Hook{Event: ev, Reply: replier{name: beforeTool}.reply}
	}
	ev := event.Event{
		Kind: kinds[in.Event], Time: p.Time, Session: payload.SessionID(in.Session.Value), Dir: in.Dir.Value, Transcript: in.Transcript.Value,
		// Each payload has a timestamp, so two calls that are alike differ.
		Continued: in.Continued.Value, Digest: textutil.Digest(string(p.Data)),
	}
	answers := replier{name: in.Event}
	switch ev.Kind {
	case event.Prompt:
		ev.Text, ev.FromPerson = readPrompt(in.Prompt.Value)
	case event.Stop:
		ev.Text = in.LastMessage.Value
	case event.BeforeCall, event.AfterCalls:
		if in.Tool.Value == "" {
			return nil
		}
		call := newCall(in.toolName(), in.Input)
		correctPaths(&call, ev.Dir)
		if response := &in.Response.Value; ev.Kind == event.AfterCalls {
			answers.output, answers.failure = payload.TextOf(response.Content), response.Error.Value.Message
			finish(&call, answers.output, response.Error.Value)
			call.Ran, call.Replaceable = true, true
		}
		ev.Calls = []event.Call{call}
	case event.SessionStart, event.SessionEnd:
	default:
		return nil
	}
	return &agent.Hook{Event: ev, Reply: answers.reply}
}

// toolName spells a server's tool as the other agents do, so that one policy fits them all.
func (in *hookInput) toolName() string {
	if server := in.Server.Value; server.Name != "" && server.Tool != "" {
		return "mcp__" + server.Name + "__" + server.Tool
	}
	return in.Tool.Value
}

// sentBack starts what we say at a stop. That comes back as a prompt, with nothing else to tell it from the person's.
const sentBack = "Stop hook feedback from Guardrails:"

// readPrompt leaves out what hooks have put around a prompt.
func readPrompt(prompt string) (text string, fromPerson bool) {
	if strings.HasPrefix(prompt, "<hook_context>") {
		_, prompt, _ = strings.Cut(prompt, "</hook_context>")
	}
	prompt, _, _ = strings.Cut(prompt, "<hook_context>")
	text = strings.TrimSpace(prompt)
	// The files that a prompt names with @ follow it.
	text, _, _ = strings.Cut(text, "\n--- Content from referenced files ---")
	isMachines := text == "Please continue." || textutil.StartsWithAny(text, sentBack, "System: ", "<session_context>", "<state_snapshot>", "<scratchpad>")
	return text, text != "" && !isMachines
}

// replier answers one event.
type replier struct {
	name string
	// output is a tool's result. If there is a failure, the model gets only that.
	output, failure string
}

func (r replier) reply(findings []detectors.Finding) []byte {
	answer := agent.NewAnswer(findings)
	out := reply.Reply{Notice: answer.NoticeWithRefusal()}
	switch kind := kinds[r.name]; {
	case kind == event.BeforeCall && answer.Verdict >= detectors.Ask:
		out.Decision, out.Reason = "deny", answer.Reason
		if answer.Halt != "" {
			out.Continue, out.StopReason = new(false), answer.Halt
		}
	case kind == event.BeforeCall, kind == event.SessionEnd:
	case kind == event.Stop:
		if answer.Context != "" {
			out.Block(sentBack, answer.Context)
		}
	case r.failure != "" && answer.Rewrite != nil:
		out.Block(answer.Rewrite(r.failure), answer.Context)
	case r.failure != "" && answer.Context != "":
		// Context that is added to a failure never reaches the model.
		out.Block(r.failure, answer.Context)
	case kind == event.AfterCalls && out.Replace(r.output, answer):
	default:
		out.AddContext(r.name, answer.Context)
	}
	return out.Bytes()
}

func refusal(stop detectors.Finding) []byte {
	return replier{name: beforeTool}.reply([]detectors.Finding{stop})
}

func shellPayload(session, dir, command string) []byte {
	return payload.ShellEvent(beforeTool, shellTool, session, dir, command)
}
