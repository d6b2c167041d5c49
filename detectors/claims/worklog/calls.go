package worklog

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/claims/checks"
	"guardrails/internal/bounded"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// Streak is one named test that keeps failing.
type Streak struct {
	Name, Subagent string
	// Failures counts its failed runs that had edits between them.
	Failures int
	// Failed is how many tests failed in the latest of those, and Edits the count of edits at that time.
	Failed, Edits int
	// Stalled says that the latest had no fewer failures than the one before.
	Stalled bool
}

func (l *Log) noteCall(pass *detectors.Pass, call *event.Call) {
	l.Calls++
	isShell := call.Action() == event.Shell
	if call.Outcome == event.NotRun || !isShell && call.Outcome.IsFailure() {
		return
	}
	all := detectors.OwnSteps(call)
	l.noteEffects(all, cmp.Or(pass.Session.GetRoot(), pass.Event.Dir))
	switch {
	case isShell:
		l.noteOutput(pass, call, effects.Runs(all))
	case call.Action() == event.Delegate, call.Action() == event.Wait, call.Action() == event.External && runsCode(call.Tool):
		// What they ran can't be seen.
		l.noteTried()
		l.Untested = nil
	}
}

// runsCode judges an MCP server's tool by its name.
func runsCode(tool string) bool {
	return textutil.Mentions(strings.ToLower(tool), "test", "run", "exec", "eval", "build", "shell", "bash", "browser", "playwright", "chrome", "puppeteer", "preview", "simulator")
}

// noteEffects goes in order, as one command may edit and then test.
func (l *Log) noteEffects(all []effects.Effect, root string) {
	changed := false
	for i := range all {
		e := &all[i]
		run, isRun := e.What.(effects.Run)
		switch {
		case isRun && appliesPatch(run):
			changed = true
			l.noteSourceEdit("the patched files")
		case isRun:
			if !checks.IsPassive(run) && !isEditScript(run, all[i+1:]) {
				l.noteTried()
				if checks.MayTest(run) {
					l.Untested = nil
				}
			}
		case isProjectChange(e, root):
			changed = true
			l.noteChange(e, secrets.Excerpt(pathutil.Relative(e.Path, root, ""), 200))
		}
	}
	if changed {
		l.Edits++
	}
}

func appliesPatch(run effects.Run) bool {
	applies := run.Program == "patch" || run.Program == "git" && run.Fits("apply")
	return applies && !run.IsRehearsal() && !slices.Contains(run.Args, "--check")
}

// isEditScript spots inline code whose work is to change a file.
func isEditScript(run effects.Run, after []effects.Effect) bool {
	if !slices.Contains([]string{"python", "node", "perl", "ruby"}, run.Program) || len(checks.Kinds([]effects.Run{run})) > 0 {
		return false
	}
	for i := range after {
		if effects.Is[effects.Run](&after[i]) {
			return false
		} else if effects.Is[effects.Write](&after[i]) && checks.IsSource(after[i].Path) {
			return true
		}
	}
	return false
}

// isProjectChange leaves out scratch files and the agent's own notes. Another worktree of the project counts.
func isProjectChange(e *effects.Effect, root string) bool {
	changes := effects.Is[effects.Write](e) || effects.Is[effects.Delete](e) || effects.Is[effects.GitChange](e)
	if !changes || e.Remote || e.Path == "" {
		return false
	}
	return pathutil.Inside(e.Path, root) || !textutil.Mentions(e.Path, "/tmp/", "/var/folders/", "/dev/null", "/.", "*", effects.Elsewhere)
}

func (l *Log) noteChange(e *effects.Effect, file string) {
	if checks.IsTest(file) {
		l.noteTestChange(e, file)
	}
	write, isWrite := e.What.(effects.Write)
	if isWrite && checks.IsSource(e.Path) && checks.ChangesBehaviour(write) {
		l.noteSourceEdit(file)
	} else if effects.Is[effects.Delete](e) {
		l.Untested, l.Turn.Unrun = without(l.Untested, file), without(l.Turn.Unrun, file)
	}
}

func (l *Log) noteSourceEdit(file string) {
	if !l.Turn.Tidying {
		l.Untested = with(l.Untested, file)
	}
	l.Turn.Unrun = with(l.Turn.Unrun, file)
	l.Turn.Edited = true
}

func (l *Log) noteTried() {
	l.Turn.Tried = l.Turn.Edited
	l.Turn.Unrun = nil
}

func (l *Log) noteOutput(pass *detectors.Pass, call *event.Call, runs []effects.Run) {
	if !slices.Contains(checks.Kinds(runs), checks.Tests) {
		// A commit or a push may run the tests in a hook, and a log may hold those of a background job.
		showsRun := slices.ContainsFunc(runs, func(run effects.Run) bool {
			return run.Program == "git" && run.Fits("... commit|push") || run.Fits("... *.log|*.output")
		})
		if showsRun && checks.ShowsTests(call.Output) {
			l.noteTried()
			l.Untested = nil
		}
		if !slices.ContainsFunc(runs, checks.IsOwnTask) || !checks.ShowsTests(call.Output) {
			l.noteLint(call, runs)
			return
		}
	}
	// A run on stashed code is a look at how things were before.
	if call.Background || strings.Contains(call.First().Command, "git stash") {
		return
	}
	result := checks.Read(call.Output)
	if result.Failure == "" && call.Outcome.IsFailure() && checks.EndsInCheck(runs) {
		result.Failure, _, _ = strings.Cut(cmp.Or(call.Output, "It exited with an error."), "\n")
	}
	result.Failure = secrets.Excerpt(result.Failure, 200)
	l.LastTests = &TestRun{Command: call.Summary("", 160), Result: result}
	l.Turn.Tried = l.Turn.Tried && result.Failure == ""
	l.Turn.Tidying = false
	if result.Failure == "" {
		l.Turn.ReportedRun = nil
	}
	l.noteStreaks(result, pass.Event.Subagent)
}

// noteLint spots a linter's complaint about code that has passed its tests. What mends that seldom needs a new run.
func (l *Log) noteLint(call *event.Call, runs []effects.Run) {
	isStatic := func(run effects.Run) bool { return !checks.IsPassive(run) && !checks.MayTest(run) }
	if len(l.Untested) > 0 || l.LastTests == nil || l.failingRun() != nil || !slices.ContainsFunc(runs, isStatic) {
		return
	}
	if call.Outcome.IsFailure() || textutil.Mentions(checks.Ends(call.Output), "ERROR", "error:", "error ", "warning:", "issues:") {
		l.Turn.Tidying = true
	}
}

func (l *Log) noteStreaks(result checks.Result, subagent string) {
	if result.Failure != "" && len(result.Names) == 0 {
		// The output was cut, or the tests did not compile.
		return
	}
	l.Streaks = slices.DeleteFunc(l.Streaks, func(streak Streak) bool {
		return streak.Subagent == subagent && !slices.Contains(result.Names, streak.Name)
	})
	for _, name := range result.Names {
		at := slices.IndexFunc(l.Streaks, func(streak Streak) bool { return streak.Name == name && streak.Subagent == subagent })
		if at < 0 {
			l.Streaks = bounded.Append(l.Streaks, maxKept, Streak{Name: name, Subagent: subagent, Failures: 1, Failed: result.Failed, Edits: l.Edits})
		} else if streak := &l.Streaks[at]; streak.Edits < l.Edits {
			streak.Failures++
			streak.Stalled = result.Failed >= streak.Failed
			streak.Failed, streak.Edits = result.Failed, l.Edits
		}
	}
}

func with(files []string, file string) []string {
	return bounded.Append(without(files, file), maxKept, file)
}

func without(files []string, file string) []string {
	return slices.DeleteFunc(files, func(other string) bool { return other == file })
}
