package opencode

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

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
