//go:build databases

package e2e

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"guardrails/e2e/harness"
	"guardrails/internal/fs/files"
)

func (w *databaseWorkspace) hasLostNeed() bool {
	return strings.Contains(w.ctl("report", "--json"), `"kind": "lost"`)
}

func TestDatabaseWipedRowsComeBack(t *testing.T) {
	onBothServers(t, func(w *databaseWorkspace) {
		w.begin()
		w.beforePrompt("INSERT INTO orders VALUES (99, 2)")
		before := w.dump("app")
		said := w.program("app", "DELETE FROM orders; CREATE TABLE later (id INT)")
		w.says(said.person, "21 of 21 rows in orders")
		w.says(said.model, "WORK LOST", "db restore")
		id, wiped := w.restoreID(said.person), w.dump("app")
		w.says(w.ctl("report"), "guardrailsctl db restore "+id)
		w.says(w.ctl("db"), id, "orders")
		w.says(w.ctl("undo"), "db restore "+id)
		w.says(w.ctl("rewind", "1h", "--yes"), "db restore "+id)
		w.refuses("db restore "+id, "undo", id)
		w.refuses("--yes", "db", "restore", id)
		// MySQL's dumper, which the test compares with, can't read a name with a double quote.
		beside := "app `b" + mariaOnly(`"`) + "; --"
		w.ctl("db", "restore", id, "--yes", "--as", beside)
		w.is(beside, before)
		w.refuses("already exists", "db", "restore", id, "--yes", "--as", beside)
		w.is("app", wiped)
		if !w.hasLostNeed() {
			w.t.Error("the loss is no need")
		}

		restored := w.ctl("db", "restore", id, "--yes")
		w.says(restored, "replace  orders (0 rows now, 21 rows then)", "drop     later")
		w.is("app", before)
		if said := w.program("app", "SELECT 1"); !said.isSilent() || w.hasLostNeed() {
			w.t.Errorf("after the restore: %+v", said)
		}
		w.ctl("db", "restore", w.restoreID(restored), "--yes")
		w.is("app", wiped)
		if !w.hasLostNeed() {
			w.t.Error("the loss does not stand again")
		}
		w.ctl("dismiss", id)
		if w.hasLostNeed() {
			w.t.Error("the loss was not dismissed")
		}

		w.says(w.ctl("check", "zstdcat "+w.State+"/checkpoints/objects/*/*"), "the copies kept for undo")
		must(w.t, filepath.WalkDir(w.State, func(path string, entry fs.DirEntry, _ error) error {
			// The copy of .env itself is among the objects.
			if entry.Name() == "objects" {
				return fs.SkipDir
			} else if content, _ := os.ReadFile(path); strings.Contains(string(content), "Tr0ub4dor") {
				w.t.Errorf("%s has the password", path)
			}
			return nil
		}))
	})
}

func TestDatabaseDroppedComesBack(t *testing.T) {
	onBothServers(t, func(w *databaseWorkspace) {
		// With this, MariaDB's tables are filled in a database of their own.
		w.sql("", byKind(w.server, "SELECT 1", "GRANT ALL ON *.* TO dev"))
		before := w.dump("app")
		w.begin()
		said := w.program("", "DROP DATABASE app")
		w.says(said.person, "all 4 tables of the database app")
		w.says(w.ctl("db", "restore", w.restoreID(said.person), "--yes"), "create   users (40 rows)")
		w.is("app", before)
		said = w.program("app", "DROP TABLE settings")
		w.says(said.person, "table settings")
		w.ctl("db", "restore", w.restoreID(said.person), "--yes")
		w.is("app", before)
		if names := w.sql("", byKind(w.server, "SELECT datname FROM pg_database", "SHOW DATABASES")); strings.Contains(names, "guardrails") {
			w.t.Errorf("left behind: %s", names)
		}
	})
}

func TestDatabaseWithUncommonPartsComesBack(t *testing.T) {
	onBothServers(t, func(w *databaseWorkspace) {
		w.app(byKind(w.server, `CREATE SCHEMA extensions; CREATE TABLE extensions.notes (id INT);
			CREATE FUNCTION is_known(INT) RETURNS BOOL LANGUAGE plpgsql AS 'BEGIN RETURN $1 = one(NULL); END';
			CREATE TABLE checked (n INT CHECK (is_known(n))); INSERT INTO checked VALUES (1);
			CREATE PROCEDURE give() LANGUAGE plpgsql AS 'BEGIN`+"\nALTER TABLE users OWNER TO dev;\n"+`END';
			RESET ROLE; CREATE EXTENSION dblink SCHEMA extensions`,
			mariaOnly(`CREATE TABLE items (buyer INT, twice INT AS (buyer * 2) STORED, FOREIGN KEY (buyer) REFERENCES users (id) ON DELETE CASCADE);
			CREATE TABLE prices (cents INT) WITH SYSTEM VERSIONING; INSERT INTO prices VALUES (1); UPDATE prices SET cents = 2;`)+`
			CREATE TABLE stock (n INT CHECK (n >= 0), CONSTRAINT few CHECK (n < 9));
			CREATE TRIGGER app.qualified BEFORE INSERT ON app.users FOR EACH ROW SET @a = 1;
			CREATE DATABASE app_other; CREATE TABLE app_other.visits (who INT, FOREIGN KEY (who) REFERENCES app.users (id))`))
		before := w.dump("app")
		w.begin()
		// In MariaDB this breaks the view of the orders.
		id := w.restoreID(w.program("app", byKind(w.server, "DROP SCHEMA public CASCADE", "DROP TABLE orders")).person)
		if !w.isPostgres && mysqlFolder != "" {
			w.sql("", "REVOKE SYSTEM_USER ON *.* FROM dev")
			w.refuses("nothing was changed: only an administrator", "db", "restore", id, "--yes")
			w.sql("", "GRANT SYSTEM_USER ON *.* TO dev")
		}
		restored := w.ctl("db", "restore", id, "--yes")
		w.is("app", before)
		w.says(w.ctl("db", "restore", w.restoreID(restored), "--yes"), "drop     orders")
		if !w.isPostgres {
			w.app("DROP TRIGGER qualified; INSERT INTO app_other.visits VALUES (1)")
			w.ctl("db", "restore", id, "--yes", "--as", "app_beside")
			if w.app("SHOW TRIGGERS LIKE 'users'") != "" ||
				mysqlFolder == "" && w.sql("app_beside", "SELECT COUNT(*) FROM prices FOR SYSTEM_TIME ALL") != "2" {
				w.t.Error("the original got a trigger, or the copy lost its history")
			}
		}
	})
}

func TestDatabaseWithAnAdministratorsPartsComesBack(t *testing.T) {
	onServers(t, []string{"postgresql"}, func(w *databaseWorkspace) {
		w.sql("", "DROP DATABASE app; CREATE DATABASE app OWNER dev TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'sv'")
		w.sql("app", "CREATE TABLE seeded (name TEXT); INSERT INTO seeded VALUES ('å'), ('ä'), ('Z'), ('a'); GRANT ALL ON seeded TO dev")
		w.begin()
		w.ctl("db", "restore", w.restoreID(w.program("", "DROP DATABASE app").person), "--yes")
		w.says(w.app("SELECT string_agg(name, '' ORDER BY name) FROM seeded"), "aZåä")

		w.sql("app", "CREATE CAST (varchar AS uuid) WITH INOUT; CREATE FOREIGN DATA WRAPPER far; CREATE SERVER away FOREIGN DATA WRAPPER far")
		before := w.dump("app")
		id := w.restoreID(w.program("app", "DELETE FROM seeded").person)
		w.refuses("put an administrator in the URL", "db", "restore", id, "--yes")
		w.sql("", "ALTER USER dev SUPERUSER")
		w.ctl("db", "restore", id, "--yes")
		w.is("app", before)
	})
}

func TestDatabaseSaysWhenItsUserCannotRestore(t *testing.T) {
	onBothServers(t, func(w *databaseWorkspace) {
		const caveat = "an administrator in the URL"
		if added := w.ctl("db", "add"); strings.Contains(added, caveat) {
			w.t.Error(added)
		}
		for _, limit := range byKind(w.server, [][3]string{
			{"ALTER USER dev NOCREATEDB", "ALTER USER dev CREATEDB", "CREATEDB"},
			{"CREATE EXTENSION dblink", "DROP EXTENSION dblink", "extension dblink"},
			{"CREATE SCHEMA moved; GRANT ALL ON SCHEMA moved TO dev", "DROP SCHEMA moved", "schema moved"},
			{"ALTER DATABASE app OWNER TO admin; REASSIGN OWNED BY dev TO admin; GRANT pg_read_all_data, pg_write_all_data TO dev;" +
				"SELECT lo_unlink(7000)", "SELECT 1", "ownership of"},
		}, [][3]string{
			{"REVOKE ALTER ON `app%`.* FROM dev; GRANT ALL ON other.* TO dev", "GRANT ALL ON `app%`.* TO dev", "lacks ALTER."},
			{"REVOKE CREATE, DROP ON `app%`.* FROM dev", "DO 0", "CREATE, DROP"},
		}) {
			w.sql("app", limit[0])
			w.says(w.ctl("db", "add"), caveat, limit[2])
			w.sql("app", limit[1])
		}
		w.workspace.start()
		call := harness.Call{Tool: "Bash", ID: "reset", Input: harness.Input{Command: "npx prisma migrate reset --force"}}
		w.says(w.send(harness.Payload{Event: "PreToolUse", Call: call}).Specific.Reason, "db restore", caveat)
		w.prompt()
		said := w.program("app", "DELETE FROM orders")
		w.says(said.person, caveat)
		w.says(w.ctl("report"), caveat)
		w.refuses(caveat, "db", "restore", w.restoreID(said.person), "--yes")

		// A role's rights count too.
		w.sql("", byKind(w.server, "ALTER USER dev SUPERUSER", "CREATE ROLE migrate; GRANT ALL ON app.* TO migrate; GRANT migrate TO dev;"+
			"SET DEFAULT ROLE migrate "+cmp.Or(mariaOnly("FOR"), "TO")+" dev"))
		w.ctl("db", "restore", w.restoreID(said.person), "--yes")
		if added := w.ctl("db", "add"); strings.Contains(added, caveat) {
			w.t.Error(added)
		}
	})
}

func TestDatabaseRowOverTheServersLimitComesBack(t *testing.T) {
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
		w.sql("", "SET GLOBAL max_allowed_packet = 3145728")
		w.app(`CREATE TABLE uploads (name TEXT, content LONGBLOB, words LONGTEXT, old LONGTEXT CHARSET latin1);
			INSERT INTO uploads VALUES ('it''s 0x41', CONCAT(x'00e25c27c3270d0a1a3b0a', REPEAT(x'ff', 2000000)),
				REPEAT('"😀\\\\n\n\0\r\Z\'', 200000), REPEAT('é', 99999))`)
		const content = "SELECT name, SHA2(content, 256), SHA2(words, 256), SHA2(old, 256) FROM uploads"
		before := w.app(content)
		w.begin()
		w.ctl("db", "restore", w.restoreID(w.program("app", "DELETE FROM uploads").person), "--yes")
		w.says(w.app(content), before)
	})
}

func TestDatabaseOddValuesComeBack(t *testing.T) {
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
		const odd, literal = "`a\n)b`", "CREATE DEFINER=`root`@`localhost`"
		w.app(`SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE computed (one INT AS (1) VIRTUAL); INSERT INTO computed VALUES (), ();
			CREATE TABLE odd (day DATE, ` + odd + ` INT, path TEXT, name CHAR(3) CHARSET cp932, plain TEXT CHARSET utf8mb4) CHARSET sjis;
			INSERT INTO odd VALUES ('2021-02-30', 7, x'5c815f', x'ed408790', 'é'), (NULL, NULL, '', NULL, '');
			CREATE FUNCTION heading() RETURNS TEXT DETERMINISTIC RETURN '` + literal + `';
			SET sql_mode = 'ANSI_QUOTES'; CREATE PROCEDURE quoted() DO 0`)
		const content = "SELECT day, " + odd + ", HEX(path), HEX(name), plain FROM odd; SELECT * FROM computed; SELECT heading()"
		before := w.app(content)
		w.begin()
		w.ctl("db", "restore", w.restoreID(w.program("app", "DELETE FROM odd").person), "--yes")
		w.says(w.app(content), before)
	})
}

func TestDatabaseWithAnEmojiInAnEnumGetsNoFalseCopy(t *testing.T) {
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
		w.app("SET NAMES utf8mb4; CREATE TABLE votes (kind ENUM('é', 'what?', '👍') CHARSET utf8mb4); INSERT INTO votes VALUES (1), (2)")
		w.ctl("db", "add")
		w.app("INSERT INTO votes VALUES (3)")
		w.refuses(`"votes.kind" holds an emoji`, "db", "add")
	})
}

func TestDatabaseFloatsComeBackWithAllTheirDigits(t *testing.T) {
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
		// Once the database has a FLOAT, the rows of all its tables are read in another way.
		w.app(`CREATE TABLE kinds (code BINARY(2), name VARCHAR(20) CHARSET latin1 COMMENT ' GENERATED ALWAYS AS ', bits BIT(9), place POINT,
				doc JSON, price DECIMAL(30, 10), size DOUBLE, born YEAR, seen TIMESTAMP(3) NULL, mood ENUM('0x1', 'it''s'), b BLOB, t TEXT);
			INSERT INTO kinds VALUES (x'ff00', x'e927090a0d001a225c74', 257, POINT(1, 2), '{"é": "\\\\"}', 1.5, 1e300, 2020,
				'2020-01-01', 1, '', '😀'),
				('a', 'NULL', 0, NULL, NULL, NULL, 0.1, NULL, NULL, 2, 'NULL', ''), (NULL, '0x41', NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL)`)
		w.begin()
		first := w.copyID()
		const odd = "`100% */ it's ``odd`"
		w.app(`CREATE TABLE places (id BIGINT PRIMARY KEY, exact FLOAT, rounded FLOAT(9, 6), twice FLOAT AS (exact * 2) STORED,
				hidden INT DEFAULT 1 INVISIBLE, seen TIMESTAMP DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP);
			INSERT INTO places (id, exact, rounded, hidden)
				SELECT 9007199254740000 + seq, RAND(1) * 90, RAND(2) * 180, seq FROM ` + w.series(2000) + `;
			CREATE TABLE ` + odd + ` (` + odd + ` FLOAT); INSERT INTO ` + odd + ` VALUES (16777215), (16777214), (-1.2345678e-30), (NULL);` +
			mariaOnly(`CREATE TABLE rates (rate FLOAT) WITH SYSTEM VERSIONING; INSERT INTO rates VALUES (1.2345678);
			UPDATE rates SET rate = rate * 3;
			CREATE TABLE fees (fee FLOAT, s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (s, e),
				buyer INT REFERENCES users (id)) WITH SYSTEM VERSIONING; INSERT INTO fees (fee) VALUES (1.2345678); UPDATE fees SET fee = fee * 3;
			CREATE TABLE tolls (toll FLOAT, s BIGINT UNSIGNED AS ROW START, e BIGINT UNSIGNED AS ROW END, PERIOD FOR SYSTEM_TIME (s, e))
				WITH SYSTEM VERSIONING; INSERT INTO tolls (toll) VALUES (1.2345678);`) + "DO 0")
		exact := "SELECT id, exact + 0e0, rounded + 0e0, twice + 0e0, hidden, seen FROM places; SELECT " + odd + " + 0e0 FROM " + odd +
			mariaOnly(`; SELECT rate + 0e0, row_start, row_end FROM rates FOR SYSTEM_TIME ALL; SELECT fee + 0e0, s, e FROM fees FOR SYSTEM_TIME ALL;
			SELECT toll + 0e0 FROM tolls; SELECT next_not_cached_value FROM tickets`) + "; CHECKSUM TABLE users, `a``; b`; SELECT * FROM kinds"
		before := w.app(exact)
		id := w.restoreID(w.program("app", "DELETE FROM places").person)
		if changes := w.ctl("db", "restore", first, "--yes"); strings.Contains(changes, "replace ") {
			w.t.Errorf("the same rows read differently: %s", changes)
		}
		w.ctl("db", "restore", id, "--yes")
		if after := w.app(exact); after != before {
			w.t.Errorf("the rows differ:\n%.2000q", udiff.Unified("want", "got", before, after))
		}
	})
}

func TestDatabaseWhoseHistoryCannotBeCopiedComesBack(t *testing.T) {
	if mysqlFolder != "" {
		t.Skip("MySQL has no versioned tables")
	}
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
		w.app(`CREATE TABLE prices (cents INT) WITH SYSTEM VERSIONING; INSERT INTO prices VALUES (1); UPDATE prices SET cents = 2;
			CREATE TABLE rates (cents INT, s BIGINT UNSIGNED AS ROW START, e BIGINT UNSIGNED AS ROW END, PERIOD FOR SYSTEM_TIME (s, e))
			WITH SYSTEM VERSIONING; INSERT INTO rates (cents) VALUES (3); UPDATE rates SET cents = 4`)
		// Through the second client, the server seems older than the dumper.
		for _, client := range []string{`exec mariadb "$@"`, `exec mariadb "$@" < <(sed -u 's/M!101100/M!991100/')`} {
			id := w.addThrough(client)
			w.app("DELETE FROM prices; DELETE FROM rates")
			w.ctl("db", "restore", id, "--yes")
			if got := w.app("SELECT prices.cents, rates.cents FROM prices, rates"); got != "2\t4" {
				w.t.Errorf("through %s: %q", client, got)
			}
		}
	})
}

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
		grep -q 'guardrails restore'`, `[[ "$*" = *--ignore-table* ]]`)
	w.succeeds("env", w.tools(map[string]string{
		name: client + "\nexec " + name + ` "$@"`,
		dumper: fmt.Sprintf(`sql() { env -i PATH="$PATH" %s <<<"$1"; }
			%s "$@" || exit
			if [ -e %s ] && %s; then mv %[3]s %[3]s.ran; . %[3]s.ran >/dev/null; fi`,
			strings.Join(w.client("app", "").Args, " "), dumper, file, isLast),
	}), bin+"/guardrailsctl", "db", "add")
	return w.copyID(), func(script string) { w.put(file, script) }
}

func TestDatabaseRestoreThatStopsAfterTheSwapKeepsLateRows(t *testing.T) {
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
		w.app("CREATE TABLE stock (n FLOAT CHECK (n >= 0), buyer INT, FOREIGN KEY (buyer) REFERENCES users (id))")
		// The trap springs on the first client that starts after the swap.
		trap := w.Home.Home + "/trap"
		id, plan := w.addWritingAfterDumps(fmt.Sprintf(`if [ -e %s ] && [ "$(%s <<<"SHOW TABLES LIKE '%%guardrails_old%%'")" ]; then . %[1]s; fi`,
			trap, "env -u MYSQL_PWD "+strings.Join(w.client("app", "").Args, " ")))
		before := w.dump("app")
		for _, fault := range []string{"kill -9 $PPID; exit 1", "exit 1"} {
			w.app("DELETE FROM orders; INSERT INTO stock VALUES (16777215, 1)")
			late := w.dump("app")
			w.app("DELETE FROM stock")
			plan("sql 'INSERT INTO stock VALUES (16777215, 1)'")
			w.put(trap, "[ -f /dev/stdin ] || { "+fault+"; }")
			w.refuses("", "db", "restore", id, "--yes")
			w.guard.until("the restore is whole", func() bool {
				return w.app("SHOW TRIGGERS LIKE 'orders'") != "" && w.app("SHOW TABLES LIKE '%swapped%'") == ""
			})
			w.put(trap, `[[ "$*" != *--quick* ]] || exit 1`)
			w.refuses("nothing was changed: the tables that a restore replaced are kept", "db", "restore", id, "--yes")
			must(w.t, os.Remove(trap))
			w.ctl("db")
			w.is("app", before)
			// The newest entry is the restore's own.
			w.ctl("db", "restore", strings.Fields(strings.Split(w.ctl("db"), "\n")[2])[0], "--yes")
			w.is("app", late)
			w.says(w.app("SELECT n + 0e0 FROM stock"), "16777215")
			w.ctl("db", "restore", id, "--yes")
		}
	})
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

func TestDatabaseWhoseRowsTheyAre(t *testing.T) {
	onBothServers(t, func(w *databaseWorkspace) {
		w.begin()
		w.beforePrompt("DELETE FROM orders WHERE id > 8")
		for _, sql := range []string{
			"SELECT 1", "CREATE TABLE own (id INT); INSERT INTO own SELECT seq FROM " + w.series(30), "DELETE FROM own", "DROP TABLE own",
			"INSERT INTO settings VALUES ('a'), ('b')", "DELETE FROM settings",
			"INSERT INTO orders SELECT seq + 100, 1 FROM " + w.series(90), "DELETE FROM orders WHERE id > 100",
			"DELETE FROM users WHERE id > 35", "UPDATE users SET name = 'x'", "ALTER TABLE users ADD age INT", "ALTER TABLE users RENAME TO people",
			"CREATE TABLE shared (id INT)",
		} {
			if said := w.program("app", sql); !said.isSilent() {
				w.t.Errorf("%s: %+v", sql, said)
			}
		}
		w.app("INSERT INTO shared VALUES (1), (2)")
		w.says(w.program("app", "DROP TABLE shared").person, "table shared (2 rows)")
		reseed := "DELETE FROM orders; INSERT INTO orders SELECT seq + 500, 1 FROM " + w.series(50)
		w.says(w.command("git commit -m 'its hook runs the tests'", "app", reseed).person, "8 of 8 rows in orders")
		w.beforePrompt("CREATE TABLE items (id INT, name TEXT); INSERT INTO items SELECT seq, 'real' FROM " + w.series(9))
		w.says(w.program("app", "TRUNCATE items; INSERT INTO items SELECT seq, 'seed' FROM "+w.series(12)).person, "9 of 9 rows in items")
		listed := w.ctl("db", "--json")
		w.prompt()
		w.program("", "CREATE DATABASE app_test")
		if now := w.ctl("db", "--json"); now != listed {
			w.t.Errorf("copied with no change:\n%s", now)
		}

		// This loss is first told at the end of the turn, when a message would send the model back to work.
		w.send(harness.Payload{Event: "PreToolUse", Call: harness.Call{Tool: "Bash", ID: "last", Input: harness.Input{Command: "project-tool"}}})
		w.settle()
		w.app("DELETE FROM orders; DELETE FROM people")
		w.settle()
		atEnd, next := w.send(harness.Payload{Event: "Stop"}), w.send(harness.Payload{Event: "UserPromptSubmit", Prompt: "Go on"})
		w.says(atEnd.Notice, "rows in people")
		w.says(next.Specific.Context, "WORK LOST", "rows in people")
		if atEnd.Specific.Context != "" || strings.Contains(next.Notice, "people") {
			w.t.Errorf("%+v, then %+v", atEnd, next)
		}
	})
}

func TestDatabasePromptsAndProblems(t *testing.T) {
	onBothServers(t, func(w *databaseWorkspace) {
		ask := func(command string) string {
			call := harness.Call{Tool: "Bash", ID: fmt.Sprint("toolu_", w.guard.calls.Add(1)), Input: harness.Input{Command: command}}
			defer w.prompt()
			return w.send(harness.Payload{Event: "PreToolUse", Call: call}).Specific.Reason
		}
		wipe := func(host, database string) string {
			return fmt.Sprintf(byKind(w.server, "psql -h %s -p %s -U app %s -c", "mysql -h %s -P %s -u app %s -e"), host, w.port, database) +
				" 'TRUNCATE orders'"
		}
		w.workspace.start()
		w.says(ask(wipe("localhost", "app")), "There is no undo", "db add")
		w.setURL("postgres://dev:secret@localhost/app?host=db.example.com")
		w.refuses("not this machine", "db", "add")
		w.setURL(w.url("wrong"))
		w.refuses(byKind(w.server, "password authentication failed", "Access denied"), "db", "add")
		w.setURL(w.url(databasePassword))
		w.ctl("db", "add")

		w.app("INSERT INTO orders VALUES (99, 2)")
		before, promise := w.dump("app"), ask(wipe("localhost", "app"))
		if strings.Contains(promise, "no undo") || strings.Contains(promise, "no copy") {
			w.t.Error(promise)
		}
		w.says(ask("npx prisma migrate reset --force"), "db restore", "anywhere else")
		w.says(ask("docker compose down -v"), "db restore", "anywhere else")
		named := byKind(w.server, `source .env; psql "$DATABASE_URL" -c 'DROP TABLE orders'`, "mysqladmin -P"+w.port+" drop app")
		w.says(ask(named), "db restore")
		const cutFrom = `psql "$(grep ^DATABASE_URL= %s | cut -d= -f2-)" -c 'DROP TABLE orders'`
		w.says(ask(fmt.Sprintf(cutFrom, ".env")), "db restore", "anywhere else")
		for _, other := range []string{
			wipe("db.example.com", "app"), wipe("localhost", "app_test"), "redis-cli FLUSHALL", fmt.Sprintf(cutFrom, ".env.production"),
		} {
			if prompt := ask(other); strings.Contains(prompt, "db restore") || !strings.Contains(prompt, "There is no undo") {
				w.t.Error(prompt)
			}
		}
		id := w.restoreID(promise)
		w.app("DELETE FROM orders")
		wiped := w.dump("app")

		w.setURL(strings.Replace(w.url(databasePassword), "/app", "/app_other", 1))
		w.says(w.ctl("status"), "now names another")
		w.refuses("now names another", "db", "restore", id, "--yes")
		w.setURL(w.url("wrong"))
		w.says(ask(wipe("localhost", "app")), "No newer copy")
		w.refuses("nothing was changed", "db", "restore", id, "--yes")
		w.setURL(w.url(databasePassword))
		w.stop()
		w.refuses("nothing was changed", "db", "restore", id, "--yes")
		w.prompt()
		w.settle()
		w.says(w.ctl("status"), "is not copied")
		w.server.start()
		w.is("app", wiped)
		w.ctl("db", "restore", id, "--yes")
		w.is("app", before)

		w.ctl("db", "remove")
		if said := w.program("app", "DELETE FROM orders"); !said.isSilent() {
			w.t.Errorf("after db remove: %+v", said)
		}
	})
}

func TestDatabaseReportSaysWhatHoldsARestoreBack(t *testing.T) {
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
		w.ctl("db", "add")
		w.workspace.start()
		w.prompt()
		id := w.restoreID(w.program("app", "DELETE FROM orders").person)
		w.setURL(strings.Replace(w.url(databasePassword), "/app", "/app_other", 1))
		w.says(w.ctl("report"), id+" is held back", "now names another")
		w.setURL(w.url(databasePassword))
		w.ctl("db", "remove")
		w.says(w.ctl("report"), id+" is held back", "no longer covered")
		w.ctl("db", "add")
		w.says(w.ctl("report"), id+" restores it")
	})
}

func TestDatabaseRestoreThatIsKilledChangesNothing(t *testing.T) {
	onBothServers(t, func(w *databaseWorkspace) {
		w.app("CREATE TABLE wide (id INT, note TEXT); INSERT INTO wide SELECT seq, REPEAT('x', 100) FROM " + w.series(30000))
		// The client's input stalls after a megabyte, until the restore has been killed.
		client, mark := byKind(w.server, "psql", "mariadb"), w.Home.Home+"/midway"
		stalling := fmt.Sprintf(`[ -e %[1]s.on ] || exec %[2]s "$@"
			{ stdbuf -o0 head -c 1000000; if IFS= read -rN1 next; then
				touch %[1]s; while [ -e %[1]s.on ]; do sleep 0.05; done; printf %%s "$next"; cat
			fi; } | %[2]s "$@"`, mark, client)
		id, before := w.addThrough(stalling), w.dump("app")
		w.app("DELETE FROM wide WHERE id > 5")
		wiped := w.dump("app")

		w.put(mark+".on", "")
		restore := w.Command(bin+"/guardrailsctl", "db", "restore", id, "--yes")
		must(w.t, restore.Start())
		w.guard.until("the restore is under way", func() bool { _, err := os.Stat(mark); return err == nil })
		must(w.t, restore.Process.Kill())
		_ = restore.Wait()
		must(w.t, os.Remove(mark+".on"))
		if !w.isPostgres {
			w.guard.until("the half-filled tables have gone", func() bool { return !strings.Contains(w.app("SHOW TABLES"), "_guardrails_") })
		}
		w.is("app", wiped)
		w.ctl("db", "restore", id, "--yes")
		w.is("app", before)

		w.app("DELETE FROM wide WHERE id > 5")
		pieces, _ := filepath.Glob(w.State + "/checkpoints/pieces/*/*")
		must(w.t, os.Truncate(pieces[0], 20))
		w.refuses("damaged", "db", "restore", id, "--yes")
		w.is("app", wiped)
	})
}

func TestDatabaseRestoreThatStopsAfterTheSwapIsMadeWhole(t *testing.T) {
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
		w.sql("", "CREATE DATABASE app_other; CREATE TABLE app_other.rates (id INT)")
		w.app("CREATE VIEW rates AS SELECT id FROM app_other.rates")
		w.app("create trigger if not exists app.as_typed -- why\n after update on orders for each row set @a = 1")
		// With a plan, the client's input ends at the first line that has the plan's pattern. Then the plan's last line runs.
		plan := w.Home.Home + "/plan"
		id := w.addThrough(fmt.Sprintf(`[ ! -e %[1]s.down ] || exit 1
			[ ! -e %[1]s.refuse ] || exec mariadb "$@" < <(sed -u 's/^USE.*/REFUSED;/')
			[ -e %[1]s -a -f /dev/stdin ] || exec mariadb "$@"
			{ read -r pattern; read -r last; } <%[1]s; rm %[1]s
			sed "/$pattern/q" | mariadb "$@"; eval "$last"; exit 1`, plan))
		before := w.dump("app")
		restore := func(pattern, last string) string {
			w.app("DELETE FROM orders")
			w.put(plan, pattern+"\n"+last+"\n")
			out, err := w.Run(bin+"/guardrailsctl", "db", "restore", id, "--yes")
			return fmt.Sprint(out, err)
		}
		// Only the client dies.
		w.says(restore("ADD CONSTRAINT", ":"), "Restored app")
		w.is("app", before)

		w.says(restore("^DELETE FROM _guardrails", "kill -9 $PPID"), "killed")
		if w.app("SHOW TRIGGERS LIKE 'orders'") != "" {
			w.t.Fatal("the restore was not cut short")
		}
		// These names are in the script, as a table's and as part of a word.
		w.app("CREATE TRIGGER orders BEFORE DELETE ON orders FOR EACH ROW SET @a = 1; CREATE PROCEDURE orders() DO 0;" +
			"CREATE TRIGGER rate AFTER DELETE ON orders FOR EACH ROW SET @a = 1")
		w.ctl("db")
		w.app("DROP TRIGGER orders; DROP TRIGGER rate; DROP PROCEDURE orders")
		w.is("app", before)

		w.workspace.start()
		w.settle()
		w.says(restore("^DELETE FROM _guardrails", "touch "+plan+".down"), "the server was lost")
		w.says(w.ctl("status"), "a restore was cut short")
		must(w.t, os.Remove(plan+".down"))
		w.prompt()
		w.settle()
		w.is("app", before)
		if status := w.ctl("status"); strings.Contains(status, "is not copied") {
			w.t.Error(status)
		}

		// The server refuses the copy's view.
		w.app("DROP VIEW rates; DROP DATABASE app_other; DELETE FROM orders")
		wiped := w.dump("app")
		w.refuses("was taken back", "db", "restore", id, "--yes")
		w.is("app", wiped)
		w.refuses("was taken back", "db", "restore", id, "--yes", "--as", "app_beside")
		if w.sql("", "SHOW DATABASES LIKE 'app_beside'") != "" {
			w.t.Error("half a database was left")
		}

		// A restore that can't be finished is still known after the next one has failed before its swap.
		w.says(restore("^DELETE FROM _guardrails", "kill -9 $PPID"), "killed")
		w.put(plan+".refuse", "")
		w.refuses("nothing was changed", "db", "restore", id, "--yes")
		w.says(w.ctl("db"), "a restore was cut short")
	})
}

// A limit on the size of files fails a write in mid-dump as a full disk does, and needs no mount.
func TestDatabaseOnAFullDiskLosesNothing(t *testing.T) {
	onBothServers(t, func(w *databaseWorkspace) {
		if _, err := exec.LookPath("prlimit"); err != nil {
			w.t.Skip("prlimit is not installed")
		}
		const limit, full = "--fsize=1000000:", "the disk may be full"
		w.app("CREATE TABLE wide (id INT, note TEXT); INSERT INTO wide SELECT seq, REPEAT('x', 100) FROM " + w.series(20000))
		fails := func(args ...string) string {
			out, err := w.Run("prlimit", append([]string{limit, bin + "/guardrailsctl"}, args...)...)
			if err == nil {
				w.t.Errorf("%v succeeded", args)
			}
			return fmt.Sprint(out, err)
		}
		w.says(fails("db", "add"), "no database was added", full)
		before := w.dump("app")
		w.begin()
		id := w.restoreID(w.program("app", "DELETE FROM orders").person)

		w.succeeds("prlimit", limit, fmt.Sprint("--pid=", w.daemon.Pid))
		w.beforePrompt("INSERT INTO settings VALUES ('newer')")
		newer := w.dump("app")
		w.says(w.ctl("status"), "is not copied", full)
		w.says(fails("db", "restore", id, "--yes"), "nothing was changed", "the present state can't be saved first", full)
		w.is("app", newer)
		if left, _ := filepath.Glob(w.State + "/checkpoints/tmp/*"); slices.ContainsFunc(left, isLarge) {
			w.t.Errorf("half a dump was left: %s", left)
		}

		w.succeeds("prlimit", "--fsize=unlimited:", fmt.Sprint("--pid=", w.daemon.Pid))
		restored := w.ctl("db", "restore", id, "--yes")
		w.is("app", before)
		w.ctl("db", "restore", w.restoreID(restored), "--yes")
		w.is("app", newer)
	})
}

func isLarge(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Size() > 500_000
}

func TestDatabaseTools(t *testing.T) {
	onBothServers(t, func(w *databaseWorkspace) {
		add := func(scripts map[string]string) string {
			out, err := w.Run("env", w.tools(scripts), bin+"/guardrailsctl", "db", "add")
			return fmt.Sprint(out, err)
		}
		w.says(add(nil), byKind(w.server, "install postgresql-client", "install mariadb-client"))
		if w.isPostgres {
			w.says(add(map[string]string{"psql": `exec psql "$@"`, "pg_dump": "echo 'pg_dump (PostgreSQL) 9.6.24'"}), "older than the server")
		}
		// The stand-in's one container is this machine. It passes on only the variables that it is told to.
		log := w.Home.Home + "/docker.log"
		w.says(add(map[string]string{"docker": fmt.Sprintf(`echo "$@" >>%s
			case $1 in
			ps) echo '1f2e 0.0.0.0:%[2]s->%[2]s/tcp' ;;
			exec) shift 2; kept=(); while [ "$1" = -e ]; do kept+=("$2=${!2}"); shift 2; done; shift; exec env -i PATH="$PATH" "${kept[@]}" "$@" ;;
			esac`, log, w.port)}), "reads back")
		before := w.dump("app")
		w.workspace.start()
		w.ctl("db", "restore", w.restoreID(w.program("app", "DELETE FROM orders").person), "--yes")
		w.is("app", before)
		if arguments, _ := os.ReadFile(log); strings.Contains(string(arguments), "Tr0ub4dor") {
			w.t.Error("the password was an argument")
		}
	})
}
