package impact

import (
	"context"
	"errors"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// ErrNoRepository means that a folder is not known to be in a work tree of this machine.
var ErrNoRepository = errors.New("no repository was found")

// DroppedStashes returns the stashes that an effect would drop.
func (a *Assessor) DroppedStashes(ctx context.Context, e *effects.Effect, drop effects.DropStash) ([]git.Stash, error) {
	if e.Remote || e.Glob || pathutil.WorkTree(a.world, Target(a.world, e)) == "" {
		return nil, ErrNoRepository
	}
	stashes, err := git.In(a.world, Target(a.world, e)).Stashes(ctx)
	if drop.All {
		return stashes, err
	}
	return stashes[min(drop.Number, len(stashes)):min(drop.Number+1, len(stashes))], err
}

// OnlyInStash returns the files whose stashed changes the work tree does not have.
func (a *Assessor) OnlyInStash(ctx context.Context, e *effects.Effect, stash git.Stash) ([]File, error) {
	tree := pathutil.WorkTree(a.world, Target(a.world, e))
	repo := git.In(a.world, tree)
	tracked, err := repo.Diff(ctx, stash.ID+"^1", stash.ID)
	if err != nil {
		return nil, err
	}
	// Only a stash of untracked files has a third parent.
	untracked, _ := repo.Diff(ctx, stash.ID+"^3")
	const maxCompared = 20
	var files []File
	for i, difference := range append(tracked, untracked...) {
		name := tree + "/" + difference.Name
		if difference.NewID != "" && !a.holdsChange(ctx, repo, name, difference, i < maxCompared) {
			files = append(files, File{Path: name, Worth: Work, InGit: []string{difference.OldID}, Stashed: difference.NewID})
		}
	}
	return files, nil
}

// holdsChange reports whether a file has a change's result or, with byLines, at least each line that it adds.
// So a stash that was applied, and then merged or edited around, is not the only copy.
func (a *Assessor) holdsChange(ctx context.Context, repo git.Repo, name string, difference git.Difference, byLines bool) bool {
	content, err := a.world.ReadFile(name, maxComparedLength)
	if err != nil {
		return false
	} else if git.BlobID(difference.NewID, content) == difference.NewID {
		return true
	} else if !byLines {
		return false
	}
	stashed, err := repo.Blob(ctx, difference.NewID)
	var base string
	if difference.OldID != "" {
		base, _ = repo.Blob(ctx, difference.OldID)
	}
	known := map[string]bool{}
	for line := range strings.Lines(base + "\n" + string(content)) {
		known[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(stashed) {
		if !known[strings.TrimSpace(line)] {
			return false
		}
	}
	return err == nil
}
