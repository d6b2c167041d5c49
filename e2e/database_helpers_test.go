//go:build databases

package e2e

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"guardrails/e2e/harness"
)

// databasePassword has signs that mean something in a URL, a shell and SQL.
const databasePassword = "Zq7#x/Tr0ub4dor$k" //nolint:gosec // It opens only the tests' own servers.

// mysqlFolder puts MySQL in MariaDB's place. It has links to MySQL's programs, named mariadb, mariadb-dump and mariadbd.
var mysqlFolder = os.Getenv("GUARDRAILS_TEST_MYSQL")

func withMySQL(path string) string { return strings.TrimPrefix(mysqlFolder+":"+path, ":") }

// mariaOnly leaves out what MySQL lacks.
func mariaOnly(sql string) string {
	if mysqlFolder != "" {
		return ""
	}
	return sql
}

// server is a real PostgreSQL or MariaDB server of one test's own. Its user dev is no administrator.
type server struct {
	t          testing.TB
	isPostgres bool
	dir, port  string
	account    *syscall.Credential
	process    *exec.Cmd
}

func startServer(t testing.TB, kind string) *server {
	t.Helper()
	// t.TempDir is closed to other users.
	dir, err := os.MkdirTemp("", "db") //nolint:usetesting
	listener, listenErr := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err = cmp.Or(err, listenErr); err != nil {
		t.Fatal(err)
	}
	s := &server{t: t, isPostgres: kind == "postgresql", dir: dir}
	_, s.port, _ = net.SplitHostPort(listener.Addr().String())
	t.Cleanup(func() { s.stop(); _ = os.RemoveAll(dir) })
	if nobody, err := user.Lookup("nobody"); err == nil && os.Getuid() == 0 {
		// Neither server runs as root.
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.account, _ = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
	}
	create := s.command("mariadb-install-db", "--no-defaults", "--datadir="+dir+"/data", "--auth-root-authentication-method=normal",
		"--skip-test-db", "--innodb-log-file-size=16M", "--tmpdir="+dir)
	if s.isPostgres {
		create = s.command("initdb", "-N", "-D", dir+"/data", "-U", "admin", "-E", "UTF8", "--auth-local=trust", "--auth-host=scram-sha-256")
	}
	if !s.isPostgres && mysqlFolder != "" {
		create = s.command("mariadbd", "--no-defaults", "--initialize-insecure", "--datadir="+dir+"/data", "--tmpdir="+dir)
	}
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	_ = listener.Close()
	s.start()
	if s.isPostgres {
		s.sql("", "CREATE USER dev CREATEDB PASSWORD '"+databasePassword+"'; CREATE DATABASE app OWNER dev")
	} else {
		s.sql("", "CREATE USER dev IDENTIFIED BY '"+databasePassword+"'; CREATE DATABASE app CHARACTER SET utf8mb4; GRANT ALL ON `app%`.* TO dev")
	}
	return s
}

// command also finds the programs that Debian keeps off the PATH.
func (s *server) command(name string, args ...string) *exec.Cmd {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	others, _ := filepath.Glob(cmp.Or(mysqlFolder, "/usr/sbin") + "/" + name)
	if found = append(found, others...); len(found) > 0 {
		name = found[len(found)-1]
	}
	cmd := exec.Command(name, args...) //nolint:noctx // A server outlives the test's context, until its clean-up.
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.account}
	return cmd
}

func (s *server) start() {
	s.t.Helper()
	s.process = s.command("mariadbd", "--no-defaults", "--datadir="+s.dir+"/data", "--socket="+s.dir+"/socket", "--port="+s.port,
		"--tmpdir="+s.dir, "--bind-address=127.0.0.1", "--skip-name-resolve",
		"--loose-innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=2", "--loose-debug-no-sync", "--loose-mysqlx=OFF", "--skip-log-bin")
	if s.isPostgres {
		s.process = s.command("postgres", "-D", s.dir+"/data", "-k", s.dir, "-p", s.port, "-h", "127.0.0.1", "-F")
	}
	if err := s.process.Start(); err != nil {
		s.t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); s.client("", "SELECT 1").Run() != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("the server did not start")
		}
	}
}

func (s *server) stop() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Signal(byKind(s, syscall.SIGINT, syscall.SIGTERM))
		_ = s.process.Wait()
	}
	s.process = nil
}

func byKind[T any](s *server, postgres, maria T) T {
	if s.isPostgres {
		return postgres
	}
	return maria
}

// client goes through the server's own socket, as its administrator.
func (s *server) client(database, sql string) *exec.Cmd {
	cmd := s.command("mariadb", "--no-defaults", "-uroot", "--socket="+s.dir+"/socket", "-BN", "--default-character-set=utf8mb4",
		cmp.Or(database, "mysql"))
	if s.isPostgres {
		cmd = s.command("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", s.dir, "-p", s.port, "-U", "admin", cmp.Or(database, "postgres"))
	}
	cmd.Stdin = strings.NewReader(sql + ";\n")
	return cmd
}

func (s *server) sql(database, sql string) string {
	s.t.Helper()
	out, err := s.client(database, sql).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%.200s: %v: %s", sql, err, out)
	}
	return strings.TrimSpace(string(out))
}

// app runs statements in the covered database, whose tables are dev's.
func (s *server) app(sql string) string {
	s.t.Helper()
	return s.sql("app", byKind(s, "SET ROLE dev; ", "")+sql)
}

// series is a table of the numbers seq from 1 to n.
func (s *server) series(n int) string {
	const inMySQL = `JSON_TABLE(CONCAT('[0', REPEAT(',0', %d - 1), ']'), '$[*]' COLUMNS (seq FOR ORDINALITY)) s`
	return fmt.Sprintf(byKind(s, "generate_series(1, %d) seq", cmp.Or(mariaOnly("seq_1_to_%d"), inMySQL)), n)
}

// dump is all that a database holds, as the administrator's own dump shows it.
func (s *server) dump(database string) string {
	s.t.Helper()
	cmd := s.command("mariadb-dump", "--no-defaults", "-uroot", "--socket="+s.dir+"/socket", "--skip-comments", "--routines", database)
	if s.isPostgres {
		cmd = s.command("pg_dump", "-h", s.dir, "-p", s.port, "-U", "admin", database)
	}
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("the dump of %s: %v", database, err)
	}
	// dev may not create objects in root's name, and a sequence is named with its database.
	varying := regexp.MustCompile("(?m)^\\\\(un)?restrict .*|(/\\*!50017 )?DEFINER=\\S+ *|nextval\\(`app(``|[^`])*`")
	return varying.ReplaceAllString(string(out), "")
}

func (s *server) url(password string) string {
	return fmt.Sprintf("%s://%s@127.0.0.1:%s/app?schema=public", byKind(s, "postgresql", "mysql"), url.UserPassword("dev", password), s.port)
}

// databaseWorkspace is a project whose .env names a server with a small shop in it.
type databaseWorkspace struct {
	*workspace
	*server
	t *testing.T
}

func onBothServers(t *testing.T, test func(*databaseWorkspace)) {
	t.Helper()
	onServers(t, []string{"postgresql", "mariadb"}, test)
}

func onServers(t *testing.T, kinds []string, test func(*databaseWorkspace)) {
	t.Helper()
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := &databaseWorkspace{server: startServer(t, kind), workspace: idleWorkspace(t, newHome(t)), t: t}
			w.Env = append(w.Env, "PATH="+withMySQL("/usr/local/bin:/usr/bin:/bin"))
			w.person(firstCommit)
			w.setURL(w.url(databasePassword))
			w.app(`CREATE TABLE users (id INT PRIMARY KEY, name TEXT); CREATE TABLE settings (name TEXT);
				CREATE TABLE orders (id INT PRIMARY KEY, buyer INT, CONSTRAINT by_user FOREIGN KEY (buyer) REFERENCES users (id));
				CREATE VIEW buyers AS SELECT buyer FROM orders;
				INSERT INTO users SELECT seq, CONCAT('Zoë ''(', seq, '),(;` + "\n" + `COMMIT;') FROM ` + w.series(40) + `;
				INSERT INTO orders SELECT seq, 1 FROM ` + w.series(20))
			w.app(byKind(w.server, `CREATE TYPE mood AS ENUM ('ok'); CREATE SCHEMA audit; CREATE EXTENSION citext;
				CREATE TABLE audit."a""; b" (id INT GENERATED ALWAYS AS IDENTITY, m mood, c citext); INSERT INTO audit."a""; b" DEFAULT VALUES;
				CREATE FUNCTION one(mood) RETURNS INT LANGUAGE sql AS 'SELECT 1'; SELECT lo_from_bytea(7000, 'large');
				ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO PUBLIC`,
				"CREATE TABLE `a``; b` (id INT AUTO_INCREMENT PRIMARY KEY, b BLOB); INSERT INTO `a``; b` (b) VALUES (X'00FF');"+
					"CREATE TRIGGER counted AFTER UPDATE ON orders FOR EACH ROW\nINSERT INTO `settings` VALUES ('x');"+
					mariaOnly("CREATE SEQUENCE tickets NOCACHE; ALTER TABLE settings ADD ticket INT DEFAULT nextval(tickets) INVISIBLE;")+
					"CREATE FUNCTION one() RETURNS INT DETERMINISTIC RETURN 1"))
			if !w.isPostgres {
				w.sql("", cmp.Or(mariaOnly("GRANT SELECT ON mysql.proc TO dev"), "GRANT SHOW_ROUTINE, SYSTEM_USER ON *.* TO dev"))
			}
			test(w)
		})
	}
}

func (w *databaseWorkspace) setURL(address string) {
	w.put(w.Project+"/.env", "# DATABASE_URL=postgres://old.example.com/app\r\nDATABASE_URL='"+address+"'\r\n")
}

func (w *databaseWorkspace) begin() {
	w.t.Helper()
	w.says(w.ctl("db", "add"), "Covered: app on 127.0.0.1:"+w.port, "reads back")
	w.workspace.start()
}

// program runs statements from a program that the guard can't look into.
func (w *databaseWorkspace) program(database, sql string) heard {
	w.t.Helper()
	return w.command(fmt.Sprint("project-tool ", w.guard.calls.Load()), database, sql)
}

// command runs statements in a command's place. They wait for the copy, which on a slow machine the hook does not.
func (w *databaseWorkspace) command(text, database, sql string) heard {
	w.t.Helper()
	return w.call("Bash", harness.Input{Command: text}, func() error {
		w.settle()
		w.sql(database, byKind(w.server, "SET ROLE dev; ", "")+sql)
		return nil
	})
}

// beforePrompt runs statements of the person's, and has them copied.
func (w *databaseWorkspace) beforePrompt(sql string) {
	w.t.Helper()
	w.app(sql)
	w.prompt()
	w.settle()
}

// addThrough adds the database with a script in the client's place, and returns the first copy's id.
func (w *databaseWorkspace) addThrough(client string) string {
	w.t.Helper()
	dumper := byKind(w.server, "pg_dump", "mariadb-dump")
	path := w.tools(map[string]string{byKind(w.server, "psql", "mariadb"): client, dumper: "exec " + dumper + ` "$@"`})
	w.succeeds("env", path, bin+"/guardrailsctl", "db", "add")
	return w.copyID()
}

// copyID is that of the first copy that is listed.
func (w *databaseWorkspace) copyID() string {
	return strings.Fields(strings.Split(w.ctl("db"), "\n")[1])[0]
}

func (w *databaseWorkspace) restoreID(text string) string {
	w.t.Helper()
	match := regexp.MustCompile(`guardrailsctl db restore (\w+)`).FindStringSubmatch(text)
	if match == nil {
		w.t.Fatalf("no db restore is named in: %s", text)
	}
	return match[1]
}

func (w *databaseWorkspace) is(database, want string) {
	w.t.Helper()
	if got := w.dump(database); got != want {
		w.t.Errorf("%s differs:\n%.3000s", database, udiff.Unified("want", "got", want, got))
	}
}

// refuses runs guardrailsctl, which has to fail.
func (w *databaseWorkspace) refuses(want string, args ...string) {
	w.t.Helper()
	if out, err := w.Run(bin+"/guardrailsctl", args...); err == nil || !strings.Contains(out+err.Error(), want) {
		w.t.Errorf("%v: want a failure with %q, got %v: %s", args, want, err, out)
	}
}

// tools puts some scripts, and nothing else, on the PATH of one guardrailsctl.
func (w *databaseWorkspace) tools(scripts map[string]string) string {
	dir := w.t.TempDir()
	for name, script := range scripts {
		must(w.t, os.WriteFile(dir+"/"+name, []byte("#!/bin/bash\nPATH='"+withMySQL(os.Getenv("PATH"))+"'\n"+script+"\n"), 0o700)) //nolint:gosec
	}
	return "PATH=" + dir
}
