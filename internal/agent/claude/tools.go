package claude

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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

// What Claude Code's own messages start with. It gives no error codes.
var (
	missingPath = []string{
		"File does not exist", "Path does not exist", "Directory does not exist", "Notebook file does not exist",
		"ENOENT: no such file or directory, s", "ENOENT: no such file or directory, open", "ENOENT: no such file or directory, lstat",
	}
	missingText = []string{"String to replace not found"}
	nothing     = []string{"No files found", "No matches found"}
	notRun      = []string{
		"Sibling tool call errored", "Cancelled: ", "[Request interrupted", "Interrupted by user", "Tool permission request failed",
		"User rejected", "Permission for this ", "Permission to use ", "Claude requested permissions", "This command requires approval",
		"PreToolUse:", "Hook PreToolUse", "Guardrails [", "Guardrails could not", "Blocked: ",
	}
)

const errorTag = "<tool_use_error>"

// looksLikeError reads a result of PostToolBatch, which has no error flag.
func looksLikeError(call *event.Call, text string) bool {
	if strings.HasPrefix(text, errorTag) || wasNotRun(text) {
		return true
	} else if call.Action() == event.Shell {
		return strings.HasPrefix(text, "Exit code ")
	}
	return textutil.StartsWithAny(text, missingPath...) || textutil.StartsWithAny(text, missingText...)
}

func wasNotRun(text string) bool {
	start := text[:min(len(text), 80)]
	return textutil.StartsWithAny(text, notRun...) || strings.HasPrefix(start, "The ") && strings.Contains(start, " doesn't want to ") ||
		strings.HasPrefix(start, "Exit code") && strings.Contains(start, "[Request interrupted")
}

// finish records a result that is the text which the model saw.
func finish(call *event.Call, text string, failed bool) {
	call.Output = strings.TrimSuffix(strings.TrimPrefix(text, errorTag), "</tool_use_error>")
	message := strings.TrimPrefix(call.Output, "Error: ")
	searches := call.Action() == event.Search || call.Action() == event.List
	switch {
	case !failed && searches && textutil.StartsWithAny(message, nothing...):
		call.Outcome = event.FoundNothing
	case !failed:
		call.Outcome = event.Succeeded
		call.Unchanged = call.Action() == event.Read && textutil.StartsWithAny(message, "File unchanged since", "Wasted call")
		if call.Action() == event.Shell && strings.HasPrefix(message, "(Bash completed with no output") {
			call.Output = ""
		}
	case wasNotRun(message):
		call.Outcome = event.NotRun
	case call.Action() != event.Shell && textutil.StartsWithAny(message, missingPath...):
		call.Outcome = event.MissingPath
	case call.Action() == event.Edit && textutil.StartsWithAny(message, missingText...):
		call.Outcome = event.MissingText
	default:
		call.Outcome = event.Failed
	}
}

// succeed records the response of PostToolUse, whose shape is the tool's own.
func succeed(call *event.Call, response jsontext.Value) {
	if call.Action() == event.External {
		call.Output, call.Outcome, call.Replaceable = payload.NamedTextOf(response), event.Succeeded, true
		return
	} else if response.Kind() != '{' {
		finish(call, payload.TextOf(response), false)
		call.Replaceable = true
		return
	}
	call.Outcome = event.Succeeded
	if call.Action() == event.Write || call.Action() == event.Edit {
		// Their response holds the whole file, of which the model is shown nothing.
		var written struct {
			Type string `json:"type"`
		}
		call.Created = json.Unmarshal(response, &written, payload.Lenient) == nil && written.Type == "create"
		return
	}
	fields := payload.InputOf(response)
	call.Replaceable = true
	switch call.Action() {
	case event.Shell:
		call.Output = fields.Text("stdout")
		if fields["stdout"] == nil {
			call.Output = payload.TextOf(response)
		} else if len(fields["stderr"]) > len(`""`) {
			call.Output += "\n" + fields.Text("stderr")
		}
		call.Background = call.Background || fields["backgroundTaskId"] != nil
		call.Task = payload.Identifier(cmp.Or(fields.Text("backgroundTaskId"), fields.Text("taskId")))
		if fields.Flag("interrupted") {
			call.Outcome = event.NotRun
		}
		return
	case event.Search, event.List:
		if string(fields["numFiles"]) == "0" && len(fields["content"]) <= len(`""`) {
			call.Outcome = event.FoundNothing
		}
	case event.Plan:
		call.First().Text = cmp.Or(fields.Text("plan"), call.First().Text)
	default:
	}
	call.Output, call.Unchanged = payload.TextOf(response), fields.Text("type") == "file_unchanged"
}
