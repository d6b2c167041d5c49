//go:build databases

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"guardrails/internal/fs/files"
)

func TestDatabaseRestoreSavesWhatIsCommittedWhileItWaits(t *testing.T) {
	onBothServers(t, (*databaseWorkspace).commitDuringRestore)
}

func TestDatabaseRestoreSavesLateCommitsForAUserWhoMayNotLock(t *testing.T) {
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
		w.sql("", "REVOKE LOCK TABLES ON `app%`.* FROM dev")
		w.commitDuringRestore()
	})
}

// commitDuringRestore checks that a row is saved whose transaction was open when a restore began.
func (w *databaseWorkspace) commitDuringRestore() {
	w.begin()
	id := w.restoreID(w.program("app", "DELETE FROM orders").person)
	application := w.client("app", "")
	application.Stdin = nil
	statements, err := application.StdinPipe()
	must(w.t, cmp.Or(err, application.Start()))
	_, _ = fmt.Fprintln(statements, "BEGIN; INSERT INTO users VALUES (777, 'late');")
	isSeen := func(postgres, maria string) func() bool {
		return func() bool { return w.sql("app", byKind(w.server, postgres, maria)) != "" }
	}
	w.guard.until("the transaction has written", isSeen(
		"SELECT 1 FROM pg_locks WHERE relation = 'users'::regclass AND mode = 'RowExclusiveLock'",
		"SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED; SELECT 1 FROM users WHERE id = 777"))
	restored := make(chan string)
	go func() {
		out, err := w.Run(bin+"/guardrailsctl", "db", "restore", id, "--yes")
		restored <- fmt.Sprint(out, err)
	}()
	w.guard.until("the restore waits", isSeen("SELECT 1 FROM pg_locks WHERE NOT granted",
		"SELECT 1 FROM information_schema.processlist WHERE state LIKE 'Waiting for table metadata lock'"))
	_, _ = fmt.Fprintln(statements, "COMMIT;")
	must(w.t, cmp.Or(statements.Close(), application.Wait()))
	w.ctl("db", "restore", w.restoreID(<-restored), "--yes")
	w.says(w.app("SELECT name FROM users WHERE id = 777"), "late")
}

func TestDatabaseRestoreLosesNoWriteThatFollowsADump(t *testing.T) {
	onBothServers(t, func(w *databaseWorkspace) {
		// Each dump lasts until the test has written a row, or waits to write it.
		client, dumper, mark := byKind(w.server, "psql", "mariadb"), byKind(w.server, "pg_dump", "mariadb-dump"), w.Home.Home+"/dumped"
		w.succeeds("env", w.tools(map[string]string{
			client: "exec " + client + ` "$@"`,
			dumper: fmt.Sprintf(`%s "$@" || exit; [ ! -e %s.on ] || touch %[2]s; while [ -e %[2]s ]; do sleep 0.02; done`, dumper, mark),
		}), bin+"/guardrailsctl", "db", "add")
		id := w.copyID()
		w.app("DELETE FROM orders")
		schema := w.dump("app")
		w.put(mark+".on", "")
		var restored string
		var writers sync.WaitGroup
		var isOver atomic.Bool
		go func() {
			defer isOver.Store(true)
			restored = fmt.Sprint(w.Run(bin+"/guardrailsctl", "db", "restore", id, "--yes"))
		}()
		written := 0
		for ; ; written++ {
			if w.guard.until("a dump is made", func() bool { return files.Exists(mark) || isOver.Load() }); isOver.Load() {
				break
			}
			var isDone atomic.Bool
			insert := w.client("app", fmt.Sprintf("INSERT INTO users VALUES (%d, 'late')", 100+written))
			writers.Go(func() { isDone.Store(insert.Run() == nil) })
			w.guard.until("the row is written or waits", func() bool {
				return isDone.Load() || w.isPostgres && w.sql("", "SELECT 1 FROM pg_locks WHERE NOT granted") != ""
			})
			must(w.t, os.Remove(mark))
		}
		writers.Wait()
		must(w.t, os.Remove(mark+".on"))
		const late = "SELECT id FROM users WHERE id >= 100"
		kept := w.app(late)
		w.ctl("db", "restore", w.restoreID(restored), "--yes")
		if kept += " " + w.app(late); written < 2 || len(strings.Fields(kept)) != written {
			w.t.Errorf("of %d rows, these are in the database or its copy: %s", written, kept)
		}
		w.app("DELETE FROM users WHERE id >= 100")
		w.is("app", schema)
	})
}

// addWritingAfterDumps adds the database with a dumper that runs a plan, once, after the last dump before a restore changes anything.
// In a plan, sql runs a statement as the administrator. The client script runs before each client.
func (w *databaseWorkspace) addWritingAfterDumps(client string) (id string, plan func(script string)) {
	name, dumper, file := byKind(w.server, "psql", "mariadb"), byKind(w.server, "pg_dump", "mariadb-dump"), w.Home.Home+"/plan"
	// With no transaction since the dump before it, PostgreSQL's last one would be skipped.
	isLast := byKind(w.server, `sql "SELECT txid_current(); SELECT application_name FROM pg_stat_activity" |
		grep -q 'guardrails restore'`, `sql "SHOW TABLES" | grep -q _guardrails_new`)
	w.succeeds("env", w.tools(map[string]string{
		name: client + "\nexec " + name + ` "$@"`,
		dumper: fmt.Sprintf(`sql() { env -i PATH="$PATH" %s <<<"$1"; }
			%s "$@" || exit
			if [ -e %s ] && %s; then mv %[3]s %[3]s.ran; . %[3]s.ran >/dev/null; fi`,
			strings.Join(w.client("app", "").Args, " "), dumper, file, isLast),
	}), bin+"/guardrailsctl", "db", "add")
	return w.copyID(), func(script string) { w.put(file, script) }
}

func TestDatabaseRestoreLosesNoWriteToALargeObject(t *testing.T) {
	onServers(t, []string{"postgresql"}, func(w *databaseWorkspace) {
		w.app("SELECT lo_create(7001)")
		id, plan := w.addWritingAfterDumps("")
		const late = "SELECT 1 FROM pg_largeobject JOIN pg_largeobject_metadata m ON m.oid = loid WHERE position('late' IN data) > 0"
		for _, write := range []string{"lo_put(7000, 0, 'late')", "lo_put(7001, 0, 'late')", "lo_from_bytea(7002, 'late')"} {
			w.app("DELETE FROM orders")
			// A write that is kept out is not lost.
			keptOut := w.t.TempDir() + "/out"
			plan(fmt.Sprintf(`sql "SET ROLE dev; SET lock_timeout = 1; SELECT %s" 2>&1 || touch %s`, write, keptOut))
			restored := w.ctl("db", "restore", id, "--yes")
			kept := w.sql("app", late)
			must(w.t, os.Remove(w.Home.Home+"/plan.ran"))
			w.ctl("db", "restore", w.restoreID(restored), "--yes")
			if kept += w.sql("app", late); kept == "" && !files.Exists(keptOut) {
				w.t.Errorf("%s is lost", write)
			}
			w.ctl("db", "restore", id, "--yes")
		}
	})
}

func TestDatabaseRestoreLosesNoLateFunctionOrView(t *testing.T) {
	onServers(t, []string{"postgresql"}, func(w *databaseWorkspace) {
		id, plan := w.addWritingAfterDumps("")
		for _, create := range []string{
			"CREATE VIEW recent AS SELECT 'belated'", "CREATE TABLE belated ()",
			"CREATE OR REPLACE FUNCTION one(mood) RETURNS INT LANGUAGE sql AS 'SELECT 1 AS belated'",
		} {
			w.app("DELETE FROM orders")
			plan(`sql "SET ROLE dev; ` + create + `"`)
			w.ctl("db", "restore", w.restoreID(w.ctl("db", "restore", id, "--yes")), "--yes")
			w.says(w.dump("app"), "belated")
			w.ctl("db", "restore", id, "--yes")
		}
	})
}

// The server fails a statement that finds a deadlock, so a restore must not wait for a transaction that waits for it.
func TestDatabaseRestoreNeverWaitsInADeadlock(t *testing.T) {
	onServers(t, []string{"postgresql"}, func(w *databaseWorkspace) {
		id, plan := w.addWritingAfterDumps("")
		w.app("DELETE FROM orders")
		// With this, the restore itself finds any deadlock at once, and the server counts it.
		w.sql("", "ALTER USER dev SET deadlock_timeout = 1")
		plan(`env -i PATH="$PATH" ` + strings.Join(w.client("app", "").Args, " ") + ` &>/dev/null \
				<<<"SET deadlock_timeout = '1h'; BEGIN; SELECT FROM users; INSERT INTO users VALUES (777, 'late'); COMMIT" &
			until [ "$(sql 'SELECT 1 FROM pg_locks WHERE NOT granted')" ]; do sleep 0.02; done`)
		restored := w.ctl("db", "restore", id, "--yes")
		w.ctl("db", "restore", w.restoreID(restored), "--yes")
		w.says(w.app("SELECT name FROM users WHERE id = 777"), "late")
		if count := w.app("SELECT sum(deadlocks) FROM pg_stat_database"); count != "0" {
			w.t.Errorf("%s deadlocks", count)
		}
	})
}
