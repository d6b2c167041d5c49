package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
)

// A transaction changes files in six stages:
//
//  1. begin copies what will be replaced, and writes all that is intended as an open entry.
//  2. prepare writes each new file into a work folder, as N.new.
//  3. replace moves each old file there, as N.old, and the new one into its place. No rename overwrites anything.
//  4. checkOrRollBack reads the old files again. One that is not as it was copied goes back, with the rest of its unit.
//  5. commit writes what really happened to the journal.
//  6. cleanUp removes the work folders and the open entry.
//
// The last three go by the disk alone, so they also end a transaction that was killed.
type transaction struct {
	*Undoer
	entry *checkpoint.Entry
	// swaps has one for each of the entry's changes, in the same order.
	swaps []*swap
	force bool
	// journaled is false if the store can't be written. Then only empty places are filled.
	journaled bool
	// prepared says that all new files had been written. So one that is missing has been put in its place.
	prepared bool
	// written has the first new file of each set of hard links. survivors has the paths below searched that still are such a file.
	written   map[hardLink]*swap
	survivors map[uint64]string
	searched  string
}

// swap is the replacement of one path.
type swap struct {
	*Step
	change *checkpoint.Change
	// stem starts the paths of its work files. It is empty while it has none.
	stem string
	// stuck says that its old file could neither go back nor be copied, and must stay in the work folder.
	stuck bool
}

func (s *swap) oldFile() string { return s.stem + ".old" }
func (s *swap) newFile() string { return s.stem + ".new" }

// movesFiles is false for the index, and for what only gets another mode or metadata.
func (s *swap) movesFiles() bool {
	onlyMode := s.change.Before.Kind == checkpoint.Folder && s.Target.Kind == checkpoint.Folder
	return s.changes() && !s.Staged && !onlyMode && !s.inPlace
}

func (t *transaction) workFolderIn(dir string) string {
	return path.Join(dir, checkpoint.WorkPrefix+path.Base(t.entry.ID))
}

func (t *transaction) begin(ctx context.Context, steps []*Step) error {
	changing := map[checkpoint.Name]bool{}
	for _, step := range steps {
		changing[step.unit] = changing[step.unit] || step.database && step.changes()
	}
	copies, indexes := map[*Step]checkpoint.Version{}, indexReader{}
	for _, step := range steps {
		if step.Staged && step.changes() && indexes.entry(ctx, step.Path).ID != step.indexed {
			step.fail(errChanged)
		}
		if step.changes() || changing[step.unit] && step.Action == Unchanged {
			copied, err := t.saveFound(ctx, step)
			if err != nil {
				return err
			}
			copies[step] = copied
		}
	}
	keepUnitsWhole(steps)
	for _, step := range steps {
		if before, copied := copies[step]; copied && !step.Action.isHeld() {
			t.entry.Changes = append(t.entry.Changes, t.changeFor(step, before))
			t.swaps = append(t.swaps, &swap{Step: step})
		}
	}
	for i, s := range t.swaps {
		s.change = &t.entry.Changes[i]
	}
	if t.entry.IsEmpty() {
		return nil
	}
	err := t.store.Open(checkpoint.UndoKey, t.entry)
	t.journaled = err == nil
	if t.journaled {
		_ = t.store.SyncOpen(ctx, checkpoint.UndoKey, t.entry)
	} else if slices.ContainsFunc(t.swaps, func(s *swap) bool { return s.change.Before.Kind != checkpoint.Absent }) {
		return err
	}
	return nil
}

// saveFound copies what a step will replace, whatever its size. It returns an error only if the store is at fault.
func (t *transaction) saveFound(ctx context.Context, step *Step) (checkpoint.Version, error) {
	if step.Staged {
		return step.found, nil
	} else if step.inPlace {
		return step.foundInPlace(), nil
	}
	// The target's id tells which hash the repository uses.
	copied, err := t.store.Save(ctx, step.Path, step.found, checkpoint.Committed{ID: step.Target.ID})
	switch {
	case err != nil:
	case !step.isAsFound(), copied.Gap == checkpoint.Changing:
		step.fail(errChanged)
	case copied.Gap != "":
		step.fail(cmp.Or(ctx.Err(), errors.New("what is there now has no copy: "+copied.Gap.Reason())))
	}
	return copied, err
}

func (s *Step) isAsFound() bool {
	now, err := glance(s.Path)
	return err == nil && now.Same(s.found)
}

func (t *transaction) changeFor(step *Step, before checkpoint.Version) checkpoint.Change {
	now := t.Now().UnixNano()
	change := checkpoint.Change{
		Path: checkpoint.Name(step.Path), Before: before, After: &step.Target, Seen: now, BackTo: cmp.Or(step.backTo, now),
		Named: true, Staged: step.Staged, Unit: step.unit, Database: step.database,
	}
	switch {
	case before.Kind != checkpoint.File || step.Staged || step.inPlace || !step.changes():
	case step.writes():
		change.Harm = checkpoint.Replaced
	default:
		change.Harm = checkpoint.Deleted
	}
	return change
}

// prepare writes all new files before any old one is touched, so that a damaged copy or a full disk splits no unit.
func (t *transaction) prepare(ctx context.Context) {
	leaving := map[string]bool{}
	for _, s := range t.swaps {
		leaving[s.Path] = leaving[s.Path] || s.movesFiles()
	}
	made := map[string]error{}
	for i, s := range t.swaps {
		if !s.movesFiles() {
			continue
		}
		// The work folder lies in the nearest folder that stays, so it is on the same file system.
		dir := path.Dir(s.Path)
		for leaving[dir] || !isFolder(dir) {
			dir = path.Dir(dir)
		}
		folder := t.workFolderIn(dir)
		if _, tried := made[folder]; !tried {
			made[folder] = makeWorkFolder(folder)
		}
		s.stem = folder + "/" + strconv.Itoa(i)
		err := cmp.Or(ctx.Err(), made[folder])
		if err == nil && s.writes() {
			err = t.writeNew(ctx, s)
		}
		if err != nil {
			s.fail(err)
		}
	}
	keepUnitsWhole(t.steps())
	t.prepared = true
	for folder := range made {
		if os.Mkdir(folder+preparedMark, 0o700) == nil {
			break
		}
	}
}

// preparedMark lies in one of the work folders once the transaction is prepared.
const preparedMark = "/prepared"

// makeWorkFolder hides the folder from git, as it may hold secrets.
func makeWorkFolder(folder string) error {
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	return os.WriteFile(folder+"/.gitignore", []byte("*\n"), 0o600)
}

func (t *transaction) writeNew(ctx context.Context, s *swap) error {
	var err error
	switch {
	case s.Target.Kind == checkpoint.Link:
		err = os.Symlink(string(s.Target.Target), s.newFile())
	case s.Target.Kind == checkpoint.Folder:
		err = os.Mkdir(s.newFile(), 0o700)
	case t.relink(ctx, s):
		return nil
	default:
		err = t.writeContent(ctx, s)
	}
	if err != nil {
		return err
	} else if key, isLinked := hardLinkOf(s.Target); isLinked {
		found, _ := hardLinkOf(s.found)
		s.needsLink = t.written[key] != nil || found.inode == key.inode
		t.written[key] = s
	}
	return s.setMetadata(s.newFile())
}

func (t *transaction) writeContent(ctx context.Context, s *swap) error {
	file, err := os.OpenFile(s.newFile(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	// The copy stays in the store, so there is no need to wait for the disk.
	return cmp.Or(t.reader(ctx).Copy(file, s.Target), file.Close())
}

func (t *transaction) steps() []*Step {
	var steps []*Step
	for _, s := range t.swaps {
		steps = append(steps, s.Step)
	}
	return steps
}

func (t *transaction) replace(ctx context.Context) {
	// A main file sorts before its logs.
	databases := map[checkpoint.Name][]*swap{}
	for _, s := range t.swaps {
		if s.database && (s.Path == string(s.unit) && s.writes() || databases[s.unit] != nil) {
			databases[s.unit] = append(databases[s.unit], s)
		}
	}
	others := slices.DeleteFunc(slices.Clone(t.swaps), func(s *swap) bool { return databases[s.unit] != nil })
	// What is in a folder must go before the folder does.
	for _, s := range slices.Backward(others) {
		if !s.writes() || s.found.Kind == checkpoint.Folder {
			t.try(ctx, s, t.moveAside)
		}
	}
	for _, s := range others {
		if s.changes() && !s.movesFiles() && (s.inPlace || s.resetsMetadata) {
			s.setInPlace()
		}
		if s.writes() && s.found.Kind != checkpoint.Folder {
			t.try(ctx, s, t.moveAside)
		}
		t.try(ctx, s, t.place)
	}
	for _, members := range databases {
		t.replaceDatabase(ctx, members)
	}
}

// replaceDatabase takes the main file away first and puts it back last, so that it never lies beside another version's log.
func (t *transaction) replaceDatabase(ctx context.Context, members []*swap) {
	if slices.ContainsFunc(members, func(s *swap) bool { return !s.isAsFound() }) {
		members[0].fail(errChanged)
	}
	for _, s := range members {
		if !t.try(ctx, s, t.moveAside) {
			return
		}
	}
	for _, s := range slices.Backward(members) {
		if !t.try(ctx, s, t.place) {
			return
		}
	}
}

// try runs a stage of a swap, and reports whether the swap is still sound.
func (t *transaction) try(ctx context.Context, s *swap, stage func(*swap) error) bool {
	if !s.movesFiles() {
		return !s.Action.isHeld()
	}
	err := ctx.Err()
	if err == nil {
		err = stage(s)
	}
	if err != nil {
		s.fail(err)
	}
	return err == nil
}

func (t *transaction) moveAside(s *swap) error {
	switch {
	case s.found.Kind == checkpoint.Absent:
		return nil
	case !s.isAsFound():
		return errChanged
	case s.found.Kind == checkpoint.Folder:
		// This fails if someone has put a file into it.
		return syscall.Rmdir(s.Path)
	}
	return t.Rename(s.Path, s.oldFile())
}

func (t *transaction) place(s *swap) error {
	if !s.writes() {
		return nil
	}
	if obstacle := firstNonFolder(path.Dir(s.Path)); obstacle != "" {
		return fmt.Errorf("%s is in its way", path.Base(obstacle))
	}
	return t.Rename(s.newFile(), s.Path)
}

func renameIfFree(from, to string) error {
	err := renameExclusive(from, to)
	if !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	// Some network and VM file systems can't do it in one step.
	if files.Exists(to) {
		return fs.ErrExist
	}
	return syscall.Rename(from, to)
}
