// Package claude is the adapter for Claude Code: its hook payloads and replies, tools, transcripts,
// status line and settings files.
package claude

import (
	"guardrails/detectors"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
)

// variables are those of Claude Code that change its context window.
type variables struct {
	CompactWindow  int64            `env:"CLAUDE_CODE_AUTO_COMPACT_WINDOW" min:"50000" max:"100000000" repository:"any"`
	CompactPercent float64          `env:"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE" min:"1" max:"100" repository:"any"`
	NoLargeWindow  detectors.Switch `env:"CLAUDE_CODE_DISABLE_1M_CONTEXT" repository:"any"`
}

// Agent is Claude Code.
var Agent = &agent.Agent{
	Name: "claude", Title: "Claude Code",
	Can:        agent.Abilities{Ask: true, SendBack: true, EndTurn: true, CallIDs: true},
	EventField: payload.EventField, Events: events, ShellPayload: payload.ShellPayload(preToolUse, "Bash"),
	Parse: Parse, Tail: Tail, Window: windowOf, ModelWindows: modelWindows,
	Instructions: instructions.Files{
		InProject: "CLAUDE.md .claude/CLAUDE.md CLAUDE.local.md .claude/rules/*.md AGENTS.md .claude/AGENTS.md", Personal: "CLAUDE.md rules/*.md",
	},
	Environment: agent.Environment{
		Project: "CLAUDE_PROJECT_DIR", Folder: "CLAUDE_CONFIG_DIR", DefaultFolder: ".claude", Marker: "CLAUDECODE", Process: "CLAUDE_PID",
	},
	Variables: func() any { return new(variables) },
	VariableFiles: &agent.VariableFiles{
		User: levels[agent.User], Shared: []string{levels[agent.Project]}, Local: []string{levels[agent.Local]}, Read: readVariables,
	},
	Guarded: agent.Guarded{
		Files: settingsFiles, IsSettings: isSettings, Wiring: describeHooks, Switches: switches,
		Assignments: agent.Finder(variablePattern), SkipsHooks: skipsHooks, Plugins: wiringPlugins, Lapse: lapse,
	},
	HookFiles:   levels,
	InstalledIn: []string{"/claude-code/cli.js", "/claude/versions/"},
}

// Setup is that of Claude Code.
func Setup() agent.Setup {
	return agent.Setup{
		Form: form{events: events}, Inspect: inspect,
		ReadStatusLine: readStatusLine, Prepare: prepare, Consult: consult, Examine: examine,
		History: &agent.History{Folder: "projects", Read: readHistory},
	}
}
