package journal

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// maxReflog is how many entries of a reflog are read.
const maxReflog = 50

// gitStep is a git command that a call may have run.
type gitStep struct {
	effects.Run
	effects.Origin
}

// inScript steps may lie on a branch that was not taken, or after a failure. They count only if git shows their result.
func inScript(origin effects.Origin) bool { return origin.File != "" }

func (o *Observer) gitFacts(ctx context.Context, call *event.Call) []Fact {
	var steps []gitStep
	commitSteps, stashSteps := map[string][]gitStep{}, map[string][]gitStep{}
	for _, e := range call.Effects {
		run, isRun := e.What.(effects.Run)
		if !isRun || run.Program != "git" || e.Remote || run.IsRehearsal() {
			continue
		}
		step := gitStep{run, e.Origin}
		steps = append(steps, step)
		switch {
		case run.Fits("commit|cherry-pick|revert"):
			tree := o.treeOf(run)
			commitSteps[tree] = append(commitSteps[tree], step)
		case run.Fits("stash") && !run.Fits("stash list|show|pop|apply|drop|clear|branch"):
			tree := o.treeOf(run)
			stashSteps[tree] = append(stashSteps[tree], step)
		}
	}
	if o.HeadMoved && len(commitSteps) == 0 && mayCommit(call) {
		// The program counts as a loop of commits, as their number is not known.
		commitSteps[o.Place.Root] = []gitStep{{Origin: effects.Origin{InLoop: true}}}
	}
	var commits, stashes []Fact
	for tree, steps := range commitSteps {
		commits = append(commits, o.fromReflog(ctx, tree, Committed, steps)...)
	}
	for tree, steps := range stashSteps {
		stashes = append(stashes, o.fromReflog(ctx, tree, Stashed, steps)...)
	}
	pushes := o.pushes(ctx, call)
	pushes = pushes[:min(len(pushes), MaxPaths)]
	return slices.Concat(skippedHooks(call, steps, len(commits), len(pushes)), commits, stashes, pushes)
}

// mayCommit reports whether a call runs a program that may make any number of commits, as a release tool does.
// A commit during a test run, a build or the like is the person's.
func mayCommit(call *event.Call) bool {
	runs := effects.Runs(call.Effects)
	isUnknown := func(run effects.Run) bool { return run.Program != "git" && !run.Is(effects.Transparent) }
	return slices.ContainsFunc(runs, isUnknown) && !slices.ContainsFunc(runs, func(run effects.Run) bool { return run.Is(effects.Quiet) })
}

// skippedHooks counts a script's commit or push only if each such step left a result, as it is not known which of them ran.
func skippedHooks(call *event.Call, steps []gitStep, commits, pushes int) []Fact {
	allRan := func(verb string, results int) bool {
		return results >= len(slices.DeleteFunc(slices.Clone(steps), func(step gitStep) bool { return !step.Fits(verb) }))
	}
	command := call.First().Command
	var facts []Fact
	for _, step := range steps {
		if !skipsHooks(step.Run, command) {
			continue
		}
		if !inScript(step.Origin) || step.Fits("commit") && allRan("commit", commits) || step.Fits("push") && allRan("push", pushes) {
			facts = append(facts, Fact{Kind: SkippedHooks, Text: effects.Excerpt(call.Effects, cmp.Or(step.Text, command), maxTextLength)})
		}
	}
	return facts
}

func skipsHooks(run effects.Run, command string) bool {
	if !run.Fits("commit|push|merge|rebase|am") {
		return false
	}
	redirected := slices.ContainsFunc(run.Args, func(arg string) bool { return strings.HasPrefix(strings.ToLower(arg), "core.hookspath=") })
	switchedOff := textutil.Mentions(command, "HUSKY=0", "LEFTHOOK=0")
	return redirected || switchedOff || slices.Contains(run.Args, "--no-verify") || run.Fits("commit -n")
}

func (o *Observer) treeOf(run effects.Run) string {
	dir := cmp.Or(run.Dir, o.Place.Root)
	if len(run.Args) > 1 && run.Args[0] == "-C" {
		if dir = path.Join(dir, run.Args[1]); path.IsAbs(run.Args[1]) {
			dir = run.Args[1]
		}
	}
	return pathutil.WorkTree(o.World, dir)
}

// fromReflog returns the commits or stashes that some steps made in a work tree. A command's output and exit code don't tell.
func (o *Observer) fromReflog(ctx context.Context, tree string, kind Kind, steps []gitStep) []Fact {
	repo, ref, limit := git.In(o.World, tree), "HEAD", len(steps)
	if kind == Stashed {
		ref = "refs/stash"
	}
	if slices.ContainsFunc(steps, func(step gitStep) bool { return step.InLoop }) {
		limit = maxReflog
	}
	if tree == "" {
		return nil
	}
	entries, _ := repo.Reflog(ctx, ref, maxReflog)
	var facts []Fact
	for _, entry := range entries {
		if o.postdates(entry.Time) {
			continue
		}
		message := entry.Message
		if kind == Committed {
			if !textutil.StartsWithAny(message, "commit", "cherry-pick", "revert") {
				continue
			}
			_, message, _ = strings.Cut(message, ": ")
		}
		object := path.Join("objects", entry.ID[:2], entry.ID[2:])
		if len(facts) == limit || o.predates(ctx, repo, entry.Time, object) {
			break
		}
		facts = append(facts, Fact{Kind: kind, ID: entry.ID, Text: secrets.Excerpt(message, maxTextLength)})
	}
	slices.Reverse(facts)
	return facts
}

// postdates reports whether an entry of a reflog was made after the call had ended.
func (o *Observer) postdates(entry time.Time) bool { return entry.After(o.Until) }

// predates reports whether an entry of a reflog is older than the call. The entry has only whole seconds,
// so within the call's first second the time of a file that git wrote with it decides.
func (o *Observer) predates(ctx context.Context, repo git.Repo, entry time.Time, gitFile string) bool {
	if entry.Unix() != o.Since.Unix() {
		return entry.Before(o.Since)
	}
	// The times of files lag the clock by up to one tick of the kernel.
	const tick = 10 * time.Millisecond
	info, err := o.World.Lstat(repo.GitPath(ctx, gitFile))
	return err == nil && info.ModTime().Nanosecond() != 0 && info.ModTime().Add(tick).Before(o.Since)
}
