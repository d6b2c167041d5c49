package undo

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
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

// projectHasMoved reports whether a path's project is no longer at its place, and no call deleted it.
func (p *planner) projectHasMoved(item link) bool {
	root := item.entry.Root
	if root == "" || !pathutil.Inside(string(item.Path), string(root)) || files.Exists(string(root)) {
		return false
	}
	deletedIt := slices.ContainsFunc(p.Entries, func(entry *checkpoint.Entry) bool { return entry.Root == root && entry.RootGone })
	return !deletedIt && len(p.chains[string(root)]) == 0
}

// removedByGit reports whether a path is absent because it has since been removed or renamed in git, or is on another branch.
func (p *planner) removedByGit(item link) bool {
	name := string(item.Path)
	tree := p.workTreeOf(name)
	if tree == nil {
		return false
	} else if _, tracked := tree.index()[name]; tracked {
		return false
	} else if slices.Contains(tree.committedSince(item.entry)[name], "") {
		return true
	}
	wasTracked := tree.hasAt(tree.headAt(item.entry), name)
	if item.After != nil && item.After.Kind != checkpoint.Absent {
		return wasTracked
	}
	// The call deleted it. That the session went on to commit this is no reason to leave it so.
	var sessionsHead string
	for _, entry := range p.Entries {
		if head := tree.headAt(entry); head != "" {
			sessionsHead = head
		}
	}
	return wasTracked && tree.hasAt(sessionsHead, name) && !tree.hasAt("HEAD", name)
}
