// Package undo puts files back from the checkpoint store, and from the snapshots of earlier releases.
//
// A selection of entries becomes a Plan, which says what would be done with each path. Applying it first
// saves all that it will overwrite, as an entry of its own.
package undo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/store/migrate/snapshot"
)

// Undoer works on one state folder.
type Undoer struct {
	// Now is the clock.
	Now       func() time.Time
	store     *checkpoint.Store
	snapshots *snapshot.Store
	// old has the contents of a snapshot that has been read, by id.
	old map[string][]byte
	// blobs has a reader for each repository that content has been asked of. A nil one could not be started.
	blobs map[checkpoint.Name]*git.Blobs
}

// In returns the Undoer of a state folder. Close it after use.
func In(state string) *Undoer {
	return &Undoer{Now: time.Now, store: checkpoint.In(state), snapshots: snapshot.In(state), old: map[string][]byte{}, blobs: map[checkpoint.Name]*git.Blobs{}}
}

// Close ends the git processes that it started.
func (u *Undoer) Close() {
	for _, blobs := range u.blobs {
		if blobs != nil {
			blobs.Close()
		}
	}
	clear(u.blobs)
}

// FromSnapshot is the cause of an entry that stands for a snapshot. Until it is read, its changes have only paths.
const FromSnapshot checkpoint.Cause = "snapshot"

// List returns the entries that a filter keeps, newest first, and says what is wrong with any that can't be read.
func (u *Undoer) List(keep func(*checkpoint.Entry) bool) ([]*checkpoint.Entry, error) {
	entries, err := u.store.Entries(keep)
	manifests, snapshotErr := u.snapshots.List()
	for _, manifest := range manifests {
		if entry := entryOf(manifest); keep(entry) {
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(entries, func(a, b *checkpoint.Entry) int { return b.Time.Compare(a.Time) })
	return entries, errors.Join(err, snapshotErr)
}

// Selection says what to undo.
type Selection struct {
	// Entry is the one to undo, or nil for all of Entries.
	Entry *checkpoint.Entry
	// Entries are those whose changes count as the session's, oldest first.
	Entries []*checkpoint.Entry
	// Paths, if there are any, limit it to those files and folders.
	Paths []string
	// Clean also removes the files that were created by name. Force overwrites what others have changed since.
	Clean, Force bool
}

// SelectID selects the entry whose id starts with some text.
func (u *Undoer) SelectID(start string) (Selection, error) {
	matches, err := u.List(func(entry *checkpoint.Entry) bool { return strings.HasPrefix(entry.ID, start) })
	if at := slices.IndexFunc(matches, func(entry *checkpoint.Entry) bool { return entry.ID == start }); at >= 0 {
		matches = matches[at : at+1]
	}
	switch {
	case len(matches) == 0 || start == "":
		return Selection{}, errors.Join(fmt.Errorf("there is no snapshot %q; guardrailsctl undo --all lists them", start), err)
	case len(matches) > 1:
		return Selection{}, fmt.Errorf("%d ids start with %q; give more of it", len(matches), start)
	}
	return u.selectEntry(matches[0])
}

// SelectLast selects the latest loss in a project. Of its worktrees, the given one goes first.
func (u *Undoer) SelectLast(in project.Project, home string) (Selection, error) {
	projectName, root, hasGit := in.Name, in.Root, in.Repository != ""
	losses, _ := u.List(func(entry *checkpoint.Entry) bool {
		// A folder with no git is its own project, and may lie below the one that the session started in.
		below := !hasGit && pathutil.Inside(root, string(entry.Root)) && !pathutil.Inside(home, string(entry.Root))
		inProject := string(entry.Project) == projectName || below
		return inProject && entry.IsLoss() && !entry.NotRun && entry.Cause != checkpoint.ByUndo
	})
	if len(losses) == 0 {
		return Selection{}, errors.New("no call has lost anything in this project; guardrailsctl undo lists the losses in all")
	}
	here := slices.IndexFunc(losses, func(entry *checkpoint.Entry) bool {
		return entry.Root == "" || pathutil.Inside(root, string(entry.Root))
	})
	return u.selectEntry(losses[max(here, 0)])
}

// selectEntry adds the session's later entries: what the session itself did since is in nobody's way.
func (u *Undoer) selectEntry(entry *checkpoint.Entry) (Selection, error) {
	selection := Selection{Entry: entry, Entries: []*checkpoint.Entry{entry}}
	if entry.Cause == FromSnapshot {
		return selection, u.readSnapshot(entry)
	}
	if entry.Session != "" {
		later, _ := u.List(func(other *checkpoint.Entry) bool {
			return other.Session == entry.Session && other.Time.After(entry.Time) && !other.NotRun
		})
		slices.Reverse(later)
		selection.Entries = append(selection.Entries, later...)
	}
	return selection, nil
}

// SelectSession selects all that the session whose id starts with some text did, or only its last turn that changed a file.
func (u *Undoer) SelectSession(start string, lastTurn bool) (Selection, error) {
	entries, err := u.List(func(entry *checkpoint.Entry) bool {
		return entry.Session != "" && strings.HasPrefix(entry.Session, start) && !entry.NotRun
	})
	sessions := map[string]bool{}
	for _, entry := range entries {
		sessions[entry.Session] = true
	}
	switch {
	case sessions[start]:
		entries = slices.DeleteFunc(entries, func(entry *checkpoint.Entry) bool { return entry.Session != start })
	case len(sessions) == 0 || start == "":
		return Selection{}, errors.Join(fmt.Errorf("no session whose id starts with %q has changed a file; guardrailsctl undo --all lists those that have", start), err)
	case len(sessions) > 1:
		return Selection{}, fmt.Errorf("%d sessions have an id that starts with %q; give more of it", len(sessions), start)
	}
	if lastTurn {
		turn := slices.MaxFunc(entries, func(a, b *checkpoint.Entry) int { return a.Turn.Compare(b.Turn) }).Turn
		if turn.IsZero() {
			return Selection{}, errors.New("the daemon saw none of that session's prompts, so its turns can't be told apart; leave out --turn")
		}
		entries = slices.DeleteFunc(entries, func(entry *checkpoint.Entry) bool { return !entry.Turn.Equal(turn) && entry.Time.Before(turn) })
	}
	slices.Reverse(entries)
	return Selection{Entries: entries}, nil
}

// Forget purges the copies of a file or of all below a folder, and returns how many there were.
func (u *Undoer) Forget(ctx context.Context, path string) (int, error) {
	copies, err := u.store.Forget(ctx, path)
	inSnapshots, snapshotErr := u.snapshots.Forget(path)
	return copies + inSnapshots, errors.Join(err, snapshotErr)
}

// copy writes a version's content.
func (u *Undoer) copy(ctx context.Context, out io.Writer, version checkpoint.Version) error {
	if content, ok := u.old[version.ID]; ok {
		_, err := out.Write(content)
		return err
	} else if version.Repository == "" || u.store.Has(version.ID) {
		return u.store.Copy(out, version)
	}
	blobs, started := u.blobs[version.Repository]
	if !started {
		blobs, _ = git.OpenBlobs(ctx, string(version.Repository))
		u.blobs[version.Repository] = blobs
	}
	if blobs == nil {
		return git.ErrMissing
	}
	return blobs.Copy(out, version.ID)
}

// gapOf says why a version can't be brought back, as far as can be told without reading it.
func (u *Undoer) gapOf(version checkpoint.Version) checkpoint.Gap {
	if _, old := u.old[version.ID]; version.InStore() && !old && !u.store.Has(version.ID) {
		return checkpoint.StoreFull
	}
	return version.Gap
}
