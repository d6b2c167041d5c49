package copilot

import (
	"strings"

	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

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
