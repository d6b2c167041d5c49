package claude

import (
	"os"
	"path/filepath"

	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

// Tail returns what a transcript has gained since the cursor, and moves the cursor.
func Tail(path string, cursor *pb.Cursor, ofSubagent bool) []event.Reading {
	if ofSubagent && path != "" {
		path = findSubagent(path)
	}
	return transcript.Tail(path, cursor, func(lines []byte) []event.Reading { return readingsIn(lines, ofSubagent) })
}

// findSubagent also looks in the folder of each workflow, as a hook's payload doesn't say which one an agent belongs to.
func findSubagent(path string) string {
	if _, err := os.Stat(path); err == nil {
		return path
	}
	dir, name := filepath.Split(path)
	workflows, _ := os.ReadDir(filepath.Join(dir, "workflows"))
	for _, workflow := range workflows {
		candidate := filepath.Join(dir, "workflows", workflow.Name(), name)
		if _, err := os.Stat(candidate); err == nil {
			return candidate
		}
	}
	return path
}
