package undo_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"guardrails/internal/checkpoint/undo"
)

// TestMain lets the test binary play a server that has a database open.
func TestMain(m *testing.M) {
	database := os.Getenv("UNDO_TEST_DATABASE")
	if database == "" {
		os.Exit(m.Run())
	}
	mode := map[string]int{"locked": os.O_RDONLY, "idle": os.O_RDWR}[os.Args[1]]
	file, err := os.OpenFile(database, mode, 0)
	if err == nil && mode == os.O_RDONLY {
		// SQLite's shared lock is on these bytes.
		err = syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_RDLCK, Start: 1<<30 + 2, Len: 510})
	}
	fmt.Println(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = file.Close()
}

// serve starts that server, and returns its process id and a function that stops it.
func (w *world) serve(name, how string) (id int, stop func()) {
	w.t.Helper()
	server := exec.CommandContext(w.t.Context(), os.Args[0], how)
	server.Env = append(os.Environ(), "UNDO_TEST_DATABASE="+w.path(name))
	input, err := server.StdinPipe()
	must(w.t, err)
	output, err := server.StdoutPipe()
	must(w.t, err)
	must(w.t, server.Start())
	if said, _ := bufio.NewReader(output).ReadString('\n'); said != "<nil>\n" {
		w.t.Fatal(said)
	}
	return server.Process.Pid, func() {
		must(w.t, input.Close())
		must(w.t, server.Wait())
	}
}

func TestADatabaseIsNotSwappedUnderAProcess(t *testing.T) {
	for _, how := range []string{"locked", "idle"} {
		t.Run(how, func(t *testing.T) {
			files := tree{"dev.sqlite": "rows", "dev.sqlite-wal": "log", "a": "mine"}
			w := newWorld(t, files)
			id := w.call("printf deleted >>dev.sqlite-wal; rm a")
			process, stop := w.serve("dev.sqlite", how)
			w.undo(id, "--force").leftAlone("dev.sqlite-wal", undo.Blocked, fmt.Sprint("process ", process))
			w.expect(tree{"dev.sqlite": "rows", "dev.sqlite-wal": "logdeleted", "a": "mine"})
			stop()
			w.undo(id).isWhole()
			w.expect(files)
		})
	}
}

func TestADatabaseThatIsOpenedDuringTheUndoStays(t *testing.T) {
	w := newWorld(t, tree{"dev.sqlite": "rows", "dev.sqlite-wal": "log"})
	id := w.call("printf new >dev.sqlite; rm dev.sqlite-wal")
	var stop func()
	done := w.undoWith(once(w.path("dev.sqlite"), func() { _, stop = w.serve("dev.sqlite", "locked") }), id, "--force")
	stop()
	done.leftAlone("dev.sqlite", undo.Blocked, "has it open")
	w.expect(tree{"dev.sqlite": "new"})
}

func TestTheUndoOfAnUndoKeepsADatabaseWhole(t *testing.T) {
	w := newWorld(t, tree{"dev.sqlite": "users"})
	done := w.undo(w.call("printf seeds >dev.sqlite")).isWhole()
	w.put(tree{"dev.sqlite-wal": "more users"})
	w.undo(done.wayBack).leftAlone("dev.sqlite", undo.Newer, "dev.sqlite-wal")
	w.expect(tree{"dev.sqlite": "users", "dev.sqlite-wal": "more users"})
	w.undo(done.wayBack, "--force").isWhole()
	w.expect(tree{"dev.sqlite": "seeds"})
}

func TestReadingADatabaseDoesNotMakeItNewer(t *testing.T) {
	w := newWorld(t, tree{"dev.sqlite": "users"})
	id := w.call("printf seeds >dev.sqlite")
	w.put(tree{"dev.sqlite-wal": "", "dev.sqlite-shm": "index"})
	w.undo(id).isWhole()
	w.expect(tree{"dev.sqlite": "users"})
}

func TestWhatAProgramWroteBeforeTheLossIsKept(t *testing.T) {
	w := newWorld(t, tree{"dev.sqlite": "one"})
	w.call("printf ' two' >>dev.sqlite", unnamed)
	w.sh("printf ' three' >>dev.sqlite")
	w.call("rm dev.sqlite", unnamed)
	w.undo("--session").isWhole()
	w.expect(tree{"dev.sqlite": "one two three"})
}

func TestADatabaseComesBackOnceItsServerHasStopped(t *testing.T) {
	if exec.CommandContext(t.Context(), "python3", "-c", "import sqlite3").Run() != nil {
		t.Skip("it needs Python's sqlite3")
	}
	sql := func(statements, ending string) string {
		return `python3 -c 'import os, sqlite3; db = sqlite3.connect("dev.sqlite"); db.executescript("` + statements + `"); ` + ending + `'`
	}
	const keepsLog = "os._exit(0)"
	for since, isRestored := range map[string]bool{"select * from t": true, "insert into t values (2)": false} {
		w := newWorld(t, tree{})
		w.sh(sql("pragma journal_mode=wal; create table t(x); insert into t values (1)", keepsLog))
		before := w.files()
		id := w.record("reset", func() { w.sh(sql("delete from t", keepsLog)) })
		w.sh(sql(since, "db.close()"))
		if isRestored {
			w.undo(id).isWhole()
			w.expect(before)
		} else {
			w.undo(id).leftAlone("dev.sqlite", undo.Newer, "")
		}
	}
}
