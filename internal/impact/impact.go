// Package impact looks at the disk to say what a call's effects would change, and what of that git can't give back.
// It knows no policy: the rules decide what to ask about, and the checkpoints what to save.
package impact

import (
	"context"
	"path"
	"slices"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
)

// maxFiles ends the listing of what one call would destroy.
const maxFiles = 20_000

// File is a file, a symlink or a folder that an effect would destroy.
type File struct {
	Path  string
	Worth Worth
	// InGit are the ids of the versions of it that git would still have.
	InGit []string
	// Staged is the id of a version that is only in the index, and StagedMode its mode there.
	Staged, StagedMode string
	// Stashed is the id of a version that is only in a stash.
	Stashed string
}

// Loss is what one effect destroys.
type Loss struct {
	Files []File
	// Repositories are the work trees whose .git folder would go.
	Repositories []string
	// Unpushed names one of those that has commits or stashes which exist nowhere else.
	Unpushed string
	// Output are the folders of build output and caches that go too, and that Files leaves out.
	Output []string
	// Partial is set when some files that are no work were left out of the list.
	Partial bool
	// Unsure is set when the search failed or was cut short.
	Unsure bool
}

// Work returns the files that exist nowhere else.
func (l *Loss) Work() []File {
	return slices.DeleteFunc(slices.Clone(l.Files), func(file File) bool { return file.Worth != Work })
}

// Assessor answers for the effects of one call, and asks git each question only once.
type Assessor struct {
	Place
	// Picture, if set, saves runs of git.
	Picture Picture
	// Environment has those of the agent's variables that are known. Only Plan reads it.
	Environment map[string]string

	world   project.World
	dir     string
	effects []effects.Effect

	losses   map[*effects.Effect]*Loss
	targets  map[*effects.Effect][]string
	statuses map[string]*status
	// deleteStatuses has, by work tree, the status that covers the targets of all the call's deletes.
	deleteStatuses map[string]scopedStatus
	listed         int
}

// New returns an Assessor for the effects of a call that is made in dir.
func New(world project.World, place Place, dir string, all []effects.Effect) *Assessor {
	return &Assessor{
		Place: place, world: world, dir: dir, effects: all,
		losses: map[*effects.Effect]*Loss{}, targets: map[*effects.Effect][]string{}, statuses: map[string]*status{},
		deleteStatuses: map[string]scopedStatus{},
	}
}

// Of returns what one of the call's effects would destroy. When the context ends, the answer is Unsure.
func (a *Assessor) Of(ctx context.Context, e *effects.Effect) *Loss {
	if loss := a.losses[e]; loss != nil {
		return loss
	}
	loss := &Loss{}
	switch what := e.What.(type) {
	case effects.Delete, effects.Write:
		a.deleted(ctx, loss, e)
	case effects.Discard:
		a.discarded(ctx, loss, e, what)
	}
	a.losses[e] = loss
	return loss
}

// Target is the real path that an effect is on. A symlink at its end is followed only by effects that follow it.
func Target(world project.World, e *effects.Effect) string {
	switch e.What.(type) {
	case effects.Delete, effects.Move:
		return withRealFolder(world, e.Path)
	}
	return pathutil.TrueCase(world, world.Real(e.Path))
}

func withRealFolder(world project.World, name string) string {
	return pathutil.TrueCase(world, path.Join(world.Real(path.Dir(name)), path.Base(name)))
}

// Targets are the real paths that an effect is on, with a glob expanded.
func (a *Assessor) Targets(ctx context.Context, e *effects.Effect) []string {
	targets, done := a.targets[e]
	if done || e.Remote || e.Path == "" {
		return targets
	}
	if !e.Glob {
		targets = []string{Target(a.world, e)}
	} else {
		for _, match := range pathutil.ExpandSkipping(ctx, a.world, e.Path, func(name string) bool { return a.IsWorthless(ctx, name) }) {
			if len(targets) > maxFiles && ctx.Err() != nil {
				break
			}
			targets = append(targets, Target(a.world, &effects.Effect{What: e.What, Target: effects.Target{Path: match}}))
		}
	}
	a.targets[e] = targets
	return targets
}

// add reports whether the search should go on. Past maxFiles it lists only work, up to as much again.
func (a *Assessor) add(loss *Loss, file File) bool {
	if a.listed >= maxFiles {
		if file.Worth != Work {
			loss.Partial = true
			return true
		} else if a.listed >= 2*maxFiles {
			loss.Unsure = true
			return false
		}
	}
	a.listed++
	loss.Files = append(loss.Files, file)
	return true
}
