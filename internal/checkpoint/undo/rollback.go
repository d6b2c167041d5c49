package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
)

// resume makes the transaction of an undo that was killed, from its open entry and the work files on the disk.
func (u *Undoer) resume(entry *checkpoint.Entry) *transaction {
	t := &transaction{Undoer: u, entry: entry, journaled: true}
	hasWork := map[string]bool{}
	for i := range entry.Changes {
		change := &entry.Changes[i]
		step := &Step{Path: string(change.Path), Action: Restore, Staged: change.Staged, unit: change.Unit, database: change.Database}
		if change.After != nil {
			step.Target = *change.After
		}
		if step.Target.Same(change.Before) {
			step.Action = Unchanged
		}
		s := &swap{Step: step, change: change}
		for dir := step.Path; dir != path.Dir(dir) && !s.hasWorkFile(); {
			dir = path.Dir(dir)
			folder := t.workFolderIn(dir)
			if _, looked := hasWork[folder]; !looked {
				hasWork[folder] = isFolder(folder)
				t.prepared = t.prepared || files.Exists(folder+preparedMark)
			}
			if hasWork[folder] {
				s.stem = folder + "/" + strconv.Itoa(i)
			}
		}
		t.swaps = append(t.swaps, s)
	}
	return t
}

func (s *swap) hasOld() bool      { return s.stem != "" && files.Exists(s.oldFile()) }
func (s *swap) hasNew() bool      { return s.stem != "" && files.Exists(s.newFile()) }
func (s *swap) hasWorkFile() bool { return s.hasOld() || s.hasNew() }

// isDone reports whether the path was replaced. Someone may have changed it again since.
func (t *transaction) isDone(s *swap) bool {
	switch {
	case s.hasWorkFile():
		return !s.hasNew()
	case s.writes() && (!s.movesFiles() || t.prepared && !holds(s.Path, s.change.Before)):
		return true
	}
	return holds(s.Path, s.Target)
}

// checkOrRollBack takes back the swaps that were not finished, or that moved aside something else than was copied.
func (t *transaction) checkOrRollBack(ctx context.Context) {
	files := slices.DeleteFunc(slices.Clone(t.swaps), func(s *swap) bool { return s.Staged })
	var watched []string
	for _, s := range files {
		if s.hasOld() && (s.database || !t.force) {
			watched = append(watched, s.oldFile())
		}
	}
	// This comes before the contents are read, so that a write is either under way now or seen then.
	users := usersOf(ctx, watched)
	for _, s := range files {
		user, inUse := users[s.oldFile()]
		switch {
		case !s.changes():
		case inUse:
			s.hold(Blocked, user.reason())
		case !t.isDone(s), s.hasOld() && !checkpoint.Holds(s.oldFile(), s.change.Before):
			s.fail(errChanged)
		}
	}
	keepUnitsWhole(t.steps())
	t.rollBack(ctx, slices.DeleteFunc(files, func(s *swap) bool { return !s.Action.isHeld() }))
}

func (t *transaction) rollBack(ctx context.Context, swaps []*swap) {
	for _, s := range slices.Backward(swaps) {
		t.withdraw(s)
	}
	// A log must not go back beside a database that someone has made in the meantime.
	taken := map[checkpoint.Name]bool{}
	for _, s := range swaps {
		if s.database && s.hasOld() && files.Exists(s.Path) {
			taken[s.unit] = true
		}
	}
	for _, s := range slices.Backward(swaps) {
		if s.hasOld() && (taken[s.unit] || t.putBack(s) != nil) {
			t.rescue(ctx, s)
		}
		if before := s.change.Before; before.Kind == checkpoint.Folder && !files.Exists(s.Path) && firstNonFolder(s.Path) == "" {
			_ = cmp.Or(os.MkdirAll(s.Path, 0o700), os.Chmod(s.Path, before.Mode))
		}
	}
}

// withdraw takes away what a swap has put in place, unless someone has changed that.
func (t *transaction) withdraw(s *swap) {
	wasPlaced := t.prepared && s.stem != "" && !s.hasNew() && (s.hasOld() || s.unit != "" && s.change.Before.Kind == checkpoint.Absent)
	switch {
	case !wasPlaced || s.Target.Kind == checkpoint.Absent:
	case s.Target.Kind == checkpoint.Folder:
		_ = syscall.Rmdir(s.Path)
	case holds(s.Path, s.Target) && t.Rename(s.Path, s.newFile()) == nil && !checkpoint.Holds(s.newFile(), s.Target):
		_ = t.Rename(s.newFile(), s.Path)
	}
}

func (t *transaction) putBack(s *swap) error {
	dir := path.Dir(s.Path)
	if firstNonFolder(dir) != "" {
		return syscall.ENOTDIR
	}
	return cmp.Or(os.MkdirAll(dir, 0o777), t.Rename(s.oldFile(), s.Path))
}

// rescue copies an old file whose place has been taken, so that the undo's own entry has it.
func (t *transaction) rescue(ctx context.Context, s *swap) {
	old, _, err := checkpoint.Glance(s.oldFile())
	if err == nil && !checkpoint.Holds(s.oldFile(), s.change.Before) {
		old, err = t.store.Save(ctx, s.oldFile(), old, checkpoint.Committed{ID: s.Target.ID})
		s.change.Before = old
	}
	s.stuck = err != nil || old.Gap != ""
	s.Reason += "; what was there before is in this undo's checkpoint"
	if s.stuck {
		s.hold(Error, "what was there before is now "+s.oldFile())
	}
}

// commit writes what really happened to the journal, and returns that entry. Then it marks the open entry as ended.
func (t *transaction) commit(ctx context.Context) (*checkpoint.Entry, error) {
	happened, changedUnits := map[*swap]bool{}, map[checkpoint.Name]bool{}
	indexes := indexReader{}
	for _, s := range t.swaps {
		switch {
		case s.Staged:
			happened[s] = indexes.holds(ctx, s.Path, s.Target)
		case !t.prepared && s.change.Before.Kind != checkpoint.Absent && !files.Exists(s.Path):
			// A killed undo had moved it into a work folder, which has been deleted since, as by git clean.
			happened[s], s.change.After = true, &checkpoint.Version{}
		default:
			// An old file that is still there could not go back, so only this entry has it.
			happened[s] = s.changes() || s.hasOld()
		}
		changedUnits[s.unit] = changedUnits[s.unit] || happened[s] && s.database
	}
	t.entry.Ended = t.Now()
	record := *t.entry
	record.Changes = nil
	for _, s := range t.swaps {
		if happened[s] || changedUnits[s.unit] {
			record.Changes = append(record.Changes, *s.change)
		}
	}
	if !t.journaled || record.IsEmpty() {
		return nil, nil
	}
	if err := t.store.WriteUndo(&record); err != nil {
		return nil, fmt.Errorf("files were changed, but that could not be recorded: %w; guardrailsctl undo tries again", err)
	}
	return &record, t.store.Open(checkpoint.UndoKey, t.entry)
}

// cleanUp removes the work folders and the open entry.
func (t *transaction) cleanUp() error {
	err := t.removeWorkFolders()
	for _, s := range slices.Backward(t.swaps) {
		if s.writes() && s.Target.Kind == checkpoint.Folder && isFolder(s.Path) {
			if err := os.Chmod(s.Path, s.Target.Mode); err != nil {
				s.fail(err)
			}
		}
	}
	if t.journaled {
		// The journal already has what is to be kept.
		t.entry.Changes, t.entry.Heads, t.entry.Refs = nil, nil, nil
		err = errors.Join(err, t.store.Close(checkpoint.UndoKey, t.entry))
	}
	return err
}

func (t *transaction) removeWorkFolders() error {
	keep := map[string]bool{}
	for _, s := range t.swaps {
		if s.stuck {
			keep[path.Dir(s.stem)] = true
		}
	}
	var faults error
	// Any folder above a path may have one, also if no swap has a file left in it.
	visited := map[string]bool{}
	for _, s := range t.swaps {
		for dir := path.Dir(s.Path); !visited[dir]; dir = path.Dir(dir) {
			visited[dir] = true
			if folder := t.workFolderIn(dir); keep[folder] {
				faults = errors.Join(faults, fmt.Errorf("%s holds files that could not be put back", folder))
			} else if isFolder(folder) {
				faults = errors.Join(faults, os.RemoveAll(folder))
			}
		}
	}
	return faults
}
