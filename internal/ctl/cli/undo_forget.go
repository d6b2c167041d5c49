package cli

import (
	"context"
	"errors"
	"slices"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
)

func (a *app) forget(ctx context.Context, names []string, force bool) (held error) {
	if len(names) == 0 {
		return errors.New("--forget needs the path of a file or a folder")
	}
	for _, name := range names {
		// What is written through a symlink is saved under the name of its target.
		for _, path := range slices.Compact([]string{storedPath(name), project.Machine{}.Real(storedPath(name))}) {
			purge, err := checkpoint.Forget(ctx, checkpoint.In(a.dirs.State), path, force)
			if err != nil {
				return err
			}
			a.printPurge(path, purge, force)
			if len(purge.Holders) > 0 && !force {
				held = errors.New("not all was purged, as those may be the only copies of other work. " +
					"Bring back what you need, then run this again with --force")
			}
		}
	}
	return held
}

func (a *app) printPurge(path string, purge checkpoint.Purge, force bool) {
	a.printf("Purged %s of %s.\n", textutil.Count(purge.Versions, "version"), a.short(path))
	for _, other := range purge.Alike {
		a.printf("%s had the same content, and lost that copy too.\n", a.short(string(other)))
	}
	for _, holder := range purge.Holders {
		state, place := "It is still in", a.short(holder.Tree)
		if force {
			state = "Purged"
		} else if holder.Unsure {
			state = "It may still be in"
		}
		if holder.Entry != "" {
			place += ", checkpoint " + clean(holder.Entry)
		}
		a.printf("%s the copy of %s (%s).\n", state, clean(holder.Title), place)
	}
	if purge.InGit || files.Exists(path) {
		a.printf("The project or its commits still have it. It will be copied again, unless the policy has it in exclude under [checkpoints].\n")
	}
}
