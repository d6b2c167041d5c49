// Package opencode is the adapter for OpenCode: the plugin that stands in for hooks, its payloads and replies, and the tools.
package opencode

import (
	"regexp"
	"strings"
	"sync"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/effects"
	pb "guardrails/proto/guardrails/v1"
)

const (
	pluginFile            = "plugins/guardrails.js"
	beforeTool, afterTool = "tool.execute.before", "tool.execute.after"
	// pureVariable has OpenCode load no plugins.
	pureVariable = "OPENCODE_PURE"
)

// Agent is OpenCode. A plugin can't bring up a prompt, or make a turn go on. Its history is a database, which is not read.
var Agent = &agent.Agent{
	Name: "opencode", Title: "OpenCode",
	Can:      agent.Abilities{EndTurn: true, CallIDs: true},
	Contract: agent.Contract{EventField: "hook", Gates: []string{beforeTool}, Results: []string{afterTool}, Refusal: refusal},
	Parse:    parse, Window: windowOf,
	Environment: agent.Environment{DefaultFolder: ".config/opencode", InConfigHome: true, Marker: "OPENCODE"},
	Guarded: agent.Guarded{
		Files:      func(dir, _ string) []string { return []string{dir + "/" + pluginFile} },
		IsSettings: func(name, dir string) bool { return name == dir+"/"+pluginFile },
		Switches:   func(string) []string { return nil },
		Wiring:     wiring, OwnFile: pluginFile,
		Commands: effects.Uses{"opencode": {"--pure"}}, Assignments: switchVariables,
	},
	Setup: &agent.Setup{
		Program: "opencode", Form: plugin{}, Obstacles: obstacles, ShellPayload: shellPayload,
		File: func(site agent.Site) string { return site.Dir + "/" + pluginFile },
	},
	IsProcess: agent.Runs("opencode", "/opencode-ai/bin/"),
}

var variablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b` + pureVariable + `[\s"'=]+(?i:1|true)\b`) })

func switchVariables(text string) []string { return variablePattern().FindAllString(text, -1) }

func obstacles(site agent.Site) []agent.Obstacle {
	if value := site.Environment[pureVariable]; value == "1" || strings.EqualFold(value, "true") {
		return []agent.Obstacle{{Cause: "OpenCode loads no plugins while " + pureVariable + " is set", Step: "Unset it."}}
	}
	return nil
}

// windowOf goes by what OpenCode states. It compacts when only the room for one reply is left, which is estimated here.
func windowOf(use *pb.Context, _ *detectors.Settings) agent.Window {
	const maxReplyLength = 32_000
	size := use.GetStatedWindow()
	return agent.Window{Size: size, CompactsAt: size - min(maxReplyLength, size/4)}
}
