//go:build databases

package e2e

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"guardrails/e2e/harness"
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
