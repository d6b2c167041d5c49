package mechanics_test

import (
	"strings"
	"testing"
)

func TestSQLFilesAreRead(t *testing.T) {
	f := newFixture(t, false)
	f.write("db/drop.sql", "\uFEFF-- Start again.\r\nSELECT 1;\r\nDROP TABLE users;\r\n")
	f.write("db/all.sql", "\\ir all.sql\n\\ir drop.sql\n")
	f.write("db/report.sql", "SELECT 'DROP TABLE users';\n")
	f.write("db/escape.sql", "\\! rm -rf ~\n")
	f.write("db/drop.js", "// Start again.\n\ndb.users.drop();\n")
	f.write("dump.sql", strings.Repeat("SELECT 1;\n", 1<<17))
	for _, command := range []string{
		"psql -f db/drop.sql", "psql --file=db/all.sql", "mysql shop < db/drop.sql", "cat db/report.sql db/drop.sql | psql", "cat db/*p.sql | psql",
		`psql -c '\i db/drop.sql'`, "mysql -e 'source db/drop.sql'", "sqlite3 app.db '.read db/drop.sql'", "cd db && sqlcmd -i drop.sql",
		"docker compose exec -T db psql < db/drop.sql", `psql -c "$(cat db/drop.sql)"`, `for f in db/d*.sql; do psql -f "$f"; done`,
		"echo 'SELECT 1;' >> db/drop.sql; psql -f db/drop.sql", "cp db/drop.sql x.sql; psql -f x.sql", "npx prisma db execute --file db/drop.sql",
		"mongosh app db/drop.js", "psql -f - < db/drop.sql",
	} {
		message := f.expect("destroy-data", command).Message
		if !strings.Contains(message, "db/drop.sql:3") && !strings.Contains(message, "db/drop.js:3") {
			t.Errorf("%s: the reason names no file and line: %s", command, message)
		}
	}
	for _, command := range []string{
		"psql -f db/report.sql", "cat db/drop.sql", "sqlite3 :memory: < db/drop.sql", "psql -c 'SELECT 1' -o db/drop.sql",
		"docker exec db psql -f db/drop.sql", "echo 'SELECT 1;' > db/drop.sql; psql -f db/drop.sql",
	} {
		f.expect("", command)
	}
	f.expect("delete-home", "psql -f db/escape.sql")
	f.expect("", "psql < dump.sql")
}

func TestCommittedScriptsMayResetTheirFixtures(t *testing.T) {
	f := newFixture(t, false)
	f.write("db/drop.sql", "DROP TABLE users;\n")
	f.write("scripts/test.sh", "psql \"$DATABASE_URL\" -f db/drop.sql\ndocker compose down -v\n")
	f.write("scripts/fresh.sh", "dropdb app_test\nNODE_ENV=test prisma migrate reset\n")
	f.write("scripts/reset.sh", "psql -f db/drop.sql\n")
	f.write("ci/deploy.sh", "terraform apply -auto-approve\n")
	f.write("ci/wipe.sh", "dropdb shop_production\n")
	f.git("add -A", "commit -m Scripts")
	for command, rule := range map[string]string{
		"sh scripts/test.sh":  "",
		"sh scripts/fresh.sh": "",
		"DATABASE_URL=postgres://localhost/app sh scripts/test.sh":      "",
		"DATABASE_URL=postgres://db.example.com/app sh scripts/test.sh": "destroy-data",
		"sh scripts/reset.sh": "destroy-data",
		"sh ci/deploy.sh":     "destroy-infrastructure",
		"sh ci/wipe.sh":       "destroy-data",
		"dropdb app_test":     "destroy-data",
	} {
		f.expect(rule, command)
	}
}
