package claude

import (
	"strings"

	"guardrails/internal/agent/payload"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

var tools = payload.Tools{
	Actions: map[string]event.Action{
		"Bash": event.Shell, "Monitor": event.Shell, "PowerShell": event.Shell,
		"Read": event.Read, "NotebookRead": event.Read, "Grep": event.Search, "Glob": event.List, "LS": event.List,
		"Write": event.Write, "Edit": event.Edit, "MultiEdit": event.Edit, "NotebookEdit": event.Edit,
		"WebFetch": event.Fetch, "WebSearch": event.Fetch, "ReadMcpResourceTool": event.External,
		"Agent": event.Delegate, "Task": event.Delegate, "ExitPlanMode": event.Plan,
		"BashOutput": event.Wait, "TaskOutput": event.Wait, "AgentOutputTool": event.Wait, "TaskList": event.Wait,
		"TaskGet": event.Wait, "Sleep": event.Wait, "ScheduleWakeup": event.Wait,
	},
	Incidental: textutil.Set("description timeout timeout_ms run_in_background"),
	File:       []string{"file_path", "notebook_path"}, Content: []string{"content", "new_source"},
	Old: []string{"old_string"}, New: []string{"new_string"}, ReplaceAll: "replace_all",
	SearchPath: []string{"path"}, Glob: []string{"glob"}, Target: []string{"url", "query"}, Prompt: []string{"prompt", "plan"},
}

func newCall(id, tool string, in payload.Input) event.Call {
	op := tools.Operation(actionOf(tool, in), in)
	op.PowerShell = tool == "PowerShell"
	if op.Action == event.Edit {
		op.Text, op.Edits = in.Text(tools.Content...), editsIn(in)
	}
	op.Globs = splitGlobs(op.Globs)
	if tool == "Monitor" && in["ws"] != nil && op.Command == "" {
		op = event.Operation{Action: event.Fetch, Target: payload.InputOf(in["ws"]).Text("url")}
	}
	call := tools.Call(id, tool, payload.IsKnown(op.Action), in, op)
	if uploads := uploadsIn(tool, in); len(uploads) > 0 {
		call.Operations = uploads
	}
	call.Background = in.Flag("run_in_background") || tool == "Monitor"
	return call
}

// splitGlobs splits as Grep does: at spaces, and then at commas unless there are braces.
func splitGlobs(given []string) []string {
	var globs []string
	for part := range strings.FieldsSeq(strings.Join(given, " ")) {
		if strings.Contains(part, "{") && strings.Contains(part, "}") {
			globs = append(globs, part)
		} else {
			globs = append(globs, strings.FieldsFunc(part, func(c rune) bool { return c == ',' })...)
		}
	}
	return globs
}

// uploadsIn returns what Artifact and Projects send to claude.ai.
func uploadsIn(tool string, in payload.Input) []event.Operation {
	if tool != "Artifact" && tool != "Projects" {
		return nil
	}
	var uploads []event.Operation
	for _, path := range append(in.List("file_paths"), in.Text("file_path", "local_path")) {
		if path != "" {
			uploads = append(uploads, event.Operation{Action: event.Upload, Path: path})
		}
	}
	if text := in.Text("content"); text != "" {
		uploads = append(uploads, event.Operation{Action: event.Upload, Text: text})
	}
	return uploads
}

func actionOf(tool string, in payload.Input) event.Action {
	switch removesWorktree := tool == "ExitWorktree" && in.Text("action") == "remove"; {
	case strings.HasPrefix(tool, "mcp__"):
		return event.External
	case removesWorktree && in.Flag("discard_changes"):
		return event.DiscardWorktree
	case removesWorktree:
		return event.RemoveWorktree
	}
	return tools.Actions[tool]
}

func editsIn(in payload.Input) []effects.Replacement {
	list := []payload.Input{in}
	if in["new_string"] == nil {
		list = payload.As[[]payload.Input](in["edits"])
	}
	var edits []effects.Replacement
	for _, edit := range list {
		edits = append(edits, tools.Replacement(edit))
	}
	return edits
}
