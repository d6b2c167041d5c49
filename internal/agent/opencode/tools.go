package opencode

import (
	"strings"

	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/resolve"
	"guardrails/internal/text/textutil"
)

var actions = map[string]event.Action{
	"bash": event.Shell, "read": event.Read, "write": event.Write, "edit": event.Edit, "apply_patch": event.Edit,
	"grep": event.Search, "glob": event.List, "list": event.List,
	"webfetch": event.Fetch, "websearch": event.Fetch, "codesearch": event.Fetch, "read_mcp_resource": event.External,
	"task": event.Delegate, "plan_exit": event.Plan, "plan_enter": event.Other,
	"list_mcp_resources": event.Other, "list_mcp_resource_templates": event.Other,
}

// incidental arguments don't change what one of OpenCode's own tools does.
var incidental = textutil.Set("description timeout")

func newCall(use toolUse, in payload.Input, servers []string) event.Call {
	tool := use.Tool.Value
	action, isOwn := actions[tool]
	if !isOwn && strings.Contains(tool, "_") {
		action, tool = event.External, serverTool(tool, servers)
	}
	call := event.Call{ID: payload.Identifier(use.CallID.Value), Tool: payload.Identifier(tool), Arguments: in.Arguments}
	if tool == "apply_patch" {
		call.Add(resolve.Patch(in.Text("patchText"))...)
	} else {
		call.Add(operation(action, in))
	}
	if action == event.Other || action == event.External {
		call.Input = in.ExactDigest(tool)
	} else {
		call.Input = in.Digest(tool, incidental)
	}
	return call
}

// serverTool spells SERVER_TOOL as the other agents do, so that one policy fits them all. The longest known server wins.
func serverTool(name string, servers []string) string {
	at := strings.IndexByte(name, '_')
	for _, server := range servers {
		if len(server) > at && strings.HasPrefix(name, server+"_") {
			at = len(server)
		}
	}
	return "mcp__" + name[:at] + "__" + name[at+1:]
}

func operation(action event.Action, in payload.Input) event.Operation {
	op := event.Operation{Action: action}
	switch action {
	case event.Shell:
		op.Command, op.Dir = in.Text("command"), in.Text("workdir")
	case event.Read:
		op.Path = in.Text("filePath")
	case event.Write:
		op.Path, op.Text = in.Text("filePath"), in.Text("content")
	case event.Edit:
		op.Path = in.Text("filePath")
		op.Edits = []event.Replacement{{Old: in.Text("oldString"), New: in.Text("newString"), All: in.Flag("replaceAll")}}
		// With nothing to replace, the tool writes the whole file.
		if op.Edits[0].Old == "" {
			op.Action, op.Text, op.Edits = event.Write, op.Edits[0].New, nil
		}
	case event.Search, event.List:
		op.Path, op.Pattern, op.Glob = in.Text("path"), in.Text("pattern"), in.Text("include")
		op.ShowsContent = action == event.Search
	case event.Fetch, event.External:
		op.Target = in.Text("url", "query", "uri")
	case event.Delegate:
		op.Text = in.Text("prompt")
	default:
	}
	return op
}
