package journal

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// pushStep is a push that a call may have made.
type pushStep struct {
	effects.Push
	effects.Origin
	run effects.Run
	// tree is "" outside a repository, and on another machine.
	tree   string
	forced bool
}

func (o *Observer) pushSteps(call *event.Call) (steps []pushStep) {
	// A push's effects come in the order Run, ForcePush, DeleteBranch, Push.
	var step pushStep
	for _, e := range call.Effects {
		switch what := e.What.(type) {
		case effects.Run:
			step = pushStep{run: what, forced: what.Fits("push --force-with-lease")}
			continue
		case effects.ForcePush:
			step.forced = true
			continue
		case effects.DeleteBranch:
			step.Push = effects.Push{Remote: what.Remote, Refspecs: []string{deletion + what.Branch}}
		case effects.Push:
			step.Push = what
		default:
			continue
		}
		step.Origin = e.Origin
		if !e.Remote {
			step.tree = pathutil.WorkTree(o.World, cmp.Or(e.Path, o.Place.Root))
		}
		steps = append(steps, step)
	}
	return steps
}

// deletion comes before the name of a ref that a push removes.
const deletion = "--delete "

// isUnnamed spots a ref whose name is not known. The resolver takes that for HEAD, but it may be a tag.
func (s *pushStep) isUnnamed() bool {
	return slices.Equal(s.Refspecs, []string{"HEAD"}) && !slices.Contains(s.run.Args, "HEAD")
}

func (s *pushStep) fact(call *event.Call) Fact {
	refs := strings.Join(s.Refspecs, " ")
	for _, arg := range s.run.Args {
		if s.isUnnamed() && strings.ContainsAny(arg, "$`") {
			refs = arg
		}
	}
	target := effects.Excerpt(call.Effects, s.Remote+" "+refs, maxTextLength)
	return Fact{Kind: Pushed, Text: target, Forced: s.forced && !strings.HasPrefix(refs, deletion)}
}

// pushes takes a typed push at its word. One that may not have run, or that only a program could have made, must have left a trace.
func (o *Observer) pushes(ctx context.Context, call *event.Call) (facts []Fact) {
	steps := o.pushSteps(call)
	if len(steps) == 0 && mayCommit(call) && (o.HeadMoved || printsPush(call)) {
		// Its output alone is no proof, as it may be a log of another machine's.
		return o.trackedPushes(ctx, git.In(o.World, o.Place.Root))
	}
	if !mayHaveSkipped(call, steps) {
		for _, step := range steps {
			fact := step.fact(call)
			fact.Failed = pushFailed(call)
			facts = append(facts, fact)
		}
		return facts
	}

	asked := map[string]bool{"": true}
	for _, step := range steps {
		if !asked[step.tree] {
			asked[step.tree] = true
			facts = append(facts, o.trackedPushes(ctx, git.In(o.World, step.tree))...)
		}
	}
	facts = append(facts, printedPushes(call, facts)...)
	for _, step := range steps {
		if len(facts) < len(steps) && o.mayBeUntraced(ctx, call, &step) {
			fact := step.fact(call)
			fact.Unconfirmed = true
			facts = append(facts, fact)
		}
	}
	return facts
}

// mayHaveSkipped is for a script, and for a line such as `make test && git push; git status`, where neither git's words nor the exit code tell.
func mayHaveSkipped(call *event.Call, steps []pushStep) bool {
	if slices.ContainsFunc(steps, func(step pushStep) bool { return inScript(step.Origin) }) {
		return true
	}
	isLocal := slices.ContainsFunc(steps, func(step pushStep) bool { return step.tree != "" })
	if line := call.First().Command; !isLocal || !strings.ContainsAny(line, ";\n") && !strings.Contains(line, "||") {
		return false
	}
	runs := effects.Runs(call.Effects)
	at := slices.IndexFunc(runs, func(run effects.Run) bool { return run.Program == "git" && run.Fits("push") })
	return at > 0 && at < len(runs)-1 && !printsPush(call) && !pushFailed(call)
}

// diversion matches a pipe, or a redirection to a file.
var diversion = phrase.Lazy(`>[^&]|[^|]\|[^|]`)

// mayBeUntraced reports whether a step could have pushed with no sign of it. Git keeps none of a tag, a deletion or a push to a URL.
func (o *Observer) mayBeUntraced(ctx context.Context, call *event.Call, step *pushStep) bool {
	isDiverted := diversion().MatchString(step.Text+" "+call.First().Command) && !printsPush(call)
	isSilenced := isDiverted || step.run.Fits("push -q|--quiet") || strings.Contains(step.Text, "/dev/null")
	if !isSilenced || step.tree == "" {
		return false
	}
	repo := git.In(o.World, step.tree)
	source := "HEAD"
	if len(step.Refspecs) > 0 {
		source, _, _ = strings.Cut(strings.TrimPrefix(step.Refspecs[0], "+"), ":")
	}
	if repo.Resolve(ctx, "refs/tags/"+strings.TrimPrefix(source, "refs/tags/")) != "" {
		return true
	}
	isBranch := !step.isUnnamed() && repo.Resolve(ctx, source) != ""
	isTracked := step.Remote == "" || repo.Config(ctx, "remote."+step.Remote+".fetch") != ""
	// If the call failed, only a tag that it had made suggests that it got this far.
	return (!isBranch || !isTracked || step.run.Fits("push --follow-tags|--tags")) && !pushFailed(call)
}

// trackedPushes are those that moved a remote-tracking branch during the call.
func (o *Observer) trackedPushes(ctx context.Context, repo git.Repo) []Fact {
	var facts []Fact
	seen := map[string]bool{}
	for _, push := range repo.Pushes(ctx, MaxPaths) {
		if seen[push.Ref] || path.Base(push.Ref) == "HEAD" || o.postdates(push.Time) || o.predates(ctx, repo, push.Time, "logs/"+push.Ref) {
			continue
		}
		seen[push.Ref] = true
		target := strings.Replace(strings.TrimPrefix(push.Ref, "refs/remotes/"), "/", " ", 1)
		facts = append(facts, Fact{Kind: Pushed, ID: push.ID, Text: secrets.Excerpt(target, maxTextLength), Forced: repo.WasForced(ctx, push)})
	}
	slices.Reverse(facts)
	return facts
}

// pushedRef matches git's line for one ref: its flag, and its name on the remote.
var pushedRef = phrase.Lazy(`^ ([ *+!-]) (?:\[[a-z ]+\]|[0-9a-f]+\.\.\.?[0-9a-f]+) +(?:\S+ -> )?(\S+)`)

// printedPushes are those that only git's output shows: a tag, a deletion, a push to a URL, or a push that failed.
func printedPushes(call *event.Call, tracked []Fact) []Fact {
	// A dry run prints the same lines.
	isDryRun := func(run effects.Run) bool { return run.Program == "git" && run.Fits("push --dry-run", "push -n") }
	if slices.ContainsFunc(effects.Runs(call.Effects), isDryRun) {
		return nil
	}
	var facts []Fact
	remote, anyFailed := "", false
	for line := range strings.Lines(call.Output) {
		if url, found := strings.CutPrefix(line, "To "); found {
			remote = strings.TrimSpace(url)
		} else if !strings.HasPrefix(line, " ") {
			// git fetch lists refs in the same way, under "From".
			remote = ""
		}
		match := pushedRef().FindStringSubmatch(line)
		if remote == "" || match == nil {
			continue
		}
		flag, name := match[1], match[2]
		if flag == "-" {
			name = deletion + name
		}
		if flag == "!" || !slices.ContainsFunc(tracked, func(push Fact) bool { return strings.HasSuffix(push.Text, " "+name) }) {
			target := effects.Excerpt(call.Effects, remote+" "+name, maxTextLength)
			facts = append(facts, Fact{Kind: Pushed, Text: target, Forced: flag == "+", Failed: flag == "!"})
			anyFailed = anyFailed || flag == "!"
		}
	}
	if !anyFailed && textutil.Mentions(call.Output, pushErrors...) {
		facts = append(facts, Fact{Kind: Pushed, Failed: true})
	}
	return facts
}

// pushErrors come only from a push, and remoteErrors also from a fetch.
var (
	pushErrors   = []string{"failed to push", "has no upstream branch", "No configured push destination"}
	remoteErrors = []string{"rejected]", "Could not read from remote", "unable to access"}
)

// pushFailed goes by git's words first, as a pipe hides the exit code and a later step may have set it.
func pushFailed(call *event.Call) bool {
	if textutil.Mentions(call.Output, pushErrors...) || textutil.Mentions(call.Output, remoteErrors...) {
		return true
	}
	return call.Outcome.IsFailure() && !printsPush(call)
}

func printsPush(call *event.Call) bool {
	return textutil.Mentions(call.Output, " -> ", " - [deleted]") && strings.Contains("\n"+call.Output, "\nTo ")
}
