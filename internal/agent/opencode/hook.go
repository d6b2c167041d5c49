package opencode

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
)

// hookInput is what the plugin sends: a handler's name and arguments, and what it has noted since the last time.
type hookInput struct {
	Hook     string                `json:"hook"`
	Dir      payload.Loose[string] `json:"directory"`
	Worktree payload.Loose[string] `json:"worktree"`
	// Root is the session that the person started. A subagent has a session of its own.
	Root    payload.Loose[string]   `json:"root"`
	Servers payload.Loose[[]string] `json:"servers"`
	Usage   payload.Loose[struct {
		Tokens int64  `json:"tokens"`
		Window int64  `json:"window"`
		Model  string `json:"model"`
	}] `json:"usage"`
	Input struct {
		toolUse
		Args  payload.Input           `json:"args"`
		Event payload.Loose[busEvent] `json:"event"`
	} `json:"input"`
	Output struct {
		result
		Args  payload.Input `json:"args"`
		Parts payload.Loose[[]struct {
			Text      string `json:"text"`
			Synthetic bool   `json:"synthetic"`
		}] `json:"parts"`
	} `json:"output"`
}

type toolUse struct {
	Session payload.Loose[string] `json:"sessionID"`
	Tool    payload.Loose[string] `json:"tool"`
	CallID  payload.Loose[string] `json:"callID"`
}

type busEvent struct {
	Type       string `json:"type"`
	Properties struct {
		Session string `json:"sessionID"`
		// Text is the model's last message.
		Text string `json:"text"`
		// Error is why the turn failed.
		Error string `json:"error"`
		Part  struct {
			toolUse
			State struct {
				Status string        `json:"status"`
				Input  payload.Input `json:"input"`
				Error  string        `json:"error"`
			} `json:"state"`
		} `json:"part"`
	} `json:"properties"`
}

func parse(p agent.Payload) *agent.Hook {
	var in hookInput
	if err := payload.Decode(p, &in); err != nil {
		// The plugin puts these members before the arguments.
		names := payload.Names{Event: "hook", Session: "root", Dir: "directory", Tool: "tool"}
		return payload.Unreadable(p, err, events, names, new(hookInput).reply)
	}
	session := payload.SessionID(cmp.Or(in.Input.Session.Value, in.Input.Event.Value.Properties.Session))
	root := cmp.Or(payload.Identifier(in.Root.Value), session)
	ev := event.Event{Kind: events.Kind(in.Hook), Time: p.Time, Session: root, Dir: in.Dir.Value}
	if session != root {
		ev.Subagent = session
	}
	if use := in.Usage.Value; use.Tokens > 0 || use.Window > 0 {
		ev.Readings = []event.Reading{{Tokens: use.Tokens, Window: use.Window, Model: payload.Identifier(use.Model)}}
	}
	switch {
	case ev.Kind == event.Prompt:
		ev.Text = in.prompt()
		ev.FromPerson = ev.Subagent == "" && ev.Text != ""
	case ev.Kind == event.BeforeCall:
		call := newCall(in.Input.toolUse, in.Output.Args, in.Servers.Value)
		if call.Action() == event.Delegate {
			call.Add(attachments(call.First().Text, in.Worktree.Value)...)
		}
		ev.Calls = []event.Call{call}
	case ev.Kind == event.AfterCalls:
		call := newCall(in.Input.toolUse, in.Input.Args, in.Servers.Value)
		in.Output.finish(&call)
		ev.Calls = []event.Call{call}
	case in.Hook == "event":
		in.readBusEvent(&ev)
		in.Output.Output = payload.Quote(in.Input.Event.Value.Properties.Part.State.Error)
	}
	if ev.Kind == 0 {
		return nil
	}
	return payload.Checked(&agent.Hook{Event: ev, Reply: in.reply}, p)
}

// prompt leaves out the parts that OpenCode added, such as the text of a file.
func (in *hookInput) prompt() string {
	var texts []string
	for _, part := range in.Output.Parts.Value {
		if !part.Synthetic && part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	text := strings.Join(texts, "\n")
	// opencode run puts an argument with spaces in quotes.
	isQuoted := len(text) > 2 && strings.HasPrefix(text, `"`) && strings.HasSuffix(text, `"`)
	if isQuoted && strings.Count(text, `"`)-strings.Count(text, `\"`) == 2 {
		return strings.ReplaceAll(text[1:len(text)-1], `\"`, `"`)
	}
	return text
}

func (in *hookInput) readBusEvent(ev *event.Event) {
	bus := &in.Input.Event.Value
	switch part := &bus.Properties.Part; {
	case bus.Type == "session.created" && ev.Subagent == "":
		ev.Kind = event.SessionStart
	case bus.Type == "session.compacted":
		ev.Kind, ev.Compacted = event.SessionStart, true
		ev.Readings = []event.Reading{{Compacted: true}}
	case bus.Type == "session.idle" && ev.Subagent == "" && bus.Properties.Error != "":
		ev.Kind, ev.Error = event.Failure, bus.Properties.Error
	case bus.Type == "session.idle" && ev.Subagent == "":
		ev.Kind, ev.Text = event.Stop, bus.Properties.Text
	case bus.Type == "session.idle":
		ev.Kind, ev.Text = event.SubagentStop, bus.Properties.Text
	case bus.Type == "session.ended":
		ev.Kind = event.SessionEnd
	case bus.Type == "message.part.updated" && part.State.Status == "error":
		call := newCall(part.toolUse, part.State.Input, in.Servers.Value)
		call.Output, call.Outcome = part.State.Error, failureOf(&call, part.State.Error)
		call.Ran, call.Replaceable = call.Outcome != event.NotRun, true
		ev.Kind, ev.Calls = event.AfterCalls, []event.Call{call}
	}
}

func shellPayload(session, dir, command string) []byte {
	return fmt.Appendf(nil, `{"hook":%q,"directory":%s,"input":{"tool":"bash","sessionID":%s},"output":{"args":{"command":%s}}}`,
		beforeTool, payload.Quote(dir), payload.Quote(session), payload.Quote(command))
}

// hookOutput is what the plugin reads.
type hookOutput struct {
	Decision string `json:"decision,omitzero"`
	Reason   string `json:"reason,omitzero"`
	Context  string `json:"context,omitzero"`
	Notice   string `json:"notice,omitzero"`
	// Halt has the plugin end the turn, and is its reason.
	Halt string `json:"halt,omitzero"`
	// Output replaces a tool's output or error, and Content the texts from an MCP server.
	Output  jsontext.Value `json:"output,omitzero"`
	Content jsontext.Value `json:"content,omitzero"`
}

func (in *hookInput) reply(findings []detectors.Finding) []byte {
	answer := agent.NewAnswer(findings)
	out := hookOutput{Context: answer.Context, Notice: answer.NoticeWithRefusal(), Halt: answer.Halt}
	if answer.Verdict >= detectors.Ask {
		out.Decision, out.Reason = "deny", answer.Reason
	}
	if answer.Rewrite != nil && len(in.Output.Content) > 0 {
		out.Content = payload.Rewrite(in.Output.Content, answer.Rewrite)
	} else if answer.Rewrite != nil && len(in.Output.Output) > 0 {
		out.Output = payload.Rewrite(in.Output.Output, answer.Rewrite)
	}
	return agent.JSONLine(out)
}
