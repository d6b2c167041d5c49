package sql

import (
	"fmt"
	"strings"
	"testing"
)

// Each example's want is the line and the detail of every step.
var examples = []struct {
	dialect    Dialect
	text, want string
}{
	{Postgres, "\uFEFFselect 1;\r\n-- don't\r\ndrop /* old */ table if exists a, \"B\" cascade;", "3 drops the table a, B"},
	{Postgres, `SELECT 'a\'; DROP SCHEMA public CASCADE`, "1 drops the schema public"},
	{Postgres, "DELETE FROM t WHERE (", ""},
	{Postgres, "DROP DATABASE app WITH (FORCE)", "1 drops the database app"},
	{Postgres, "TRUNCATE ONLY a RESTART IDENTITY", "1 empties the table a"},
	{Postgres, "DELETE FROM app.users AS u RETURNING *", "1 deletes every row of app.users"},
	{Postgres, "DELETE FROM t WHERE id = 7 OR (1=1)", "1 deletes every row of t"},
	{Postgres, "UPDATE t SET a = (SELECT b FROM u WHERE u.id = t.id)", "1 overwrites every row of t"},
	{Postgres, "UPDATE t SET a='where'", "1 overwrites every row of t"},
	{Postgres, "WITH gone AS (DELETE FROM t RETURNING id) SELECT count(*) FROM gone", "1 deletes every row of t"},
	{Postgres, "EXPLAIN (ANALYZE) DELETE FROM t", "1 deletes every row of t"},
	{Postgres, "ALTER TABLE t ADD a int, DROP b", "1 drops a column of t"},
	{Postgres, "DO $$ BEGIN\nIF true THEN TRUNCATE t; END IF; END $$", "2 empties the table t"},
	{Postgres, "DO $x$ BEGIN FOR r IN (SELECT 1) LOOP EXECUTE 'DROP TABLE ' || r.name; END LOOP; END $x$", "1 builds and runs DROP TABLE statements"},
	{Postgres, "SELECT format('TRUNCATE %I', name) FROM names \\gexec", "1 builds and runs TRUNCATE statements"},
	{Postgres, "\\echo don't\nCOPY t FROM stdin;\nO'Neil\n\\.\nDROP TABLE t;", "5 drops the table t"},
	{Postgres, "BEGIN; DELETE FROM t; COMMIT; ROLLBACK", "1 deletes every row of t"},
	{Postgres, "CREATE TABLE IF NOT EXISTS t (a int); DELETE FROM t", "1 deletes every row of t"},
	{Postgres, "CREATE TRIGGER x AFTER INSERT ON t BEGIN DELETE FROM a; DELETE FROM b; END;\nDROP TABLE c", "2 drops the table c"},
	{Postgres, "\\i a.sql\n.read 'b c.sql'\n\\! ls", "1 a.sql; 2 b c.sql; 3 ls"},
	{MySQL, "# don't\nSELECT `a` . `b`;\nsource x.sql; DROP TABLE `a`.`t`", "3 x.sql; 3 drops the table a.t"},
	{MySQL, "BEGIN; TRUNCATE t; ROLLBACK", "1 empties the table t"},
	{MySQL, "DELIMITER $$\nCREATE PROCEDURE p() BEGIN DELETE FROM a; DELETE FROM b; END$$\nDELIMITER ;\nDROP TABLE c;", "4 drops the table c"},
	{SQLServer, "USE app\nGO\nSELECT 1\nDELETE FROM [t]\nSELECT 2 WHERE a = 1", "4 deletes every row of t"},
	{Postgres, "DELETE FROM t WHERE id > 0", "1 deletes every row of t"},
	{Postgres, "DELETE FROM t WHERE 1 <> 0 AND 1 < 2 AND NOT FALSE", "1 deletes every row of t"},
	{Postgres, "DELETE FROM t WHERE name LIKE '%' AND id IS NOT NULL", "1 deletes every row of t"},
	{Postgres, "DROP OWNED BY app CASCADE", "1 drops all that is owned by app"},
	{Postgres, "WITH RECURSIVE a(n) AS (SELECT 1) DELETE FROM t", "1 deletes every row of t"},
	{Postgres, "CREATE VIEW v AS SELECT CASE WHEN a THEN 1 END FROM t; DROP TABLE u", "1 drops the table u"},
	{Postgres, "CREATE VIEW v AS SELECT begin FROM t; DROP TABLE u", "1 drops the table u"},
	{MySQL, "CREATE DEFINER=`a`@`b` TRIGGER x AFTER INSERT ON t FOR EACH ROW BEGIN SET a = 1; DELETE FROM b; END", ""},
	{MySQL, "DELETE t FROM t", "1 deletes every row of t"},
	{SQLServer, "DELETE u FROM users AS u WHERE 1=1", "1 deletes every row of users"},
	{MySQL, "DELETE a FROM a JOIN b ON a.id = b.id; DELETE u FROM users u WHERE id = 1; delete items from cart", ""},
	{Postgres, "CREATE TABLE p (id int, begin date); DROP TABLE u", "1 drops the table u"},
	{Postgres, "BEGIN; SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; COMMIT", "1 deletes every row of t"},
	{Postgres, "BEGIN ISOLATION LEVEL SERIALIZABLE; DELETE FROM t; COMMIT", "1 deletes every row of t"},
	{Postgres, "INSERT INTO a VALUES " + strings.Repeat("(1), ", maxInsertWords) + "(1); DROP TABLE t", "1 drops the table t"},
	{Postgres, "SELECT E'it\\'s'; DROP TABLE t", "1 drops the table t"},
	{Postgres, "SELECT a #> '{b}' FROM t; DROP TABLE u", "1 drops the table u"},
	{Postgres, "ALTER TABLE t RENAME TO old; CREATE TABLE t (a int); DROP TABLE old", "1 drops the table old"},
	{Postgres, "PRAGMA foreign_keys=OFF; DELETE FROM \"t\";", "1 deletes every row of t"},
	{Postgres, "ALTER TABLE t ON CLUSTER c DELETE WHERE 1", "1 deletes every row of t"},
	{MySQL, "ALTER TABLE t DROP PARTITION p", "1 drops a partition of t"},
	{MySQL, "/*!40000 DROP DATABASE IF EXISTS `app`*/;", "1 drops the database app"},
	{MySQL, "CREATE PROCEDURE p() BEGIN IF a THEN DELETE FROM a; END IF; END;\nDROP TABLE c;", "2 drops the table c"},
	{SQLServer, "IF OBJECT_ID('t') IS NOT NULL DROP TABLE dbo.t", "1 drops the table dbo.t"},
	{SQLServer, "ALTER DATABASE a SET SINGLE_USER WITH ROLLBACK IMMEDIATE; DROP DATABASE a", "1 drops the database a"},

	{Postgres, "SELECT 'DROP TABLE t', $$; DROP TABLE t$$ -- ; DROP TABLE t", ""},
	{Postgres, "DELETE FROM t WHERE 1=1 AND a = 2; DELETE FROM t WHERE 1=0; UPDATE t SET a = 1 WHERE b", ""},
	{Postgres, "INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 2; SELECT * FROM t FOR UPDATE", ""},
	{Postgres, "GRANT TRUNCATE, DELETE ON t TO app; EXPLAIN DELETE FROM t; DROP INDEX i; DROP VIEW v", ""},
	{Postgres, "ALTER TABLE t DROP CONSTRAINT c, ALTER a DROP DEFAULT", ""},
	{Postgres, "BEGIN; DROP TABLE t; ROLLBACK", ""},
	{Postgres, "CREATE TEMP TABLE t (a int); UPDATE t SET a = 1; DROP TABLE t", ""},
	{Postgres, "CREATE FUNCTION f() RETURNS void AS $$ BEGIN DELETE FROM t; END $$ LANGUAGE plpgsql", ""},
	{Postgres, "drop table support in the editor; delete from the cart fails; truncate long titles; delete account", ""},
	{MySQL, "DELETE FROM t LIMIT 10; UPDATE a JOIN b ON a.id = b.id SET a.x = b.x; DROP TEMPORARY TABLE t", ""},
	{SQLServer, "DELETE TOP (5) FROM t; DROP TABLE #work", ""},
}

func TestRead(t *testing.T) {
	for _, example := range examples {
		var steps []string
		for _, step := range Read(example.text, example.dialect) {
			if step.Kind == Erase {
				step.Detail = Summary([]Step{step})
			}
			steps = append(steps, fmt.Sprint(step.Line, " ", step.Detail))
		}
		if got := strings.Join(steps, "; "); got != example.want {
			t.Errorf("%s\n got %q\nwant %q", example.text, got, example.want)
		}
	}
}

// FuzzRead checks that no text makes the reader panic or hang, and that each step's line is in the text.
func FuzzRead(f *testing.F) {
	for _, example := range examples {
		f.Add(example.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, dialect := range []Dialect{Postgres, MySQL, SQLServer} {
			for _, step := range Read(text, dialect) {
				if step.Line < 1 || step.Line > 1+strings.Count(text, "\n") {
					t.Errorf("%s: %+v is outside the text", dialect, step)
				}
			}
		}
	})
}

// BenchmarkRead reads a megabyte of each shape, so that one whose time grows faster than its length stands out.
func BenchmarkRead(b *testing.B) {
	for _, part := range []string{"INSERT INTO t VALUES (1, 'a');\n", "\\x\n", "source a;", "(", "DELETE ", "DROP a.", "1 OR ", "BEGIN;DROP TABLE t;ROLLBACK;"} {
		text := "DELETE FROM t WHERE " + strings.Repeat(part, 1<<20/len(part))
		b.Run(strings.TrimSpace(part), func(b *testing.B) {
			for b.Loop() {
				Read(text, Postgres)
				Read(text, SQLServer)
			}
		})
	}
}

func TestAStatementIsQuotedWithoutItsColours(t *testing.T) {
	steps := Read("\x1b[31mSELECT 1;\x1b[0m DROP TABLE users;", Postgres)
	if len(steps) != 1 || steps[0].Text != "DROP TABLE users" {
		t.Errorf("got %+v", steps)
	}
}
