package undo

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
)

// Selection says what to undo.
type Selection struct {
	// Entry is the one to undo, or nil for all of Entries.
	Entry *checkpoint.Entry
	// Entries are those whose changes count as the session's, oldest first.
	Entries []*checkpoint.Entry
	// Damaged are the records that may belong to the selection, and can't be read.
	Damaged []error
	// Paths, if there are any, limit it to those files and folders.
	Paths []string
	// Clean also removes the files that the calls created. Force overwrites what others have changed since.
	Clean, Force bool
	// Moment is set for a rewind. Commits are those that its sessions have made since, and TakeCommits takes them back too.
	Moment      *checkpoint.Moment
	Commits     []Commit
	TakeCommits bool
}

// Scope limits the entries that are looked at. The zero Scope has all.
type Scope struct {
	Since   time.Time
	Project project.Project
	// Home is the user's home folder.
	Home string
}

// Covers reports whether an entry belongs to the scope's project, with its other worktrees.
func (s Scope) Covers(entry *checkpoint.Entry) bool {
	return s.Project.Name == "" || string(entry.Project) == s.Project.Name || s.coversWorktree(entry)
}

func (s Scope) coversWorktree(entry *checkpoint.Entry) bool {
	started := string(entry.Root)
	switch {
	case s.Project.Name == "", entry.Touches(s.Project.Root):
		return true
	case string(entry.Project) == s.Project.Name:
		return started == "" || pathutil.Inside(s.Project.Root, started)
	}
	// A folder with no git is its own project, and may lie below the one that the session started in.
	return s.Project.Repository == "" && pathutil.Inside(s.Project.Root, started) && !pathutil.Inside(s.Home, started)
}

// SelectID selects the entry whose id starts with some text.
func (u *Undoer) SelectID(start string) (Selection, error) {
	matches, err := u.store.List(checkpoint.Query{ID: start})
	if at := slices.IndexFunc(matches, func(entry *checkpoint.Entry) bool { return entry.ID == start }); at >= 0 {
		matches = matches[at : at+1]
	}
	switch {
	case len(matches) == 0 && err != nil:
		return Selection{}, err
	case len(matches) == 0 || start == "":
		return Selection{}, fmt.Errorf("there is no checkpoint %q; guardrailsctl undo --all lists them", start)
	case len(matches) > 1:
		return Selection{}, fmt.Errorf("%d ids start with %q; give more of it", len(matches), start)
	}
	return u.selectEntry(matches[0]), nil
}

// selectEntry adds the session's later entries, as the session's own later changes do not block an undo.
func (u *Undoer) selectEntry(entry *checkpoint.Entry) Selection {
	selection := Selection{Entry: entry, Entries: []*checkpoint.Entry{entry}}
	if entry.Session == "" {
		return selection
	}
	// A damaged record only breaks a file's chain of changes, and the plan names that file.
	later, _ := u.store.List(checkpoint.Query{Session: entry.Session, Since: entry.Time, OldestFirst: true})
	for _, other := range later {
		if other.Session == entry.Session && other.Time.After(entry.Time) && isSessionsStep(other) {
			selection.Entries = append(selection.Entries, other)
		}
	}
	return selection
}

func isSessionsStep(entry *checkpoint.Entry) bool {
	return entry.Session != "" && !entry.NotRun && entry.During == ""
}

// SelectSession selects all that the session whose id starts with some text did, or only its last turn that changed a file.
func (u *Undoer) SelectSession(start string, lastTurn bool, scope Scope) (Selection, error) {
	var entries []*checkpoint.Entry
	var damaged []error
	sessions := map[string]bool{}
	for entry, err := range u.store.Find(checkpoint.Query{Session: start, Since: scope.Since, OldestFirst: true}) {
		if err != nil {
			damaged = append(damaged, err)
		} else if isSessionsStep(entry) && scope.Covers(entry) {
			entries = append(entries, entry)
			sessions[entry.Session] = true
		}
	}
	switch {
	case sessions[start]:
		entries = slices.DeleteFunc(entries, func(entry *checkpoint.Entry) bool { return entry.Session != start })
	case len(sessions) == 0 && len(damaged) > 0:
		return Selection{}, errors.Join(damaged...)
	case len(sessions) == 0 || start == "":
		const hint = "guardrailsctl undo --all lists those that have"
		return Selection{}, fmt.Errorf("no session whose id starts with %q has changed a file; %s", start, hint)
	case len(sessions) > 1:
		return Selection{}, fmt.Errorf("%d sessions have an id that starts with %q; give more of it", len(sessions), start)
	}
	if !lastTurn {
		return Selection{Entries: entries, Damaged: damaged}, nil
	}
	turn := slices.MaxFunc(entries, func(a, b *checkpoint.Entry) int { return a.Turn.Compare(b.Turn) }).Turn
	if turn.IsZero() {
		return Selection{}, errors.New("the daemon saw none of that session's prompts, so its turns can't be told apart; leave out --turn")
	}
	entries = slices.DeleteFunc(entries, func(entry *checkpoint.Entry) bool { return !entry.Turn.Equal(turn) && entry.Time.Before(turn) })
	return Selection{Entries: entries, Damaged: damagedSince(damaged, turn)}, nil
}

func damagedSince(faults []error, since time.Time) []error {
	return slices.DeleteFunc(faults, func(err error) bool {
		damaged, ok := errors.AsType[*checkpoint.Damaged](err)
		return ok && !damaged.Time.IsZero() && damaged.Time.Before(since)
	})
}
