// Package checks knows test runs, builds and other steps: which commands they are, and what their output says.
package checks

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

// Build is the name of that step.
const Build = "build"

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
	// The gap leaves room for the words at the two cuts.
	const end, gap = 8 << 10, 1 << 10
	if len(output) > 2*end+gap {
		output = textutil.Head(output, end) + "\n" + textutil.Tail(output, end)
	}
	return textutil.WithoutColours(output)
}

// Failure returns the first line of a check's output that says it failed, or "". A pipe hides the exit code.
func Failure(output string) string { return firstLine(output, isFailure) }

func isFailure(line string) bool { return failureLines.In(line) || countsFailures(line) }

func firstLine(output string, fits func(string) bool) string {
	for line := range strings.Lines(Ends(output)) {
		if line = bareLine(line); fits(line) {
			return line
		}
	}
	return ""
}

// LastRun returns the end of the output of several test runs, if that tells of a pass. Otherwise it returns all of it.
func LastRun(output string) string {
	lines := slices.Collect(strings.Lines(Ends(output)))
	passed := false
	for i, line := range slices.Backward(lines) {
		line = bareLine(line)
		if isFailure(line) || count(failedCount, line) > 0 {
			if passed {
				return strings.Join(lines[i+1:], "")
			}
			break
		}
		passed = passed || count(passedCount, line) > 0 || textutil.StartsWithAny(line, "ok ", "ok\t", "OK", "PASS")
	}
	return output
}

// CouldNotStart reports whether a failed command's output says that its program is missing, or may not be run.
func CouldNotStart(output string) bool {
	return textutil.StartsWithAny(output, "Exit code 127", "Exit code 126")
}

// IsPassive reports whether a run leaves the project's code untried.
func IsPassive(run effects.Run) bool {
	return run.Is(effects.Utility) && !readsCI(run) || run.Is(effects.Formats)
}

// MayTest reports whether a run could have tested the code, as "make verify", a script or a look at CI could.
func MayTest(run effects.Run) bool {
	if run.Is(effects.Tests) {
		return true
	}
	isStatic := run.Is(effects.Lints) || programs.IsStaticTask(run.Program) || slices.ContainsFunc(run.Args, programs.IsStaticTask)
	return !IsPassive(run) && !isStatic
}

func readsCI(run effects.Run) bool {
	return run.Program == "gh" &&
		(run.Fits("run", "pr checks") || textutil.Mentions(strings.Join(run.Args, " "), "statusCheckRollup", "check-runs"))
}

// LastCommand returns the last run that is not plumbing, and whether plumbing after it may have hidden its exit code.
func LastCommand(all []effects.Run) (last effects.Run, isPiped bool) {
	for i, run := range slices.Backward(all) {
		if !slices.Contains([]string{"tail", "head", "tee", "cat", "echo", "exit", "true"}, run.Program) {
			return run, i < len(all)-1
		}
	}
	return effects.Run{}, false
}

// IsOwnTask reports whether a run may be the project's own test runner, under whatever name.
func IsOwnTask(run effects.Run) bool { return MayTest(run) && !readsCI(run) }
