package git

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Runner runs git commands that change nothing. Tests and replay bring their own.
type Runner interface {
	Git(ctx context.Context, dir string, args ...string) (string, error)
	GitWithInput(ctx context.Context, dir, input string, args ...string) (string, error)
}

// Local is the Runner of this machine's git.
type Local struct{}

// Git is Output.
func (Local) Git(ctx context.Context, dir string, args ...string) (string, error) {
	return Output(ctx, dir, args...)
}

// GitWithInput is Git with text on the command's standard input.
func (Local) GitWithInput(ctx context.Context, dir, input string, args ...string) (string, error) {
	return Command{Dir: dir, Input: strings.NewReader(input)}.Output(ctx, args...)
}

// Repo answers questions about the repository that holds a folder. Pathspecs are relative to that folder,
// and the names in answers to the top of the work tree. A method with no error result gives a zero value if git fails.
type Repo struct {
	Runner Runner
	Dir    string
}

// At returns the repository that holds a folder of this machine.
func At(dir string) Repo { return Repo{Local{}, dir} }

// In returns the repository that holds a folder, as a runner sees it.
func In(runner Runner, dir string) Repo { return Repo{runner, dir} }

func (r Repo) run(ctx context.Context, args ...string) (string, error) {
	return r.Runner.Git(ctx, r.Dir, args...)
}

// feed runs git with lines on its standard input. Secrets go this way, as any user can read a program's arguments.
func (r Repo) feed(ctx context.Context, input string, args ...string) (string, error) {
	return r.Runner.GitWithInput(ctx, r.Dir, input, args...)
}

// Ask returns the trimmed output of a query that has no method of its own.
func (r Repo) Ask(ctx context.Context, args ...string) string {
	out, _ := r.run(ctx, args...)
	return strings.TrimSpace(out)
}

// Resolve returns the id that a revision names, such as a branch or HEAD:README.md.
func (r Repo) Resolve(ctx context.Context, revision string) string {
	return r.Ask(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
}

// Head returns the commit that is checked out.
func (r Repo) Head(ctx context.Context) string { return r.Resolve(ctx, "HEAD") }

// HeadOrError is Head for a caller that must tell a failure of git from a repository with no commit.
func (r Repo) HeadOrError(ctx context.Context) (string, error) {
	out, err := r.run(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	if foundNothing(err) {
		return "", nil
	}
	return strings.TrimSpace(out), err
}

// SymbolicRef returns the full name of the ref that another, such as HEAD, points to.
func (r Repo) SymbolicRef(ctx context.Context, name string) string {
	return r.Ask(ctx, "symbolic-ref", "--quiet", "--", name)
}

// Config returns a setting's value.
func (r Repo) Config(ctx context.Context, key string) string { return r.Ask(ctx, "config", "--", key) }

// IsSet reports whether a setting is true, in any of git's spellings.
func (r Repo) IsSet(ctx context.Context, key string) bool {
	return r.Ask(ctx, "config", "--type=bool", "--", key) == "true"
}

// Ref is a ref's full name, and the object that it points to.
type Ref struct{ Name, ID string }

// Refs lists the refs under some prefixes, such as refs/heads.
func (r Repo) Refs(ctx context.Context, prefixes ...string) ([]Ref, error) {
	out, err := r.run(ctx, append([]string{"for-each-ref", "--format=%(objectname) %(refname)", "--"}, prefixes...)...)
	var refs []Ref
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs = append(refs, Ref{name, id})
	}
	return refs, err
}

// Reaches reports whether a commit is in the history of any ref.
func (r Repo) Reaches(ctx context.Context, commit string) bool {
	return r.Ask(ctx, "for-each-ref", "--count=1", "--contains="+commit) != ""
}

// Stash is one entry of git stash list.
type Stash struct{ ID, Message string }

// Stashes lists the stashes, newest first.
func (r Repo) Stashes(ctx context.Context) ([]Stash, error) {
	out, err := r.run(ctx, "stash", "list", "-z", "--format=%H %gs")
	var stashes []Stash
	for _, record := range Records(out) {
		id, message, _ := strings.Cut(record, " ")
		stashes = append(stashes, Stash{id, message})
	}
	return stashes, err
}

// HasStash reports whether a commit is still one of the stashes. Its id may be abbreviated.
func (r Repo) HasStash(ctx context.Context, commit string) bool {
	stashes, _ := r.Stashes(ctx)
	return commit != "" && slices.ContainsFunc(stashes, func(stash Stash) bool { return strings.HasPrefix(stash.ID, commit) })
}

// ReflogEntry is one move of a ref.
type ReflogEntry struct {
	// ID is the commit that the ref moved to.
	ID   string
	Time time.Time
	// Message is such as "commit: Fix the build" or "checkout: moving from main to fix".
	Message string
}

// Reflog lists the latest moves of a ref, newest first.
func (r Repo) Reflog(ctx context.Context, ref string, limit int) ([]ReflogEntry, error) {
	count := "--max-count=" + strconv.Itoa(limit)
	out, err := r.run(ctx, "log", "--walk-reflogs", count, "--date=unix", "--format=%H %gd %gs", "-z", "--end-of-options", ref, "--")
	var entries []ReflogEntry
	for _, record := range Records(out) {
		id, rest, _ := strings.Cut(record, " ")
		selector, message, _ := strings.Cut(rest, " ")
		_, when := parseSelector(selector)
		entries = append(entries, ReflogEntry{id, when, message})
	}
	return entries, err
}

// Blob returns the content of a blob, which is named by its id or as COMMIT:PATH.
func (r Repo) Blob(ctx context.Context, name string) (string, error) {
	return r.run(ctx, "cat-file", "blob", "--end-of-options", name)
}

// BlobSizes returns the sizes of those of some blobs that the repository has.
func (r Repo) BlobSizes(ctx context.Context, ids []string) (map[string]int, error) {
	sizes := map[string]int{}
	if len(ids) == 0 {
		return sizes, nil
	}
	out, err := r.feed(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch-check")
	for line := range strings.Lines(out) {
		if id, size, ok := blobHeader(line); ok {
			sizes[id] = size
		}
	}
	return sizes, err
}

// BlobContents returns the contents of those of some blobs that the repository has, by id. A blob may be named as COMMIT:PATH.
func (r Repo) BlobContents(ctx context.Context, ids []string) (map[string]string, error) {
	contents := map[string]string{}
	if len(ids) == 0 {
		return contents, nil
	}
	out, err := r.feed(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch", "--follow-symlinks")
	for out != "" {
		var header string
		header, out, _ = strings.Cut(out, "\n")
		if id, size, ok := blobHeader(header); ok && size < len(out) {
			contents[id], out = out[:size], out[size+1:]
		}
	}
	return contents, err
}

// blobHeader reads "ID blob SIZE".
func blobHeader(line string) (id string, size int, ok bool) {
	id, number, _ := strings.Cut(strings.TrimSpace(line), " blob ")
	size, err := strconv.Atoi(number)
	return id, size, err == nil && size >= 0
}

// Search returns the matches, one a line, of some literal texts in a commit's files. No text may hold a line break.
func (r Repo) Search(ctx context.Context, commit string, texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	input := strings.Join(texts, "\n") + "\n"
	out, _ := r.feed(ctx, input, "grep", "--no-color", "--no-textconv", "-h", "-o", "-I", "-F", "-f", "-", commit, "--")
	return out
}

// Ignored returns those of some paths that an ignore rule covers, whether or not git tracks them.
func (r Repo) Ignored(ctx context.Context, paths []string) []string {
	// Git exits with 1 if there are none.
	out, _ := r.feed(ctx, strings.Join(paths, "\x00")+"\x00", "check-ignore", "--no-index", "--stdin", "-z")
	return Records(out)
}
