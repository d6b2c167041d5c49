package gemini

import (
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

const shellTool = "run_shell_command"

var tools = payload.Tools{
	Actions: map[string]event.Action{
		shellTool: event.Shell, "read_file": event.Read, "read_many_files": event.Read, "write_file": event.Write, "replace": event.Edit,
		"grep_search": event.Search, "search_file_content": event.Search, "glob": event.List, "list_directory": event.List,
		"web_fetch": event.Fetch, "google_web_search": event.Fetch, "read_mcp_resource": event.External,
		"invoke_agent": event.Delegate, "exit_plan_mode": event.Plan,
		"read_background_output": event.Wait, "list_background_processes": event.Wait,
	},
	Incidental: textutil.Set("description instruction is_background delay_ms wait_for_previous"),
	Dir:        []string{"dir_path"}, File: []string{"file_path"}, Content: []string{"content"},
	Old: []string{"old_string"}, New: []string{"new_string"}, ReplaceAll: "allow_multiple",
	SearchPath: []string{"dir_path"}, Glob: []string{"include_pattern", "include"},
	Target: []string{"url", "query", "uri"}, Prompt: []string{"prompt"},
}

func newCall(id, tool string, in payload.Input) event.Call {
	action := tools.Actions[tool]
	if textutil.StartsWithAny(tool, "mcp_", "discovered_tool_") {
		action = event.External
	}
	call := tools.Call(id, tool, payload.IsKnown(action), in, operations(action, in)...)
	call.Background = tool == shellTool && in.Flag("is_background")
	return call
}

func operations(action event.Action, in payload.Input) []event.Operation {
	op := tools.Operation(action, in)
	op.ShowsContent = action == event.Search && !in.Flag("names_only")
	var several []event.Operation
	switch action {
	case event.Read:
		for _, path := range in.List("include") {
			several = append(several, event.Operation{Action: action, Path: path})
		}
	case event.Fetch:
		op.Target = in.Text("url", "query", "prompt")
		for _, address := range addressesIn(in.Text("prompt")) {
			several = append(several, event.Operation{Action: action, Target: strings.TrimRight(address, ".,;:)>\"'`")})
		}
	default:
	}
	if len(several) > 0 && op.Path == "" {
		return several
	}
	return []event.Operation{op}
}

// addressesIn finds the addresses in the prose that web_fetch takes.
var addressesIn = agent.Finder(`(?i)https?://\S+`)
