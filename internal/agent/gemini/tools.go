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

// failure is a tool's error. A transcript keeps only its message.
type failure struct {
	Message string `json:"message"`
	Type    string `json:"type"`
}

func (f failure) outcome() event.Outcome {
	switch {
	case f.Type == "file_not_found", f.Type == "search_path_not_found",
		textutil.StartsWithAny(f.Message, "File not found", "Path does not exist"),
		f.Type == "ls_execution_error" && strings.Contains(f.Message, "ENOENT"):
		return event.MissingPath
	case f.Type == "edit_no_occurrence_found",
		textutil.StartsWithAny(f.Message, "Failed to edit, 0 occurrences", "Could not find an exact match"):
		return event.MissingText
	case textutil.StartsWithAny(f.Message, "Tool execution blocked", "Tool execution denied",
		"[Operation Cancelled]", "Agent execution stopped"):
		return event.NotRun
	}
	return event.Failed
}

func finish(call *event.Call, output string, failed failure) {
	call.Output, call.Outcome = unwrap(output), event.Succeeded
	searches := call.Action() == event.Search || call.Action() == event.List
	switch {
	case failed != failure{}:
		call.Output, call.Outcome = failed.Message, failed.outcome()
	case call.Action() == event.Shell:
		finishCommand(call)
	case searches && textutil.StartsWithAny(call.Output, "No files found", "No matches found"):
		call.Outcome = event.FoundNothing
	default:
		call.Created = textutil.StartsWithAny(call.Output, "Successfully created and wrote to new file", "Created new file")
	}
}

// unwrap takes off the tags that Gemini CLI puts around outside text.
func unwrap(output string) string {
	if !strings.HasPrefix(output, "<untrusted_context") {
		return output
	}
	_, output, _ = strings.Cut(output, "\n")
	if end := strings.LastIndex(output, "\n</untrusted_context>"); end >= 0 {
		return output[:end]
	}
	return output
}

// trailers follow a command's output, one to a line. They are listed from the last to the first.
var trailers = []string{"Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "}

// finishCommand takes the trailers off the output. The process group is new each time, and would hide a repeated result.
func finishCommand(call *event.Call) {
	switch {
	case textutil.StartsWithAny(call.Output, "Command moved to background", "Command is running in background"):
		call.Background = true
	case strings.HasPrefix(call.Output, "Command was cancelled by user"):
		call.Outcome = event.NotRun
	case strings.HasPrefix(call.Output, "Command was automatically cancelled"):
		call.Outcome = event.Failed
	}
	for _, trailer := range trailers {
		end := strings.LastIndexByte(call.Output, '\n')
		if end < 0 || !strings.HasPrefix(call.Output[end+1:], trailer) {
			continue
		}
		call.Output = call.Output[:end]
		if trailer == "Exit Code: " || trailer == "Signal: " {
			call.Outcome = event.Failed
		}
	}
	call.Output = strings.TrimPrefix(call.Output, "Output: ")
	if call.Output == "(empty)" {
		call.Output = ""
	}
}
