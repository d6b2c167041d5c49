package track_test

import (
	"slices"
	"strings"
	"testing"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/git/project"
)

// undo takes a call back, or with "--session" all of them. It returns the plan, and the id that takes the undo back.
func (r *rig) undo(id string) (plan *undo.Plan, wayBack string) {
	r.t.Helper()
	undoer := undo.In(r.state)
	defer undoer.Close()
	selection, err := undoer.SelectID(id)
	if id == "--session" {
		selection, err = undoer.SelectSession(r.session, false, undo.Scope{})
	}
	r.must(err)
	selection.Clean = r.clean
	plan, err = undoer.Plan(r.t.Context(), selection)
	r.must(err)
	entry, err := undoer.Apply(r.t.Context(), plan, "undo")
	r.must(err)
	if entry != nil {
		wayBack = entry.ID
	}
	return plan, wayBack
}

func (r *rig) undoWhole(id string) (wayBack string) {
	r.t.Helper()
	plan, wayBack := r.undo(id)
	if err := plan.Shortfall(); err != nil {
		for _, step := range plan.Steps {
			r.t.Log(step.Action, step.Path, step.Reason)
		}
		r.t.Fatal(err)
	}
	return wayBack
}

// lastIs checks which call `undo last` would take back.
func (r *rig) lastIs(id string) {
	r.t.Helper()
	undoer := undo.In(r.state)
	defer undoer.Close()
	selection, err := undoer.SelectLast(undo.Scope{Project: project.Find(r.project.Root), Home: r.project.Home})
	r.must(err)
	if selection.Entry.ID != id {
		r.t.Errorf("the last loss is %s, want %s", selection.Entry.ID, id)
	}
}

func TestATagComesBackWhateverDeletedOrMovedIt(t *testing.T) {
	for _, command := range []string{
		"git tag -f v1", "git tag -d v1; git tag -a v1 -m New", "git update-ref refs/tags/v1 HEAD", "git update-ref -d refs/tags/v1",
		"git tag | xargs git tag -d; git gc -q --prune=now",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil)
			r.sh(`for n in {2..40}; do echo create refs/tags/v$n HEAD; done | git update-ref --stdin
				git tag -a v1 -m Old; git commit -q --allow-empty -m Later; git show-ref >../before`)
			id := r.start().call(command)
			r.sh("git show-ref >../after")
			wayBack := r.undoWhole(id)
			r.sh("git show-ref | diff - ../before")
			r.told()
			if wayBack != "" {
				r.undoWhole(wayBack)
				r.sh("git show-ref | diff - ../after")
			}
		})
	}
}

func TestTheCommitsOfABranchThatAProgramMovedComeBackUnderANewName(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.sh("git switch -qc work; git commit -q --allow-empty -m Work; git rev-parse HEAD >../tip; git switch -q main")
	id := r.start().hidden("git update-ref refs/heads/work main; git commit -q --amend -m Again; git reflog expire --expire=now --all")
	r.undoWhole(id)
	r.sh(`test "$(git for-each-ref --format='%(objectname)' 'refs/heads/*-*')" = "$(cat ../tip)"`)
	if notices := r.told(); len(notices) > 0 {
		t.Errorf("%+v", notices)
	}
}

// conflicting leaves main with two commits whose second conflicts with the branch other in two files.
const conflicting = `echo 0 | tee a b gone >/dev/null; git add -A; git commit -qm Base; git switch -qc other
	echo 1 | tee a b new >/dev/null; git rm -q gone; git add -A; git commit -qm Other; git switch -q main
	echo 2 >first; git add -A; git commit -qm First; echo 2 | tee a b >/dev/null; git commit -qam Second
	`

const describeGit = `{ git status; git ls-files --stage; git rev-parse HEAD main; cat a b; }`

func TestAnAbortedOperationIsReopened(t *testing.T) {
	for _, start := range []string{"merge other", "cherry-pick other", "revert other", "rebase other", "rebase --apply other"} {
		operation, _, _ := strings.Cut(start, " ")
		t.Run(start, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil)
			r.sh(conflicting + "git " + start + " || true; echo resolved >a; git add a; echo half >>b; " + describeGit + " >../stopped")
			id := r.start().call("git " + operation + " --abort")
			r.sh(describeGit + " >../aborted")
			wayBack := r.undoWhole(id)
			r.sh(describeGit + " | diff - ../stopped")
			r.undoWhole(wayBack)
			r.sh(describeGit + " | diff - ../aborted")
			r.undoWhole(id)
			r.undoWhole(id)
			r.sh("git add b; GIT_EDITOR=true git " + operation + " --continue; git fsck; git show main:a | grep -q resolved")
		})
	}
}

func TestAnOperationThatCannotBeReopenedIsNamedAndItsWorkComesBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.sh(conflicting + "git merge other || true; echo resolved >a; git add a")
	id := r.start().hidden("git merge --abort")
	r.sh("git commit -q --allow-empty -m Since")
	plan, _ := r.undo(id)
	isNamed := func(ref *undo.RefStep) bool {
		return ref.Action == undo.Blocked && strings.Contains(ref.Title(), "merge")
	}
	if plan.Shortfall() == nil || !slices.ContainsFunc(plan.Refs, isNamed) {
		t.Errorf("%+v", plan.Refs)
	}
	r.sh("grep -q resolved a; test ! -e .git/MERGE_HEAD")
}

func TestAReopeningKeepsWhatTheAbortingCallCreated(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.sh("mkdir old; echo 0 >old/file; " + strings.Replace(conflicting, "rm -q gone", "rm -qr gone old", 1) + "git merge other || true")
	r.undoWhole(r.start().call("git merge --abort; mkdir empty; echo 1 >plan"))
	r.sh("test -e .git/MERGE_HEAD -a -e plan -a -d empty -a ! -e gone -a ! -e old")
}

func TestAnAbortIsNamedWhereverTheCallGoesNext(t *testing.T) {
	for _, test := range []struct{ operation, next string }{
		{"merge", "checkout other"}, {"rebase", "checkout other"}, {"cherry-pick", "checkout other"}, {"merge", "commit --allow-empty -m Next"},
		{"cherry-pick", "commit --allow-empty -m Next"}, {"rebase", "commit --allow-empty -m Next"},
	} {
		t.Run(test.operation+" "+test.next, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil)
			r.sh(conflicting + "git " + test.operation + " other || true; echo resolved >a; git add a")
			plan, _ := r.undo(r.start().call("git " + test.operation + " --abort && git " + test.next))
			if plan.Shortfall() == nil || len(plan.Refs) != 1 || !plan.Refs[0].IsOperation() || plan.Refs[0].Action != undo.Blocked {
				t.Errorf("%v: %+v", plan.Shortfall(), plan.Refs)
			}
			r.sh("grep -q resolved a")
		})
	}
}

func TestAnOperationThatWasConcludedOrThatTheSessionBeganStaysClosed(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.sh(conflicting)
	r.start().call("git merge other || true")
	r.call("git merge --abort")
	r.undoWhole("--session")
	r.sh(`test -z "$(git status --short)"; git merge other || git add -A`)
	if plan, _ := r.undo(r.call("git commit -q --no-edit; git checkout -q HEAD~2")); len(plan.Refs) > 0 {
		t.Errorf("%+v", plan.Refs[0])
	}
}

func TestAPickThatWasConcludedIsNoAbort(t *testing.T) {
	for _, command := range []string{"git commit -qm Mine; git reset -q", "git cherry-pick --skip"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil)
			r.sh(conflicting + `git switch -q other; echo 1 >more; git add more; git commit -qm More; git switch -q main
				git cherry-pick other~1 other || git add -A`)
			r.start().call(command + "; git cherry-pick --continue || true")
			if refs := r.entries()[0].Refs; len(refs) > 0 {
				t.Errorf("%+v", refs)
			}
		})
	}
}

func TestToTakeBackAReopeningLeavesWhatWasStagedOrCommittedSince(t *testing.T) {
	for _, since := range []string{"git merge --abort; echo 1 >later; git add later; git commit -qm Later", "echo x >later; git add later"} {
		t.Run(since, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil)
			r.sh(conflicting + "git merge other || true; echo resolved >a; git add a")
			wayBack := r.undoWhole(r.start().call("git merge --abort"))
			r.sh(since + "; " + describeGit + " >../since")
			r.undo(wayBack)
			r.sh(describeGit + " | diff - ../since")
		})
	}
}

func TestABranchThatWasOverwrittenIsALossAndOneThatWasAmendedIsNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.sh(`git clone -q . ../theirs; GIT_COMMITTER_DATE=2020-01-01T00:00 git -C ../theirs commit -q --allow-empty -m Theirs
		git switch -qc work; git commit -q --allow-empty -m Work`)
	r.start().call("git commit -q --amend --allow-empty -m Again; git switch -q main")
	id := r.hidden("git fetch -q ../theirs +main:work")
	for _, entry := range r.entries() {
		if entry.IsLoss() != (entry.ID == id) {
			t.Errorf("%s: %+v", entry.Command, entry.Refs)
		}
	}
}

func TestForgetPurgesADroppedStashThatHoldsTheFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.sh("echo one >>src/pay.py; git stash -q; mkdir keys; echo TOKEN=1 >keys/api; git stash -qu")
	r.start()
	id := r.hidden("git stash clear")
	r.sh("git gc -q --prune=now")
	_, err := checkpoint.Forget(t.Context(), r.store, r.path("keys"), true)
	r.must(err)
	plan, _ := r.undo(id)
	if older, newer := plan.Refs[0].Action, plan.Refs[1].Action; older != undo.Restore || newer == undo.Restore {
		t.Errorf("the older stash is %s, and the one with the key is %s", older, newer)
	}
}
