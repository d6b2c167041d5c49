package undo

import (
	"cmp"
	"context"
	"encoding/hex"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
)

// unreportedTime is how long after its start a change may be that of a call whose end was never seen.
const unreportedTime = 10 * time.Minute

// changedSince reports whether someone else has changed, committed or checked out a path since the session's last change to it.
func (p *planner) changedSince(name string, last historyItem) (reason string, theirs bool) {
	tree := p.workTreeOf(name)
	if last.After == nil {
		return "", !p.looksLikeCalls(name, last, tree)
	}
	// Below a symlink or a file there is nothing, whatever the path leads to.
	hidden := firstNonFolder(path.Dir(name)) != ""
	if hidden && last.After.Kind != checkpoint.Absent || !hidden && !checkpoint.Holds(name, *last.After) {
		return "", true
	}
	onlyMode := last.After.Kind == checkpoint.File && last.After.ID == last.Before.ID
	if last.After.Kind != checkpoint.Folder && !onlyMode && slices.Contains(tree.committedSince(last.entry)[name], last.After.ID) {
		return "committed since", true
	}
	return "", false
}

// looksLikeCalls reports whether a path is as a call whose end was never seen would have left it.
func (p *planner) looksLikeCalls(name string, last historyItem, tree *workTree) bool {
	now, info, err := checkpoint.Glance(name)
	switch {
	case err != nil:
		return false
	case now.Kind == checkpoint.Absent:
		return true
	case last.Expected != "":
		return checkpoint.HasContent(name, last.Expected)
	case last.Harm == checkpoint.Reverted || last.Harm == checkpoint.Deleted:
		return tree.holdsGitsVersion(name, last.entry)
	}
	return !last.entry.NotRun && pathutil.ChangeTime(info).Sub(last.entry.Time) < unreportedTime
}

// workTree asks git about all the paths of one work tree at once. A nil one knows nothing.
type workTree struct {
	ctx  context.Context // It lasts for one call of Plan.
	root string
	// oldest is the time of the first entry.
	oldest time.Time
	// ownCommits are those that the session's calls made.
	ownCommits map[string]bool
	// byHead caches the commits since each head, and since the answers of committedSince.
	byHead map[string][]commit
	since  map[*checkpoint.Entry]map[string][]string
	// files caches the answers of filesAt.
	files  map[string]map[string]bool
	reflog func() []headMove
	index  func() map[string]git.IndexEntry
	status func() map[string]string
}

type commit struct {
	time  time.Time
	files []git.Difference
}

func (p *planner) workTreeOf(name string) *workTree {
	root := pathutil.WorkTree(pathutil.OS{}, path.Dir(name))
	if root == "" || p.trees[root] != nil {
		return p.trees[root]
	}
	tree := &workTree{ctx: p.ctx, root: root, oldest: p.Entries[0].Time, files: map[string]map[string]bool{},
		ownCommits: map[string]bool{}, byHead: map[string][]commit{}, since: map[*checkpoint.Entry]map[string][]string{}}
	tree.reflog = sync.OnceValue(tree.readReflog)
	tree.index, tree.status = sync.OnceValue(tree.readIndex), sync.OnceValue(tree.readStatus)
	for _, entry := range p.Entries {
		for _, head := range entry.Heads {
			if string(head.Tree) == root && isCommitID(head.Before) && isCommitID(head.Commit) {
				out, _ := git.Output(p.ctx, root, "rev-list", head.Before+".."+head.Commit)
				maps.Copy(tree.ownCommits, textutil.Set(out))
			}
		}
	}
	p.trees[root] = tree
	return tree
}

// isCommitID keeps text from a stored file out of git's options.
func isCommitID(text string) bool {
	_, err := hex.DecodeString(text)
	return err == nil && text != ""
}

func (t *workTree) headAt(entry *checkpoint.Entry) string {
	for _, head := range entry.Heads {
		if string(head.Tree) == t.root && isCommitID(head.Commit) {
			return head.Commit
		}
	}
	return ""
}

// committedSince has, for each path, the ids of the contents that others have committed since an entry. A deletion's is "".
func (t *workTree) committedSince(entry *checkpoint.Entry) map[string][]string {
	if t == nil {
		return nil
	} else if ids, done := t.since[entry]; done {
		return ids
	}
	head := t.headAt(entry)
	if _, read := t.byHead[head]; !read {
		t.byHead[head] = t.readCommits(head)
	}
	ids := map[string][]string{}
	for _, c := range t.byHead[head] {
		if c.time.Before(entry.Time.Truncate(time.Second)) {
			continue
		}
		for _, file := range c.files {
			ids[t.root+"/"+file.Name] = append(ids[t.root+"/"+file.Name], file.NewID)
		}
	}
	t.since[entry] = ids
	return ids
}

func (t *workTree) readCommits(head string) []commit {
	revisions := []string{"--max-age=" + strconv.FormatInt(t.oldest.Unix()-1, 10), "HEAD"}
	if head != "" {
		revisions = append(revisions, "--ignore-missing", "^"+head)
	}
	args := []string{"log", "--format=%x00/%H %ct", "--raw", "--no-abbrev", "--no-renames", "--root", "-z"}
	out, _ := git.Output(t.ctx, t.root, slices.Concat(args, revisions, []string{"--"})...)
	var commits []commit
	// No file's name starts with a slash.
	for _, record := range strings.Split(out, "\x00/")[1:] {
		header, files, _ := strings.Cut(record, "\x00")
		id, seconds, _ := strings.Cut(header, " ")
		if unix, err := strconv.ParseInt(seconds, 10, 64); err == nil && !t.ownCommits[id] {
			commits = append(commits, commit{time.Unix(unix, 0), git.Differences(strings.TrimPrefix(files, "\n"))})
		}
	}
	return commits
}

func (t *workTree) readIndex() map[string]git.IndexEntry {
	out, _ := git.Output(t.ctx, t.root, "ls-files", "-v", "--stage", "-z")
	entries := map[string]git.IndexEntry{}
	for _, entry := range git.IndexEntries(out) {
		entries[t.root+"/"+entry.Name] = entry
	}
	return entries
}

// readStatus has git's two letters for each tracked file that differs. It is nil if git fails.
func (t *workTree) readStatus() map[string]string {
	out, err := git.Output(t.ctx, t.root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all")
	if err != nil {
		return nil
	}
	codes := map[string]string{}
	for _, record := range git.Records(out) {
		if len(record) > 3 {
			codes[t.root+"/"+record[3:]] = record[:2]
		}
	}
	return codes
}

// holdsGitsVersion reports whether a file is what git put there in discarding the saved one, and no later work.
func (t *workTree) holdsGitsVersion(name string, entry *checkpoint.Entry) bool {
	if t == nil || t.headAt(entry) == "" || t.status() == nil {
		return false
	}
	indexed, tracked := t.index()[name]
	code := cmp.Or(t.status()[name], "  ")
	if !tracked || code[1] != ' ' || indexed.Unwatched && !checkpoint.HasContent(name, indexed.ID) {
		return false
	}
	return len(t.committedSince(entry)[name]) == 0 && (code[0] == ' ' || !t.stagedSince(indexed.ID, entry.Time))
}

// stagedSince goes by the time of the staged content's object, which git add writes or touches.
func (t *workTree) stagedSince(id string, when time.Time) bool {
	info, err := os.Stat(filepath.Join(project.Find(t.root).Repository, "objects", id[:2], id[2:]))
	return err == nil && info.ModTime().After(when)
}
