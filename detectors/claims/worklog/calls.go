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
	pb "guardrails/proto/guardrails/v1"
)

func (l *Log) noteCall(pass *detectors.Pass, call *event.Call) {
	l.Calls++
	isShell := call.Action() == event.Shell
	all := detectors.OwnSteps(call)
	runs := effects.Runs(all)
	isActive := slices.ContainsFunc(runs, func(run effects.Run) bool { return !checks.IsPassive(run) })
	if isActive && (call.Outcome == event.NotRun || checks.CouldNotStart(call.Output)) {
		l.Turn.Uncheckable = true
	}
	if call.Outcome == event.NotRun || !isShell && call.Outcome.IsFailure() {
		return
	}
	l.noteEffects(all, cmp.Or(pass.Session.GetRoot(), pass.Event.Dir))
	switch {
	case isShell:
		l.noteRun(call, runs, pass.Event.Subagent)
		l.noteSteps(call, runs, pass.Event.Subagent)
	case call.Action() == event.Delegate:
		// It may have run anything. But most subagents only read, so a complaint stands until one is seen to run something.
		l.Turn.Tried, l.Turn.Unrun = l.Turn.Edited, nil
		l.Untested, l.FailedSteps = nil, nil
	case call.Action() == event.Wait, call.Action() == event.External && runsCode(call.Tool):
		// What they ran can't be seen.
		l.noteTried()
		l.Untested, l.FailedSteps = nil, nil
	case call.Action() == event.External:
		// A server's tool may do the step that its name tells of.
		l.FailedSteps = slices.DeleteFunc(l.FailedSteps, func(run *pb.CheckRun) bool {
			return textutil.Mentions(strings.ToLower(call.Tool), append([]string{cmp.Or(run.Step, " ")}, run.Names...)...)
		})
	}
}

// runsCode judges an MCP server's tool by its name.
func runsCode(tool string) bool {
	return textutil.Mentions(strings.ToLower(tool),
		"test", "run", "exec", "eval", "build", "shell", "bash", "browser", "playwright", "chrome", "puppeteer", "preview", "simulator")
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
		case isRun && triesCode(run, all[i+1:]):
			l.noteTried()
			if checks.MayTest(run) {
				l.Untested = nil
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

// triesCode reports whether a run may show how the code behaves, given the effects after it. An inline script that edits does not.
func triesCode(run effects.Run, after []effects.Effect) bool {
	if slices.Contains([]string{"python", "node", "perl", "ruby"}, run.Program) && !run.Is(effects.Tests|effects.Builds) {
		for i := 0; i < len(after) && !effects.Is[effects.Run](&after[i]); i++ {
			if effects.Is[effects.Write](&after[i]) && checks.IsSource(after[i].Path) {
				return false
			}
		}
	}
	return !checks.IsPassive(run)
}

// ChangedFile returns a file of the project whose behaviour a call changes before it runs anything, or "".
func ChangedFile(call *event.Call, root string) string {
	all := detectors.OwnSteps(call)
	for i := range all {
		e := &all[i]
		if run, isRun := e.What.(effects.Run); isRun && appliesPatch(run) {
			return "the patched files"
		} else if isRun && triesCode(run, all[i+1:]) {
			return ""
		}
		write, isWrite := e.What.(effects.Write)
		if isWrite && isProjectChange(e, root) && checks.ChangesBehaviour(write) && !checks.IsAside(pathutil.Relative(e.Path, root, "")) {
			return secrets.Excerpt(pathutil.Relative(e.Path, root, ""), 200)
		}
	}
	return ""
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
	l.Turn.Unrun, l.Turn.Repeated = nil, false
	l.HasRun = true
}

func with(files []string, file string) []string {
	return bounded.Append(without(files, file), maxKept, file)
}

func without(files []string, file string) []string {
	return slices.DeleteFunc(files, func(other string) bool { return other == file })
}
