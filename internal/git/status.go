package git

import (
	"context"
	"slices"
	"strings"
)

// Untracked says how much Status lists of what git does not track.
type Untracked int

// The choices of Untracked.
const (
	NoUntracked Untracked = iota
	// UntrackedFiles lists each untracked file, and no ignored one.
	UntrackedFiles
	// UntrackedAreas lists the top of each untracked or ignored area.
	UntrackedAreas
)

var untrackedOptions = map[Untracked][]string{
	NoUntracked:    {"--untracked-files=no"},
	UntrackedFiles: {"--untracked-files=all"},
	UntrackedAreas: {"--untracked-files=normal", "--ignored=matching"},
}

// State is the kind of a StatusEntry.
type State byte

// The states, as git status --porcelain=v2 spells them.
const (
	Changed      State = '1'
	Conflicted   State = 'u'
	NotTracked   State = '?'
	IgnoredByGit State = '!'
)

// Unchanged and Deleted are two of git's letters for StatusEntry.Staged and StatusEntry.Unstaged.
const (
	Unchanged = '.'
	Deleted   = 'D'
)

// StatusEntry is one file or folder that git status lists.
type StatusEntry struct {
	Name   string
	State  State
	Folder bool
	// Staged is git's letter for how the index differs from HEAD, and Unstaged for how the file differs from the index.
	Staged, Unstaged byte
	// HeadID and IndexID are empty where there is no such version. In a conflict, HeadID is our side.
	HeadID, IndexID string
	IndexMode       string
}

// Status lists what differs from HEAD. It leaves submodules out, as git would run the filters in their config.
func (r Repo) Status(ctx context.Context, untracked Untracked, pathspecs ...string) ([]StatusEntry, error) {
	args := []string{"status", "--porcelain=v2", "-z", "--no-renames"}
	out, err := r.run(ctx, slices.Concat(args, untrackedOptions[untracked], []string{"--"}, pathspecs)...)
	var entries []StatusEntry
	for _, record := range Records(out) {
		if entry, ok := parseStatus(record); ok {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// parseStatus reads one record; see "Porcelain Format Version 2" in git-status(1).
func parseStatus(record string) (StatusEntry, bool) {
	entry := StatusEntry{State: State(record[0])}
	count := map[State]int{Changed: 9, Conflicted: 11, NotTracked: 2, IgnoredByGit: 2}[entry.State]
	fields := strings.SplitN(record, " ", count)
	if count == 0 || len(fields) < count {
		return entry, false
	}
	entry.Name, entry.Folder = strings.CutSuffix(fields[count-1], "/")
	if count == 2 {
		return entry, true
	}
	if len(fields[1]) != 2 || strings.HasPrefix(fields[2], "S") {
		return entry, false
	}
	entry.Staged, entry.Unstaged = fields[1][0], fields[1][1]
	if entry.State == Conflicted {
		entry.HeadID = orEmpty(fields[8])
	} else {
		entry.HeadID, entry.IndexID, entry.IndexMode = orEmpty(fields[6]), orEmpty(fields[7]), fields[4]
	}
	return entry, true
}

// IndexEntry is one file that git tracks.
type IndexEntry struct {
	Name, Mode, ID string
	// Unwatched files are under assume-unchanged or skip-worktree, so git reports no change to them.
	Unwatched bool
	// Conflicted is set on each of the up to three entries of a file in a conflict.
	Conflicted bool
}

// SetIndex puts entries into the index, in order. The mode 0 removes a path, with all sides of a conflict.
// Git then reads the id only for its length.
func (r Repo) SetIndex(ctx context.Context, entries []IndexEntry) error {
	var input strings.Builder
	for _, entry := range entries {
		input.WriteString(entry.Mode + " " + entry.ID + "\t" + entry.Name + "\x00")
	}
	_, err := r.feed(ctx, input.String(), "update-index", "-z", "--add", "--replace", "--index-info")
	return err
}

// Index lists the tracked files that match some pathspecs, or else all of them.
func (r Repo) Index(ctx context.Context, pathspecs ...string) ([]IndexEntry, error) {
	if len(pathspecs) == 0 {
		pathspecs = []string{":/"}
	}
	out, err := r.run(ctx, append([]string{"ls-files", "-v", "--stage", "-z", "--full-name", "--"}, pathspecs...)...)
	var all []IndexEntry
	for _, record := range Records(out) {
		head, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(head); len(fields) == 4 {
			tag := fields[0]
			unwatched := tag == "S" || tag != strings.ToUpper(tag)
			all = append(all, IndexEntry{Name: name, Mode: fields[1], ID: fields[2], Unwatched: unwatched, Conflicted: fields[3] != "0"})
		}
	}
	return all, err
}
