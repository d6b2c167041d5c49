package undo_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
)

func TestAKilledUndoWhoseWorkFolderIsCleanedAwayLosesNothing(t *testing.T) {
	w := newRepository(t, tree{"a": "1", "b": "2", "c": "3"})
	id := w.call(": >a; : >b; : >c")
	mine := tree{"a": "my a", "b": "my b", "c": "my c"}
	w.put(mine)
	w.killUndo(3, id, "--force")
	w.sh("git clean -qfdx")
	must(t, w.undoer().Recover(t.Context()))
	for _, entry := range w.undos() {
		w.undo(entry.ID).isWhole()
	}
	w.expect(mine)
}

func TestAKilledUndoDoesNotRecordAFileThatItFailedToWrite(t *testing.T) {
	w := newWorld(t, tree{"a": "1", "b": "2"})
	id := w.call(": >a; : >b")
	w.killUndo(0, id)
	// A full disk leaves no new file at all.
	w.sh("rm " + checkpoint.WorkPrefix + "*/0.new")
	must(t, w.undoer().Recover(t.Context()))
	if undos := w.undos(); len(undos) > 0 {
		t.Errorf("nothing was restored, yet the journal has %+v", undos[0].Changes)
	}
}

func TestAnUndoThatCannotBeRecordedSaysThatItChangedFiles(t *testing.T) {
	w := newWorld(t, tree{"a": "1"})
	undoer := w.undoer()
	plan := w.plan(undoer, w.call(": >a"))
	rename, journal := undoer.Rename, w.state+"/checkpoints/journal"
	breakJournal := once(w.path("a"), func() { w.sh("mv " + journal + " ~/journal; touch " + journal) })
	undoer.Rename = func(from, to string) error {
		_ = breakJournal(from, to)
		return rename(from, to)
	}
	if _, err := undoer.Apply(t.Context(), plan, "undo"); err == nil || !strings.Contains(err.Error(), "files were changed") {
		t.Errorf("the error is %v", err)
	}
	w.sh("rm " + journal + "; mv ~/journal " + journal)
	must(t, w.undoer().Recover(t.Context()))
	w.undo(w.undos()[0].ID).isWhole()
	w.expect(tree{"a": ""})
}

func TestADamagedCopyOfWhatAnUndoReplacesIsMadeAgain(t *testing.T) {
	w := newWorld(t, tree{"a": "1"})
	id := w.call(": >a")
	sound := w.storeFiles()
	w.put(tree{"a": "typed since"})
	w.copyAll()
	for path, size := range w.storeFiles() {
		if sound[path] == 0 && strings.Contains(path, "/objects/") {
			must(t, os.Truncate(path, size-2))
		}
	}
	w.undo(w.undo(id, "--force").isWhole().wayBack).isWhole()
	w.expect(tree{"a": "typed since"})
}

func (w *world) planRewind(undoer *undo.Undoer) *undo.Plan {
	w.t.Helper()
	plan, err := undoer.Plan(w.t.Context(), undoer.SelectMoment(checkpoint.Moment{Session: w.session}, undo.Scope{}))
	must(w.t, err)
	return plan
}

func TestWhatIsStagedWhileARewindAsksStays(t *testing.T) {
	w := newRepository(t, tree{"a": "1"})
	w.call("printf agent >a; git add a")
	undoer := w.undoer()
	plan := w.planRewind(undoer)
	w.sh("printf staged >a; git add a; printf later >a")
	w.apply(undoer, plan).leftAlone("a", undo.Newer, "")
	if staged := w.sh("git show :a"); staged != "staged" {
		t.Errorf("the index has %q", staged)
	}
}

func TestARewindUnstagesTheAgentsSymlink(t *testing.T) {
	w := newRepository(t, tree{"a": "1"})
	w.call("ln -s a link; git add link")
	undoer := w.undoer()
	done := w.apply(undoer, w.planRewind(undoer)).isWhole()
	if status := w.sh("git status --short"); status != "" {
		t.Error(status)
	}
	w.undo(done.wayBack).isWhole()
	w.expect(tree{"a": "1", "link": "-> a"})
}

func TestARewindMergesEditsOfNeighbouringLines(t *testing.T) {
	for _, c := range []struct{ start, agents, mine, want string }{
		{"a\nb\n", "A\nb\n", "A\nB\n", "a\nB\n"},
		{"a\n", "a\nagent\n", "a\nagent\nmine\n", "a\nmine\n"},
		{"a\r\n", "A\r\n", "mine\r\nA\r\n", "mine\r\na\r\n"},
		{"a\nb\nc\n", "b\nc\n", "B\nc\n", "a\nB\nc\n"},
		// These clash.
		{"a\n", "A\n", "mine\n", "mine\n"},
		{"a\nb\nc\n", "a\nc\n", "a\nmine\nc\n", "a\nmine\nc\n"},
		{"a\n", "a\nx\ny\n", "a\nx\nmine\ny\n", "a\nx\nmine\ny\n"},
		{"a", "A\n", "A\nmine\n", "A\nmine\n"},
	} {
		w := newWorld(t, tree{"f": c.start})
		w.record("edit", func() { w.put(tree{"f": c.agents}) })
		w.put(tree{"f": c.mine})
		undoer := w.undoer()
		done := w.apply(undoer, w.planRewind(undoer))
		if got := w.files()["f"]; got != c.want || (done.Shortfall() != nil) != (c.want == c.mine) {
			t.Errorf("%q gives %q, %v", c, got, done.Shortfall())
		}
	}
}

func TestOwnersAttributesAndSpecialBitsComeBack(t *testing.T) {
	for _, command := range []string{": >d/a", "rm -r d", "chmod 00755 d d/a"} {
		w := newWorld(t, tree{"d/a": "1"})
		describe := func() (text string) {
			for _, name := range []string{w.path("d"), w.path("d/a")} {
				var stat unix.Stat_t
				must(t, unix.Lstat(name, &stat))
				tag := make([]byte, 3)
				_, _ = unix.Getxattr(name, "user.tag", tag)
				text += fmt.Sprintf("%d:%d %o %s; ", stat.Uid, stat.Gid, stat.Mode, tag)
			}
			return text
		}
		for _, name := range []string{w.path("d"), w.path("d/a")} {
			// Not every user and file system allows these.
			_, _ = os.Chown(name, 99, 98), unix.Setxattr(name, "user.tag", []byte("red"), 0)
		}
		w.sh("chmod 4755 d/a; chmod 1775 d")
		before := describe()
		w.undo(w.call(command)).isWhole()
		if after := describe(); after != before {
			t.Errorf("%s: it had %s and has %s", command, before, after)
		}
	}
}

func TestHardLinksComeBackAsOneFile(t *testing.T) {
	for _, command := range []string{"rm a d/b", "rm a", "echo 2 >a", "echo 2 >c; mv c a"} {
		w := newWorld(t, tree{"a": "1", "d/": ""})
		w.sh("ln a d/b")
		w.undo(w.call(command)).isWhole()
		w.expect(tree{"a": "1", "d/b": "1"})
		w.sh("test a -ef d/b")
	}
}

func TestAFileIsWholeWithoutItsLinkToAnotherTree(t *testing.T) {
	w := newWorld(t, tree{"a": "1"})
	w.sh("ln a ../elsewhere")
	w.undo(w.call("rm a")).isWhole()
	w.expect(tree{"a": "1"})
}

func TestMetadataThatCannotComeBackIsNamed(t *testing.T) {
	w := newWorld(t, tree{"a": "1", "b": "1"})
	w.sh("ln a ../elsewhere")
	done := w.undo(w.call("echo 2 >a; rm b", eachChange(func(change *checkpoint.Change) {
		if string(change.Path) == w.path("b") {
			change.Before.Metadata = &checkpoint.Metadata{User: os.Getuid(), Group: os.Getgid(), Incomplete: true}
		}
	})))
	done.leftAlone("a", undo.Partial, "without its hard links")
	done.leftAlone("b", undo.Partial, "without its extended attributes")
	w.expect(tree{"a": "1", "b": "1"})
}

func TestASetgidProgramDoesNotTakeItsFoldersGroup(t *testing.T) {
	w := newWorld(t, tree{"d/a": "1"})
	w.sh("chmod 2755 d/a")
	if os.Chown(w.path("d"), -1, 98) != nil {
		t.Skip("this user may not change a group")
	}
	w.sh("chmod g+s d; ls -ln d/a | cut -d' ' -f1-5 >../before")
	w.undo(w.call("rm d/a")).isWhole()
	w.sh("ls -ln d/a | cut -d' ' -f1-5 | diff - ../before")
}
