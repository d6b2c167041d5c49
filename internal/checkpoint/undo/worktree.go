package undo

import (
	"cmp"
	"context"
	"encoding/hex"
	"io/fs"
	"maps"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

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
	files map[string]map[string]git.TreeEntry
	// sizes has those of the blobs that git was asked about, and -1 for one that it lacks.
	sizes  map[string]int
	reflog func() []headMove
	index  func() map[string]git.IndexEntry
	status func() map[string]git.StatusEntry
	// operation is the merge, rebase or the like that is under way.
	operation impact.Operation
	rebased   func() map[string]bool
}

// workTreeOf returns the work tree that holds a path, or nil.
func (p *planner) workTreeOf(name string) *workTree { return p.workTreeAt(path.Dir(name)) }

func (p *planner) workTreeAt(dir string) *workTree {
	root := pathutil.WorkTree(pathutil.OS{}, dir)
	if root == "" || p.trees[root] != nil {
		return p.trees[root]
	}
	tree := &workTree{
		ctx: p.ctx, root: root, repo: git.At(root), oldest: p.Entries[0].Time,
		files: map[string]map[string]git.TreeEntry{}, sizes: map[string]int{},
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

func (t *workTree) hasStaged(name string) bool {
	status, differs := t.status()[name]
	return t.status() == nil || differs && status.Staged != git.Unchanged
}

func (t *workTree) indexedVersion(name string) checkpoint.Version {
	return t.blob(t.index()[name].ID, t.index()[name].Mode)
}

// blob is the version of a regular file in git. It is absent for any other mode, or if git lacks the blob.
func (t *workTree) blob(id, gitMode string) checkpoint.Version {
	mode, err := strconv.ParseUint(strings.TrimPrefix(gitMode, "100"), 8, 9)
	t.measure(id)
	size := t.sizes[id]
	if err != nil || size < 0 {
		return checkpoint.Version{}
	}
	repository := checkpoint.Name(project.Find(t.root).Repository)
	return checkpoint.Version{Kind: checkpoint.File, Mode: fs.FileMode(mode), Size: int64(size), ID: id, Repository: repository}
}

// measure asks git once for the sizes of some blobs.
func (t *workTree) measure(ids ...string) {
	var unknown []string
	for _, id := range ids {
		if _, known := t.sizes[id]; !known {
			t.sizes[id] = -1
			if id != "" {
				unknown = append(unknown, id)
			}
		}
	}
	sizes, _ := t.repo.BlobSizes(t.ctx, unknown)
	maps.Copy(t.sizes, sizes)
}

func (t *workTree) commitsIn(revisions ...string) map[string]bool {
	commits := t.repo.Commits(t.ctx, append([]string{"--max-count=10000"}, revisions...)...)
	return textutil.Set(strings.Join(commits, " "))
}

func (t *workTree) checkedOut() string { return cmp.Or(t.repo.SymbolicRef(t.ctx, "HEAD"), "HEAD") }

// filesAt returns what a commit holds, by path.
func (t *workTree) filesAt(commit string) map[string]git.TreeEntry {
	if t.files[commit] == nil && commit != "" {
		t.files[commit] = map[string]git.TreeEntry{}
		entries, _ := t.repo.Tree(t.ctx, commit)
		for _, entry := range entries {
			t.files[commit][t.root+"/"+entry.Name] = entry
		}
	}
	return t.files[commit]
}

func (t *workTree) hasAt(commit, name string) bool { return t.filesAt(commit)[name].ID != "" }
