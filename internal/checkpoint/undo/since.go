package undo

import (
	"context"
	"encoding/hex"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
)

// unreportedTime is how long after its start a change may be that of a call whose end was never seen.
const unreportedTime = 10 * time.Minute

// changedSince reports whether someone else has changed, committed or checked out a path since the session's last change to it.
func (p *planner) changedSince(name string, last link) (reason string, theirs bool) {
	tree := p.workTreeOf(name)
	if last.After == nil {
		return "", !p.looksLikeCalls(name, last, tree)
	}
	if !holds(name, *last.After) {
		return "", !last.Database || !p.isAsLeft(last.Unit)
	}
	if p.Moment != nil {
		// A rewind goes back past commits too.
		return "", false
	}
	onlyMode := last.After.Kind == checkpoint.File && last.After.ID == last.Before.ID
	if last.After.Kind != checkpoint.Folder && !onlyMode && slices.Contains(tree.committedSince(last.entry)[name], last.After.ID) {
		return "committed since", true
	}
	return "", false
}

// looksLikeCalls reports whether a path is as a call whose end was never seen would have left it.
func (p *planner) looksLikeCalls(name string, last link, tree *workTree) bool {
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
	repo git.Repo
	// oldest is the time of the first entry.
	oldest time.Time
	// ownCommits are those that the session's calls made.
	ownCommits map[string]bool
	// byHead caches the commits since each head, and since the answers of committedSince.
	byHead map[string][]git.Commit
	since  map[*checkpoint.Entry]map[string][]string
	// files caches the answers of filesAt.
	files map[string]map[string]bool
	// sizes has those of the blobs that git was asked about, and -1 for one that it lacks.
	sizes  map[string]int
	reflog func() []headMove
	index  func() map[string]git.IndexEntry
	status func() map[string]git.StatusEntry
	// operation is the merge, rebase or the like that is under way.
	operation impact.Operation
	rebased   func() map[string]bool
}

func (p *planner) workTreeOf(name string) *workTree {
	root := pathutil.WorkTree(pathutil.OS{}, path.Dir(name))
	if root == "" || p.trees[root] != nil {
		return p.trees[root]
	}
	tree := &workTree{
		ctx: p.ctx, root: root, repo: git.At(root), oldest: p.Entries[0].Time, files: map[string]map[string]bool{}, sizes: map[string]int{},
		ownCommits: map[string]bool{}, byHead: map[string][]git.Commit{}, since: map[*checkpoint.Entry]map[string][]string{},
	}
	tree.operation = impact.OperationIn(pathutil.OS{}, root)
	tree.reflog, tree.rebased = sync.OnceValue(tree.readReflog), sync.OnceValue(tree.readRebased)
	tree.index = sync.OnceValue(func() map[string]git.IndexEntry { return readIndex(p.ctx, root) })
	tree.status = sync.OnceValue(tree.readStatus)
	for _, entry := range p.Entries {
		for _, head := range entry.Heads {
			if string(head.Tree) == root && isCommitID(head.Before) && isCommitID(head.Commit) {
				maps.Copy(tree.ownCommits, tree.commitsIn(head.Before+".."+head.Commit))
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
		// Git's clock may lag a tick behind ours.
		if c.Time.Before(entry.Time.Add(-pathutil.ClockSlack).Truncate(time.Second)) {
			continue
		}
		for _, file := range c.Files {
			ids[t.root+"/"+file.Name] = append(ids[t.root+"/"+file.Name], file.NewID)
		}
	}
	t.since[entry] = ids
	return ids
}

func (t *workTree) readCommits(head string) []git.Commit {
	revisions := []string{"--max-age=" + strconv.FormatInt(t.oldest.Unix()-1, 10), "HEAD"}
	if head != "" {
		revisions = append(revisions, "--ignore-missing", "^"+head)
	}
	commits, _ := t.repo.Log(t.ctx, revisions...)
	return slices.DeleteFunc(commits, func(c git.Commit) bool { return t.ownCommits[c.ID] })
}

// readStatus lists the tracked files that differ from HEAD. It is nil if git fails.
func (t *workTree) readStatus() map[string]git.StatusEntry {
	entries, err := t.repo.Status(t.ctx, git.NoUntracked)
	if err != nil {
		return nil
	}
	byPath := map[string]git.StatusEntry{}
	for _, entry := range entries {
		byPath[t.root+"/"+entry.Name] = entry
	}
	return byPath
}

// holdsGitsVersion reports whether a file is what git put there in discarding the saved one, and no later work.
func (t *workTree) holdsGitsVersion(name string, entry *checkpoint.Entry) bool {
	if t == nil || t.headAt(entry) == "" || t.status() == nil {
		return false
	}
	indexed, tracked := t.index()[name]
	status, differs := t.status()[name]
	if !tracked || differs && status.Unstaged != git.Unchanged || indexed.Unwatched && !checkpoint.HasContent(name, indexed.ID) {
		return false
	}
	return len(t.committedSince(entry)[name]) == 0 && (!t.hasStaged(name) || !t.stagedSince(indexed.ID, entry.Time))
}

// stagedSince goes by the time of the staged content's object, which git add writes or touches.
func (t *workTree) stagedSince(id string, when time.Time) bool {
	info, err := os.Stat(filepath.Join(project.Find(t.root).Repository, "objects", id[:2], id[2:]))
	return err == nil && info.ModTime().After(when)
}
