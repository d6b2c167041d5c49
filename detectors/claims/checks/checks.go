// Package checks knows test runs and builds: which commands they are, and what their output says.
package checks

import (
	"strings"

	"guardrails/internal/effects"
)

// The kinds of check.
const (
	Tests = "tests"
	Build = "build"
)

// TraitsOf returns the traits that any of a command's runs has.
func TraitsOf(runs []effects.Run) effects.Traits {
	var traits effects.Traits
	for _, run := range runs {
		traits |= run.Traits
	}
	return traits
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
