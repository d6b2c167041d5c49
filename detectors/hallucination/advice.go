package hallucination

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

const (
	advice = "Check your claims against tool output, and re-read the source before you go on."
	// exactTextAdvice is for a model that has read the file and still can't quote it.
	exactTextAdvice = "You have just read this file, so the text that you give differs in something hard to see: " +
		"tabs, trailing spaces, line ends or the line numbers of the output. " +
		"Replace one short line that is unique, with no leading whitespace."
)

// adviceAfter says what to do after a failure.
func (w window) adviceAfter(failure *pb.Call) string {
	if w.wasJustRead(failure) {
		return exactTextAdvice
	}
	return advice
}

// wasJustRead reports whether an edit missed its text in a file that the agent has read since it last edited it.
func (w window) wasJustRead(edit *pb.Call) bool {
	if outcome(edit) != event.MissingText || len(edit.GetPaths()) == 0 {
		return false
	}
	for _, call := range slices.Backward(w.pass.Agent.GetWindow()) {
		if outcome(call) == event.Succeeded && call.GetFileOperation() && names(call, edit.GetPaths()[0]) {
			return !call.GetChanges()
		}
	}
	return false
}

// names reports whether a call's path, or a word of its command, is a file's.
func names(call *pb.Call, file string) bool {
	return slices.ContainsFunc(append(strings.Fields(call.GetSummary()), call.GetSummary()), func(word string) bool {
		word = path.Clean(strings.Trim(word, `"';`))
		return word == file || strings.HasSuffix(file, "/"+word)
	})
}

func editsSameFile(a, b *pb.Call) bool {
	return a.GetEdit() && b.GetEdit() && slices.Equal(a.GetPaths(), b.GetPaths())
}
