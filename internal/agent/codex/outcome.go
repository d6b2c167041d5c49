package codex

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

// finishLive records the response of PostToolUse. Other than a command, a call that fails fires no such event.
func finishLive(call *event.Call, response jsontext.Value, transcriptPath string) {
	call.Output, call.Outcome = payload.TextOf(response), event.Succeeded
	switch call.Action() {
	case event.Shell:
		call.Outcome = recordedOutcome(transcriptPath, call.ID)
	case event.External:
		if payload.InputOf(response).Flag("isError") {
			call.Outcome = event.Failed
		}
	default:
	}
}

// recordedOutcome finds a command's exit code, which only the transcript has.
func recordedOutcome(path, id string) event.Outcome {
	member := append([]byte(`"id":`), payload.Quote(id)...)
	text := transcript.LastLine(path, func(line []byte) bool {
		return bytes.Contains(startOf(line), member) && bytes.Contains(startOf(line), []byte(`"item_completed"`))
	})
	line := payload.As[record](text)
	return line.Payload.Item.Value.outcome()
}

// What Codex's own messages start with.
var (
	notRun = []string{
		"Command blocked by", "Tool call blocked by", "aborted", "exec command rejected", "patch rejected", "rejected by user",
	}
	toolFailure = []string{
		"apply_patch verification failed", "exec_command failed", "failed to parse", "unsupported call", "tool call error",
		"unable to locate",
	}
)

// finishRecorded records a result that is the text which the model saw.
func finishRecorded(call *event.Call, text string) {
	header, output, hasHeader := strings.Cut(text, "\nOutput:\n")
	call.Output, call.Outcome = text, event.Succeeded
	switch {
	case strings.HasPrefix(text, agent.Replaced):
		call.Outcome = event.NotEnded
	case textutil.StartsWithAny(text, notRun...):
		call.Outcome = event.NotRun
	case textutil.StartsWithAny(text, toolFailure...):
		call.Outcome = failureOf(text)
	case hasHeader:
		call.Output = output
		call.Background = strings.Contains(header, "Process running with")
		for line := range strings.SplitSeq(header, "\n") {
			if textutil.StartsWithAny(line, "Process exited with code ", "Exit code: ") && !strings.HasSuffix(line, " 0") {
				call.Outcome = event.Failed
			}
		}
	}
}

func failureOf(message string) event.Outcome {
	first, _, _ := strings.Cut(message, "\n")
	switch {
	case textutil.Mentions(first, "Failed to find expected lines", "Failed to find context"):
		return event.MissingText
	case strings.Contains(first, "No such file or directory") && !strings.HasPrefix(first, "exec_command"):
		return event.MissingPath
	}
	return event.Failed
}
