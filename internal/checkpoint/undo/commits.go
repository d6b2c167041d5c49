package undo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/git"
	"guardrails/internal/secrets"
)

// Commit is one that the sessions of a rewind have made, and what becomes of it.
type Commit struct {
	ID      string `json:"commit"`
	Message string `json:"message"`
	// Action is Keep, Remove or Blocked.
	Action Action `json:"action"`
	Reason string `json:"reason,omitzero"`
	// move takes it back, if it is to go.
	move *RefStep
}

// keptPrefix starts the name of the branch that keeps the tip which a rewind has left.
const keptPrefix = "refs/heads/rewound-"

func keptName(commit string) string { return fmt.Sprintf("%s%.7s", keptPrefix, commit) }

// moves reports whether the step moves the branch that is checked out.
func (s *RefStep) moves() bool { return s.from != "" && s.Action == Restore }

// moveIn returns the step that moves a work tree's branch, or nil.
func moveIn(steps []*RefStep, tree string) *RefStep {
	if at := slices.IndexFunc(steps, func(step *RefStep) bool { return step.moves() && string(step.Tree) == tree }); at >= 0 {
		return steps[at]
	}
	return nil
}

// commitSteps names the sessions' commits that are still on a branch. With TakeCommits it moves each branch back past them.
func (p *planner) commitSteps() (commits []*Commit, moves []*RefStep) {
	for _, root := range slices.Sorted(maps.Keys(p.trees)) {
		tree, made := p.trees[root], slices.Clone(p.Commits)
		own := p.ownMoves(tree)
		// The journal lacks the commits that were made with no daemon, and the reflog may be switched off.
		for _, move := range own {
			if move.subject != "" {
				made = append(made, Commit{ID: move.to, Message: secrets.Excerpt(move.subject, 160)})
			}
		}
		if len(made)+len(own) == 0 {
			continue
		}
		history, unpushed := tree.commitsIn("HEAD"), tree.commitsIn("HEAD", "--not", "--remotes")
		var move *RefStep
		var remaining map[string]bool
		if p.TakeCommits {
			move = p.moveBack(tree, own)
		}
		if move != nil {
			moves, remaining = append(moves, move), tree.commitsIn(move.Commit)
		}
		for _, commit := range made {
			commit.Action = Keep
			switch {
			case slices.ContainsFunc(commits, func(other *Commit) bool { return other.ID == commit.ID }):
				continue
			case !history[commit.ID]:
				if commit.Reason = tree.otherBranchWith(commit.ID); commit.Reason == "" {
					continue
				}
			case !unpushed[commit.ID]:
				commit.Reason = "it has been pushed"
			case !p.TakeCommits:
				commit.Reason = "--commits takes it back"
			case move != nil && move.moves() && !remaining[commit.ID]:
				commit.Action, commit.move = Remove, move
			default:
				commit.Action, commit.Reason = Blocked, "the branch has moved on in another way, or has no earlier commit"
			}
			commits = append(commits, &commit)
		}
	}
	return commits, moves
}

func (t *workTree) otherBranchWith(commit string) string {
	if !isCommitID(commit) {
		return ""
	}
	for _, name := range t.repo.BranchesWith(t.ctx, commit) {
		if !strings.HasPrefix(name, keptPrefix) {
			return "it is on the branch " + strings.TrimPrefix(name, "refs/heads/")
		}
	}
	return ""
}

// moveBack follows a branch's reflog for as long as each move was the sessions' own, and no remote has it. It is nil if none is.
func (p *planner) moveBack(tree *workTree, own []headMove) *RefStep {
	const maxMoves = 2000
	ref, tip := tree.checkedOut(), tree.repo.Head(p.ctx)
	reflog, _ := tree.repo.Reflog(p.ctx, ref, maxMoves)
	target := tip
	for i := 0; i+1 < len(reflog) && reflog[i].ID == target; i++ {
		earlier := reflog[i+1].ID
		isOwn := slices.ContainsFunc(own, func(move headMove) bool { return move.from == earlier && move.to == target })
		if earlier != target && !isOwn || tree.dropsPushed(target, earlier) {
			break
		}
		target = earlier
	}
	if target == tip {
		return nil
	}
	return tree.moveStep(checkpoint.Head{Tree: checkpoint.Name(tree.root), Ref: ref, Commit: tip, Before: target})
}

// ownMoves are the commits and resets that the calls made in a work tree, and the moves of earlier rewinds.
func (p *planner) ownMoves(tree *workTree) (moves []headMove) {
	for _, entry := range p.Entries {
		for _, head := range entry.Heads {
			if string(head.Tree) == tree.root && head.Before != "" && !head.ByPerson {
				moves = append(moves, tree.movesBy(entry, head)...)
			}
		}
	}
	return slices.DeleteFunc(moves, func(move headMove) bool { return move.isCheckout })
}

// dropsPushed reports whether to move from one commit to another would leave behind one that a remote has.
func (t *workTree) dropsPushed(from, to string) bool {
	return !slices.Equal(t.repo.Commits(t.ctx, from, "--not", to), t.repo.Commits(t.ctx, from, "--not", to, "--remotes"))
}

// moveStep takes a branch from a head's Commit to its Before.
func (t *workTree) moveStep(head checkpoint.Head) *RefStep {
	step := &RefStep{RefChange: checkpoint.RefChange{Tree: head.Tree, Name: head.Ref, Commit: head.Before}, Action: Restore, from: head.Commit}
	step.Reason = fmt.Sprintf("to %.8s", head.Before)
	switch tip := t.repo.Resolve(t.ctx, head.Ref); {
	case tip == head.Before:
		step.hold(Unchanged, "")
	case tip != head.Commit || t.checkedOut() != head.Ref:
		step.hold(Blocked, "it has moved, or is not checked out; its tip was "+head.Before)
	case t.operation.Name != "":
		step.hold(Blocked, "a git "+t.operation.Name+" is under way")
	case len(t.repo.Commits(t.ctx, "--max-count=1", head.Commit, "--not", head.Before)) > 0:
		step.keptAs = keptName(head.Commit)
		step.Reason += "; its old tip is the branch " + strings.TrimPrefix(step.keptAs, "refs/heads/")
	}
	return step
}

// movesToUndo put back the branches that a rewind moved.
func (p *planner) movesToUndo() (moves []*RefStep) {
	for _, head := range p.Entry.Heads {
		isSound := (head.Ref == "HEAD" || strings.HasPrefix(head.Ref, "refs/heads/")) && isCommitID(head.Before) && isCommitID(head.Commit)
		if tree := p.workTreeAt(string(head.Tree)); tree != nil && isSound {
			moves = append(moves, tree.moveStep(head))
		}
	}
	return moves
}

func (p *Plan) moveBranches(ctx context.Context) {
	for _, step := range p.Refs {
		if !step.moves() {
			continue
		} else if err := moveBranch(ctx, step); err != nil {
			step.hold(Error, err.Error())
		}
	}
	for _, commit := range p.Commits {
		if commit.move != nil && !commit.move.moves() {
			commit.Action = Error
		}
	}
}

// moveBranch is git reset --mixed, but leaves alone what is staged. It fails if the branch has moved since the plan was made.
func moveBranch(ctx context.Context, step *RefStep) error {
	repo := git.At(string(step.Tree))
	if repo.Head(ctx) != step.from || cmp.Or(repo.SymbolicRef(ctx, "HEAD"), "HEAD") != step.Name {
		return errChanged
	}
	var updates bytes.Buffer
	fmt.Fprintf(&updates, "update %s %s %s\n", step.Name, step.Commit, step.from)
	if step.keptAs != "" && repo.Resolve(ctx, step.keptAs) != step.from {
		fmt.Fprintf(&updates, "create %s %s\n", step.keptAs, step.from)
	}
	if spare := keptName(step.Commit); spare != step.Name && repo.Resolve(ctx, spare) == step.Commit {
		fmt.Fprintf(&updates, "delete %s %s\n", spare, step.Commit)
	}
	if err := moveIndex(ctx, repo, step.from, step.Commit); err != nil {
		return err
	}
	_, err := git.Command{Dir: repo.Dir, Input: &updates}.Output(ctx, "update-ref", "-m", "guardrailsctl rewind", "--stdin")
	if err != nil {
		return errors.Join(err, moveIndex(ctx, repo, step.Commit, step.from))
	}
	return nil
}

// moveIndex gives the entries that are as in one commit the version of another.
func moveIndex(ctx context.Context, repo git.Repo, from, to string) error {
	differences, err := repo.Diff(ctx, from, to)
	if err != nil {
		return err
	}
	var entries []git.IndexEntry
	index := readIndex(ctx, repo.Dir)
	for _, file := range differences {
		if index[repo.Dir+"/"+file.Name].ID == file.OldID {
			entries = append(entries, git.IndexEntry{Name: file.Name, Mode: file.NewMode, ID: cmp.Or(file.NewID, file.OldID)})
		}
	}
	return repo.SetIndex(ctx, entries)
}
