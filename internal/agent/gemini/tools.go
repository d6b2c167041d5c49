package gemini

import (
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

const shellTool = "run_shell_command"

var actions = map[string]event.Action{
	shellTool: event.Shell, "read_file": event.Read, "read_many_files": event.Read, "write_file": event.Write, "replace": event.Edit,
	"grep_search": event.Search, "search_file_content": event.Search, "glob": event.List, "list_directory": event.List,
	"web_fetch": event.Fetch, "google_web_search": event.Fetch, "read_mcp_resource": event.External,
	"invoke_agent": event.Delegate, "exit_plan_mode": event.Plan,
	"read_background_output": event.Wait, "list_background_processes": event.Wait,
}

// incidental arguments don't change what one of Gemini CLI's own tools does.
var incidental = textutil.Set("description instruction is_background delay_ms wait_for_previous")

func newCall(tool string, in payload.Input) event.Call {
	call := event.Call{Tool: payload.Identifier(tool), Background: tool == shellTool && in.Flag("is_background"), Arguments: in.Arguments}
	action := actions[tool]
	if textutil.StartsWithAny(tool, "mcp_", "discovered_tool_") {
		action = event.External
	}
	call.Add(operations(action, in)...)
	if action == event.Other || action == event.External {
		call.Input = in.ExactDigest(tool)
	} else {
		call.Input = in.Digest(tool, incidental)
	}
	return call
}

func operations(action event.Action, in payload.Input) []event.Operation {
	op := event.Operation{Action: action}
	var several []event.Operation
	switch action {
	case event.Shell:
		op.Command, op.Dir = in.Text("command"), in.Text("dir_path")
	case event.Read:
		op.Path = in.Text("file_path")
		var paths []string
		_ = json.Unmarshal(in["include"], &paths, payload.Lenient)
		for _, path := range paths {
			several = append(several, event.Operation{Action: action, Path: path})
		}
	case event.Write:
		op.Path, op.Text = in.Text("file_path"), in.Text("content")
	case event.Edit:
		op.Path = in.Text("file_path")
		op.Edits = []event.Replacement{{Old: in.Text("old_string"), New: in.Text("new_string"), All: in.Flag("allow_multiple")}}
	case event.Search, event.List:
		op.Path, op.Pattern, op.Glob = in.Text("dir_path"), in.Text("pattern"), in.Text("include_pattern", "include")
		op.ShowsContent = action == event.Search && !in.Flag("names_only")
	case event.Fetch:
		op.Target = in.Text("url", "query", "prompt")
		for _, address := range addressPattern().FindAllString(in.Text("prompt"), -1) {
			several = append(several, event.Operation{Action: action, Target: strings.TrimRight(address, ".,;:)>\"'`")})
		}
	case event.External:
		op.Target = in.Text("url", "query", "uri")
	case event.Delegate:
		op.Text = in.Text("prompt")
	default:
	}
	if len(several) > 0 && op.Path == "" {
		return several
	}
	return []event.Operation{op}
}

// addressPattern finds the addresses in the prose that web_fetch takes.
var addressPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)https?://\S+`) })
