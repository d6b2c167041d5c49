package undo_test

import (
	"testing"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
)

func TestACommittedVersionComesFromGit(t *testing.T) {
	w := newRepository(t, tree{"a": "committed"})
	id := w.call("rm a", eachChange(func(change *checkpoint.Change) { change.Before.Repository = checkpoint.Name(w.path(".git")) }))
	_, err := checkpoint.Forget(t.Context(), w.store, w.path("a"), false)
	must(t, err)
	w.undo(id).isWhole()
	w.expect(tree{"a": "committed"})
}

func TestWhatGitBroughtInStays(t *testing.T) {
	for _, command := range []string{"git merge -q next", "git checkout -q next", "git rebase -q next"} {
		t.Run(command, func(t *testing.T) {
			w := newRepository(t, tree{"a": "1", "b": "1"})
			w.sh("git checkout -qb next; printf 2 >a; git rm -q b; printf 2 >c; git add -A; git commit -qm Next; git checkout -q main")
			w.put(tree{"draft": "mine"})
			w.call(command + "; rm draft")
			w.call("printf 3 >a")
			w.undo("--session", "--clean").isWhole()
			w.expect(tree{"a": "2", "c": "2", "draft": "mine"})
		})
	}
}

func TestTheSessionsOwnCommitIsTakenBackInTheFilesOnly(t *testing.T) {
	w := newRepository(t, tree{"a": "1"})
	w.call("printf 2 >a")
	w.call("git commit -qam Two")
	head := w.sh("git rev-parse HEAD")
	if done := w.undo("--session").isWhole(); len(done.Moved) != 1 || w.sh("git rev-parse HEAD") != head {
		t.Errorf("HEAD has moved, or its old place is not told: %+v", done.Moved)
	}
	w.expect(tree{"a": "1"})
}

func TestAFileThatWasSinceRemovedInGitIsNotRecreated(t *testing.T) {
	w := newRepository(t, tree{"a": "1"})
	w.put(tree{"a": "mine"})
	id := w.call("git checkout -q .")
	w.sh("git mv a b; git commit -qm Rename")
	w.undo(id).leftAlone("a", undo.Newer, "renamed")
	w.expect(tree{"b": "1"})
}

func TestAStagedVersionGoesBackIntoTheIndex(t *testing.T) {
	w := newRepository(t, tree{"a": "1"})
	w.sh("printf staged >a; git add a")
	staged := w.copyAll()[w.path("a")]
	w.put(tree{"a": "unstaged"})
	id := w.call("git reset -q --hard; git gc -q --prune=now", func(entry *checkpoint.Entry) {
		entry.Changes = append(entry.Changes, checkpoint.Change{Path: checkpoint.Name(w.path("a")), Before: staged, Staged: true, Work: true})
	})
	w.undo(id).isWhole()
	w.expect(tree{"a": "unstaged"})
	if got := w.sh("git show :a"); got != "staged" {
		t.Errorf("the index holds %q", got)
	}
}

func TestDroppedRefsComeBackAndNoRefIsMoved(t *testing.T) {
	w := newRepository(t, tree{"a": "1"})
	w.sh("git branch gone; git branch reused; printf 2 >a; git stash -q")
	dropped := func(name string) checkpoint.RefChange {
		return checkpoint.RefChange{Tree: checkpoint.Name(w.root), Name: name, Commit: w.sh("git rev-parse " + name), Message: "saved"}
	}
	refs := []checkpoint.RefChange{dropped("refs/heads/gone"), dropped("refs/heads/reused"), dropped(checkpoint.StashRef)}
	id := w.call("git branch -D gone reused; git stash drop", func(entry *checkpoint.Entry) { entry.Refs = refs })
	w.sh("git commit -q --allow-empty -m Later; git branch reused")
	w.undo(id).isWhole()
	renamed := "reused-" + refs[1].Commit[:7]
	if got, want := w.sh("git rev-parse gone reused stash "+renamed), w.sh("git rev-parse HEAD~ HEAD "+refs[2].Commit+" HEAD~"); got != want {
		t.Errorf("the refs are at\n%s\nwant\n%s", got, want)
	}
}
