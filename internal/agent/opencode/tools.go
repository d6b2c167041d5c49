package opencode

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/resolve"
	"guardrails/internal/text/textutil"
)

var tools = payload.Tools{
	Actions: map[string]event.Action{
		"bash": event.Shell, "read": event.Read, "write": event.Write, "edit": event.Edit, "apply_patch": event.Edit,
		"grep": event.Search, "glob": event.List, "list": event.List,
		"webfetch": event.Fetch, "websearch": event.Fetch, "codesearch": event.Fetch, "read_mcp_resource": event.External,
		"task": event.Delegate, "plan_exit": event.Plan, "plan_enter": event.Other,
		"list_mcp_resources": event.Other, "list_mcp_resource_templates": event.Other,
	},
	Incidental: textutil.Set("description timeout"),
	Dir:        []string{"workdir"}, File: []string{"filePath"}, Content: []string{"content"},
	Old: []string{"oldString"}, New: []string{"newString"}, ReplaceAll: "replaceAll",
	SearchPath: []string{"path"}, Glob: []string{"include"}, Target: []string{"url", "query", "uri"}, Prompt: []string{"prompt"},
}

func newCall(use toolUse, in payload.Input, servers []string) event.Call {
	tool := use.Tool.Value
	action, isOwn := tools.Actions[tool]
	if !isOwn && strings.Contains(tool, "_") {
		action, tool = event.External, serverTool(tool, servers)
	}
	if tool == "apply_patch" {
		return tools.Call(use.CallID.Value, tool, true, in, resolve.Patch(in.Text("patchText"))...)
	}
	op := tools.Operation(action, in)
	op.ShowsContent = action == event.Search
	// With nothing to replace, an edit writes the whole file.
	if action == event.Edit && op.Edits[0].Old == "" {
		op.Action, op.Text, op.Edits = event.Write, op.Edits[0].New, nil
	}
	return tools.Call(use.CallID.Value, tool, payload.IsKnown(action), in, op)
}

// mentionsIn finds @path as OpenCode does.
var mentionsIn = agent.Finder("[\\w`]?@[^\\s`,]+")

// attachments are the reads that OpenCode makes, with no hook, for each @path in a subagent's prompt. They start at the work tree.
func attachments(prompt, worktree string) []event.Operation {
	var reads []event.Operation
	for _, mention := range mentionsIn(prompt) {
		// After a letter or a backtick it is no mention. A full stop ends it, unless more of a name follows.
		path, isMention := strings.CutPrefix(mention, "@")
		if path = strings.TrimRight(path, "."); isMention && path != "" {
			reads = append(reads, event.Operation{Action: event.Read, Dir: worktree, Path: path})
		}
	}
	return reads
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

// result is what a tool returned: Output from OpenCode's own, or Content from an MCP server's.
type result struct {
	Output   jsontext.Value      `json:"output"`
	Content  jsontext.Value      `json:"content"`
	IsError  payload.Loose[bool] `json:"isError"`
	Metadata payload.Input       `json:"metadata"`
}

func (r *result) finish(call *event.Call) {
	call.Ran, call.Replaceable = true, true
	call.Output, call.Outcome = payload.TextOf(r.Output), event.Succeeded
	if len(r.Content) > 0 {
		call.Output = payload.TextOf(r.Content)
	}
	// The exit code is null for a command that was killed.
	exit := string(r.Metadata["exit"])
	searches := call.Action() == event.Search || call.Action() == event.List
	switch {
	case r.IsError.Value, call.Action() == event.Shell && exit != "" && exit != "0":
		call.Outcome = event.Failed
	case searches && strings.HasPrefix(call.Output, "No files found"):
		call.Outcome = event.FoundNothing
	}
	call.Created = string(r.Metadata["exists"]) == "false"
	if call.Action() == event.Shell && call.Output == "(no output)" {
		call.Output = ""
	}
}

func failureOf(call *event.Call, message string) event.Outcome {
	first, _, _ := strings.Cut(message, "\n")
	switch {
	case textutil.StartsWithAny(first, "Guardrails", "The user rejected", "The user has specified a rule", "Tool execution aborted"):
		return event.NotRun
	case call.Action() == event.Shell, call.Action() == event.External, call.Action() == event.Fetch, call.Action() == event.Other:
	case textutil.Mentions(first, "Could not find oldString", "oldString not found"),
		textutil.Mentions(first, "Failed to find expected lines", "Failed to find context"):
		return event.MissingText
	case strings.HasPrefix(first, "File ") && strings.Contains(first, " not found"),
		textutil.Mentions(first, "ENOENT", "No such file or directory", "Failed to read file"):
		return event.MissingPath
	}
	return event.Failed
}
