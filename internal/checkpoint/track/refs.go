package track

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/git"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
)

// refSet is a repository's branches and stashes.
type refSet []checkpoint.RefChange

func readRefs(ctx context.Context, tree string) refSet {
	var refs refSet
	out, _ := git.Output(ctx, tree, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", checkpoint.StashRef)
	hasStashes := false
	for line := range strings.Lines(out) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name == checkpoint.StashRef {
			hasStashes = true
		} else {
			refs = append(refs, checkpoint.RefChange{Tree: checkpoint.Name(tree), Name: name, Commit: commit})
		}
	}
	if hasStashes {
		stashes, _ := git.At(tree).Stashes(ctx)
		for _, stash := range stashes {
			refs = append(refs, stashChange(tree, stash))
		}
	}
	return refs
}

func stashChange(tree string, stash git.Stash) checkpoint.RefChange {
	return checkpoint.RefChange{Tree: checkpoint.Name(tree), Name: checkpoint.StashRef, Commit: stash.ID, Message: secrets.Excerpt(stash.Message, 200)}
}

// has goes by a branch's name, and by a stash's commit.
func (refs refSet) has(ref checkpoint.RefChange) bool {
	return slices.ContainsFunc(refs, func(other checkpoint.RefChange) bool {
		return other.Tree == ref.Tree && other.Name == ref.Name && (ref.Name != checkpoint.StashRef || other.Commit == ref.Commit)
	})
}

// without returns the refs that another set lacks.
func (refs refSet) without(others refSet) refSet {
	return slices.DeleteFunc(slices.Clone(refs), others.has)
}

// pack saves the objects that only the dropped refs lead to, as git prunes those.
func (r *Recorder) pack(ctx context.Context, dropped refSet, limit int64) {
	for i := range dropped {
		ref := &dropped[i]
		args := []string{"rev-list", "--objects", ref.Commit, "--not"}
		for _, other := range dropped {
			if !other.Reset {
				args = append(args, "--exclude="+strings.TrimPrefix(other.Name, "refs/heads/"))
			}
		}
		objects, err := git.Output(ctx, string(ref.Tree), append(args, "--branches", "--tags", "--remotes")...)
		ref.Lost = err != nil || objects != ""
		if !ref.Lost {
			continue
		}
		ref.Pack = r.store.SaveOutput(ctx, string(ref.Tree)+"/.git/"+ref.Name, limit, func(out io.Writer) error {
			return cmp.Or(err, git.Command{Dir: string(ref.Tree), Input: strings.NewReader(objects)}.Run(ctx, out, "pack-objects", "-q", "--stdout"))
		})
	}
}

// plannedRefs saves the branches and stashes that a call is about to drop.
func (r *Recorder) plannedRefs(ctx context.Context, planned []impact.Ref, limit int64) refSet {
	var dropped, applied, reset refSet
	branches := map[string]refSet{}
	for _, ref := range planned {
		if ref.Branch == "" {
			dropped = append(dropped, stashChange(ref.Tree, ref.Stash))
			if ref.Applied {
				applied = append(applied, stashChange(ref.Tree, ref.Stash))
			}
			continue
		}
		if branches[ref.Tree] == nil {
			branches[ref.Tree] = readRefs(ctx, ref.Tree)
		}
		for _, branch := range branches[ref.Tree] {
			switch {
			case branch.Name != "refs/heads/"+ref.Branch:
			case ref.Reset:
				// Most resets lose nothing, so it is packed only after the call.
				branch.Reset = true
				reset = append(reset, branch)
			default:
				dropped = append(dropped, branch)
			}
		}
	}
	r.pack(ctx, dropped, limit)
	for i := range dropped {
		dropped[i].Lost = dropped[i].Lost && !applied.has(dropped[i])
	}
	return append(dropped, reset...)
}

// refChanges lists the refs that a move dropped and created.
func (t *tree) refChanges(ctx context.Context, move repositoryMove) refSet {
	if move.after.head == "" && len(move.after.refs) == 0 {
		// Git could not be read, or the repository is a new one.
		return nil
	}
	changes := move.before.refs.without(move.after.refs)
	t.recorder.pack(ctx, changes, t.project.Settings.File)
	for _, created := range move.after.refs.without(move.before.refs) {
		created.Created = true
		changes = append(changes, created)
	}
	return changes
}

// keptWork is what has just gone into a commit or a stash, and so is not lost.
type keptWork struct{ ids, paths map[string]bool }

// newlyKept adds the files in the commits and stashes that a move made.
func (move repositoryMove) newlyKept(ctx context.Context, kept keptWork) {
	const maxCommits = "50"
	var revisions strings.Builder
	for _, ref := range move.after.refs {
		revisions.WriteString(ref.Commit + "\n")
	}
	if move.after.head != "" {
		revisions.WriteString(move.after.head + "\n")
	}
	for _, ref := range move.before.refs {
		revisions.WriteString("^" + ref.Commit + "\n")
	}
	command := git.Command{Dir: move.after.tree, Input: strings.NewReader(revisions.String())}
	out, _ := command.Output(ctx, "log", "--ignore-missing", "--stdin", "--max-count="+maxCommits, "--format=", "--raw", "--no-abbrev", "--no-renames", "--root", "-m", "-z")
	for _, difference := range git.Differences(out) {
		if difference.NewID != "" {
			kept.ids[difference.NewID], kept.paths[move.after.tree+"/"+difference.Name] = true, true
		}
	}
}
