package copilot

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/resolve"
	"guardrails/internal/text/textutil"
)

// tools has the names that hooks get, and Copilot's own, which transcripts keep.
var tools = payload.Tools{
	Actions: map[string]event.Action{
		"Bash": event.Shell, "bash": event.Shell, "powershell": event.Shell, "Read": event.Read, "view": event.Read,
		"Write": event.Write, "create": event.Write, "Edit": event.Edit, "edit": event.Edit, "str_replace_editor": event.Edit,
		"apply_patch": event.Edit, "Grep": event.Search, "grep": event.Search, "rg": event.Search, "Glob": event.List, "glob": event.List,
		"WebFetch": event.Fetch, "web_fetch": event.Fetch, "WebSearch": event.Fetch, "web_search": event.Fetch,
		"Agent": event.Delegate, "Task": event.Delegate, "task": event.Delegate, "exit_plan_mode": event.Plan,
		"read_bash": event.Wait, "list_bash": event.Wait, "read_powershell": event.Wait, "read_agent": event.Wait,
		"list_agents": event.Wait,
	},
	Incidental: textutil.Set("description shellId mode initial_wait"),
	File:       []string{"path", "file_path"}, Content: []string{"file_text", "content"},
	Old: []string{"old_str", "old_string"}, New: []string{"new_str", "new_string"},
	SearchPath: []string{"paths", "path"}, Glob: []string{"glob"},
	Target: []string{"url", "query", "uri"}, Prompt: []string{"prompt", "summary"},
}

// editorCommands are the uses of str_replace_editor that are no edits.
var editorCommands = map[string]event.Action{"view": event.Read, "create": event.Write}

func newCall(id, tool string, arguments jsontext.Value) event.Call {
	in, action := inputOf(arguments), tools.Actions[tool]
	if action == event.Edit {
		action = cmp.Or(editorCommands[in.Text("command")], action)
	} else if strings.Contains(tool, "-") {
		action, tool = event.External, serverTool(tool)
	}
	call := tools.Call(id, tool, payload.IsKnown(action), in, operations(tool, action, in)...)
	call.Background = action == event.Shell && (in.Text("mode") == "async" || in.Flag("detach"))
	return call
}

// inputOf reads a call's arguments: an object, an object in a string, or a bare patch.
func inputOf(value jsontext.Value) payload.Input {
	if value.Kind() != '"' {
		return payload.InputOf(value)
	} else if text := payload.Unquote(value); strings.HasPrefix(strings.TrimSpace(text), "{") {
		return payload.InputOf([]byte(text))
	}
	return payload.Input{"input": value}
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
	op := tools.Operation(action, in)
	op.PowerShell = tool == "powershell"
	if action == event.Edit && op.Path == "" {
		return resolve.Patch(in.Text("input", "patch"))
	}
	paths := in.List("paths")
	if len(paths) == 0 || action != event.Search && action != event.List {
		return []event.Operation{op}
	}
	var searches []event.Operation
	for _, op.Path = range paths {
		searches = append(searches, op)
	}
	return searches
}

// refusals are the kinds of result of a call that never started.
var refusals = textutil.Set("denied rejected")

func succeed(call *event.Call, output string) {
	call.Output, call.Outcome = output, event.Succeeded
	switch call.Action() {
	case event.Shell:
		finishCommand(call)
	case event.Search, event.List:
		if textutil.StartsWithAny(output, "No matches found", "No files matched") {
			call.Outcome = event.FoundNothing
		}
	case event.Write:
		call.Created = textutil.StartsWithAny(output, "Created file ", "Added ")
	default:
	}
}

// finishCommand takes the status off the output's end. It has the shell's number, which is new each time and would hide a repeated result.
func finishCommand(call *event.Call) {
	start := strings.LastIndexByte(call.Output, '\n') + 1
	status := call.Output[start:]
	if !textutil.StartsWithAny(status, "<shellId", "<command ", "<exited ") || !strings.HasSuffix(status, ">") {
		return
	}
	call.Output = call.Output[:max(start-1, 0)]
	if _, code, ended := strings.Cut(status, "exit code "); !ended {
		call.Background = true
	} else if code != "0>" {
		call.Outcome = event.Failed
	}
}

func fail(call *event.Call, message, kind string) {
	call.Output, call.Outcome = message, event.Failed
	first, _, _ := strings.Cut(message, "\n")
	switch {
	case refusals[kind]:
		call.Outcome = event.NotRun
	case call.Action() == event.Shell, call.Action() == event.External, call.Action() == event.Fetch, call.Action() == event.Other:
	case textutil.Mentions(first, "No match found", "Failed to find expected lines", "Failed to find context"):
		call.Outcome = event.MissingText
	case textutil.Mentions(first, "does not exist", "do not exist", "No such file or directory", "ENOENT"):
		call.Outcome = event.MissingPath
	}
}
