package copilot

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/resolve"
	"guardrails/internal/text/textutil"
)

// actions has the names that hooks get, and Copilot's own, which transcripts keep.
var actions = map[string]event.Action{
	"Bash": event.Shell, "bash": event.Shell, "powershell": event.Shell, "Read": event.Read, "view": event.Read,
	"Write": event.Write, "create": event.Write, "Edit": event.Edit, "edit": event.Edit, "str_replace_editor": event.Edit,
	"apply_patch": event.Edit, "Grep": event.Search, "grep": event.Search, "rg": event.Search, "Glob": event.List, "glob": event.List,
	"WebFetch": event.Fetch, "web_fetch": event.Fetch, "WebSearch": event.Fetch, "web_search": event.Fetch,
	"Agent": event.Delegate, "Task": event.Delegate, "task": event.Delegate, "exit_plan_mode": event.Plan,
	"read_bash": event.Wait, "list_bash": event.Wait, "read_powershell": event.Wait, "read_agent": event.Wait, "list_agents": event.Wait,
}

// editorCommands are the uses of str_replace_editor that are no edits.
var editorCommands = map[string]event.Action{"view": event.Read, "create": event.Write}

// incidental arguments don't change what one of Copilot's own tools does.
var incidental = textutil.Set("description shellId mode initial_wait")

func newCall(tool string, arguments jsontext.Value) event.Call {
	in, action := inputOf(arguments), actions[tool]
	if action == event.Edit {
		action = cmp.Or(editorCommands[in.Text("command")], action)
	} else if strings.Contains(tool, "-") {
		action, tool = event.External, serverTool(tool)
	}
	call := event.Call{Tool: payload.Identifier(tool), Arguments: in.Arguments}
	call.Background = action == event.Shell && (in.Text("mode") == "async" || in.Flag("detach"))
	call.Add(operations(tool, action, in)...)
	if action == event.Other || action == event.External {
		call.Input = in.ExactDigest(tool)
	} else {
		call.Input = in.Digest(tool, incidental)
	}
	return call
}

// serverTool spells SERVER-TOOL as the other agents do, so that one policy fits them all.
// Both names may have hyphens, but a tool's name seldom mixes them with underscores.
func serverTool(name string) string {
	at := strings.LastIndexByte(name, '-')
	if !strings.Contains(name[at:], "_") {
		at = strings.IndexByte(name, '-')
	}
	return "mcp__" + name[:at] + "__" + name[at+1:]
}

func operations(tool string, action event.Action, in payload.Input) []event.Operation {
	op := event.Operation{Action: action}
	switch action {
	case event.Shell:
		op.Command, op.PowerShell = in.Text("command"), tool == "powershell"
	case event.Read:
		op.Path = in.Text("path", "file_path")
	case event.Write:
		op.Path, op.Text = in.Text("path", "file_path"), in.Text("file_text", "content")
	case event.Edit:
		if op.Path = in.Text("path", "file_path"); op.Path == "" {
			return resolve.Patch(in.Text("input", "patch"))
		}
		op.Edits = []event.Replacement{{Old: in.Text("old_str", "old_string"), New: in.Text("new_str", "new_string")}}
	case event.Search, event.List:
		return searches(action, in)
	case event.Fetch, event.External:
		op.Target = in.Text("url", "query", "uri")
	case event.Delegate, event.Plan:
		op.Text = in.Text("prompt", "summary")
	default:
	}
	return []event.Operation{op}
}

// searches has one operation for each of the paths, which are a string or a list.
func searches(action event.Action, in payload.Input) []event.Operation {
	var paths []string
	if _ = json.Unmarshal(in["paths"], &paths, payload.Lenient); len(paths) == 0 {
		paths = []string{in.Text("paths", "path")}
	}
	all := make([]event.Operation, len(paths))
	for i, path := range paths {
		all[i] = event.Operation{
			Action: action, Path: path, Pattern: in.Text("pattern"), Glob: in.Text("glob"), ShowsContent: in.Text("output_mode") == "content",
		}
	}
	return all
}
