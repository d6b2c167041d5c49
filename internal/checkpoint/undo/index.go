package undo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// stagedSteps bring back the versions that were only in the index.
func (p *planner) stagedSteps() []*Step {
	var steps []*Step
	for _, name := range slices.Sorted(maps.Keys(p.staged)) {
		first, tree := p.staged[name][0], p.workTreeOf(name)
		if !p.isWanted(name) || !slices.Contains(p.undone(), first.entry) || p.Entry == nil && p.wroteItself(name, first.Before.ID) {
			continue
		}
		step := &Step{Path: name, Action: actionFor(first.Before), Target: first.Before, Staged: true, unit: first.Unit, backTo: first.Seen}
		last := p.staged[name][len(p.staged[name])-1]
		// Git would take the id of a pruned blob into the index, and then fail at each commit.
		switch gap := p.contents.Gap(step.Target); {
		case tree == nil:
			step.hold(Error, "its repository is gone")
		case tree.index()[name].ID == step.Target.ID && !tree.index()[name].Conflicted:
			step.Action = Unchanged
		case gap != "":
			step.hold(NoCopy, gap.Reason())
		case p.operationOver(name, first) != "":
			step.hold(Blocked, "a git "+tree.operation.Name+" is under way")
		case !p.Force && tree.hasStaged(name) && (last.After == nil || last.After.ID != tree.index()[name].ID):
			step.hold(Newer, "")
		default:
			step.found = tree.indexedVersion(name)
		}
		steps = append(steps, step)
	}
	return steps
}

// wroteItself reports whether the session gave a file some content, which then was not there before the session.
func (p *planner) wroteItself(name, id string) bool {
	return slices.ContainsFunc(p.chains[name], func(l link) bool {
		return l.After != nil && (l.After.ID == id || l.After.Kind == checkpoint.Link && git.BlobID(id, []byte(l.After.Target)) == id)
	})
}

// readIndex has the entries of a work tree's index by path. Of a file in a conflict it has the other side's.
func readIndex(ctx context.Context, root string) map[string]git.IndexEntry {
	entries, _ := git.At(root).Index(ctx)
	byPath := map[string]git.IndexEntry{}
	for _, entry := range entries {
		byPath[root+"/"+entry.Name] = entry
	}
	return byPath
}

// indexReader reads each work tree's index once.
type indexReader map[string]map[string]git.IndexEntry

func (r indexReader) entry(ctx context.Context, name string) git.IndexEntry {
	root := pathutil.WorkTree(pathutil.OS{}, path.Dir(name))
	if root != "" && r[root] == nil {
		r[root] = readIndex(ctx, root)
	}
	return r[root][name]
}

func (r indexReader) holds(ctx context.Context, name string, version checkpoint.Version) bool {
	entry := r.entry(ctx, name)
	return entry.ID == version.ID && !entry.Conflicted
}

// restoreIndexes puts versions into each index with two runs of git.
func (u *Undoer) restoreIndexes(ctx context.Context, steps []*Step) {
	byTree := map[string][]*Step{}
	for _, step := range steps {
		if step.Staged && step.changes() {
			tree := pathutil.WorkTree(pathutil.OS{}, path.Dir(step.Path))
			byTree[tree] = append(byTree[tree], step)
		}
	}
	for tree, steps := range byTree {
		if err := u.restoreIndex(ctx, tree, steps); err != nil {
			for _, step := range steps {
				step.fail(err)
			}
		}
	}
}

func (u *Undoer) restoreIndex(ctx context.Context, tree string, steps []*Step) error {
	var blobs bytes.Buffer
	var entries []git.IndexEntry
	head := git.At(tree).Head(ctx)
	for _, step := range steps {
		name := step.Path[len(tree)+1:]
		entries = append(entries, git.IndexEntry{Name: name, Mode: "0", ID: cmp.Or(step.Target.ID, step.found.ID, head)})
		if !step.writes() {
			continue
		}
		var content bytes.Buffer
		if err := u.reader(ctx).Copy(&content, step.Target); err != nil {
			return err
		}
		fmt.Fprintf(&blobs, "blob\ndata %d\n%s\n", content.Len(), &content)
		entries = append(entries, git.IndexEntry{Name: name, Mode: fmt.Sprintf("100%o", step.Target.Mode.Perm()), ID: step.Target.ID})
	}
	if _, err := (git.Command{Dir: tree, Input: &blobs}).Output(ctx, "fast-import", "--quiet"); err != nil {
		return err
	}
	return git.At(tree).SetIndex(ctx, entries)
}

// unstageSteps take out of the index what the sessions wrote and the rewind takes back, or the next commit would hold it.
func (p *planner) unstageSteps(planned []*Step, moves []*RefStep) []*Step {
	isPlanned := map[string]bool{}
	for _, step := range planned {
		isPlanned[step.Path] = true
	}
	byTree := map[string][]string{}
	for _, step := range p.sortedSteps() {
		if tree := p.workTreeOf(step.Path); tree != nil && step.changes() && !isPlanned[step.Path] {
			status := tree.status()[step.Path]
			if status.State == git.Changed && status.Staged != git.Unchanged && p.wroteItself(step.Path, status.IndexID) {
				byTree[tree.root] = append(byTree[tree.root], step.Path)
			}
		}
	}
	for _, root := range slices.Sorted(maps.Keys(byTree)) {
		head := "HEAD"
		if move := moveIn(moves, root); move != nil {
			head = move.Commit
		}
		planned = append(planned, p.trees[root].unstage(byTree[root], head)...)
	}
	return planned
}

// unstage gives some paths in the index the version of a commit.
func (t *workTree) unstage(names []string, commit string) []*Step {
	committed := maps.Clone(t.filesAt(commit))
	maps.DeleteFunc(committed, func(_ string, entry git.TreeEntry) bool { return !entry.IsBlob() })
	var ids []string
	for _, name := range names {
		ids = append(ids, t.index()[name].ID, committed[name].ID)
	}
	t.measure(ids...)
	var steps []*Step
	for _, name := range names {
		target, found := t.blob(committed[name].ID, committed[name].Mode), t.indexedVersion(name)
		if target.ID == committed[name].ID && target.ID != t.index()[name].ID {
			steps = append(steps, &Step{Path: name, Action: actionFor(target), Target: target, Staged: true, found: found})
		}
	}
	return steps
}
