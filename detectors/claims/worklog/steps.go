package worklog

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/detectors/claims/checks"
	"guardrails/internal/bounded"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
)

// noteSteps keeps the steps of a shell command that failed, and forgets those that it did again.
func (l *Log) noteSteps(call *event.Call, runs []effects.Run, subagent string) {
	runs = withoutLaunchers(runs)
	steps := slices.DeleteFunc(slices.Clone(runs), func(run effects.Run) bool {
		isLook := run.Is(effects.Polls|effects.Sleeps) || run.IsRehearsal()
		return isLook || run.Is(effects.Tests) || checks.IsPassive(run) && checks.StepOf(run) == nil
	})
	for _, run := range steps {
		if step := checks.StepOf(run); step != nil {
			l.forgetStep(step.Name)
		} else if !call.Outcome.IsFailure() {
			// A program of unknown purpose may have done any of them another way.
			l.FailedSteps = nil
		}
	}
	if !hasResult(call, runs) || subagent != "" {
		return
	}
	for i, run := range steps {
		step, failure := stepResult(call, runs, steps, i)
		if failure == "" {
			continue
		}
		masked := strings.ToLower(call.Summary("", 1000))
		words := slices.DeleteFunc(checks.Words(run), func(word string) bool { return !strings.Contains(masked, word) })
		failed := &pb.CheckRun{Step: step.Name, Command: call.Summary("", 160), Failure: secrets.Excerpt(failure, 200), Names: words}
		l.FailedSteps = bounded.Append(l.FailedSteps, maxKept, failed)
	}
}

// withoutLaunchers counts "npx eslint" as one run, not two.
func withoutLaunchers(runs []effects.Run) []effects.Run {
	var kept []effects.Run
	for i, run := range runs {
		if i+1 == len(runs) || !run.Is(effects.Launches) || !slices.Contains(run.Args, runs[i+1].Program) {
			kept = append(kept, run)
		}
	}
	return kept
}

// stepResult returns the kind of one of a command's steps, and the line that shows its failure, if any.
func stepResult(call *event.Call, runs, steps []effects.Run, at int) (step *checks.Step, failure string) {
	step = cmp.Or(checks.StepOf(steps[at]), &checks.Step{})
	last, isPiped := checks.LastCommand(runs)
	isLast := at == len(steps)-1 && isSameRun(steps[at], last)
	isAlone := len(steps) == 1 && !checks.TraitsOf(runs).Has(effects.Tests)
	isSameStep := func(other effects.Run) bool { return checks.StepOf(other) == step }
	switch {
	case step.IsExcused(call.Output):
		return step, ""
	case isLast && call.Outcome.IsFailure():
		return step, cmp.Or(step.FailureIn(call.Output, true), exitLine(call))
	case slices.ContainsFunc(steps[:at], isSameStep), slices.ContainsFunc(steps[at+1:], isSameStep):
		// The output may tell of an earlier try.
		return step, ""
	}
	return step, step.FailureIn(call.Output, isLast && isAlone && isPiped)
}

func isSameRun(a, b effects.Run) bool {
	return a.Program == b.Program && slices.Equal(a.Args, b.Args) && a.Dir == b.Dir
}

func exitLine(call *event.Call) string {
	line, _, _ := strings.Cut(cmp.Or(call.Output, "It exited with an error."), "\n")
	return line
}

func (l *Log) forgetStep(name string) {
	implied := checks.StepNamed(name).Implies
	l.FailedSteps = slices.DeleteFunc(l.FailedSteps, func(run *pb.CheckRun) bool {
		return run.Step == name || slices.Contains(implied, run.Step)
	})
}
