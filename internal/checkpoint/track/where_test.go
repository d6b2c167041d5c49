package track_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/git"
	"guardrails/internal/impact"
)

func TestACallIsTakenUpByTheNextProcess(t *testing.T) {
	for name, processes := range map[string][2]func(*rig){
		"a restart":            {(*rig).restart, (*rig).restart},
		"the daemon went away": {(*rig).restart, (*rig).oneShot},
		"the daemon came":      {(*rig).oneShot, (*rig).restart},
		"no daemon":            {(*rig).oneShot, (*rig).oneShot},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, tree{".env": "KEY=1\n", "../todo.txt": "todo\n"})
			processes[0](r)
			call, _ := r.open("project-tool; rm ../todo.txt")
			r.stop()
			r.sh("rm .env ../todo.txt")
			processes[1](r)
			r.restores(r.finish(call), tree{".env": "KEY=1\n", "../todo.txt": "todo\n"})
			r.told(".env", "../todo.txt")
		})
	}
}

func TestAReaderLooksFirstEvenWithNoDaemon(t *testing.T) {
	t.Parallel()
	r := newRig(t, tree{"notes.md": notes}).start()
	call, _ := r.open("project-tool")
	r.stop()
	r.sh("rm notes.md")
	for range 2 {
		r.oneShot()
		r.recorder.Settle(t.Context(), "")
	}
	r.restores(call.ID, tree{"notes.md": notes})
	r.told("notes.md")
}

func TestWhatChangedWhileNobodyLookedIsThePersons(t *testing.T) {
	bothWays(t, tree{"notes.md": notes, "ideas.md": "ideas\n"}, func(r *rig) {
		r.start().stop()
		r.sh("rm notes.md; echo later >ideas.md")
		r.restart()
		id := r.hidden("rm ideas.md")
		r.leaves(id, "notes.md")
		r.restores(id, tree{"ideas.md": "later\n"})
		r.told("ideas.md")
	})
}

func TestACopyThatIsGoneOrDamagedIsMadeAgain(t *testing.T) {
	for name, harm := range map[string]string{
		"gone":             "rm -r objects",
		"cut short":        "find objects -type f -exec truncate -s 20 {} +",
		"the whole store":  "rm -r *",
		"the picture, cut": "truncate -s 200 pictures/*",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, tree{"notes.md": notes}).start()
			r.stop()
			r.sh("cd " + r.store.Dir() + "; " + harm)
			r.restart()
			r.restores(r.hidden("rm notes.md"), tree{"notes.md": notes})
			if notice := r.told("notes.md")[0]; len(notice.Missing) > 0 {
				t.Errorf("%+v", notice)
			}
		})
	}
}

func TestACopyThatIsDamagedUnderTheDaemonIsMadeAgainAtTheNextPrompt(t *testing.T) {
	bothWays(t, tree{"notes.md": notes}, func(r *rig) {
		r.start().sh("find " + r.store.Dir() + "/objects -type f -exec truncate -s -9 {} +")
		r.prompt()
		r.restores(r.hidden("rm notes.md"), tree{"notes.md": notes})
	})
}

func TestARepositoryThatACommandEntersIsCoveredButNeverTheHome(t *testing.T) {
	bothWays(t, tree{".env": "KEY=1\n", "../diary.txt": "private\n"}, func(r *rig) {
		app := r.project.Root
		r.project.Name, r.project.Root = r.project.Home, r.project.Home
		r.restores(r.start().callAs("cd app && project-tool", "rm app/.env diary.txt"), tree{"app/.env": "KEY=1\n"})
		r.told("app/.env")
		if r.store.Has(git.BlobID("", []byte("private\n"))) || !r.entries()[0].Touches(app) {
			r.t.Errorf("the home was copied, or the entry is not the repository's: %+v", r.entries()[0])
		}
	})
}

func TestARepositoryThatAProgramIsGivenIsCovered(t *testing.T) {
	bothWays(t, tree{"../hotfix/.env": "KEY=1\n"}, func(r *rig) {
		r.sh("git init -q ../hotfix")
		r.restores(r.start().callAs("project-tool --dir=../hotfix", "rm ../hotfix/.env"), tree{"../hotfix/.env": "KEY=1\n"})
	})
}

func TestCommittedFilesComeBackAfterTheirRepositoryIsWiped(t *testing.T) {
	for _, script := range []string{"rm -rf .git src", "rm -rf .git src; git init -q", "rm -rf .git/objects src"} {
		t.Run(script, func(t *testing.T) {
			bothWays(t, nil, func(r *rig) {
				r.restores(r.start().hidden(script), tree{"src/pay.py": committed["src/pay.py"]})
				r.told("src/auth.py", "src/pay.py")
			})
		})
	}
}

func TestACommitIsCopiedBeforeAProcessForOneEventExits(t *testing.T) {
	bothWays(t, nil, func(r *rig) {
		r.oneShot()
		r.hidden("git commit -q --allow-empty -m more")
		states, _ := filepath.Glob(r.store.Dir() + "/repositories/*/*.json")
		var kept []byte
		for _, name := range states {
			kept, _ = os.ReadFile(name)
		}
		if head := git.At(r.project.Root).Head(r.t.Context()); !strings.Contains(string(kept), head) {
			r.t.Errorf("%s is not in %s", head, kept)
		}
	})
}

func TestAnotherVersionControlSystemsFolderIsLeftAlone(t *testing.T) {
	bothWays(t, tree{".jj/repo/head": "first\n", "lib/.hg/dirstate": "first\n"}, func(r *rig) {
		r.leaves(r.start().hidden("rm .jj/repo/head lib/.hg/dirstate"), ".jj/repo/head", "lib/.hg/dirstate")
		r.told()
	})
}

func TestWhereGitFailsAllIsCopiedAndTheStatusSaysSo(t *testing.T) {
	bothWays(t, nil, func(r *rig) {
		r.start().sh("cp .git/config ../config; echo '[broken' >>.git/config")
		r.restores(r.hidden("rm src/pay.py"), tree{"src/pay.py": committed["src/pay.py"]})
		if impaired := r.recorder.Status().Impaired; len(impaired) != 1 || !strings.Contains(impaired[0].Reason, "config") {
			r.t.Errorf("%+v", impaired)
		}
		r.sh("cp ../config .git/config")
		r.prompt()
		if impaired := r.recorder.Status().Impaired; len(impaired) > 0 {
			r.t.Errorf("once it is mended: %+v", impaired)
		}
	})
}

func TestACallThatStartsOnAStalePictureSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t, tree{"notes.md": notes}).start()
	r.project.Settings.NoWatcher = true
	r.prompt()
	for n := range 2000 {
		r.put(tree{fmt.Sprintf("many/%d.txt", n): fmt.Sprint(n)})
	}
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	call := r.describe("project-tool")
	r.recorder.Before(expired, call)
	r.must(os.Remove(r.path("notes.md")))
	r.leaves(r.finish(call), "many/0.txt")
	if notice := r.told("notes.md")[0]; !notice.Outdated || notice.CopiedAt.IsZero() {
		t.Errorf("%+v", notice)
	}
}

func TestThePictureSaysWhatIsDirtyAsGitWould(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil).start()
	r.sh("echo one >>src/pay.py; git add -A; echo two >>src/pay.py; rm src/auth.py; echo new >new.py; touch .gitignore")
	status, ok := r.recorder.View(t.Context(), r.project, r.session).Tracked(t.Context(), r.project.Root)
	if runtime.GOOS != "linux" {
		t.Skip("with no watcher, git is asked")
	}
	entries, err := git.At(r.project.Root).Status(t.Context(), git.NoUntracked, "src/pay.py")
	r.must(err)
	want := impact.Changed{Staged: true, Unstaged: true, HeadID: entries[0].HeadID, IndexID: entries[0].IndexID, IndexMode: "100644"}
	if gone := status.Changed[r.path("src/auth.py")]; !ok || len(status.Changed) != 2 || status.Changed[r.path("src/pay.py")] != want || gone.Unstaged {
		t.Errorf("%v: %+v", ok, status)
	}
}

func TestAProgramsOwnSettingsAreSavedAndAreNoLoss(t *testing.T) {
	t.Parallel()
	hosts := tree{"../.ssh/known_hosts": "example.com ssh-ed25519 AAAA\n"}
	r := newRig(t, hosts).start()
	r.restores(r.callAs("ssh-keygen -R example.com", ": >../.ssh/known_hosts"), hosts)
	r.told()
}

func TestAnUndoNamesAFolderThatWasCopiedOnlyInPart(t *testing.T) {
	t.Parallel()
	r := newRig(t, tree{"../small/page": "mine\n", "../large/z": "mine\n"}).start()
	r.sh("cd ../large; touch $(seq 600)")
	r.undoWhole(r.callAs("curl x | tar xz -C ~/small", "echo theirs >../small/page"))
	id := r.callAs("curl x | tar xz -C ~/large", "echo theirs >../large/z")
	r.sh("echo mine >../large/0")
	interrupted, _ := r.open("curl x | tar xz -C ~/large")
	r.sh(": >../large/0")
	r.prompt()
	for _, selected := range []string{interrupted.ID, id, "--session"} {
		plan, _ := r.undo(selected)
		isNamed := func(step *undo.Step) bool { return step.Path == r.path("../large") && step.Action == undo.NoCopy }
		if !slices.ContainsFunc(plan.Steps, isNamed) || plan.Shortfall() == nil {
			t.Errorf("undo %s: %+v", selected, plan.Steps)
		}
	}
}

func TestAProgramThatWritesThroughALinkedEnvFileIsCovered(t *testing.T) {
	shared := tree{"../shared/.env": "KEY=theirs\n"}
	bothWays(t, shared, func(r *rig) {
		r.sh("ln -s ../shared/.env .env")
		r.start().hidden("true")
		id := r.hidden("echo KEY= >.env")
		r.told("../shared/.env")
		r.undoWhole(id)
		r.sh("test -L .env; grep -q theirs .env")

		// A secret manager may serve the file through a pipe, which must not be read.
		r.sh("rm ../shared/.env; mkfifo ../shared/.env")
		r.leaves(r.hidden("true"), "../shared/.env")
	})
}
