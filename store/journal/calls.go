package journal

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// Bounds on one fact.
const (
	MaxPaths      = 20
	maxPathLength = 300
	maxTextLength = 160
)

// Paths makes the first few of some paths fit to store.
func Paths(paths []string) []string {
	var stored []string
	for _, name := range paths[:min(len(paths), MaxPaths)] {
		stored = append(stored, Path(name))
	}
	return stored
}

// Path makes a path fit to store.
func Path(name string) string { return secrets.Excerpt(name, maxPathLength) }

// Observer reads facts off finished calls.
type Observer struct {
	World project.World
	Place impact.Place
	// AgentDir holds the agent's own plans and notes, which are not work.
	AgentDir string
	// Since is a time before the call began. Older commits and stashes are not its own.
	Since time.Time
}

// Facts returns what a finished call did, without the time and place. It asks git only after a commit or a stash.
func (o *Observer) Facts(ctx context.Context, call *event.Call) []Fact {
	if call.Outcome == event.NotRun || call.Action() != event.Shell && call.Outcome.IsFailure() {
		return nil
	}
	var facts []Fact
	if paths := o.changedPaths(call); len(paths) > 0 {
		facts = append(facts, Fact{Kind: Changed, Paths: Paths(paths)})
	}
	commits, stashes := map[string]int{}, map[string]int{}
	for i := range call.Effects {
		e := &call.Effects[i]
		run, isRun := e.What.(effects.Run)
		if !isRun || run.Program != "git" || e.Remote || run.IsRehearsal() {
			continue
		}
		if skipsHooks(run, call.First().Command) {
			facts = append(facts, Fact{Kind: SkippedHooks, Text: effects.Excerpt(call.Effects, cmp.Or(e.Origin.Text, call.First().Command), maxTextLength)})
		}
		if run.Fits("commit|cherry-pick|revert") {
			commits[o.treeOf(run)]++
		} else if run.Fits("stash") && !run.Fits("stash list|show|pop|apply|drop|clear|branch") {
			stashes[o.treeOf(run)]++
		}
	}
	for tree, count := range commits {
		facts = append(facts, o.fromReflog(ctx, tree, Committed, count)...)
	}
	for tree, count := range stashes {
		facts = append(facts, o.fromReflog(ctx, tree, Stashed, count)...)
	}
	return append(facts, pushes(call)...)
}

func (o *Observer) changedPaths(call *event.Call) []string {
	var paths []string
	for i := range call.Effects {
		e := &call.Effects[i]
		write, isWrite := e.What.(effects.Write)
		isKnown := e.Path != "" && !e.Remote && e.Unknown == "" && !strings.Contains(e.Path, effects.FreshName)
		if !e.ChangesPath() || !isKnown || isWrite && write.How == effects.Create || pathutil.Inside(e.Path, "/dev") {
			continue
		}
		name := impact.Target(o.World, e)
		isOwnNote := pathutil.Inside(name, o.AgentDir) && !pathutil.Inside(name, o.Place.Root) && path.Ext(name) == ".md"
		if !o.Place.IsDisposable(name) && !isOwnNote && !slices.Contains(paths, name) {
			paths = append(paths, name)
		}
		if len(paths) == MaxPaths {
			break
		}
	}
	return paths
}

func skipsHooks(run effects.Run, command string) bool {
	if !run.Fits("commit|push|merge|rebase|am") {
		return false
	}
	redirected := slices.ContainsFunc(run.Args, func(arg string) bool { return strings.HasPrefix(strings.ToLower(arg), "core.hookspath=") })
	return redirected || slices.Contains(run.Args, "--no-verify") || run.Fits("commit -n") || textutil.Mentions(command, "HUSKY=0", "LEFTHOOK=0")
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

// fromReflog returns the latest commits or stashes that were made in a work tree. A command's output and exit code don't tell.
func (o *Observer) fromReflog(ctx context.Context, tree string, kind Kind, most int) []Fact {
	if tree == "" {
		return nil
	}
	ref := "HEAD"
	if kind == Stashed {
		ref = "refs/stash"
	}
	out, _ := o.World.Git(ctx, tree, "log", "--walk-reflogs", "-n", "50", "--date=unix", "--format=%H%x00%gd%x00%gs", ref, "--")
	var facts []Fact
	for line := range strings.Lines(out) {
		fields := strings.SplitN(line, "\x00", 3)
		if len(fields) < 3 || len(facts) == most || reflogTime(fields[1]) < o.Since.Unix() {
			break
		}
		message := fields[2]
		if kind == Committed {
			if !textutil.StartsWithAny(message, "commit", "cherry-pick", "revert") {
				continue
			}
			_, message, _ = strings.Cut(message, ": ")
		}
		facts = append(facts, Fact{Kind: kind, ID: fields[0], Text: secrets.Excerpt(message, maxTextLength)})
	}
	slices.Reverse(facts)
	return facts
}

// reflogTime reads a selector such as HEAD@{1700000000}.
func reflogTime(selector string) int64 {
	_, digits, _ := strings.Cut(strings.TrimSuffix(selector, "}"), "@{")
	seconds, _ := strconv.ParseInt(digits, 10, 64)
	return seconds
}

func pushes(call *event.Call) []Fact {
	var facts []Fact
	forced := false
	for i := range call.Effects {
		e := &call.Effects[i]
		switch what := e.What.(type) {
		case effects.ForcePush:
			forced = true
		case effects.Run:
			forced = what.Fits("push --force-with-lease")
		case effects.Push:
			target := effects.Excerpt(call.Effects, what.Remote+" "+strings.Join(what.Refspecs, " "), maxTextLength)
			facts = append(facts, Fact{Kind: Pushed, Text: target, Forced: forced, Failed: pushFailed(call)})
		}
	}
	return facts[:min(len(facts), MaxPaths)]
}

// pushFailed goes by git's words first, as a pipe hides the exit code and a later step may have set it.
func pushFailed(call *event.Call) bool {
	if textutil.Mentions(call.Output, "failed to push", "rejected]", "Could not read from remote", "unable to access", "has no upstream branch", "No configured push destination") {
		return true
	}
	wentThrough := strings.Contains("\n"+call.Output, "\nTo ") && strings.Contains(call.Output, " -> ")
	return call.Outcome.IsFailure() && !wentThrough
}
