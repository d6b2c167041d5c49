package undo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
)

// stagedSteps bring back the versions that were only in the index.
func (p *planner) stagedSteps() []*Step {
	var steps []*Step
	for _, name := range slices.Sorted(maps.Keys(p.staged)) {
		first, tree := p.staged[name][0], p.workTreeOf(name)
		if !p.isWanted(name) || !slices.Contains(p.undone(), first.entry) || p.Entry == nil && p.wroteItself(name, first.Before.ID) {
			continue
		}
		step := &Step{Path: name, Action: Restore, Target: first.Before, Staged: true}
		switch last := p.staged[name][len(p.staged[name])-1]; {
		case tree == nil:
			step.Action, step.Reason = Error, "its repository is gone"
		case tree.index()[name].ID == first.Before.ID:
			step.Action = Unchanged
		case p.reader(p.ctx).Gap(first.Before) != "":
			step.Action, step.Reason = NoCopy, p.reader(p.ctx).Gap(first.Before).Reason()
		case !first.Before.InStore() && p.reader(p.ctx).Copy(io.Discard, first.Before) != nil:
			// Git would take the id of a pruned blob into the index, and then fail at each commit.
			step.Action, step.Reason = NoCopy, git.ErrMissing.Error()
		case !p.Force && tree.hasStaged(name) && (last.After == nil || last.After.ID != tree.index()[name].ID):
			step.Action = Newer
		}
		if step.Action == Restore {
			step.indexed = tree.indexedVersion(name)
		}
		steps = append(steps, step)
	}
	return steps
}

// wroteItself reports whether the session gave a file some content, which then was not there before the session.
func (p *planner) wroteItself(name, id string) bool {
	return slices.ContainsFunc(p.chains[name], func(l historyItem) bool { return l.After != nil && l.After.ID == id })
}

func (t *workTree) indexedVersion(name string) checkpoint.Version {
	entry, tracked := t.index()[name]
	mode, err := strconv.ParseUint(strings.TrimPrefix(entry.Mode, "100"), 8, 9)
	if !tracked || err != nil {
		return checkpoint.Version{}
	}
	repository := checkpoint.Name(project.Find(t.root).Repository)
	return checkpoint.Version{Kind: checkpoint.File, Mode: fs.FileMode(mode), ID: entry.ID, Repository: repository}
}

func (t *workTree) hasStaged(name string) bool {
	status, differs := t.status()[name]
	return t.status() == nil || differs && status.Staged != git.Unchanged
}

// refSteps bring back the branches and stashes that are gone. A session's undo leaves out those that the session made.
func (p *planner) refSteps() []*RefStep {
	var steps []*RefStep
	seen := map[string]bool{}
	for _, entry := range p.undone() {
		for _, ref := range entry.Refs {
			key := string(ref.Tree) + "\x00" + ref.Title()
			if !seen[key] && !ref.Created && isCommitID(ref.Commit) && strings.HasPrefix(ref.Name, "refs/") {
				steps = append(steps, p.refStep(ref))
			}
			seen[key] = true
		}
	}
	// Stashes are listed from the newest, and must be stored from the oldest.
	slices.Reverse(steps)
	return steps
}

func (p *planner) refStep(ref checkpoint.RefChange) *RefStep {
	step := &RefStep{RefChange: ref, Action: Restore}
	repo := git.At(string(ref.Tree))
	if ref.Name == checkpoint.StashRef {
		if repo.HasStash(p.ctx, ref.Commit) {
			step.Action = Unchanged
		}
		return step
	}
	now := repo.Resolve(p.ctx, step.Name)
	if ref.Reset && now != "" && now != ref.Commit {
		step.Name += fmt.Sprintf("-%.7s", ref.Commit)
		step.Reason = "a new name, as " + ref.Title() + " is not moved"
		now = repo.Resolve(p.ctx, step.Name)
	}
	switch now {
	case "":
	case ref.Commit:
		step.Action = Unchanged
	default:
		step.Action, step.Reason = Skip, "a branch of that name exists; it was at "+ref.Commit
	}
	return step
}

// movedHeads lists the work trees whose HEAD is no longer where it was before the calls.
func (p *planner) movedHeads() []checkpoint.Head {
	var moved []checkpoint.Head
	for _, entry := range p.undone() {
		for _, head := range entry.Heads {
			if head.Before != "" && !slices.ContainsFunc(moved, func(other checkpoint.Head) bool { return other.Tree == head.Tree }) {
				moved = append(moved, head)
			}
		}
	}
	return slices.DeleteFunc(moved, func(head checkpoint.Head) bool {
		return git.At(string(head.Tree)).Head(p.ctx) == head.Before
	})
}

// restoreRefs unpacks all first, as one ref's commits may rest on another's.
func (u *Undoer) restoreRefs(ctx context.Context, steps []*RefStep) {
	for _, step := range steps {
		var pack bytes.Buffer
		if step.Action != Unchanged && step.Pack.InStore() && u.store.Copy(&pack, step.Pack) == nil {
			// Git may still have the objects, so a failure shows only when the ref is made.
			_, _ = git.Command{Dir: string(step.Tree), Input: &pack}.Output(ctx, "unpack-objects", "-q")
		}
	}
	for _, step := range steps {
		if step.Action != Restore {
			continue
		}
		// With an empty old value, git refuses to move a ref that exists.
		args := []string{"update-ref", "-m", "guardrailsctl undo", step.Name, step.Commit, ""}
		if step.Name == checkpoint.StashRef {
			args = []string{"stash", "store", "--message=" + step.Message, step.Commit}
		}
		if _, err := git.Output(ctx, string(step.Tree), args...); err != nil {
			step.Action, step.Reason = Error, err.Error()
		}
	}
}

// restoreIndexes puts versions into each index with two runs of git.
func (u *Undoer) restoreIndexes(ctx context.Context, steps []*Step) {
	byTree := map[string][]*Step{}
	for _, step := range steps {
		if step.Staged && step.Action == Restore {
			tree := pathutil.WorkTree(pathutil.OS{}, path.Dir(step.Path))
			byTree[tree] = append(byTree[tree], step)
		}
	}
	for tree, steps := range byTree {
		if err := u.restoreIndex(ctx, tree, steps); err != nil {
			for _, step := range steps {
				step.Action, step.Reason = Error, err.Error()
			}
		}
	}
}

func (u *Undoer) restoreIndex(ctx context.Context, tree string, steps []*Step) error {
	var blobs, entries bytes.Buffer
	for _, step := range steps {
		var content bytes.Buffer
		if step.Target.InStore() {
			if err := u.reader(ctx).Copy(&content, step.Target); err != nil {
				return err
			}
			fmt.Fprintf(&blobs, "blob\ndata %d\n%s\n", content.Len(), &content)
		}
		fmt.Fprintf(&entries, "100%o %s\t%s\x00", uint32(step.Target.Mode), step.Target.ID, step.Path[len(tree)+1:])
	}
	if _, err := (git.Command{Dir: tree, Input: &blobs}).Output(ctx, "fast-import", "--quiet"); err != nil {
		return err
	}
	_, err := git.Command{Dir: tree, Input: &entries}.Output(ctx, "update-index", "-z", "--add", "--index-info")
	return err
}
