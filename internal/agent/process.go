package agent

import (
	"path/filepath"
	"strings"

	"guardrails/internal/text/textutil"
)

var interpreters = textutil.Set("node bun sh bash")

// Runs returns an IsProcess for a program with some name, or in some folders. An interpreter may be running it.
func Runs(name string, folders ...string) func(words []string) bool {
	isProgram := func(word string) bool {
		return strings.TrimSuffix(filepath.Base(word), ".exe") == name || textutil.Mentions(word, folders...)
	}
	return func(words []string) bool {
		if len(words) > 1 && interpreters[filepath.Base(words[0])] {
			words = words[1:]
		}
		return len(words) > 0 && isProgram(words[0])
	}
}
