package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/git"
)

// Apply carries out a plan, and corrects its steps to what really happened. It returns the entry that takes the undo back,
// or nil if nothing was changed. The entry gets the given command.
func (u *Undoer) Apply(ctx context.Context, plan *Plan, command string) (*checkpoint.Entry, error) {
	unlock, err := u.lockAndRecover(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	t := &transaction{Undoer: u, force: plan.force, written: map[hardLink]*swap{}, searched: string(plan.searched)}
	t.entry = &checkpoint.Entry{ID: checkpoint.NewID(), Time: u.Now(), Cause: checkpoint.ByUndo, Project: plan.project, Command: command}
	t.entry.Root, t.entry.Rewound, t.entry.Heads = plan.root, plan.rewound, plan.heads(ctx)
	t.entry.Refs = plan.refChanges()
	if err := t.begin(ctx, plan.Steps); err != nil {
		return nil, fmt.Errorf("nothing was restored, as what is there now could not be saved first: %w", err)
	}
	t.prepare(ctx)
	t.replace(ctx)
	// From here on an interrupt must not leave the work half done.
	ending := context.WithoutCancel(ctx)
	t.checkOrRollBack(ending)
	keepUnitsWhole(plan.Steps)
	plan.moveBranches(ending)
	u.restoreIndexes(ctx, plan.Steps)
	u.restoreRefs(ctx, plan.Refs)
	plan.settleOperations()
	t.entry.Heads, t.entry.Refs = plan.heads(ending), plan.refChanges()
	record, err := t.commit(ending)
	if err == nil {
		err = t.cleanUp()
	}
	confirm(ending, plan)
	plan.refreshIndexes(ending)
	return record, err
}

// heads says where each work tree's HEAD is once the plan has been carried out.
func (p *Plan) heads(ctx context.Context) []checkpoint.Head {
	var heads []checkpoint.Head
	for _, tree := range p.trees {
		head := checkpoint.Head{Tree: checkpoint.Name(tree)}
		if move := moveIn(p.Refs, tree); move != nil {
			head.Ref, head.Before, head.Commit = move.Name, move.from, move.Commit
		} else {
			head.Commit = git.At(tree).Head(ctx)
		}
		heads = append(heads, head)
	}
	return heads
}

// Recover ends an undo that was killed. What it had restored stays, and is recorded. Its work files are removed.
func (u *Undoer) Recover(ctx context.Context) error {
	if u.store.Opened(checkpoint.UndoKey) == nil {
		return nil
	}
	unlock, err := u.lockAndRecover(ctx)
	if err == nil {
		unlock()
	}
	return err
}

// lockAndRecover waits for any undo that is running. An entry that is open after that is a killed one's.
func (u *Undoer) lockAndRecover(ctx context.Context) (unlock func(), err error) {
	path := u.store.UndoLock()
	if file, err := os.OpenFile(path, os.O_CREATE, 0o600); err == nil {
		_ = file.Close()
	}
	unlock, err = files.Lock(ctx, path, files.Exclusive)
	if errors.Is(err, fs.ErrNotExist) {
		// The store can't be written, and so holds no open entry either.
		return func() {}, nil
	} else if err != nil {
		return nil, err
	}
	if err := u.endKilled(context.WithoutCancel(ctx)); err != nil {
		unlock()
		return nil, fmt.Errorf("an earlier undo was cut short: %w", err)
	}
	return unlock, nil
}

func (u *Undoer) endKilled(ctx context.Context) error {
	entry := u.store.Opened(checkpoint.UndoKey)
	if entry == nil {
		return nil
	}
	t := u.resume(entry)
	if entry.Ended.IsZero() {
		t.checkOrRollBack(ctx)
		if _, err := t.commit(ctx); err != nil {
			return err
		}
	}
	return t.cleanUp()
}

// confirm looks at each path, index entry and ref once more. It is the one check behind "restored" and "removed".
func confirm(ctx context.Context, plan *Plan) {
	indexes := indexReader{}
	for _, step := range plan.Steps {
		switch {
		case !step.changes() && step.Action != Unchanged:
		case step.Staged && !indexes.holds(ctx, step.Path, step.Target):
			step.hold(Error, "git's index does not have it")
		case !step.Staged && !holds(step.Path, step.Target):
			step.fail(errChanged)
		case step.writes() && !step.Staged:
			step.noteLacks()
		}
	}
	plan.settleOperations()
	for _, ref := range plan.Refs {
		if ref.Action == Restore && !ref.IsOperation() && !hasRef(ctx, ref.RefChange) {
			ref.hold(Error, "git does not have it")
		}
	}
	// A log that was absent and still is needs no mention.
	plan.Steps = slices.DeleteFunc(plan.Steps, func(step *Step) bool {
		return step.Action == Unchanged && step.Target.Kind == checkpoint.Absent
	})
}
