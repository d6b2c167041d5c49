// Package checks knows test runs and builds: which commands they are, and what their output says.
package checks

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
)

// The kinds of check.
const (
	Tests = "tests"
	Build = "build"
)

// Kinds says which checks a command runs.
func Kinds(all []effects.Run) []string {
	var kinds []string
	for _, run := range all {
		if kind := kindOf(run); kind != "" && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func kindOf(run effects.Run) string {
	switch {
	case run.Is(effects.Tests):
		return Tests
	case run.Is(effects.Builds):
		return Build
	}
	return ""
}

// Ends returns the start and the end of a long output, where its verdict is, with no colours.
func Ends(output string) string {
	const end = 8 << 10
	if len(output) > 2*end {
		output = output[:end] + "\n" + output[len(output)-end:]
	}
	return colours.Replace(output, "")
}

// Failure returns the first line of a check's output that says it failed, or "". A pipe hides the exit code.
func Failure(output string) string {
	for line := range strings.Lines(Ends(output)) {
		line = bareLine(line)
		if failureLines.In(line) || countsFailures(line) {
			return line
		}
	}
	return ""
}
