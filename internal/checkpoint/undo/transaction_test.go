package undo_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
)

// undoWith runs an undo, and calls a function before each of its renames. An error from that is the rename's.
func (w *world) undoWith(before func(from, to string) error, what string, args ...string) result {
	w.t.Helper()
	undoer := w.undoer()
	rename := undoer.Rename
	undoer.Rename = func(from, to string) error {
		if err := before(from, to); err != nil {
			return err
		}
		return rename(from, to)
	}
	return w.apply(undoer, w.plan(undoer, what, args...))
}

// once runs an action before the first rename from or to a path.
func once(path string, action func()) func(from, to string) error {
	done := false
	return func(from, to string) error {
		if !done && (from == path || to == path) {
			done = true
			action()
		}
		return nil
	}
}

// killUndo ends an undo after some renames, with no chance to tidy up. It is false if the undo needed no more than those.
func (w *world) killUndo(renames int, what string, args ...string) (killed bool) {
	w.t.Helper()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		w.undoWith(func(string, string) error {
			if killed = renames == 0; killed {
				runtime.Goexit()
			}
			renames--
			return nil
		}, what, args...)
	}()
	<-ended
	return killed
}

func (w *world) undos() []*checkpoint.Entry {
	w.t.Helper()
	entries, err := w.store.List(checkpoint.Query{Undos: true})
	must(w.t, err)
	return entries
}

func TestASaveDuringAnUndoIsKept(t *testing.T) {
	for name, c := range map[string]struct{ call, save string }{
		"in place":               {": >b", "printf typed >b"},
		"by renaming":            {": >b", "printf typed >tmp; mv tmp b"},
		"with the size and time": {"printf 12345 >b", "touch -r b ~/time; printf typed >b; touch -r ~/time b"},
		"where a file was gone":  {"rm b", "printf typed >b"},
	} {
		// The save comes while another file is replaced, or in the last instant before this one is.
		for _, moment := range []string{"a", "b"} {
			t.Run(name+" at "+moment, func(t *testing.T) {
				w := newWorld(t, tree{"a": "1", "b": "2", "c": "3"})
				id := w.call(": >a; : >c; " + c.call)
				done := w.undoWith(once(w.path(moment), func() { w.sh(c.save) }), id, "--force")
				done.leftAlone("b", undo.Newer, "while the undo ran")
				w.expect(tree{"a": "1", "b": "typed", "c": "3"})
				w.undo(done.wayBack).isWhole()
				w.expect(tree{"a": "", "b": "typed", "c": ""})
			})
		}
	}
}

func TestASaveBetweenThePlanAndTheUndoIsKept(t *testing.T) {
	w := newWorld(t, nil)
	id := w.call("mkdir made; printf new >made/a; printf new >made/b")
	undoer := w.undoer()
	plan := w.plan(undoer, id, "--clean")
	w.put(tree{"made/a": "typed"})
	w.apply(undoer, plan).leftAlone("made/a", undo.Newer, "")
	w.expect(tree{"made/a": "typed"})
}

func TestASaveInAFolderThatIsBeingRemovedIsKept(t *testing.T) {
	w := newWorld(t, nil)
	id := w.call("mkdir made; printf new >made/a")
	w.undoWith(once(w.path("made/a"), func() { w.sh("printf typed >made/a") }), id, "--clean").leftAlone("made/a", undo.Newer, "")
	w.expect(tree{"made/a": "typed"})
}

func TestOfTwoSavesDuringAnUndoTheEarlierIsInItsCheckpoint(t *testing.T) {
	w := newWorld(t, tree{"a": "mine"})
	id := w.call(": >a")
	saves := []string{"first", "second"}
	done := w.undoWith(func(string, string) error {
		if len(saves) > 0 {
			w.sh("printf " + saves[0] + " >a")
			saves = saves[1:]
		}
		return nil
	}, id)
	done.leftAlone("a", undo.Newer, "checkpoint")
	w.expect(tree{"a": "second"})
	w.undo(done.wayBack, "--force").isWhole()
	w.expect(tree{"a": "first"})
}

func TestAFileThatIsOpenedDuringAnUndoIsKept(t *testing.T) {
	w := newWorld(t, tree{"a": "mine"})
	id := w.call(": >a")
	var editor *os.File
	done := w.undoWith(once(w.path("a"), func() { editor, _ = os.OpenFile(w.path("a"), os.O_WRONLY, 0) }), id)
	done.leftAlone("a", undo.Blocked, fmt.Sprint("process ", os.Getpid()))
	_, err := editor.WriteString("typed")
	must(t, err)
	must(t, editor.Close())
	w.expect(tree{"a": "typed"})
}

func TestAFailedRenameLosesNothing(t *testing.T) {
	w := newWorld(t, tree{"a": "1", "b": "2"})
	id := w.call("printf new | tee a b")
	done := w.undoWith(func(from, to string) error {
		if to == w.path("a") && strings.HasSuffix(from, ".new") {
			return syscall.ENOSPC
		}
		return nil
	}, id)
	done.leftAlone("a", undo.Error, "no space")
	w.expect(tree{"a": "new", "b": "2"})
	if changes := w.undos()[0].Changes; len(changes) != 1 {
		t.Errorf("the journal has %+v", changes)
	}
}

func TestAnInterruptedUndoTidiesUp(t *testing.T) {
	w := newWorld(t, tree{"a": "1", "b": "2"})
	id := w.call(": >a; : >b")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	undoer := w.undoer()
	rename := undoer.Rename
	undoer.Rename = func(from, to string) error {
		if from == w.path("b") {
			interrupt()
		}
		return rename(from, to)
	}
	plan := w.plan(undoer, id)
	_, err := undoer.Apply(ctx, plan, "undo")
	must(t, err)
	result{Plan: plan, w: w}.leftAlone("b", undo.Error, "interrupted")
	w.expect(tree{"a": "1", "b": ""})
}

func TestAKilledUndoGoesOnAndCanBeUndoneExactly(t *testing.T) {
	forEachSeed(t, func(w *randomWork) {
		start := w.files()
		for range 6 {
			w.randomCall("first")
		}
		end := w.files()
		for w.killUndo(w.random.IntN(4), "--session", "--clean") {
			must(w.t, w.undoer().Recover(w.t.Context()))
		}
		w.undo("--session", "--clean").isWhole()
		w.expect(start)
		for _, entry := range w.undos() {
			w.undo(entry.ID).isWhole()
		}
		w.expect(end)
	})
}

func TestAKilledUndoHidesItsWorkFromGitAndKeepsLaterEdits(t *testing.T) {
	w := newRepository(t, tree{"a": "1", "b": "2", "c": "3"})
	id := w.call(": >a; : >b; : >c")
	w.killUndo(3, id)
	if untracked := w.sh("git ls-files --others --exclude-standard"); untracked != "" {
		t.Errorf("git sees %s", untracked)
	}
	w.sh("printf typed >a")
	w.undo(id).leftAlone("a", undo.Newer, "")
	w.expect(tree{"a": "typed", "b": "2", "c": "3"})
}

func TestADamagedCopyIsNamedAndChangesNothingOfItsUnit(t *testing.T) {
	w := newWorld(t, tree{"dev.sqlite": "rows", "a": "mine"})
	w.copyAll()
	sound := w.storeFiles()
	w.put(tree{"dev.sqlite-wal": "a log"})
	w.copyAll()
	copies := w.storeFiles()
	id := w.call("rm a; printf other | tee dev.sqlite dev.sqlite-wal")
	for path, size := range copies {
		if sound[path] == 0 {
			must(t, os.Truncate(path, size-2))
		}
	}
	if done := w.undo(id); done.Shortfall() == nil || done.step("dev.sqlite").Action.Changes() {
		t.Errorf("%+v", done.step("dev.sqlite"))
	}
	w.expect(tree{"a": "mine", "dev.sqlite": "other", "dev.sqlite-wal": "other"})
}

func TestADamagedRecordMakesASessionsUndoFallShort(t *testing.T) {
	w := newWorld(t, tree{"first": "1", "second": "2", "third": "3"})
	w.call("rm first")
	w.call("rm second")
	w.session = "other"
	w.call("rm third")
	for path, size := range w.storeFiles() {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), "rm second") {
			must(t, os.Truncate(path, size/2))
		}
	}
	w.undo("--session").isWhole()
	w.session = "first"
	if done := w.undo("--session"); done.Shortfall() == nil || len(done.Damaged) != 1 {
		t.Errorf("the damaged records are %v", done.Damaged)
	}
	w.expect(tree{"first": "1", "third": "3"})
}

// storeFiles has the size of each file of the store, whatever its layout.
func (w *world) storeFiles() map[string]int64 {
	sizes := map[string]int64{}
	must(w.t, filepath.WalkDir(w.state, func(path string, entry fs.DirEntry, err error) error {
		if info, _ := os.Lstat(path); err == nil && !entry.IsDir() {
			sizes[path] = info.Size()
		}
		return err
	}))
	return sizes
}

func TestADatabaseIsNeverLeftMixed(t *testing.T) {
	old := tree{"dev.sqlite": "old", "dev.sqlite-wal": "old log"}
	reset := tree{"dev.sqlite": "new", "dev.sqlite-journal": "new log"}
	for renames, killed := 0, true; killed; renames++ {
		w := newWorld(t, old)
		id := w.record("reset", func() { w.sh("rm dev.sqlite*"); w.put(reset) })
		killed = w.killUndo(renames, id)
		now := w.files()
		maps.DeleteFunc(now, func(name, _ string) bool { return strings.HasPrefix(name, checkpoint.WorkPrefix) })
		if _, opens := now["dev.sqlite"]; opens && !maps.Equal(now, old) && !maps.Equal(now, reset) {
			t.Fatalf("after %d renames a program would open %q", renames, now)
		}
		must(t, w.undoer().Recover(t.Context()))
		if now := w.files(); !maps.Equal(now, old) && !maps.Equal(now, reset) {
			t.Fatalf("after %d renames and a recovery: %q", renames, now)
		}
		w.undo(id).isWhole()
		w.expect(old)
	}
}

func TestOldLogsDoNotGoBackBesideADatabaseMadeAfterAKill(t *testing.T) {
	w := newWorld(t, tree{"dev.sqlite": "old"})
	w.killUndo(2, w.call("printf new >dev.sqlite; printf log >dev.sqlite-wal"))
	w.put(tree{"dev.sqlite": "fresh"})
	must(t, w.undoer().Recover(t.Context()))
	w.expect(tree{"dev.sqlite": "fresh"})
	w.undo(w.undos()[0].ID, "--force").isWhole()
	w.expect(tree{"dev.sqlite": "new", "dev.sqlite-wal": "log"})
}
