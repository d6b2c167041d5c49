package worklog

import (
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/claims/checks"
	"guardrails/internal/bounded"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// noteRun takes in what a shell command showed of the tests.
func (l *Log) noteRun(call *event.Call, runs []effects.Run, subagent string) {
	traits := checks.TraitsOf(runs)
	knownTests, knownBuild := traits.Has(effects.Tests), traits.Has(effects.Builds)
	isOwnTask := slices.ContainsFunc(runs, checks.IsOwnTask)
	showsTests := knownTests || isOwnTask && checks.ShowsTests(call.Output)
	if !knownTests && slices.ContainsFunc(runs, mayRelayTests) && checks.ShowsTests(call.Output) {
		l.noteTried()
		l.Untested = nil
	}
	if !showsTests {
		l.noteLint(call, runs)
	}
	if !knownTests && !isOwnTask {
		return
	}

	run := readRun(call, runs)
	surelyTests := knownTests || !knownBuild && l.isTestRunner(call, run, showsTests)
	counts := hasResult(call, runs)
	// A subagent's pass clears a failure, but the main agent has not seen a subagent's failure.
	refutesClaims := counts && run.Failure != "" && subagent == ""
	if surelyTests && run.Failure == "" {
		l.forgetStep(checks.Build)
	}
	if surelyTests || showsTests {
		l.FailedThisTurn = refutesClaims && (surelyTests || l.FailedThisTurn)
	}
	if counts && (showsTests || surelyTests && run.Failure != "") {
		l.noteTests(run, subagent)
	}
}

// mayRelayTests spots a commit or a push, which may run the tests in a hook, and a look at a background job's log.
func mayRelayTests(run effects.Run) bool {
	return run.Program == "git" && run.Fits("... commit|push") || run.Fits("... *.log|*.output")
}

// hasResult is false for a background job, and for a run on stashed code, which shows how things were before.
func hasResult(call *event.Call, runs []effects.Run) bool {
	isStashed, sawStashed := false, false
	for _, run := range runs {
		if run.Program == "git" && run.Fits("stash") {
			isStashed = !run.Fits("stash pop|apply")
		} else if !checks.IsPassive(run) {
			sawStashed = isStashed
		}
	}
	return !call.Background && !sawStashed
}

// isRerun reports whether a command's last run of the tests replaces an earlier one: it is the same, or files changed between.
func isRerun(call *event.Call) bool {
	var previous effects.Run
	changed, replaces := false, false
	for _, e := range detectors.OwnSteps(call) {
		run, isRun := e.What.(effects.Run)
		if isRun && run.Is(effects.Tests) {
			replaces = previous.Program != "" && (changed || isSameRun(previous, run))
			previous, changed = run, false
		} else if e.ChangesPath() && checks.IsSource(e.Path) || isRun && run.Program == "git" && !run.Is(effects.ReadsOnly) {
			changed = true
		}
	}
	return replaces
}

func readRun(call *event.Call, runs []effects.Run) *pb.CheckRun {
	output := call.Output
	if isRerun(call) {
		output = checks.LastRun(output)
	}
	result := checks.Read(output)
	// An exit code is the check's own only if nothing but plumbing ran after it.
	if last, _ := checks.LastCommand(runs); result.Failure == "" && call.Outcome.IsFailure() && last.Is(effects.Tests|effects.Builds) {
		result.Failure = exitLine(call)
	}
	result.Command, result.Failure = call.Summary("", 160), secrets.Excerpt(result.Failure, 200)
	return result
}

// isTestRunner recognises a runner of any name: by what it prints, or as the one that just failed, whose output may now be cut.
func (l *Log) isTestRunner(call *event.Call, run *pb.CheckRun, showsTests bool) bool {
	task := func(command string) string {
		command, _, _ = strings.Cut(command, "|")
		return strings.TrimSuffix(strings.TrimSpace(command), " 2>&1")
	}
	isRetry := l.FailedThisTurn && task(l.LastTests.GetCommand()) == task(call.First().Command)
	return isRetry || run.Passed > 0 || showsTests && (len(run.Names) > 0 || run.Failure == "")
}

// noteLint spots a linter's complaint about code that has passed its tests. The fix for that seldom needs a new run.
func (l *Log) noteLint(call *event.Call, runs []effects.Run) {
	isStatic := func(run effects.Run) bool { return !checks.IsPassive(run) && !checks.MayTest(run) }
	if len(l.Untested) > 0 || l.LastTests == nil || l.failingRun() != nil || !slices.ContainsFunc(runs, isStatic) {
		return
	}
	if call.Outcome.IsFailure() || textutil.Mentions(checks.Ends(call.Output), "ERROR", "error:", "error ", "warning:", "issues:") {
		l.Turn.Tidying = true
	}
}

func (l *Log) noteTests(run *pb.CheckRun, subagent string) {
	l.LastTests = run
	l.Turn.Tried = l.Turn.Tried && run.Failure == ""
	l.Turn.Tidying = false
	if run.Failure == "" {
		l.Turn.ReportedRun = nil
	} else if len(run.Names) == 0 {
		// The output was cut, or the tests did not compile.
		return
	}
	l.Streaks = slices.DeleteFunc(l.Streaks, func(streak *pb.TestStreak) bool {
		return streak.Subagent == subagent && !slices.Contains(run.Names, streak.Name)
	})
	for _, name := range run.Names {
		at := slices.IndexFunc(l.Streaks, func(streak *pb.TestStreak) bool { return streak.Name == name && streak.Subagent == subagent })
		if at < 0 {
			first := &pb.TestStreak{Name: name, Subagent: subagent, Failures: 1, Failed: run.Failed, Edits: l.Edits}
			l.Streaks = bounded.Append(l.Streaks, maxKept, first)
		} else if streak := l.Streaks[at]; streak.Edits < l.Edits {
			streak.Failures++
			streak.Stalled = run.Failed >= streak.Failed
			streak.Failed, streak.Edits = run.Failed, l.Edits
		}
	}
}
