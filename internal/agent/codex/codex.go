// Package codex is the adapter for OpenAI's Codex: its hook payloads and replies, tools, transcripts and trust records.
package codex

import (
	"time"

	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
)

const (
	hooksFile, configFile   = "hooks.json", "config.toml"
	preToolUse, postToolUse = "PreToolUse", "PostToolUse"
)

var events = agent.Events{
	{Name: preToolUse, Kind: event.BeforeCall},
	{Name: postToolUse, Kind: event.AfterCalls},
	{Name: "SessionStart", Kind: event.SessionStart},
	{Name: "UserPromptSubmit", Kind: event.Prompt},
	{Name: "Stop", Kind: event.Stop},
	{Name: "SubagentStop", Kind: event.SubagentStop},
	{Name: "SessionEnd", Kind: event.SessionEnd, MaxTimeout: 3},
}

var form = hookfile.Form{Events: events, Timeout: 30, Unit: time.Second}

// Agent is Codex. It takes "ask" for a failed hook, and runs the call.
var Agent = &agent.Agent{
	Name: "codex", Title: "Codex",
	Can:        agent.Abilities{SendBack: true, CallIDs: true},
	EventField: payload.EventField, Events: events, ShellPayload: payload.ShellPayload(preToolUse, shellTool),
	Parse: parse, Tail: readingsIn.Tail, Window: windowOf,
	Instructions: instructions.Files{
		InProject: "AGENTS.override.md|AGENTS.md", Personal: "AGENTS.override.md|AGENTS.md",
	},
	Environment: agent.Environment{Folder: "CODEX_HOME", DefaultFolder: ".codex", Marker: "CODEX_THREAD_ID"},
	Guarded: agent.Guarded{
		Files: settingsFiles, IsSettings: isSettings, Wiring: wiring, Switches: switches, Commands: skipsHooks, Trusting: trusting,
	},
	HookFiles:   agent.Levels{hooksFile},
	InstalledIn: []string{"/@openai/codex/bin/"},
}

// Setup is that of Codex.
func Setup() agent.Setup {
	return agent.Setup{
		Form: form, Inspect: hookfile.Inspector(hooksFile, form.Read, obstacles),
		History: &agent.History{Folder: "sessions", Recognises: isTranscript, Read: readHistory},
	}
}
