package claude

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

const (
	preToolUse, postToolUse = "PreToolUse", "PostToolUse"
	toolFailure, toolBatch  = "PostToolUseFailure", "PostToolBatch"
	// SkillEvent comes before a shell command that is written into a skill. No event reports that command's end.
	SkillEvent = "PreSkillShellCommand"
	// ConfigEvent comes before changed settings take effect. Every version that the hooks run on has it.
	ConfigEvent = "ConfigChange"
)

// neededEvents are those that tool calls can't be guarded without.
var neededEvents = agent.Events{
	{Name: "SessionStart", Kind: event.SessionStart},
	{Name: "UserPromptSubmit", Kind: event.Prompt},
	{Name: preToolUse, Kind: event.BeforeCall},
	{Name: postToolUse, Kind: event.AfterCalls},
	{Name: toolFailure, Kind: event.AfterCalls},
	{Name: toolBatch, Kind: event.AfterCalls, Batch: true},
	{Name: "Stop", Kind: event.Stop},
	{Name: "SubagentStop", Kind: event.SubagentStop},
	{Name: "SessionEnd", Kind: event.SessionEnd},
}

// events adds those that earlier releases did not wire.
var events = slices.Concat(neededEvents, agent.Events{
	{Name: SkillEvent, Kind: event.BeforeCall},
	{Name: ConfigEvent, Kind: event.SettingsChange},
	{Name: "StopFailure", Kind: event.Failure},
	{Name: "Notification", Kind: event.Waiting},
})

var machineSources = textutil.Set("system loop_wakeup schedule_wakeup poll_event")

var machinePrompts = payload.MachinePrompts{
	"<task-notification", "<system-reminder", "<local-command-", "<bash-", "<teammate-message", "<user-prompt-submit-hook", "<tick",
	"<channel", "[Request interrupted", "Another Claude session s", "This session is being continued from", "Caveat: The messages below",
	"Stop hook feedback", "Base directory for this skill",
}

type toolUse struct {
	ID       payload.Loose[string] `json:"tool_use_id"`
	Tool     payload.Loose[string] `json:"tool_name"`
	Input    payload.Input         `json:"tool_input"`
	Response jsontext.Value        `json:"tool_response"`
}

type hookInput struct {
	payload.Fields
	toolUse
	Error       payload.Loose[string]        `json:"error"`
	Interrupted payload.Loose[bool]          `json:"is_interrupt"`
	Batch       []toolUse                    `json:"tool_calls"`
	Model       payload.Loose[string]        `json:"model"`
	Window      payload.Loose[contextWindow] `json:"context_window"`
	Tasks       payload.Loose[[]task]        `json:"background_tasks"`
	Reason      payload.Loose[string]        `json:"reason"`
	Details     payload.Loose[string]        `json:"error_details"`
	// Notice is the kind of a Notification.
	Notice  payload.Loose[string] `json:"notification_type"`
	Message payload.Loose[string] `json:"message"`
	// Cursor runs Claude Code's hooks too, with replies of its own.
	CursorVersion payload.Loose[string] `json:"cursor_version"`
}

type task struct {
	ID string `json:"id"`
}

// endedTask returns the id in a <task-notification> that reports a background command's end. One for a line of a Monitor has no status.
func endedTask(prompt string) string {
	if !strings.HasPrefix(prompt, "<task-notification") || !textutil.Mentions(prompt, "<status>completed", "<status>failed", "<status>killed") {
		return ""
	}
	_, rest, _ := strings.Cut(prompt, "<task-id>")
	id, _, _ := strings.Cut(rest, "</task-id>")
	return payload.Identifier(id)
}

// Parse returns nil for what is not one of Claude Code's events that Guardrails uses.
func Parse(p agent.Payload) *agent.Hook { return payload.Parse[hookInput](p, events, machinePrompts) }

func (in *hookInput) Fill(hook *agent.Hook, _ agent.Payload) bool {
	ev := &hook.Event
	ev.Transcript, ev.NoPrompt = in.transcript(), in.Event == SkillEvent
	ev.FromPerson = ev.FromPerson && !machineSources[in.Source.Value]
	reading := event.Reading{ChosenModel: in.Model.Value, Window: in.Window.Value.Size, Compacted: ev.Compacted}
	if reading != (event.Reading{}) {
		ev.Readings = []event.Reading{reading}
	}
	switch ev.Kind {
	case event.Prompt:
		ev.EndedTask = endedTask(ev.Text)
	case event.Failure:
		ev.Error = strings.TrimSuffix(cmp.Or(in.Error.Value, "unknown")+": "+cmp.Or(in.LastMessage.Value, in.Details.Value), ": ")
	case event.SessionEnd:
		// The reason "other" stands for a signal, or the end of a run with -p.
		ev.Abrupt = in.Reason.Value == "other"
		ev.Replaced = in.Reason.Value == "clear" || in.Reason.Value == "resume"
		ev.FromPerson = slices.Contains([]string{"clear", "logout", "prompt_input_exit", "resume"}, in.Reason.Value)
	case event.BeforeCall:
		if questions := payload.As[[]payload.Input](in.Input["questions"]); in.Tool.Value == "AskUserQuestion" && len(questions) > 0 {
			ev.Question = questions[0].Text("question")
		}
	case event.Waiting:
		ev.Text = in.Message.Value
		return in.Notice.Value == "permission_prompt" || in.Notice.Value == "elicitation_dialog"
	default:
	}
	if in.Tasks.Value != nil {
		ev.Tasks = []string{}
	}
	for _, running := range in.Tasks.Value {
		ev.Tasks = append(ev.Tasks, payload.Identifier(running.ID))
	}
	switch in.Event {
	case toolBatch:
		ev.WholeReply = true
		for _, use := range in.Batch {
			call := newCall(use.ID.Value, use.Tool.Value, use.Input)
			text := payload.TextOf(use.Response)
			finish(&call, text, looksLikeError(&call, text))
			ev.Calls = append(ev.Calls, call)
		}
	case preToolUse, SkillEvent, postToolUse, toolFailure:
		ev.Calls = []event.Call{in.call()}
	}
	changesOnlySkills := in.Event == ConfigEvent && in.Source.Value == "skills"
	return !changesOnlySkills && in.CursorVersion.Value == ""
}

// transcript is that of the event's own agent. A subagent's events name the parent's.
func (in *hookInput) transcript() string {
	if in.Subagent.Value == "" || in.Transcript.Value == "" {
		return in.Transcript.Value
	}
	session := strings.TrimSuffix(in.Transcript.Value, ".jsonl")
	return filepath.Join(session, "subagents", "agent-"+filepath.Base(in.Subagent.Value)+".jsonl")
}

func (in *hookInput) call() event.Call {
	call := newCall(in.ID.Value, in.Tool.Value, in.Input)
	call.Ran = events.Kind(in.Event) != event.BeforeCall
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

func (in *hookInput) Reply(answer agent.Answer) []byte {
	out := agent.Reply{Notice: answer.Notice}
	out.Decide(in.Event, answer)
	out.AddContext(in.Event, answer.Context)
	out.Halt(answer.Halt)
	if answer.Alert != "" {
		out.Terminal = "\x1b]9;" + answer.Alert + "\a"
	}
	if answer.Rewrite != nil && in.Event == postToolUse && in.Response != nil {
		// Claude Code checks that the new output has the shape of the old one.
		out.Specific.Event, out.Specific.Output = in.Event, payload.Rewrite(in.Response, answer.Rewrite)
	}
	return agent.JSONLine(out)
}

type contextWindow struct {
	Size int64 `json:"context_window_size"`
}

func readStatusLine(data []byte) (session string, window int64) {
	in := payload.As[hookInput](data)
	return payload.Identifier(in.Session.Value), in.Window.Value.Size
}
