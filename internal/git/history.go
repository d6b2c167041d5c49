package git

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The modes of an index or tree entry that is no plain file.
const (
	SymlinkMode   = "120000"
	SubmoduleMode = "160000"
	FolderMode    = "040000"
)

// TreeEntry is one file, folder or submodule of a commit.
type TreeEntry struct{ Name, Mode, ID string }

// IsBlob reports whether the entry is a file or a symlink.
func (e TreeEntry) IsBlob() bool { return e.Mode != FolderMode && e.Mode != SubmoduleMode }

// Tree lists what a commit holds, at any depth. Pathspecs, from the top of the work tree, narrow that.
func (r Repo) Tree(ctx context.Context, commit string, pathspecs ...string) ([]TreeEntry, error) {
	out, err := r.run(ctx, append([]string{"ls-tree", "-r", "-t", "-z", "--full-tree", "--end-of-options", commit}, pathspecs...)...)
	var entries []TreeEntry
	for _, record := range Records(out) {
		head, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(head); len(fields) == 3 {
			entries = append(entries, TreeEntry{Name: name, Mode: fields[0], ID: fields[2]})
		}
	}
	return entries, err
}

// Difference is one file in the raw output of git's diff commands. An absent side has an empty id.
type Difference struct {
	Name             string
	OldMode, NewMode string
	OldID, NewID     string
}

var rawOptions = []string{"--raw", "-z", "--no-renames", "--no-abbrev"}

// Diff lists the files that differ between two commits. Given one, it compares that with its parent.
func (r Repo) Diff(ctx context.Context, commits ...string) ([]Difference, error) {
	args := []string{"diff-tree", "-r", "--no-commit-id", "--root"}
	out, err := r.run(ctx, slices.Concat(args, rawOptions, []string{"--end-of-options"}, commits, []string{"--"})...)
	return Differences(out), err
}

// Staged lists the files in which the index (the new side) differs from a commit. It leaves submodules out.
func (r Repo) Staged(ctx context.Context, commit string, pathspecs ...string) ([]Difference, error) {
	args := []string{"diff-index", "--cached"}
	out, err := r.run(ctx, slices.Concat(args, rawOptions, []string{"--end-of-options", commit, "--"}, pathspecs)...)
	return Differences(out), err
}

// Commit is a commit, with how it differs from its parent. A merge has no files, or with -c those that differ from every parent.
type Commit struct {
	ID    string
	Time  time.Time
	Files []Difference
}

// Log lists the commits that some revisions and options of git log select.
func (r Repo) Log(ctx context.Context, selection ...string) ([]Commit, error) {
	args := []string{"log", "--format=%x00/%H %ct", "--root", "--no-color", "--no-ext-diff", "--no-textconv"}
	out, err := r.run(ctx, slices.Concat(args, rawOptions, selection, []string{"--"})...)
	var commits []Commit
	// No file's name starts with a slash.
	for _, record := range strings.Split(out, "\x00/")[1:] {
		header, files, _ := strings.Cut(record, "\x00")
		id, digits, _ := strings.Cut(header, " ")
		seconds, _ := strconv.ParseInt(digits, 10, 64)
		commits = append(commits, Commit{id, time.Unix(seconds, 0), Differences(strings.TrimPrefix(files, "\n"))})
	}
	return commits, err
}

// Commits lists the ids of the commits that some revisions and options of git rev-list select.
func (r Repo) Commits(ctx context.Context, selection ...string) []string {
	return strings.Fields(r.Ask(ctx, append([]string{"rev-list"}, selection...)...))
}

// MergeBase returns the latest commit that is in the history of both.
func (r Repo) MergeBase(ctx context.Context, one, other string) string {
	return r.Ask(ctx, "merge-base", "--end-of-options", one, other)
}

// BranchesWith lists the full names of the branches whose history has a commit.
func (r Repo) BranchesWith(ctx context.Context, commit string) []string {
	return strings.Fields(r.Ask(ctx, "for-each-ref", "--format=%(refname)", "--contains="+commit, "refs/heads"))
}

// Differences reads the output of a diff command that was given --raw, -z and --no-renames.
func Differences(out string) []Difference {
	var all []Difference
	for pair := range slices.Chunk(Records(out), 2) {
		// The modes come first and then the ids: one for each parent, and one for the new side.
		fields := strings.Fields(strings.TrimLeft(pair[0], ":"))
		if sides := len(fields) / 2; len(pair) == 2 && sides >= 2 {
			modes, ids := fields[:sides], fields[sides:]
			all = append(all, Difference{pair[1], modes[0], modes[sides-1], orEmpty(ids[0]), orEmpty(ids[sides-1])})
		}
	}
	return all
}

// orEmpty turns the id of zeros, which git prints for an absent side, into "".
func orEmpty(id string) string {
	if strings.Trim(id, "0") == "" {
		return ""
	}
	return id
}

// unpushed selects the commits that no remote is known to have. The brackets let the stash be absent.
var unpushed = []string{"--branches", "--tags", "--glob=refs/stas[h]", "--not", "--remotes"}

// HasUnpushed reports whether a branch, a tag or the stash has a commit that no remote is known to have.
func (r Repo) HasUnpushed(ctx context.Context) (bool, error) {
	out, err := r.run(ctx, append([]string{"rev-list", "--max-count=1"}, unpushed...)...)
	return out != "", err
}

// BundleUnpushed writes those commits as a bundle. It fails if there are none.
func (c Command) BundleUnpushed(ctx context.Context, out io.Writer) error {
	return c.Run(ctx, out, append([]string{"bundle", "create", "-q", "-"}, unpushed...)...)
}
