// Package opencode is the adapter for OpenCode: the plugin that stands in for hooks, its payloads and replies, and the tools.
package opencode

import (
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

const (
	pluginFile            = "plugins/guardrails.js"
	beforeTool, afterTool = "tool.execute.before", "tool.execute.after"
	// pureVariable has OpenCode load no plugins.
	pureVariable = "OPENCODE_PURE"
)

// events leaves out the handler "event", which the plugin calls for all other kinds.
var events = agent.Events{
	{Name: beforeTool, Kind: event.BeforeCall},
	{Name: afterTool, Kind: event.AfterCalls},
	{Name: "chat.message", Kind: event.Prompt},
}

// Agent is OpenCode. A plugin can't bring up a prompt, or make a turn go on. Its history is a database, which is not read.
var Agent = &agent.Agent{
	Name: "opencode", Title: "OpenCode",
	Can:        agent.Abilities{EndTurn: true, CallIDs: true},
	EventField: "hook", Events: events, ShellPayload: shellPayload,
	Parse: parse, Window: windowOf,
	Instructions: instructions.Files{
		InProject: "AGENTS.md|CLAUDE.md|CONTEXT.md", Personal: "AGENTS.md|~/.claude/CLAUDE.md",
	},
	Environment: agent.Environment{DefaultFolder: ".config/opencode", InConfigHome: true, Marker: "OPENCODE"},
	Guarded: agent.Guarded{
		Files:      func(dir, _ string) []string { return []string{dir + "/" + pluginFile} },
		IsSettings: func(name, dir string) bool { return name == dir+"/"+pluginFile },
		Switches:   agent.Finder(),
		Wiring:     wiring, OwnFile: pluginFile,
		Commands:    effects.Uses{"opencode": {"--pure"}},
		Assignments: agent.Finder(`\b` + pureVariable + `[\s"'=]+(?i:1|true)\b`),
	},
	HookFiles:   agent.Levels{pluginFile},
	InstalledIn: []string{"/opencode-ai/bin/"},
}

// Setup is that of OpenCode.
func Setup() agent.Setup {
	return agent.Setup{Form: plugin{}, Inspect: hookfile.Inspector(pluginFile, plugin{}.Read, obstacles)}
}

func obstacles(site agent.Site) agent.Obstacles {
	if value := site.Environment[pureVariable]; value == "1" || strings.EqualFold(value, "true") {
		return agent.Obstacles{{Cause: "OpenCode loads no plugins while " + pureVariable + " is set", Step: "Unset it."}}
	}
	return nil
}

// windowOf goes by what OpenCode states. It compacts when only the room for one reply is left, which is estimated here.
func windowOf(use *pb.Context, _ *detectors.Settings) agent.Window {
	const maxReplyLength = 32_000
	size := use.GetStatedWindow()
	return agent.Window{Size: size, CompactsAt: size - min(maxReplyLength, size/4)}
}
