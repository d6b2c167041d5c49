package claude

import (
	"strings"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

var actions = map[string]event.Action{
	"Bash": event.Shell, "Monitor": event.Shell, "PowerShell": event.Shell,
	"Read": event.Read, "NotebookRead": event.Read, "Grep": event.Search, "Glob": event.List, "LS": event.List,
	"Write": event.Write, "Edit": event.Edit, "MultiEdit": event.Edit, "NotebookEdit": event.Edit,
	"WebFetch": event.Fetch, "WebSearch": event.Fetch, "ReadMcpResourceTool": event.External,
	"Agent": event.Delegate, "Task": event.Delegate, "ExitPlanMode": event.Plan,
	"BashOutput": event.Wait, "TaskOutput": event.Wait, "AgentOutputTool": event.Wait, "TaskList": event.Wait,
	"TaskGet": event.Wait, "Sleep": event.Wait, "ScheduleWakeup": event.Wait,
}

// incidental arguments don't change what one of Claude Code's own tools does.
var incidental = textutil.Set("description timeout timeout_ms run_in_background")

func newCall(id, tool string, in payload.Input) event.Call {
	call := event.Call{ID: payload.Identifier(id), Tool: payload.Identifier(tool), Background: in.Flag("run_in_background") || tool == "Monitor"}
	op := event.Operation{Action: actions[tool]}
	if strings.HasPrefix(tool, "mcp__") {
		op.Action = event.External
	} else if tool == "ExitWorktree" && in.Text("action") == "remove" {
		op.Action = event.RemoveWorktree
		if in.Flag("discard_changes") {
			op.Action = event.DiscardWorktree
		}
	}
	switch op.Action {
	case event.Shell:
		op.Command = in.Text("command")
		op.PowerShell = tool == "PowerShell"
	case event.Read, event.Write, event.Edit:
		op.Path, op.Text, op.Edits = in.Text("file_path", "notebook_path"), in.Text("content", "new_source"), editsIn(in)
	case event.Search, event.List:
		op.Path, op.Pattern, op.Glob = in.Text("path"), in.Text("pattern"), in.Text("glob")
		op.ShowsContent = in.Text("output_mode") == "content"
	case event.Fetch, event.External:
		op.Target = in.Text("url", "query")
	case event.Delegate, event.Plan:
		op.Text = in.Text("prompt", "plan")
	default:
	}
	call.Add(op)
	call.Arguments = in.Arguments
	if op.Action == event.Other || op.Action == event.External {
		call.Input = in.ExactDigest(tool)
	} else {
		call.Input = in.Digest(tool, incidental)
	}
	return call
}

func editsIn(in payload.Input) []event.Replacement {
	var list []payload.Input
	if in["new_string"] != nil {
		list = []payload.Input{in}
	} else if in["edits"] != nil {
		_ = json.Unmarshal(in["edits"], &list, payload.Lenient)
	}
	var edits []event.Replacement
	for _, edit := range list {
		edits = append(edits, event.Replacement{Old: edit.Text("old_string"), New: edit.Text("new_string"), All: edit.Flag("replace_all")})
	}
	return edits
}

// ShellCall is the call that Claude Code would make for a command.
func ShellCall(command string) event.Call {
	return newCall("", "Bash", payload.Input{"command": payload.Quote(command)})
}
