package claude

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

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
