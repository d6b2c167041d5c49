package journal

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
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
	// Since is when the call began, or a little earlier, and Until when it had ended. Other commits, stashes and pushes are not its own.
	Since, Until time.Time
	// HeadMoved says that the project's HEAD may have moved while the call ran.
	HeadMoved bool
}

// Facts returns what a finished call did, without the time and place.
// The call's effects are those from before it ran. Git is asked only if one of them is a commit, a stash or a push,
// or if an unknown program seems to have made one.
func (o *Observer) Facts(ctx context.Context, call *event.Call) []Fact {
	if call.Outcome == event.NotRun || call.Action() != event.Shell && call.Outcome.IsFailure() {
		return nil
	}
	var facts []Fact
	if paths := o.changedPaths(call); len(paths) > 0 {
		facts = append(facts, Fact{Kind: Changed, Paths: Paths(paths)})
	}
	return append(facts, o.gitFacts(ctx, call)...)
}

func (o *Observer) changedPaths(call *event.Call) []string {
	var paths []string
	for i := range call.Effects {
		e := &call.Effects[i]
		write, isWrite := e.What.(effects.Write)
		isKnown := e.Path != "" && !e.Remote && e.Unknown == "" && !strings.Contains(e.Path, effects.FreshName)
		// What a script changed is known from the checkpoints, as its steps may not have run.
		if inScript(e.Origin) || !e.ChangesPath() || !isKnown || isWrite && write.How == effects.Create || pathutil.Inside(e.Path, "/dev") {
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
