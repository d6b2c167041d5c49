// Package gemini is the adapter for Gemini CLI: its hook payloads and replies, tools, transcripts and settings.
package gemini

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
	settingsFile, trustFile = "settings.json", "trustedFolders.json"
	beforeTool, afterTool   = "BeforeTool", "AfterTool"
)

var events = agent.Events{
	{Name: beforeTool, Kind: event.BeforeCall},
	{Name: afterTool, Kind: event.AfterCalls},
	{Name: "SessionStart", Kind: event.SessionStart},
	{Name: "BeforeAgent", Kind: event.Prompt},
	{Name: "AfterAgent", Kind: event.Stop},
	{Name: "SessionEnd", Kind: event.SessionEnd},
}

var form = hookfile.Form{Events: events, Timeout: 30_000, Unit: time.Millisecond}

// Agent is Gemini CLI. With no terminal it hangs on "ask", and a hook can't tell whether there is one.
var Agent = &agent.Agent{
	Name: "gemini", Title: "Gemini CLI",
	Can:        agent.Abilities{SendBack: true, EndTurn: true, OnlyRefusals: true},
	EventField: payload.EventField, Events: events, ShellPayload: payload.ShellPayload(beforeTool, shellTool),
	Parse: parse, Tail: readingsIn.Tail, Window: windowOf,
	Instructions: instructions.Files{
		InProject: "GEMINI.md", Personal: "GEMINI.md",
	},
	Environment:   agent.Environment{Project: "GEMINI_PROJECT_DIR", Home: "GEMINI_CLI_HOME", DefaultFolder: ".gemini", Marker: "GEMINI_CLI"},
	VariableFiles: variableFiles,
	Guarded: agent.Guarded{
		Files: settingsFiles, IsSettings: isSettings, Wiring: form.Describe, Switches: switches,
		Trusting: effects.Uses{"gemini": {"--skip-trust"}}, Assignments: agent.Finder(variablePattern),
	},
	HookFiles:   agent.Levels{settingsFile},
	InstalledIn: []string{"/gemini-cli/bundle/", "/gemini-cli/dist/"},
}

// Setup is that of Gemini CLI.
func Setup() agent.Setup {
	return agent.Setup{
		Form: form, Inspect: hookfile.Inspector(settingsFile, form.Read, obstacles),
		History: &agent.History{Folder: "tmp", Recognises: isTranscript, Read: readHistory},
	}
}
