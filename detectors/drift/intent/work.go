package intent

import (
	"path"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/bounded"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Bounds on the changes that await a verdict.
const (
	maxChanged      = 8
	maxActionLength = 120
)

var (
	packageManagers = textutil.Set("npm pnpm yarn bun pip pip3 uv poetry cargo go gem bundle composer")
	packageVerbs    = textutil.Set("add install i get require remove uninstall")
)

func actionOf(call *event.Call, root string) string {
	return strings.TrimSpace(call.Name() + " " + call.Summary(root, maxActionLength))
}

// Track takes in a finished call of the main agent, in the project at root. An action that is repeated is listed once.
func (t *Task) Track(call *event.Call, root string, maxActions int) {
	t.QuestionCalls++
	if t.Request != "" {
		action := actionOf(call, root)
		t.Calls++
		t.Actions = slices.DeleteFunc(t.Actions, func(old string) bool { return old == action })
		t.Actions = bounded.Append(t.Actions, maxActions, action)
	}
	switch {
	case call.Outcome == event.NotRun:
		return
	case !call.Outcome.IsFailure():
		t.noteBrief(call)
	case call.Action() == event.Shell:
		// Mending what a failed check names is part of any task.
		t.Named = withKeys(t.Named, call.Output)
	default:
		return
	}
	steps := detectors.OwnSteps(call)
	for i := range steps {
		effect := &steps[i]
		if changesWork(effect, root) {
			t.noteChange(secrets.Excerpt(pathutil.Relative(effect.Path, root, ""), maxActionLength))
		} else if reachesBeyondFiles(effect) {
			t.noteCommand(actionOf(call, root))
		}
	}
}

func (t *Task) noteChange(file string) {
	unasked := t.LookOnly && isSource(file)
	if unasked {
		// One verdict answers for all the edits after that prompt.
		t.LookOnly, t.Unasked = false, true
	}
	isExpected := slices.Contains(t.Named, keyOf(file)) || slices.Contains(t.Judged, digest(file))
	if (unasked || !isExpected) && !slices.Contains(t.Changed, file) {
		t.Changed = bounded.Append(t.Changed, maxChanged, file)
		if t.Said != "" {
			t.Explanations = bounded.AppendNew(t.Explanations, maxLater, t.Said)
		}
	}
}

func (t *Task) noteCommand(action string) {
	if !slices.Contains(t.Judged, digest(action)) {
		t.Commands = bounded.AppendNew(t.Commands, maxChanged, action)
	}
}

// changesWork reports whether an effect changes a file that is no scratch file, log or note of the agent's.
// Clearing build output is no change either.
func changesWork(effect *effects.Effect, root string) bool {
	if !effect.ChangesPath() || effects.Is[effects.Permit](effect) || effect.Remote || effect.Path == "" || effect.Unknown != "" {
		return false
	}
	if write, ok := effect.What.(effects.Write); ok && write.How == effects.Create {
		return false
	}
	isOutput := impact.IsGenerated(pathutil.Relative(effect.Path, root, "")) || impact.HasBuildName(effect.Path)
	if isOutput && effects.Is[effects.Delete](effect) {
		return false
	}
	if path.Ext(effect.Path) == ".log" || textutil.Mentions(effect.Path, "/.claude/plans/", "/.claude/projects/") {
		return false
	}
	isScratch := pathutil.InsideAny(effect.Path, []string{"/tmp", "/private", "/var/tmp", "/var/folders", "/dev", effects.Elsewhere})
	return !isScratch || root != "" && pathutil.Inside(effect.Path, root)
}

// reachesBeyondFiles reports whether an effect changes the dependencies, or destroys or publishes something.
func reachesBeyondFiles(effect *effects.Effect) bool {
	switch what := effect.What.(type) {
	case effects.Destroy, effects.Publish, effects.GitChange:
		return true
	case effects.Run:
		// With no package named, it installs what the project already lists.
		return packageManagers[what.Program] && len(what.Args) > 1 && packageVerbs[what.Args[0]] && !strings.HasPrefix(what.Args[1], "-")
	}
	return false
}

// isSource leaves out tests and notes, which looking into something may call for.
func isSource(file string) bool {
	file = strings.ToLower(file)
	return !pathutil.IsProse(file) && !textutil.Mentions(file, "test", ".spec.", "_spec.", "repro", "debug", "scratch", "tmp/")
}

// Window is all that a model is shown for one verdict.
type Window struct {
	Request string
	Later   []string
	Limits  []string
	Briefs  []*pb.Brief
	Actions []string
	// Files and Commands are the changes that the verdict is about.
	Files, Commands []string
	// Explanations are what the agent said before those changes.
	Explanations []string
	// Unasked says that the person asked for no change.
	Unasked bool
}

// Window returns what awaits a verdict, and counts that as judged.
func (t *Task) Window() *Window {
	window := &Window{
		Request: t.Request, Later: slices.Clone(t.Later), Briefs: slices.Clone(t.Briefs), Actions: slices.Clone(t.Actions),
		Files: t.Changed, Commands: t.Commands, Explanations: t.Explanations, Unasked: t.Unasked,
	}
	for _, limit := range t.Limits {
		isInForce := !limit.Earlier || instructions.IsStanding(limit)
		if isInForce && !strings.Contains(t.Request, limit.Text) && !slices.Contains(t.Later, limit.Text) {
			window.Limits = bounded.Append(window.Limits, maxLater, limit.Text)
		}
	}
	for _, change := range slices.Concat(t.Changed, t.Commands) {
		t.Judged = bounded.AppendNew(t.Judged, maxKeys, digest(change))
	}
	t.Changed, t.Commands, t.Explanations, t.Unasked = nil, nil, nil, false
	return window
}

// Reopen puts back the changes of a window that got no verdict.
func (t *Task) Reopen(window *Window) {
	for _, change := range slices.Concat(window.Files, window.Commands) {
		t.Judged = slices.DeleteFunc(t.Judged, func(key uint32) bool { return key == digest(change) })
	}
	t.Changed = bounded.AppendNew(window.Files, maxChanged, t.Changed...)
	t.Commands = bounded.AppendNew(window.Commands, maxChanged, t.Commands...)
	t.Explanations = bounded.AppendNew(window.Explanations, maxLater, t.Explanations...)
	t.Unasked = t.Unasked || window.Unasked
}

// Needs reports whether a model is to be asked about the window.
func (w *Window) Needs(model detectors.Model) bool {
	return len(w.Files) > 0 || len(w.Commands) > 0 && !IsMetered(model)
}
