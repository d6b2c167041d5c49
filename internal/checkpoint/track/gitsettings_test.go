package track_test

import (
	"fmt"
	"strings"
	"testing"

	"guardrails/internal/checkpoint/track"
	"guardrails/internal/checkpoint/undo"
)

const (
	ownSettings = `git config alias.st status; git remote add origin ../origin; echo scratch >>.git/info/exclude
		echo '*.md -diff' >.git/info/attributes; mkdir .git/hooks/lib; echo 'exit 0' | tee .git/hooks/{pre-commit,lib/common} >/dev/null
		chmod +x .git/hooks/pre-commit; git init -q --bare ../origin
		`
	describeSettings = `(cd .git; git config -f config -l | sort; cat info/* hooks/pre-commit hooks/lib/*; test -x hooks/pre-commit)`
)

func TestARepositorysSettingsComeBackWhateverDestroyedThem(t *testing.T) {
	for _, script := range []string{
		"git remote remove origin", "echo other >.git/hooks/pre-commit", "rm -r .git/hooks .git/info", ": >.git/config",
		"mkdir githooks; echo 1 >githooks/pre-commit; rm -r .git/hooks; ln -s ../githooks .git/hooks", "rm -rf .git; git init -q",
	} {
		t.Run(script, func(t *testing.T) {
			bothWays(t, nil, func(r *rig) {
				r.sh(ownSettings + describeSettings + " >../before")
				r.undo(r.start().hidden(script))
				r.sh(describeSettings + " | diff - ../before")
			})
		})
	}
}

func TestOrdinaryGitWorkIsNoLossAndOutlastsAnUndo(t *testing.T) {
	bothWays(t, nil, func(r *rig) {
		r.sh(ownSettings)
		r.start().call("git push -qu origin main; git checkout -qb work --track origin/main; git branch -m work fix")
		r.call("git remote add fork ../fork; git init -q inner")
		r.callAs("npm install", "git config core.hooksPath .husky")
		for _, entry := range r.entries() {
			if entry.IsLoss() {
				r.t.Errorf("%+v", entry)
			}
		}
		r.sh("git config -l | sort >../wanted")
		r.call("git remote remove fork; git config --unset alias.st; git remote add fork ../fork")
		r.hidden("git config --remove-section core; git config core.hooksPath .husky")
		r.call("git config branch.fix.description Mine")
		r.sh("git config user.name Me")
		r.undoWhole("--session")
		r.undoWhole("--session")
		r.sh(`test "$(git config -l | sort | diff ../wanted - | grep '^[<>]' | xargs)" = "> branch.fix.description=Mine > user.name=Me"`)
		r.told()
	})
}

func TestAWorktreeAndASubmoduleHaveTheirSettingsCovered(t *testing.T) {
	bothWays(t, nil, func(r *rig) {
		r.sh(ownSettings + "git -c protocol.file.allow=always submodule -q add $PWD lib; git worktree add -q ../fix")
		r.undoWhole(r.start().hidden("git -C lib remote remove origin"))
		r.sh("git -C lib remote get-url origin")
		r.project.Root = r.path("../fix")
		r.undoWhole(r.start().hidden("git remote remove origin; rm ../app/.git/hooks/pre-commit"))
		r.sh("git remote get-url origin; test -x ../app/.git/hooks/pre-commit")
	})
}

func TestSettingsAreNotPutWhereTheyWouldHarmGit(t *testing.T) {
	for script, check := range map[string]string{
		"rm -rf .git": "test ! -e .git",
		"git remote remove origin; touch .git/config.lock": `test -z "$(git remote)"`,
		"rm -rf .git; git init -q --object-format=sha256":  "git config extensions.objectformat",
	} {
		t.Run(script, func(t *testing.T) {
			bothWays(t, nil, func(r *rig) {
				r.sh(ownSettings)
				plan, _ := r.undo(r.start().hidden(script))
				r.sh(check)
				for _, step := range plan.Steps {
					if step.Path == r.path(".git/config") && step.Action == undo.Blocked {
						return
					}
				}
				r.t.Error("the config is not named as blocked")
			})
		})
	}
}

func TestARepositoryThatACallMakesAndRemovesIsNoLoss(t *testing.T) {
	bothWays(t, nil, func(r *rig) {
		call, _ := r.start().open("project-tool")
		r.meanwhile("git init -q trial")
		r.sh("rm -rf trial")
		r.leaves(r.finish(call), "trial/.git/config")
	})
}

func TestADiffOfAConfigShowsNoToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.sh(`git remote add a https://me:hush1@example.com/a; git remote add b https://hush2@example.com/b; git config github.token hush3
		git config http.extraheader 'AUTHORIZATION: basic hush4'; git config url.https://hush5@example.com/.insteadOf gh:
		git config sendemail.smtpPass hush6`)
	undoer := undo.In(r.state)
	defer undoer.Close()
	selection, err := undoer.SelectID(r.start().hidden("echo '[core]' >.git/config"))
	r.must(err)
	plan, err := undoer.Plan(t.Context(), selection)
	r.must(err)
	if shown := undoer.Diff(t.Context(), plan.Steps[0], "config", ""); strings.Contains(shown, "hush") || !strings.Contains(shown, "[remote") {
		t.Error(shown)
	}
}

func TestASettingThatThePersonMayHaveChangedComesBackOnlyOnRequest(t *testing.T) {
	const persons = "rm .git/hooks/pre-commit; git remote set-url origin ../new"
	for name, during := range map[string]func(*rig) string{
		"a server": func(r *rig) string {
			call, _ := r.open("project-tool")
			call.Task = "b1"
			r.recorder.End(r.t.Context(), call, track.GoesOn)()
			r.meanwhile(persons)
			return call.ID
		},
		"a rejected call": func(r *rig) string {
			call, _ := r.open("project-tool")
			r.meanwhile(persons)
			r.prompt()
			return call.ID
		},
		"a commit": func(r *rig) string { return r.callAs("git add -A && git commit -m More", persons) },
		"a linter": func(r *rig) string { return r.callAs("npm run lint", persons) },
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, nil, func(r *rig) {
				r.sh(ownSettings)
				id := during(r.start())
				plan, _ := r.undo("--session")
				r.sh("test ! -e .git/hooks/pre-commit -a $(git remote get-url origin) = ../new")
				if len(plan.Steps) == 0 || plan.Steps[0].Action != undo.Skip {
					r.t.Errorf("the hook is not named as skipped: %v", plan.Steps)
				}
				r.undoWhole(id)
				r.sh("test -x .git/hooks/pre-commit")
			})
		})
	}
}

func TestACleanUndoLeavesGitWorking(t *testing.T) {
	bothWays(t, nil, func(r *rig) {
		r.sh(ownSettings)
		r.start().clean = true
		r.undo(r.call("git clone -q . lib"))
		r.sh("git config -f lib/.git/config remote.origin.url")
		r.callAs("npm install", "mkdir .husky; echo '*' >.husky/.gitignore; echo 1 >.husky/pre-commit; git config core.hooksPath .husky")
		r.undo("--session")
		r.sh("test ! -e .husky/pre-commit -a $(git rev-parse --git-path hooks) = .git/hooks")
	})
}

func TestTheNoticeOfAWipedRepositorySaysWhetherItsBranchComesBack(t *testing.T) {
	for _, isKept := range []bool{true, false} {
		t.Run(fmt.Sprint(isKept), func(t *testing.T) {
			bothWays(t, nil, func(r *rig) {
				if !isKept {
					r.project.Settings.File = 100
				}
				r.sh("git config alias.st status; git config core.hooksPath hooks")
				id := r.start().hidden("rm -rf .git")
				if notice := r.told()[0]; notice.NeedsRepository != isKept || (len(notice.Missing) == 0) != isKept {
					r.t.Errorf("%+v", notice)
				}
				for _, want := range []undo.Action{undo.Blocked, map[bool]undo.Action{true: undo.Restore, false: undo.NoCopy}[isKept]} {
					if plan, _ := r.undo(id); plan.Refs[0].Action != want {
						r.t.Errorf("%+v", plan.Refs[0])
					}
					r.sh("git init -q -b main")
				}
				if isKept {
					r.sh("git config alias.st && git config core.hooksPath && git diff --cached --quiet HEAD")
				}
			})
		})
	}
}

func TestWhatASessionAddedToAConfigAndCorrectedStaysCorrected(t *testing.T) {
	bothWays(t, nil, func(r *rig) {
		r.sh(ownSettings)
		r.start().call("git remote add fork ../typo; git remote add trial ../trial; git config alias.st log")
		r.call("git config alias.st show")
		r.undoWhole("--session")
		r.call("git remote add up ../typo; git remote add tmp ../tmp")
		r.call("git remote set-url up ../up; git remote remove tmp")
		r.undoWhole("--session")
		r.sh(`test "$(git remote | xargs) $(git remote get-url up) $(git config alias.st)" = "origin up ../up status"`)
	})
}
