// Package undo puts files back from the checkpoint store.
//
// A selection of entries becomes a Plan, which says what would be done with each path. Applying it first
// saves all that it will overwrite, as an entry of its own.
package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
)

// Undoer works on one state folder.
type Undoer struct {
	// Now is the clock.
	Now   func() time.Time
	store *checkpoint.Store
	// contents is opened by reader.
	contents *checkpoint.Reader
}

// In returns the Undoer of a state folder. Close it after use.
func In(state string) *Undoer { return &Undoer{Now: time.Now, store: checkpoint.In(state)} }

func (u *Undoer) reader(ctx context.Context) *checkpoint.Reader {
	if u.contents == nil {
		u.contents = u.store.Reader(ctx)
	}
	return u.contents
}

// Close ends the git processes that it started.
func (u *Undoer) Close() {
	if u.contents != nil {
		u.contents.Close()
	}
}

// List returns the entries that a filter keeps, newest first, and says what is wrong with any that can't be read.
func (u *Undoer) List(keep func(*checkpoint.Entry) bool) ([]*checkpoint.Entry, error) {
	return u.store.Entries(keep)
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
		return Selection{}, errors.Join(fmt.Errorf("there is no checkpoint %q; guardrailsctl undo --all lists them", start), err)
	case len(matches) > 1:
		return Selection{}, fmt.Errorf("%d ids start with %q; give more of it", len(matches), start)
	}
	return u.selectEntry(matches[0]), nil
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
	return u.selectEntry(losses[max(here, 0)]), nil
}

// selectEntry adds the session's later entries: what the session itself did since is in nobody's way.
func (u *Undoer) selectEntry(entry *checkpoint.Entry) Selection {
	selection := Selection{Entry: entry, Entries: []*checkpoint.Entry{entry}}
	if entry.Session != "" {
		later, _ := u.List(func(other *checkpoint.Entry) bool {
			return other.Session == entry.Session && other.Time.After(entry.Time) && !other.NotRun
		})
		slices.Reverse(later)
		selection.Entries = append(selection.Entries, later...)
	}
	return selection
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
