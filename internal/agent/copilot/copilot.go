// Package copilot is the adapter for GitHub Copilot CLI: its hook payloads and replies, tools, transcripts and settings.
package copilot

import (
	"time"

	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/agent/payload"
	"guardrails/internal/effects"
	"guardrails/internal/event"
)

const (
	hooksFile, sessionsFolder = "hooks/guardrails.json", "session-state"

	preToolUse, postToolUse, toolFailure = "PreToolUse", "PostToolUse", "PostToolUseFailure"
)

// events are spelled as in Claude Code. That selects the payloads which a project's Claude Code hooks get too.
var events = agent.Events{
	{Name: preToolUse, Kind: event.BeforeCall},
	{Name: postToolUse, Kind: event.AfterCalls},
	{Name: toolFailure, Kind: event.AfterCalls},
	{Name: "SessionStart", Kind: event.SessionStart},
	{Name: "UserPromptSubmit", Kind: event.Prompt},
	{Name: "Stop", Kind: event.Stop},
	{Name: "SubagentStop", Kind: event.SubagentStop},
	{Name: "SessionEnd", Kind: event.SessionEnd},
}

var form = hookfile.Form{Events: events, Timeout: 30, Unit: time.Second}

// Agent is Copilot CLI. With no terminal it takes "ask" for a refusal.
var Agent = &agent.Agent{
	Name: "copilot", Title: "Copilot CLI",
	Can:        agent.Abilities{Ask: true, SendBack: true},
	EventField: payload.EventField, Events: events, ShellPayload: payload.ShellPayload(preToolUse, "Bash"),
	Parse: parse, Sent: sent, Hides: sandboxHides, Tail: tail, Window: windowOf,
	Instructions: instructions.Files{
		InProject: "AGENTS.md CLAUDE.md GEMINI.md .github/copilot-instructions.md .github/instructions/*.instructions.md",
		Personal:  "copilot-instructions.md instructions/*.instructions.md",
	},
	Environment: agent.Environment{
		Project: "COPILOT_PROJECT_DIR", Folder: "COPILOT_HOME", DefaultFolder: ".copilot", Marker: "COPILOT_CLI",
	},
	Guarded: agent.Guarded{
		Files: wiringFiles, IsSettings: isSettings, Wiring: form.Describe, Switches: switches, OwnFile: hooksFile,
		Commands: effects.Uses{"copilot": {"--config-dir"}}, Trusting: effects.Uses{"copilot": {"--trust-folder"}},
	},
	HookFiles:   agent.Levels{hooksFile},
	InstalledIn: []string{"/@github/copilot/", "/@github/copilot-linux", "/@github/copilot-darwin"},
}

// Setup is that of Copilot CLI.
func Setup() agent.Setup {
	return agent.Setup{
		Form: form, Inspect: hookfile.Inspector(hooksFile, form.Read, obstacles),
		History: &agent.History{Folder: sessionsFolder, Recognises: isTranscript, Read: readHistory},
	}
}
