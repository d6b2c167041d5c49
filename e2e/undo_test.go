package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"guardrails/e2e/harness"
)

const awkwardFiles = `mkdir -p notes/empty 'notes/[id]'; printf 'one\r\ntwo' >notes/plan.md; printf '\0\377\376' >notes/data.bin; chmod 750 notes/data.bin
	echo a >'notes/[id]/page $1 %41.tsx'; echo b >$'notes/line\nbreak'; echo c >notes/-rf; : >notes/nothing; echo d >notes/locked; chmod 400 notes/locked
	ln -s plan.md notes/link; ln -s /nowhere notes/dangling; ln -s ../src notes/folder-link; chmod 711 notes/empty`

func TestUndoBringsBackContentsModesAndSymlinks(t *testing.T) {
	for name, destroy := range map[string]func(*workspace) heard{
		"named":  func(w *workspace) heard { return w.bash("rm -rf notes src") },
		"hidden": func(w *workspace) heard { return w.hidden("rm -rf notes src") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, awkwardFiles)
			before := w.picture()
			w.ctl("undo", destroy(w).id())
			w.looksLike(before)
			if mode := w.modeOf(w.Project + "/notes/empty"); mode != 0o711 {
				t.Errorf("the empty folder came back with the mode %o", mode)
			}
		})
	}
}

func TestUndoListsLossesNewestFirst(t *testing.T) {
	w := newWorkspace(t, "echo draft >draft.md; echo 'one two three four' >list.txt")
	w.bash("rm draft.md")
	w.bash("echo five >>list.txt")
	w.bash(": >src/pay.py")
	var commands []string
	for _, row := range w.losses() {
		commands = append(commands, row.Command)
	}
	if !slices.Equal(commands, []string{": >src/pay.py", "rm draft.md"}) || len(w.losses("--all")) != 3 {
		t.Errorf("the losses are %q, and with --all %v", commands, w.losses("--all"))
	}
	w.says(w.ctl("undo"), "session first-se", "deleted   draft.md", "emptied   src/pay.py")
	w.ctl("undo", "last")
	w.holds("src/pay.py", "RATE = 1\n")
	w.lacks(w.Project + "/draft.md")
}

func TestUndoTakesSomeFilesAndTheStartOfAnID(t *testing.T) {
	w := newWorkspace(t, "mkdir notes; echo a >notes/a; echo b >notes/b")
	id := w.bash("rm -r notes").id()
	w.says(w.ctlFails("undo", id, "notes/c"), "is not among the files")
	w.says(w.ctl("undo", id[:5], "--dry-run"), "notes/a", "notes/b", "Nothing was changed")
	w.lacks(w.Project + "/notes")
	w.ctl("undo", id[:5], "notes/b")
	w.holds("notes/b", "b\n")
	w.lacks(w.Project + "/notes/a")
}

func TestUndoOfATurnAndOfASession(t *testing.T) {
	w := newWorkspace(t, "echo mine >>src/pay.py")
	before := w.picture()
	w.write("src/pay.py", "first turn\n")
	w.write("made.py", "by name\n")
	w.prompt()
	w.write("src/pay.py", "second turn\n")
	w.hidden("rm src/auth.py; echo log >run.txt")

	w.ctl("undo", "--session", "first", "--turn")
	w.holds("src/pay.py", "first turn\n")
	w.holds("src/auth.py", "def login(): pass\n")
	w.ctl("undo", "--session", "first")
	w.holds("src/pay.py", "RATE = 1\nmine\n")
	w.holds("made.py", "by name\n")
	w.ctl("undo", "--session", "first", "--clean")
	w.looksLike(before)
}

func TestUndoLeavesNewerWorkAlone(t *testing.T) {
	for name, since := range map[string]string{
		"changed":     "echo newer >src/pay.py",
		"committed":   "git commit -qam Later",
		"checked out": "git checkout -q -- src/pay.py",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, "echo mine >>src/pay.py")
			w.write("src/pay.py", "the agent's\n")
			w.person(since)
			newer := w.picture()
			w.says(w.ctlFails("undo", "--session", w.session), "newer", "src/pay.py", "--force")
			w.looksLike(newer)

			w.ctl("undo", "--session", w.session, "--force")
			w.holds("src/pay.py", "RATE = 1\nmine\n")
			w.ctl("undo", w.losses()[0].ID)
			w.looksLike(newer)
		})
	}
}

func TestUndoSavesAndRemovesWhatTheSessionPutInTheWay(t *testing.T) {
	w := newWorkspace(t, "echo mine >notes; mkdir docs; echo guide >docs/guide.md; mkdir ~/elsewhere")
	before := w.picture()
	w.bash("rm notes && mkdir notes && echo new >notes/new.md")
	w.hidden("rm -r docs; ln -s ~/elsewhere docs")
	replaced := w.picture()
	w.ctl("undo", "--session", w.session)
	w.looksLike(before)
	w.lacks(w.Home.Home + "/elsewhere/guide.md")
	w.ctl("undo", w.losses("--all")[0].ID)
	w.looksLike(replaced)
}

func TestUndoBringsBackStashesBranchesAndStagedWork(t *testing.T) {
	const setup = `git checkout -qb work; echo branch >w.py; git add -A; git commit -qm Work; git checkout -q main
		echo stashed >>src/auth.py; git stash -q; echo staged >src/pay.py; git add src/pay.py; echo unstaged >src/pay.py`
	const commands = "git branch -D work; git stash drop; git reset --hard"
	const state = "git show work:w.py :src/pay.py stash:src/auth.py; cat src/pay.py"
	for name, destroy := range map[string]func(*workspace, string) heard{"named": (*workspace).bash, "hidden": (*workspace).hidden} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, setup)
			before := w.person(state)
			destroy(w, commands)
			w.person("git reflog expire --expire=now --all; git gc -q --prune=now")
			w.ctl("undo", "last")
			if after := w.person(state); after != before {
				t.Errorf("git has %q, want %q", after, before)
			}
		})
	}
}

func TestUndoBringsBackTheOnlyStashThatAProgramCleared(t *testing.T) {
	w := newWorkspace(t, "echo stashed >>src/auth.py; git stash -q; sleep 0.1")
	w.ctl("undo", w.hidden("git stash clear").id())
	w.says(w.person("git stash show -p"), "+stashed")
}

func TestUndoBringsBackDeletedTags(t *testing.T) {
	w := newWorkspace(t, `git tag light; git tag -a v1 -m Notes
		git checkout -q --detach; git commit -q --allow-empty -m Work; git tag -a only -m Only; git checkout -q main`)
	const state = "git for-each-ref --format='%(refname) %(objectname) %(contents)'"
	before := w.person(state)
	w.bash("git tag -d light v1")
	w.bash("git tag --delete only")
	if losses := w.ctl("undo"); !strings.Contains(losses, "tag only") || strings.Contains(losses, "tag v1") {
		t.Errorf("only one tag had a commit of its own, yet the losses are:\n%s", losses)
	}
	w.person("git reflog expire --expire=now --all; git gc -q --prune=now")
	w.says(w.ctl("undo", "--session", w.session), "restored   tag v1")
	if after := w.person(state); after != before {
		t.Errorf("git has %q, want %q", after, before)
	}
}

func TestUndoMovesNoRefThatExists(t *testing.T) {
	w := newWorkspace(t, "git checkout -qb work; git commit -q --allow-empty -m Work; git checkout -q main")
	w.bash("git branch -D work")
	w.person("git branch work")
	w.says(w.ctl("undo", "last"), "a branch of that name exists")
	w.person(`test "$(git rev-parse work)" = "$(git rev-parse main)"`)
}

func TestUndoRestoresADatabaseWithoutItsNewerLog(t *testing.T) {
	w := newWorkspace(t, `printf 'SQLite format 3\0rows' >dev.sqlite; echo old >dev.sqlite-wal`)
	before := w.picture()
	w.hidden(`rm dev.sqlite*; printf 'SQLite format 3\0' >dev.sqlite; echo new >dev.sqlite-shm`)
	w.ctl("undo", "--session", w.session, "dev.sqlite")
	w.looksLike(before)
}

func TestUndoCoversANamedFileOutsideAndAProjectWithoutGit(t *testing.T) {
	w := newWorkspace(t, "rm -rf .git; echo mine >~/todo.txt; echo private >~/diary.txt")
	before := w.picture()
	w.bash("echo theirs >~/todo.txt")
	w.hidden("rm -r src")
	w.ctl("undo", "--session", w.session)
	w.looksLike(before)
	w.holds(w.Home.Home+"/todo.txt", "mine\n")
	w.says(w.ctl("undo", "--forget", w.Home.Home+"/diary.txt"), "Purged 0 versions")
}

func TestUndoCoversAFolderOutsideThatAnArchiveIsUnpackedInto(t *testing.T) {
	w := newWorkspace(t, "echo theirs >page.html; tar cf site.tar page.html; mkdir ~/site ~/other; echo mine | tee ~/site/page.html ~/other/page.html")
	w.bash("tar xf site.tar -C ~/site")
	w.bash("cd ~/other && tar -xf " + w.Project + "/site.tar")
	w.holds(w.Home.Home+"/site/page.html", "theirs\n")
	w.ctl("undo", "--session", w.session)
	w.holds(w.Home.Home+"/site/page.html", "mine\n")
	w.holds(w.Home.Home+"/other/page.html", "mine\n")
}

func TestUndoRestoresADatabaseThatInlineCodeNames(t *testing.T) {
	w := newWorkspace(t, `printf 'SQLite format 3\0rows' >dev.sqlite; printf '#!/bin/sh\nprintf "SQLite format 3\\\\0" >dev.sqlite' >~/client; chmod +x ~/client`)
	before := w.picture()
	w.bash(`~/client -e "open('dev.sqlite').clear()"`)
	w.ctl("undo", "--session", w.session)
	w.looksLike(before)
}

func TestUndoCoversTheFilesOfAFolderOutsideThatACallWorksThrough(t *testing.T) {
	const setup = `mkdir -p ~/lib/sub; echo old >~/lib/sub/a.txt; echo new | gzip >~/lib/sub/a.txt.gz
		printf '#!/bin/sh\nfor f in $(find ~/lib -name "*.txt"); do echo new >$f; done' >~/black; chmod +x ~/black; cp ~/black ~/tool; cp ~/black ~/patch`
	for _, command := range []string{
		"find ~/lib -name '*.txt' -exec sed -i.bak s/old/new/ {} +",
		"grep -rl old ~/lib | xargs sed -i.bak s/old/new/",
		`awk 'BEGIN { print "new" > "../lib/sub/a.txt" }'`,
		"gunzip -f ~/lib/sub/a.txt.gz",
		"~/tool ~/lib/*/*.txt",
		`~/tool -e "Dir.each('~/lib') { File.write(it, 'new') }"`,
		"~/black ~/lib",
		"cd ~/lib && ~/patch -p1",
	} {
		t.Run(command, func(t *testing.T) {
			w := newWorkspace(t, setup)
			w.bash(command)
			w.holds(w.Home.Home+"/lib/sub/a.txt", "new\n")
			w.ctl("undo", "--session", w.session)
			w.holds(w.Home.Home+"/lib/sub/a.txt", "old\n")
		})
	}
}

func TestUndoLeavesAloneWhatOthersChangeInAFolderThatACallOnlyReads(t *testing.T) {
	for _, command := range []string{
		`grep -rl TODO ~/notes; make test >"$LOG"`,
		`python3 -c "import os, json; json.dump(os.listdir('../notes'), open('list.json', 'w'))"`,
	} {
		t.Run(command, func(t *testing.T) {
			w := newWorkspace(t, "mkdir ~/notes; echo TODO >~/notes/a.md")
			notes := w.Home.Home + "/notes/a.md"
			w.call("Bash", harness.Input{Command: command}, func() error { return w.Write(notes, "done\n") })
			w.bash("echo other >other.txt")
			w.ctl("undo", "--session", w.session)
			w.holds(notes, "done\n")
		})
	}
}

func TestUndoRestoresADatabaseThatAProgramReset(t *testing.T) {
	database := func(transactions, rows int) string {
		return fmt.Sprintf(`(printf 'SQLite format 3\000pagesize\000\000\000\%03o'; seq %d)`, transactions, rows)
	}
	for name, c := range map[string]struct {
		change   string
		restored bool
	}{
		"started anew":               {"rm dev.sqlite; " + database(1, 90) + " >dev.sqlite", true},
		"anew, with more migrations": {"rm dev.sqlite; " + database(9, 2) + " >dev.sqlite", true},
		"saved by renaming":          {database(6, 101) + " >new; mv new dev.sqlite", false},
		"compacted":                  {database(6, 2) + " >dev.sqlite", false},
		"only written to":            {"echo 101 >>dev.sqlite", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, database(5, 100)+" >dev.sqlite; sleep 0.1")
			want := w.picture()
			w.hidden(c.change)
			if !c.restored {
				want = w.picture()
			}
			if listed := len(w.losses()) > 0; listed != c.restored {
				t.Errorf("listed as a loss: %v", listed)
			}
			w.ctl("undo", "--session", w.session)
			w.looksLike(want)
		})
	}
}

func TestUndoRestoresEachNameOfAHardLinkedFile(t *testing.T) {
	w := newWorkspace(t, "echo mine >a.txt; ln a.txt b.txt")
	before := w.picture()
	w.bash("echo new >a.txt")
	w.ctl("undo", "--session", w.session)
	w.looksLike(before)
}

func TestUndoOfNamedPathsWorksWithNoDaemon(t *testing.T) {
	t.Parallel()
	w := idleWorkspace(t, newHome(t))
	w.person(firstCommit + "; echo mine >>src/pay.py; echo draft >draft.md")
	// With a folder in the place of its lock, no daemon can start.
	must(t, os.MkdirAll(w.State+"/daemon.lock", 0o700))
	before := w.picture()
	w.write("src/pay.py", "pass\n")
	w.bash("rm draft.md src/auth.py")
	w.ctl("undo", "--session", w.session)
	w.looksLike(before)
}

func TestDiffMasksSecretsAndForgetPurgesThem(t *testing.T) {
	const password = "correct-horse-battery"
	w := newWorkspace(t, "echo DB_PASS="+password+" >.env; printf 'plain \\033[31mtext\\n' >>src/pay.py")
	id := w.hidden("rm .env; git checkout -q .").id()
	shown := w.ctl("diff", id)
	w.says(shown, "+DB_PASS=", "+plain ")
	if strings.Contains(shown, password) || strings.Contains(shown, "\x1b") {
		t.Errorf("the diff is %q", shown)
	}
	w.says(w.ctlFails("undo", "--forget", "--dry-run", ".env"), "--forget can't be used with --dry-run, so nothing was done")
	w.says(w.ctl("undo", "--forget", ".env"), "Purged 1 version")
	for name, content := range pictureOf(t, w.State) {
		// So short a text is stored as it is.
		if strings.Contains(content, password) {
			t.Errorf("%s still holds it", name)
		}
	}
	w.says(w.ctlFails("undo", id), "its copies were purged")
	w.says(w.text("src/pay.py"), "plain")
}

func TestForgetNamesTheHistoryThatHoldsAFileAndPurgesItOnlyByForce(t *testing.T) {
	const committed = "echo KEY=1 >key; echo work >work; git add -A; git commit -qm Work"
	const pushedBulk = "head -c 1100000 /dev/urandom >bulk; git add -A; git commit -qm Bulk; git update-ref refs/remotes/origin/main HEAD\n"
	for holder, test := range map[string]struct{ setup, command string }{
		".git":            {committed, "rm -rf .git"},
		"unpushed.bundle": {pushedBulk + committed, "rm -rf .git"},
		"stash":           {"echo KEY=1 >key; echo work >work; git stash -qu", "git stash clear && git gc -q --prune=now"},
	} {
		t.Run(holder, func(t *testing.T) {
			w := newWorkspace(t, test.setup)
			w.policy("[checkpoints]\nmax_file_mb = 1\n")
			w.prompt()
			id := w.bash(test.command).id()
			w.says(w.ctlFails("undo", "--forget", "key"), "in the copy of "+holder, "checkpoint "+id, "--force")
			w.says(w.ctl("undo", "--forget", "key", "--force"), "Purged the copy of "+holder)
			w.ctl("undo", "--forget", "key")
			w.ctlFails("undo", id)
		})
	}
}
