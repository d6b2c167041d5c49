package undo_test

import (
	"strings"
	"testing"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
)

func TestRestoresContentsModesLinksAndFolders(t *testing.T) {
	files := tree{
		"notes/plan.md": "one\r\ntwo", "notes/run": "\x00\xff (750)", "notes/locked": "x (400)", "notes/nothing": "", "notes/empty/": "",
		"notes/link": "-> plan.md", "notes/dangling": "-> /nowhere", "notes/line\nbreak": "a", "notes/100% é": "b", "notes/-rf": "c",
	}
	w := newWorld(t, files)
	done := w.undo(w.call("rm -rf notes")).isWhole()
	w.expect(files)
	w.undo(done.wayBack).isWhole()
	w.expect(tree{})
}

func TestAPlanChangesNothing(t *testing.T) {
	w := newWorld(t, tree{"a": "mine"})
	plan := w.plan(w.undoer(), w.call("rm a"))
	if len(plan.Steps) != 1 || plan.Steps[0].Action != undo.Restore {
		t.Errorf("%+v", plan.Steps)
	}
	w.expect(tree{})
}

func TestASecondUndoChangesNothing(t *testing.T) {
	w := newWorld(t, tree{"a": "mine"})
	id := w.call("printf new >a")
	w.undo(id)
	if again := w.undo(id).isWhole(); again.step("a").Action != undo.Unchanged || again.wayBack != "" {
		t.Errorf("%+v, with the way back %q", again.step("a"), again.wayBack)
	}
}

func TestPathsLimitAnUndo(t *testing.T) {
	w := newWorld(t, tree{"d/a": "1", "d/b": "2", "e/c": "3"})
	id := w.call("rm -r d e")
	w.undo(id, "d/b", "e").isWhole()
	w.expect(tree{"d/b": "2", "e/c": "3"})

	undoer := w.undoer()
	selection, err := undoer.SelectID(id[:6])
	must(t, err)
	selection.Paths = []string{w.path("other")}
	if _, err := undoer.Plan(t.Context(), selection); err == nil {
		t.Error("a path that the call did not change is accepted")
	}
}

func TestUnknownAndAmbiguousIDsAreRefused(t *testing.T) {
	w := newWorld(t, tree{"a": "1", "b": "2"})
	w.call("rm a", func(entry *checkpoint.Entry) { entry.ID, entry.Session = "abcd0001", "one" })
	w.call("rm b", func(entry *checkpoint.Entry) { entry.ID, entry.Session = "abcd0002", "other" })
	for _, start := range []string{"", "abcd", "ffff"} {
		if _, err := w.undoer().SelectID(start); err == nil {
			t.Errorf("the id %q is accepted", start)
		}
	}
	for _, start := range []string{"", "o", "none"} {
		if _, err := w.undoer().SelectSession(start, false, undo.Scope{}); err == nil {
			t.Errorf("the session %q is accepted", start)
		}
	}
}

func TestUndoOfATurnThenOfTheSession(t *testing.T) {
	w := newWorld(t, tree{"a": "mine", "b": "kept"})
	w.turn = w.now()
	w.call("printf first >a; printf made >new")
	w.clockOffset += time.Hour
	w.turn = w.now()
	w.call("printf second >a; rm b")

	w.undo("--session", "--turn").isWhole()
	w.expect(tree{"a": "first", "b": "kept", "new": "made"})
	w.undo("--session").isWhole()
	w.expect(tree{"a": "mine", "b": "kept", "new": "made"})
	w.undo("--session", "--clean").isWhole()
	w.expect(tree{"a": "mine", "b": "kept"})
}

func TestUndoOfOneCallNamesTheLaterChangesThatGoToo(t *testing.T) {
	w := newWorld(t, tree{"a": "mine"})
	id := w.call(": >a")
	w.call("printf later >a")
	if step := w.undo(id).isWhole().step("a"); !strings.Contains(step.Reason, "printf later") {
		t.Errorf("%+v", step)
	}
	w.expect(tree{"a": "mine"})
}

func TestNewerWorkStaysUnlessForced(t *testing.T) {
	for name, since := range map[string]func(*world){
		"the person's":      func(w *world) { w.sh("printf newer >a") },
		"another session's": func(w *world) { w.call("printf newer >a", func(entry *checkpoint.Entry) { entry.Session = "other" }) },
		"a mode":            func(w *world) { w.sh("chmod 700 a") },
		"a folder":          func(w *world) { w.sh("rm a; mkdir a; printf newer >a/in") },
		"a commit":          func(w *world) { w.sh("git commit -qam Later") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newRepository(t, tree{"a": "mine"})
			id := w.call("printf new >a")
			since(w)
			newer := w.files()
			w.undo(id).leftAlone("a", undo.Newer, "")
			w.undo("--session").leftAlone("a", undo.Newer, "")
			w.expect(newer)

			forced := w.undo(id, "--force").isWhole()
			w.expect(tree{"a": "mine"})
			w.undo(forced.wayBack).isWhole()
			w.expect(newer)
		})
	}
}

func TestWhatTheSessionPutInTheWayIsRemoved(t *testing.T) {
	files := tree{"file": "mine", "folder/a": "guide"}
	w := newWorld(t, files)
	w.call("rm file; mkdir file; printf new >file/new")
	w.call("rm -r folder; mkdir ~/elsewhere; ln -s ~/elsewhere folder")
	replaced := w.files()
	done := w.undo("--session").isWhole()
	w.expect(files)
	w.undo(done.wayBack).isWhole()
	w.expect(replaced)
	w.sh("rmdir ~/elsewhere")
}

func TestNothingIsWrittenThroughThePersonsSymlink(t *testing.T) {
	w := newWorld(t, tree{"folder/a": "guide"})
	id := w.call("rm -r folder")
	w.sh("mkdir ~/elsewhere; ln -s ~/elsewhere folder")
	w.undo(id).leftAlone("folder/a", undo.Newer, "")
	w.sh("rmdir ~/elsewhere; test -L folder")
}

func TestCleanKeepsAFolderThatHoldsThePersonsFile(t *testing.T) {
	w := newWorld(t, nil)
	w.call("mkdir made; printf new >made/a; printf new >made/b")
	w.sh("printf mine >made/c")
	w.undo("--session", "--clean").isWhole()
	w.expect(tree{"made/c": "mine"})
}

func TestAFileWithNoCopyIsNamedAndItsMovedSelfStays(t *testing.T) {
	w := newWorld(t, tree{"film": "large", "a": "mine"})
	w.call("mv film cut; rm a", eachChange(func(change *checkpoint.Change) {
		change.MovedHere = string(change.Path) == w.path("cut")
		if string(change.Path) == w.path("film") {
			change.Before.Gap = checkpoint.TooLarge
		}
	}))
	w.undo("--session", "--clean").leftAlone("film", undo.NoCopy, "size limit")
	w.expect(tree{"cut": "large", "a": "mine"})
}

func TestACallWhoseEndWasNotSeen(t *testing.T) {
	t.Run("deleted", func(t *testing.T) {
		w := newWorld(t, tree{"a": "mine"})
		w.undo(w.call("rm a", unfinished)).isWhole()
		w.expect(tree{"a": "mine"})
	})
	t.Run("written long after it", func(t *testing.T) {
		w := newWorld(t, tree{"a": "mine"})
		w.clockOffset = -time.Hour
		id := w.call("printf new >a", unfinished)
		w.clockOffset = 0
		w.undo(id).leftAlone("a", undo.Newer, "")
		w.expect(tree{"a": "new"})
	})
}

func TestADatabaseComesBackWithItsLogsOrNotAtAll(t *testing.T) {
	files := tree{"dev.sqlite": "rows", "dev.sqlite-wal": "old log"}
	const reset = "rm dev.sqlite*; printf empty >dev.sqlite; printf index >dev.sqlite-shm"
	t.Run("whole", func(t *testing.T) {
		w := newWorld(t, files)
		w.undo(w.call(reset), "dev.sqlite").isWhole()
		w.expect(files)
	})
	t.Run("one file is newer", func(t *testing.T) {
		w := newWorld(t, files)
		id := w.call(reset)
		w.sh("printf newer >dev.sqlite-wal")
		newer := w.files()
		w.undo(id).leftAlone("dev.sqlite", undo.Newer, "")
		w.expect(newer)
	})
	t.Run("only written to", func(t *testing.T) {
		w := newWorld(t, files)
		id := w.call("printf ' and more' >>dev.sqlite", unnamed)
		written := w.files()
		w.undo("--session").isWhole()
		w.expect(written)
		w.undo(id, "dev.sqlite").isWhole()
		w.expect(files)
	})
}

func TestADiffShowsTheChangeAndMasksACredential(t *testing.T) {
	w := newWorld(t, tree{"a": "mine\n", ".env": "DB_PASS=correct-horse\n"})
	undoer := w.undoer()
	var shown string
	for _, step := range w.plan(undoer, w.call("echo new >a; rm .env")).Steps {
		shown += undoer.Diff(t.Context(), step, "file", w.home)
	}
	if !strings.Contains(shown, "-new\n+mine\n") || !strings.Contains(shown, "+DB_PASS=") || strings.Contains(shown, "horse") {
		t.Error(shown)
	}
}

func TestASessionsUndoThatStopsAtSomeonesEditSaysSo(t *testing.T) {
	w := newWorld(t, tree{"a": "mine", "b": "mine"})
	w.call("printf RATE=2 | tee a b")
	w.sh("printf 'RATE = 2' >a; rm b")
	w.call("printf 'RATE = 3' | tee a b")
	done := w.undo("--session")
	done.leftAlone("a", undo.Partial, "someone else")
	done.leftAlone("b", undo.Newer, "someone else")
	w.expect(tree{"a": "RATE = 2", "b": "RATE = 3"})
	w.undo("--session").leftAlone("a", undo.Newer, "someone else")
	w.undo("--session", "--force").isWhole()
	w.expect(tree{"a": "mine", "b": "mine"})
}

func TestProbableChangesAreTakenBackAndMarked(t *testing.T) {
	w := newWorld(t, tree{"a": "1", "b": "2"})
	w.call("rm a")
	w.call("rm b", unnamed)
	if done := w.undo("--session").isWhole(); done.step("a").Probable || !done.step("b").Probable {
		t.Errorf("%+v, %+v", done.step("a"), done.step("b"))
	}
	w.expect(tree{"a": "1", "b": "2"})
}

func TestCleanRemovesWhatGeneratorsAndCheckoutsMade(t *testing.T) {
	w := newRepository(t, tree{"deleted": "1"})
	w.sh("rm deleted")
	w.call("mkdir gen; printf made | tee gen/a gen/b; git checkout -q .", unnamed)
	w.sh("printf typed >gen/b")
	w.undo("--session", "--clean").leftAlone("gen/b", undo.Newer, "")
	w.expect(tree{"gen/b": "typed"})
}

func TestCleanKeepsThePersonsFileIfItCannotGoBackToItsName(t *testing.T) {
	w := newWorld(t, tree{"a": "mine"})
	w.call("mv a b", unnamed)
	w.call("mv b c", unnamed)
	w.put(tree{"a": "another"})
	w.undo("--session", "--clean").leftAlone("c", undo.Skip, "moved here")
	w.expect(tree{"a": "another", "c": "mine"})
}

func TestAReadOnlyFolderComesBackFilled(t *testing.T) {
	w := newWorld(t, tree{"d/e/a": "mine"})
	w.sh("chmod 555 d/e d")
	w.undo(w.call("chmod -R u+w d; rm -r d")).isWhole()
	w.sh(`test -z "$(find d -type d ! -perm 555)"; chmod -R u+w d`)
	w.expect(tree{"d/e/a": "mine"})
}
