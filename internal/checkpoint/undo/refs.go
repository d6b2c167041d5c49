package undo

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/git"
)

// refSteps bring back the branches, tags and stashes that are gone or were moved. A session's undo leaves out those that the session made.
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
	for _, root := range slices.Sorted(maps.Keys(p.reopenings)) {
		steps = append(steps, p.reopenings[root].RefStep)
	}
	return steps
}

// leftAt returns what the calls last pointed a tag at, or "".
func (p *planner) leftAt(tag checkpoint.RefChange) (id string) {
	for _, entry := range p.Entries {
		for _, ref := range entry.Refs {
			switch {
			case ref.Tree != tag.Tree || ref.Name != tag.Name || !ref.IsTag():
			case ref.Created:
				id = ref.Commit
			default:
				id = ref.To
			}
		}
	}
	return id
}

// refChanges are what the undo's own entry needs to take it back: the tags that it moves, and the operations that it reopens.
func (p *Plan) refChanges() (changes []checkpoint.RefChange) {
	for _, step := range p.Refs {
		change := checkpoint.RefChange{Tree: step.Tree, Name: step.Name, Commit: step.Commit, Created: true}
		if step.IsOperation() {
			change.Pack = step.Pack
		} else if step.replaces != "" {
			change.Commit, change.To, change.Reset, change.Created = step.replaces, step.Commit, true, false
		}
		if step.Action == Restore && (step.replaces != "" || change.IsOperation()) {
			changes = append(changes, change)
		}
	}
	return changes
}

func (p *planner) refStep(ref checkpoint.RefChange) *RefStep {
	step := &RefStep{RefChange: ref, Action: Restore}
	if tree := string(ref.Tree); !files.Exists(tree+"/.git") && !files.Exists(tree+"/HEAD") && !p.steps[tree+"/.git"].writes() {
		// Git would go on to a repository further up.
		step.hold(Blocked, repositoryGone)
		return step
	}
	isTaken := func() bool {
		tip := git.At(string(ref.Tree)).Resolve(p.ctx, step.Name)
		return !ref.IsStash() && tip != "" && tip != ref.Commit
	}
	if left := p.leftAt(ref); left != "" && left != ref.Commit && git.At(string(ref.Tree)).Resolve(p.ctx, ref.Name) == left {
		step.replaces, step.Reason = left, fmt.Sprintf("moved back from %.8s", left)
		return step
	} else if isTaken() {
		step.Name += fmt.Sprintf("-%.7s", ref.Commit)
		step.Reason = "a new name, as " + ref.Title() + " is not moved"
		if !ref.Reset && !ref.IsTag() {
			step.Reason = "a new name, as a branch of that name exists"
		}
	}
	if hasRef(p.ctx, step.RefChange) {
		step.Action = Unchanged
	} else if isTaken() {
		step.hold(Blocked, "a branch of that name exists; it was at "+ref.Commit)
	} else if !p.contents.HasRef(ref) {
		step.hold(NoCopy, p.contents.Gap(ref.Pack).Reason())
	}
	return step
}

func hasRef(ctx context.Context, ref checkpoint.RefChange) bool {
	repo := git.At(string(ref.Tree))
	if ref.IsStash() {
		return repo.HasStash(ctx, ref.Commit)
	}
	return repo.Resolve(ctx, ref.Name) == ref.Commit
}

// movedHeads lists the work trees whose HEAD is no longer where it was before the calls.
func (p *planner) movedHeads() []checkpoint.Head {
	var moved []checkpoint.Head
	for _, entry := range p.undone() {
		for _, head := range entry.Heads {
			isListed := slices.ContainsFunc(moved, func(other checkpoint.Head) bool { return other.Tree == head.Tree })
			if head.Before != "" && !isListed && !p.reopens(string(head.Tree)+"/.git", entry) {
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
	steps = slices.DeleteFunc(slices.Clone(steps), func(step *RefStep) bool { return step.IsOperation() })
	unpacked := map[string]bool{}
	for _, step := range steps {
		var pack bytes.Buffer
		if step.Action != Unchanged && step.Pack.InStore() && !unpacked[step.Pack.ID] && u.store.Copy(&pack, step.Pack) == nil {
			unpacked[step.Pack.ID] = true
			// Git may still have the objects, so a failure shows only when the ref is made.
			_ = git.Command{Dir: string(step.Tree)}.Unpack(ctx, &pack)
		}
	}
	for _, step := range steps {
		// One with no copy of its own may have come with the pack of another.
		if step.Action != Restore && step.Action != NoCopy || step.moves() {
			continue
		}
		_ = u.store.ReturnCommit(ctx, string(step.Tree), step.Commit)
		// Git checks the old value. With an empty one it refuses to move a ref that exists.
		args := []string{"update-ref", "-m", "guardrailsctl undo", step.Name, step.Commit, step.replaces}
		if step.IsStash() {
			args = []string{"stash", "store", "--message=" + step.Message, step.Commit}
		}
		_, err := git.Output(ctx, string(step.Tree), args...)
		if err == nil && step.Action == NoCopy {
			step.hold(Restore, "")
		}
		if err != nil && step.Action != NoCopy {
			step.hold(Error, err.Error())
		} else if tree := string(step.Tree); err == nil && isFolder(tree+"/.git") && !files.Exists(tree+"/.git/index") {
			// After git init, the next commit would delete every file. This fails while HEAD has no commit.
			_, _ = git.Output(ctx, tree, "read-tree", "HEAD")
		}
	}
}
