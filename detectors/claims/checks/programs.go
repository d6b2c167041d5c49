package checks

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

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
