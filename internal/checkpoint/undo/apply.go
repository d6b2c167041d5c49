package undo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/git"
)

// Apply carries out a plan, and marks the steps that failed. First it saves all that it will change, as an entry
// with the given command. It returns that entry, or nil if there was nothing to change.
func (u *Undoer) Apply(ctx context.Context, plan *Plan, command string) (*checkpoint.Entry, error) {
	backup, err := u.backUp(ctx, plan, command)
	if err != nil {
		return nil, fmt.Errorf("nothing was restored, as what is there now could not be saved first: %w", err)
	}
	steps := slices.DeleteFunc(slices.Clone(plan.Steps), func(step *Step) bool { return step.Staged || !step.changes() })
	for _, step := range slices.Backward(steps) {
		step.try(clearPath(step))
	}
	// A repository may itself be among the files, so what comes from git goes last.
	for _, fromGit := range []bool{false, true} {
		for _, step := range steps {
			if step.Action == Restore && (step.Target.Repository != "") == fromGit {
				step.try(u.put(ctx, step))
			}
		}
	}
	for _, step := range slices.Backward(steps) {
		if step.Action == Restore && step.Target.Kind == checkpoint.Folder {
			step.try(os.Chmod(step.Path, step.Target.Mode))
		}
	}
	u.restoreIndexes(ctx, plan.Steps)
	u.restoreRefs(ctx, plan.Refs)
	return backup, nil
}

func (s *Step) try(err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		s.Action, s.Reason = Error, err.Error()
	}
}

func (u *Undoer) backUp(ctx context.Context, plan *Plan, command string) (*checkpoint.Entry, error) {
	entry := &checkpoint.Entry{ID: checkpoint.NewID(), Time: u.Now(), Cause: checkpoint.ByUndo, Project: plan.project, Command: command}
	for _, step := range plan.Steps {
		if !step.changes() {
			continue
		}
		now, err := u.saveCurrent(ctx, step)
		if err != nil {
			return nil, err
		}
		change := checkpoint.Change{
			Path: checkpoint.Name(step.Path), Before: now, After: &step.Target, Staged: step.Staged, Named: true, Seen: u.Now().UnixNano(),
		}
		if now.Kind == checkpoint.File && !step.Staged {
			change.Harm = checkpoint.Replaced
			if step.Action == Remove {
				change.Harm = checkpoint.Deleted
			}
		}
		if !step.Staged || now.Kind != checkpoint.Absent {
			entry.Changes = append(entry.Changes, change)
		}
	}
	for _, tree := range plan.trees {
		entry.Heads = append(entry.Heads, checkpoint.Head{Tree: checkpoint.Name(tree), Commit: git.At(tree).Head(ctx)})
	}
	if entry.IsEmpty() {
		return nil, nil
	}
	if err := u.store.Write(entry); err != nil {
		if slices.ContainsFunc(entry.Changes, func(change checkpoint.Change) bool { return change.Before.Kind != checkpoint.Absent }) {
			return nil, err
		}
		// A full store must not hold back an undo that only fills empty places.
		return nil, nil
	}
	u.store.Sync(entry)
	return entry, nil
}

// saveCurrent copies what a step will replace, whatever its size.
func (u *Undoer) saveCurrent(ctx context.Context, step *Step) (checkpoint.Version, error) {
	if step.Staged {
		return step.indexed, nil
	} else if firstNonFolder(path.Dir(step.Path)) != "" {
		return checkpoint.Version{}, nil
	}
	now, _, err := checkpoint.Glance(step.Path)
	if err == nil {
		now, err = u.store.Save(ctx, step.Path, now, checkpoint.Committed{})
	}
	if err == nil && now.Gap != "" {
		err = fmt.Errorf("%s is %s", step.Path, now.Gap.Reason())
	}
	return now, err
}

// clearPath removes what is at a step's path, unless a rename can replace it.
func clearPath(step *Step) error {
	info, err := os.Lstat(step.Path)
	if err != nil || firstNonFolder(path.Dir(step.Path)) != "" {
		return nil //nolint:nilerr // Nothing is there.
	}
	isFolder := step.Target.Kind == checkpoint.Folder
	if step.Action == Remove || info.IsDir() != isFolder || step.Target.Kind == checkpoint.Link {
		return os.Remove(step.Path)
	}
	return nil
}

func (u *Undoer) put(ctx context.Context, step *Step) error {
	dir := path.Dir(step.Path)
	if obstacle := firstNonFolder(dir); obstacle != "" {
		return fmt.Errorf("%s is in its way", obstacle)
	} else if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	switch step.Target.Kind {
	case checkpoint.Folder:
		// It gets its own mode once it has been filled.
		return os.MkdirAll(step.Path, 0o700)
	case checkpoint.Link:
		return os.Symlink(string(step.Target.Target), step.Path)
	default:
		// The copy stays in the store, so there is no need to wait for the disk.
		return files.Replace(step.Path, step.Target.Mode, false, func(out io.Writer) error { return u.reader(ctx).Copy(out, step.Target) })
	}
}
