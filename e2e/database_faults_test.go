//go:build databases

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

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
