package claude

import (
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

const (
	eventField              = "hook_event_name"
	preToolUse, postToolUse = "PreToolUse", "PostToolUse"
	// SkillEvent comes before a shell command that is written into a skill. No event reports that command's end.
	SkillEvent = "PreSkillShellCommand"
	// ConfigEvent comes before changed settings take effect. Every version that the hooks run on has it.
	ConfigEvent = "ConfigChange"
)

var gates = []string{preToolUse, SkillEvent}

var kinds = map[string]event.Kind{
	"SessionStart": event.SessionStart, "UserPromptSubmit": event.Prompt, preToolUse: event.BeforeCall,
	postToolUse: event.AfterCalls, "PostToolUseFailure": event.AfterCalls, "PostToolBatch": event.AfterCalls,
	"Stop": event.Stop, "SubagentStop": event.SubagentStop, "SessionEnd": event.SessionEnd, SkillEvent: event.BeforeCall,
	ConfigEvent: event.SettingsChange,
}

type toolUse struct {
	ID       string         `json:"tool_use_id"`
	Name     string         `json:"tool_name"`
	Input    payload.Input  `json:"tool_input"`
	Response jsontext.Value `json:"tool_response"`
}

type hookInput struct {
	toolUse
	Event       string                       `json:"hook_event_name"`
	Session     payload.Loose[string]        `json:"session_id"`
	Agent       payload.Loose[string]        `json:"agent_id"`
	Transcript  payload.Loose[string]        `json:"transcript_path"`
	Dir         payload.Loose[string]        `json:"cwd"`
	Source      payload.Loose[string]        `json:"source"`
	Prompt      payload.Loose[string]        `json:"prompt"`
	Error       payload.Loose[string]        `json:"error"`
	Interrupted payload.Loose[bool]          `json:"is_interrupt"`
	Batch       []toolUse                    `json:"tool_calls"`
	Continued   payload.Loose[bool]          `json:"stop_hook_active"`
	LastMessage payload.Loose[string]        `json:"last_assistant_message"`
	Model       payload.Loose[string]        `json:"model"`
	Window      payload.Loose[contextWindow] `json:"context_window"`
	// Cursor runs Claude Code's hooks too, with replies of its own.
	CursorVersion payload.Loose[string] `json:"cursor_version"`
}

// Parse returns nil for what is not one of Claude Code's events that Guardrails uses.
func Parse(p agent.Payload) *agent.Hook {
	var in hookInput
	if err := payload.Decode(p, &in); err != nil {
		ev, isGate := payload.Unreadable(p, err, gates...)
		if !isGate {
			return nil
		}
		return &agent.Hook{Event: ev, Reply: replier{event: preToolUse}.reply}
	}
	if kinds[in.Event] == 0 || in.CursorVersion.Value != "" {
		return nil
	}
	hook := &agent.Hook{Reply: replier{event: in.Event, response: in.Response}.reply, Event: event.Event{
		Kind: kinds[in.Event], Time: p.Time, Session: payload.SessionID(in.Session.Value), Subagent: payload.Identifier(in.Agent.Value),
		Dir: in.Dir.Value, Transcript: in.transcript(), Continued: in.Continued.Value, NoPrompt: in.Event == SkillEvent,
	}}
	ev := &hook.Event
	if !in.fill(ev) {
		return nil
	}
	if len(ev.Calls) == 0 {
		ev.Digest = textutil.Digest(string(p.Data))
	}
	reading := event.Reading{ChosenModel: in.Model.Value, Window: in.Window.Value.Size, Compacted: ev.Compacted}
	if reading != (event.Reading{}) {
		ev.Readings = []event.Reading{reading}
	}
	return hook
}

// transcript is that of the event's own agent. A subagent's events name the parent's.
func (in *hookInput) transcript() string {
	if in.Agent.Value == "" || in.Transcript.Value == "" {
		return in.Transcript.Value
	}
	session := strings.TrimSuffix(in.Transcript.Value, ".jsonl")
	return filepath.Join(session, "subagents", "agent-"+filepath.Base(in.Agent.Value)+".jsonl")
}

// fill adds what belongs to the event's kind, and reports false for a call with no tool or a change of no settings.
func (in *hookInput) fill(ev *event.Event) bool {
	switch in.Event {
	case "SessionStart":
		ev.Compacted = in.Source.Value == "compact"
	case ConfigEvent:
		return in.Source.Value != "skills"
	case "UserPromptSubmit":
		ev.Text = in.Prompt.Value
		ev.FromPerson = !machineSources[in.Source.Value] && typedByPerson(in.Prompt.Value)
	case "Stop", "SubagentStop":
		ev.Text = in.LastMessage.Value
	case "PostToolBatch":
		ev.WholeReply = true
		for _, use := range in.Batch {
			call := newCall(use.ID, use.Name, use.Input)
			text := payload.TextOf(use.Response)
			finish(&call, text, looksLikeError(&call, text))
			ev.Calls = append(ev.Calls, call)
		}
	case preToolUse, SkillEvent, postToolUse, "PostToolUseFailure":
		ev.Calls = []event.Call{in.call()}
		return in.Name != ""
	}
	return true
}

func (in *hookInput) call() event.Call {
	call := newCall(in.ID, in.Name, in.Input)
	call.Ran = kinds[in.Event] != event.BeforeCall
	switch {
	case in.Event == postToolUse:
		succeed(&call, in.Response)
	case call.Ran:
		finish(&call, in.Error.Value, true)
		if in.Interrupted.Value {
			call.Outcome = event.NotRun
		}
	}
	return call
}

var machineSources = textutil.Set("system loop_wakeup schedule_wakeup poll_event")

// machinePrompts start the prompts that Claude Code itself sends.
var machinePrompts = []string{
	"<task-notification", "<system-reminder", "<local-command-", "<bash-", "<teammate-message", "<user-prompt-submit-hook", "<tick", "<channel",
	"[Request interrupted", "Another Claude session s", "This session is being continued from", "Caveat: The messages below", "Stop hook feedback",
	"Base directory for this skill",
}

func typedByPerson(prompt string) bool {
	return !textutil.StartsWithAny(strings.TrimSpace(prompt), machinePrompts...)
}

type contextWindow struct {
	Size int64 `json:"context_window_size"`
}

// ParseStatusLine reads what Claude Code gives the command behind its status line.
func ParseStatusLine(data []byte) (session string, window int64) {
	var input struct {
		Session string        `json:"session_id"`
		Window  contextWindow `json:"context_window"`
	}
	_ = json.Unmarshal(data, &input, payload.Lenient)
	return payload.Identifier(input.Session), input.Window.Size
}
