package journal

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// pushes takes a typed push at its word. One that may not have run, or that only a program could have made, must have left a trace.
func (o *Observer) pushes(ctx context.Context, call *event.Call) []Fact {
	var planned []Fact
	trees := map[string]bool{}
	// A push's effects come in the order Run, ForcePush, Push.
	forced, anyInScript := false, false
	for _, e := range call.Effects {
		switch what := e.What.(type) {
		case effects.ForcePush:
			forced = true
		case effects.Run:
			forced = what.Fits("push --force-with-lease")
		case effects.Push:
			target := effects.Excerpt(call.Effects, what.Remote+" "+strings.Join(what.Refspecs, " "), maxTextLength)
			planned = append(planned, Fact{Kind: Pushed, Text: target, Forced: forced, Failed: pushFailed(call)})
			anyInScript = anyInScript || inScript(e.Origin)
			if !e.Remote {
				trees[pathutil.WorkTree(o.World, cmp.Or(e.Path, o.Place.Root))] = true
			}
		}
	}
	if len(planned) == 0 && mayCommit(call) && (o.HeadMoved || printsPush(call)) {
		// Its output alone is no proof, as it may be a log of another machine's.
		return o.trackedPushes(ctx, git.In(o.World, o.Place.Root))
	}
	if !anyInScript && (len(trees) == 0 || !mayHaveSkippedPush(call)) {
		return planned
	}
	delete(trees, "")
	var tracked []Fact
	for _, tree := range slices.Sorted(maps.Keys(trees)) {
		tracked = append(tracked, o.trackedPushes(ctx, git.In(o.World, tree))...)
	}
	return append(tracked, printedPushes(call, tracked)...)
}

// mayHaveSkippedPush is for a line such as `make test && git push; git status`, where neither git's words nor the exit code tell.
func mayHaveSkippedPush(call *event.Call) bool {
	if line := call.First().Command; !strings.ContainsAny(line, ";\n") && !strings.Contains(line, "||") {
		// The exit code does tell, and the quiet push of a tag or to a URL leaves no other trace.
		return false
	}
	runs := effects.Runs(call.Effects)
	at := slices.IndexFunc(runs, func(run effects.Run) bool { return run.Program == "git" && run.Fits("push") })
	return at > 0 && at < len(runs)-1 && !strings.Contains(call.Output, " -> ") && !pushFailed(call)
}

// trackedPushes are those that moved a remote-tracking branch during the call.
func (o *Observer) trackedPushes(ctx context.Context, repo git.Repo) []Fact {
	log := repo.Ask(ctx, "log", "--walk-reflogs", "--remotes", "--grep-reflog=^update by push",
		"--max-count="+strconv.Itoa(MaxPaths), "--date=unix", "--format=%H %gd", "--")
	var facts []Fact
	seen := map[string]bool{}
	for line := range strings.Lines(log) {
		// A line looks like: 3fa9c1d2... origin/main@{1700000000}
		id, selector, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, digits, _ := strings.Cut(strings.TrimSuffix(selector, "}"), "@{")
		name = strings.TrimPrefix(strings.TrimPrefix(name, "refs/"), "remotes/")
		seconds, _ := strconv.ParseInt(digits, 10, 64)
		ref := "refs/remotes/" + name
		if seen[ref] || path.Base(ref) == "HEAD" || o.postdates(seconds) || o.predates(ctx, repo, seconds, "logs/"+ref) {
			continue
		}
		seen[ref] = true
		dropped := repo.Ask(ctx, "rev-list", "--max-count=1", ref+"@{1}", "^"+id, "--")
		target := secrets.Excerpt(strings.Replace(name, "/", " ", 1), maxTextLength)
		facts = append(facts, Fact{Kind: Pushed, ID: id, Text: target, Forced: dropped != ""})
	}
	slices.Reverse(facts)
	return facts
}

// pushedRef matches git's line for one ref: its flag, and its name on the remote.
var pushedRef = phrase.Lazy(`^ ([ *+!]) (?:\[[a-z ]+\]|[0-9a-f]+\.\.\.?[0-9a-f]+) +\S+ -> (\S+)`)

// printedPushes are those that only git's output shows: a tag, a push to a URL, or a push that failed.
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
	return strings.Contains(call.Output, " -> ") && strings.Contains("\n"+call.Output, "\nTo ")
}
