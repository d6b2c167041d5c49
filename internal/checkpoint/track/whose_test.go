package track_test

import (
	"slices"
	"testing"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/git"
)

func TestASaveDuringTheAgentsPromptIsTheVersionThatComesBack(t *testing.T) {
	for name, c := range map[string]struct{ command, script, file string }{
		"deleted by name":     {"rm notes.md", "rm notes.md", "notes.md"},
		"overwritten by name": {"echo x >notes.md", "echo x >notes.md", "notes.md"},
		"deleted by a script": {"project-tool", "rm notes.md", "notes.md"},
		"clean, then reset":   {"git reset --hard", "git reset -q --hard", "src/pay.py"},
		"reset by a script":   {"project-tool", "git reset -q --hard", "src/pay.py"},
		"new, by name":        {"rm -f new.md", "rm -f new.md", "new.md"},
		"new, in a folder":    {"rm -r src", "rm -r src", "src/new.py"},
		"new, and a script":   {"project-tool", "rm src/new.py", "src/new.py"},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, tree{"notes.md": "first draft\n"}, func(r *rig) {
				call, _ := r.start().open(c.command)
				r.meanwhile("echo 'second draft' >" + c.file)
				r.sh(c.script)
				r.restores(r.finish(call), tree{c.file: "second draft\n"})
				r.told(c.file)
			})
		})
	}
}

func TestASaveIsCopiedWithNoEventAtAll(t *testing.T) {
	bothWays(t, tree{"notes.md": notes}, func(r *rig) {
		call, _ := r.start().open("rm notes.md")
		r.put(tree{"notes.md": "saved late\n"})
		for deadline := time.Now().Add(time.Minute); !r.store.Has(git.BlobID("", []byte("saved late\n"))); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				r.t.Fatal("it was never copied")
			}
		}
		r.recorder.Settle(r.t.Context(), "")
		r.sh("rm notes.md")
		r.restores(r.finish(call), tree{"notes.md": "saved late\n"})
	})
}

func TestWhatAScriptWritesBeforeItDeletesDoesNotHideThePersonsVersion(t *testing.T) {
	bothWays(t, tree{"notes.md": notes}, func(r *rig) {
		call, _ := r.start().open("project-tool")
		r.meanwhile("echo scratch >notes.md; echo scratch >work.tmp")
		r.sh("rm notes.md work.tmp")
		r.restores(r.finish(call), tree{"notes.md": notes})
		r.told("notes.md")
		interim := slices.IndexFunc(r.entries(), func(entry *checkpoint.Entry) bool { return entry.During == call.ID })
		r.restores(r.entries()[interim].ID, tree{"notes.md": "scratch\n"})
	})
}

func TestThePersonsWorkDuringATestOrABuildIsTheirs(t *testing.T) {
	const scripts = `{"scripts": {"build": "bundle", "verify": "tsc --noEmit && eslint ."}}`
	for _, command := range []string{
		"pytest src/auth.py", "npm run build", "npm run verify", "uv run pytest", "ruff check .", "npm install", "rm -rf dist; sleep 5",
		"docker build .", "make -j 4", "make check", "source .venv/bin/activate; pytest", "docker compose run --rm web pytest", "mvn -q package",
		"coverage run -m pytest && coverage report", "hugo", "git push; gh run watch", "until curl -sf localhost:1; do sleep 1; done",
		"git add -A && pytest", "docker compose -f dev.yml up -d && pytest",
	} {
		t.Run(command, func(t *testing.T) {
			bothWays(t, tree{"notes.md": notes, ".env": "A=1\n", "package.json": scripts}, func(r *rig) {
				r.start()
				id := r.callAs(command, "echo 'def logout(): pass' >src/auth.py; echo new >src/refund.py; echo B=2 >>.env; rm notes.md")
				r.leaves(id, "src/auth.py", "src/refund.py", ".env")
				r.restores(id, tree{"notes.md": notes})
				r.told("notes.md")
				r.hidden("rm src/refund.py")
				r.told("src/refund.py")
			})
		})
	}
}

func TestARejectedCallDidNotRun(t *testing.T) {
	for _, command := range []string{"rm notes.md", "echo 'RATE = 2' >src/pay.py", "git checkout .", "git add -A", "project-tool"} {
		t.Run(command, func(t *testing.T) {
			bothWays(t, tree{"notes.md": notes}, func(r *rig) {
				call, _ := r.start().open(command)
				r.meanwhile("echo 'RATE = 3' >src/pay.py; echo more >>notes.md; echo new >new.py")
				r.prompt()
				r.leaves(call.ID, "src/pay.py", "notes.md", "new.py")
				r.told()
				if r.owns("src/pay.py") {
					r.t.Error("the person's edit is the session's")
				}
			})
		})
	}
}

func TestWhatAProgramWroteBeforeItsAgentDiedIsTheCalls(t *testing.T) {
	bothWays(t, tree{"notes.md": notes}, func(r *rig) {
		call, _ := r.start().open("project-tool")
		r.meanwhile("echo more >>notes.md")
		r.recorder.CutOff(r.session)
		r.meanwhile("echo mine >ideas.md")
		r.restores(call.ID, tree{"notes.md": notes})
		r.leaves(call.ID, "ideas.md")
	})
}

func TestThePersonsDeleteIsNotBlamedOnAProgramThatTheyRefused(t *testing.T) {
	bothWays(t, tree{"notes.md": notes, "ideas.md": "ideas\n"}, func(r *rig) {
		call, _ := r.start().open("project-tool")
		r.sh("rm notes.md")
		r.recorder.End(r.t.Context(), call, track.NotRun)()
		r.recorder.AwaitSession(r.t.Context(), r.session)
		r.open("pytest")
		r.meanwhile("rm ideas.md")
		r.prompt()
		r.told()
	})
}

func TestACopyThatWasNeverReportedMayHaveReplacedWhatItNames(t *testing.T) {
	bothWays(t, tree{"notes.md": notes, "ideas.md": notes + "Ideas\n"}, func(r *rig) {
		call, _ := r.start().open("cp src/pay.py notes.md; cp src/pay.py ideas.md")
		r.sh("cp src/pay.py notes.md; echo by hand >>ideas.md")
		r.prompt()
		r.restores(call.ID, tree{"notes.md": notes})
		r.leaves(call.ID, "ideas.md")
		if notice := r.told("notes.md")[0]; !notice.Unreported {
			r.t.Errorf("it is told as certain: %+v", notice)
		}
	})
}

func TestATestRunsSnapshotsAreItsOwn(t *testing.T) {
	bothWays(t, tree{"a.snap": "one two three\n"}, func(r *rig) {
		r.sh("git add -A; git commit -qm Snapshot")
		r.restores(r.start().callAs("jest -u", "echo four >>a.snap"), tree{"a.snap": "one two three\n"})
	})
}

func TestACallThatWasNeverReportedRanIfTheDiskShowsItsChange(t *testing.T) {
	for _, command := range []string{"rm notes.md", "project-tool"} {
		t.Run(command, func(t *testing.T) {
			bothWays(t, tree{"notes.md": notes}, func(r *rig) {
				call, _ := r.start().open(command)
				r.sh("rm notes.md")
				r.prompt()
				r.restores(call.ID, tree{"notes.md": notes})
				r.told("notes.md")
			})
		})
	}
}

func TestACallOfASessionThatDiedIsNotBlamedForEver(t *testing.T) {
	bothWays(t, tree{"notes.md": notes}, func(r *rig) {
		call, _ := r.start().open("project-tool")
		r.pass(time.Hour)
		r.meanwhile("rm notes.md")
		r.pass(48 * time.Hour)
		r.session = "second"
		r.prompt()
		r.leaves(call.ID, "notes.md")
		r.told()
		if open := r.store.OpenEntries(); len(open) > 0 {
			r.t.Errorf("%d calls are still open", len(open))
		}
	})
}

func TestACommandInTheBackgroundIsBlamedOnlyForHarm(t *testing.T) {
	bothWays(t, tree{"notes.md": notes, "ideas.md": "ideas\n"}, func(r *rig) {
		call, _ := r.start().open("project-tool")
		call.Task = "b1"
		r.recorder.End(r.t.Context(), call, track.GoesOn)()
		r.prompt()
		r.meanwhile("echo more >>notes.md; echo new >new.py")
		r.meanwhile("rm notes.md")
		r.restores(call.ID, tree{"notes.md": notes + "more\n"})
		r.leaves(call.ID, "new.py")
		r.told("notes.md")

		r.meanwhile("echo again >notes.md")
		r.restart()
		r.meanwhile("rm notes.md")
		r.restores(r.told("notes.md")[0].ID, tree{"notes.md": "again\n"})
		r.restores(call.ID, tree{"notes.md": notes + "more\n"})

		r.recorder.EndTasks(r.t.Context(), r.session, func(task string, _ time.Duration) bool { return task == "b1" })
		r.recorder.AwaitSession(r.t.Context(), r.session)
		r.meanwhile("rm ideas.md")
		r.told()
	})
}

func TestAProgramThatACommandLeavesRunningIsFollowedForAWhile(t *testing.T) {
	bothWays(t, tree{"notes.md": notes, "ideas.md": "ideas\n", "plan.md": "plan\n"}, func(r *rig) {
		r.start().callAs("project-tool & wait", "true")
		r.meanwhile("rm plan.md")
		r.told()

		id := r.callAs("echo 'RATE = 2' >src/pay.py; nohup project-tool &", "echo 'RATE = 2' >src/pay.py")
		r.restores(id, tree{"src/pay.py": "RATE = 1\n"})
		r.meanwhile("rm notes.md")
		r.restores(r.told("notes.md")[0].ID, tree{"notes.md": notes})
		r.pass(time.Hour)
		r.meanwhile("rm ideas.md")
		r.told()
	})
}

func TestWhatTheCallsEffectsCoverIsTheSessionsOwn(t *testing.T) {
	for command, c := range map[string]struct {
		script, file string
		isOwn        bool
	}{
		"black src":                   {"echo 'RATE = 1 ' >src/pay.py", "src/pay.py", true},
		"git ls-files | xargs black":  {"echo 'RATE = 1 ' >src/pay.py", "src/pay.py", true},
		"pre-commit run black -a":     {"echo 'RATE = 1 ' >src/pay.py", "src/pay.py", true},
		"pre-commit run":              {"echo 'mine = 1' >notes.py", "notes.py", false},
		"npm run lint -- --fix":       {"echo 'RATE = 1 ' >src/pay.py", "src/pay.py", true},
		"yarn lint:fix":               {"echo 'RATE = 1 ' >src/pay.py", "src/pay.py", true},
		"make lint-fix":               {"echo 'RATE = 1 ' >src/pay.py", "src/pay.py", true},
		"pnpm format":                 {"echo 'RATE = 1 ' >src/pay.py", "src/pay.py", true},
		"npm install ms":              {"echo {} >package-lock.json", "package-lock.json", true},
		"sed -i s/1/2/ src/*.py":      {"sed -i s/1/2/ src/*.py", "src/pay.py", true},
		"project-tool --out=made":     {"mkdir made; echo x >made/a.py", "made/a.py", true},
		"project-tool":                {"echo x >a.py", "a.py", false},
		"black notes.py":              {"echo 'mine = 1' >notes.py", "notes.py", false},
		"python3 src/pay.py":          {"echo more >>src/pay.py", "src/pay.py", false},
		"mv src/pay.py src/fee.py":    {"mv src/pay.py src/fee.py", "src/fee.py", true},
		"mv notes.py src/":            {"mv notes.py src/", "src/notes.py", false},
		"mkdir new && mv notes.* new": {"mkdir new && mv notes.* new", "new/notes.py", false},
	} {
		t.Run(command, func(t *testing.T) {
			bothWays(t, tree{"notes.py": "mine=1\n"}, func(r *rig) {
				call, _ := r.start().open(command)
				r.pass(time.Second)
				r.sh(c.script)
				if r.changeBy(r.finish(call), c.file) == nil {
					r.t.Error("an undo would not take it back")
				}
				r.restart()
				if r.owns(c.file) != c.isOwn {
					r.t.Errorf("it is the session's own: %v", !c.isOwn)
				}
				r.sh("echo by hand >>" + c.file)
				if r.owns(c.file) {
					r.t.Error("it is the session's own after the person's edit")
				}
			})
		})
	}
}

func TestAFileThatAppearsWhileAFormatterRunsIsThePersons(t *testing.T) {
	for _, command := range []string{"ruff check --fix .", "black .", "pre-commit run -a", "npm run lint:fix", "make fmt"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil).start()
			id := r.callAs(command, "echo 'RATE = 1 ' >src/pay.py; echo 'mine = 1' >src/idea.py")
			r.restores(id, tree{"src/pay.py": committed["src/pay.py"]})
			r.leaves(id, "src/idea.py")
		})
	}
}

func TestAnUndoDuringACallIsNoLoss(t *testing.T) {
	bothWays(t, tree{".env": "KEY=theirs\n"}, func(r *rig) {
		call, _ := r.start().open("project-tool")
		before, _, _ := checkpoint.Glance(r.path(".env"))
		before, _ = r.store.Save(r.t.Context(), r.path(".env"), before, checkpoint.Committed{})
		undo := &checkpoint.Entry{
			ID: "undo0001", Time: time.Now(), Cause: checkpoint.ByUndo,
			Changes: []checkpoint.Change{{Path: checkpoint.Name(r.path(".env")), Before: before, After: &checkpoint.Version{}}},
		}
		r.must(r.store.Open(checkpoint.UndoKey, undo))
		r.sh("mkdir " + checkpoint.WorkPrefix + "1; mv .env " + checkpoint.WorkPrefix + "1/")
		undo.Ended = time.Now()
		r.must(r.store.WriteFile(r.store.UndoLock(), nil))
		r.must(r.store.WriteUndo(undo))
		r.must(r.store.Close(checkpoint.UndoKey, undo))
		r.leaves(r.finish(call), ".env", checkpoint.WorkPrefix+"1")
		r.told()

		// The same change by a later call is that call's.
		r.put(tree{".env": "KEY=theirs\n"})
		r.sh("rm -r " + checkpoint.WorkPrefix + "1")
		r.hidden("rm .env")
		r.told(".env")
	})
}

func TestTwoSessionsAtOnce(t *testing.T) {
	bothWays(t, tree{"notes.md": notes, "ideas.md": "ideas\n"}, func(r *rig) {
		tests, _ := r.start().open("pytest")
		r.session = "second"
		if change := r.changeBy(r.hidden("rm notes.md"), "notes.md"); change == nil || change.Shared {
			r.t.Errorf("beside a test run: %+v", change)
		}
		r.leaves(r.finish(tests), "notes.md")
		r.open("project-tool")
		r.session = "first"
		if change := r.changeBy(r.hidden("rm ideas.md"), "ideas.md"); change == nil || !change.Shared {
			r.t.Errorf("beside another script: %+v", change)
		}
		r.told("notes.md", "ideas.md")
	})
}

func TestASessionInANestedWorktreeIsNotTakenForTheOuterOnesCall(t *testing.T) {
	bothWays(t, nil, func(r *rig) {
		r.sh("echo .trees >>.git/info/exclude; git worktree add -q .trees/fix")
		outer, _ := r.start().open("project-tool")
		r.session, r.project.Root = "second", r.path(".trees/fix")
		r.call("echo own >own.txt")
		r.recorder.Settle(r.t.Context(), "")
		r.call("rm own.txt")
		r.leaves(r.finish(outer), "own.txt")
		r.told()
	})
}
