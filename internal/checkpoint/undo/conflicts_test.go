package undo_test

import (
	"testing"

	"guardrails/internal/checkpoint/undo"
)

// newConflict has a branch whose change to a conflicts with main's. Its changes to b and c don't.
func newConflict(t *testing.T) *world {
	t.Helper()
	w := newRepository(t, tree{"a": "1\n", "b": "1\n", "other": "1\n"})
	w.sh("git switch -qc feature; echo 2 | tee a b c; git add -A; git commit -qm Feature; git switch -q main; echo 3 >a; git commit -qam Main")
	w.put(tree{"notes": "mine"})
	return w
}

func TestAnOperationThatIsUnderWayIsLeftWhole(t *testing.T) {
	for _, operation := range []string{"merge", "rebase", "cherry-pick"} {
		t.Run(operation, func(t *testing.T) {
			w := newConflict(t)
			start := w.files()
			w.call("rm notes")
			w.call("git " + operation + " feature || rm other")
			w.call("echo resolved >a")
			want := w.files()
			want["notes"], want["other"] = "mine", "1\n"
			for _, flag := range []string{"--clean", "--force"} {
				done := w.undo("--session", flag)
				done.leftAlone("a", undo.Blocked, "git "+operation+" --abort")
				done.leftAlone("b", undo.Blocked, operation)
				w.expect(want)
			}
			w.sh("git add a; git " + operation + " --abort")
			w.undo("--session").isWhole()
			w.expect(start)
		})
	}
}

func TestALossInThePersonsOwnMergeComesBack(t *testing.T) {
	w := newConflict(t)
	w.sh("git merge feature || echo 'by hand' >a; sleep 0.02")
	merging := w.files()
	w.call("git checkout --theirs a; git add a")
	w.undo("--session").isWhole()
	w.expect(merging)
}

func TestAnOperationThatTheSessionEndedStaysWhole(t *testing.T) {
	for _, steps := range [][2]string{
		{"merge", "commit --no-edit"}, {"rebase", "rebase --continue"}, {"rebase", "rebase --abort"},
		{"merge", "merge --abort"}, {"cherry-pick", "cherry-pick --continue"},
	} {
		t.Run(steps[1], func(t *testing.T) {
			w := newConflict(t)
			w.call("rm notes")
			w.call("git " + steps[0] + " feature || true")
			w.call("echo resolved >a; git add a")
			w.call("GIT_EDITOR=true git " + steps[1])
			w.undo("--session", "--clean").isWhole()
			if status := w.sh("git status --short"); status != "?? notes" {
				t.Error(status)
			}
		})
	}
}

func TestAConflictWithNoAbortIsUndoneInTheIndexToo(t *testing.T) {
	for name, c := range map[string]struct{ setup, command string }{
		"stash":  {"git reset -q --hard HEAD~; git checkout feature -- .; git stash -q; echo 3 >a; git commit -qam Main", "git stash pop"},
		"squash": {"true", "git merge --squash feature"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newConflict(t)
			w.sh(c.setup)
			id := w.call(c.command + " || true")
			conflicted := w.files()

			w.put(tree{"b": "typed"})
			w.undo(id, "--clean").leftAlone("a", undo.Newer, "belongs with b")
			w.put(tree{"b": conflicted["b"]})
			w.expect(conflicted)

			done := w.undo(id, "--clean").isWhole()
			if status := w.sh("git status --short"); status != "?? notes" {
				t.Error(status)
			}
			w.undo(done.wayBack).isWhole()
			w.expect(conflicted)
		})
	}
}
