package database

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/effects"
)

func TestReadLogin(t *testing.T) {
	for text, want := range map[string]string{
		"DATABASE_URL=postgres://dev:s3cret@localhost/app?schema=public":                "app on localhost:5432",
		"\ufeffexport DATABASE_URL = \"PostgreSQL+asyncpg://dev@[::1]:6000/a%20b\"\r\n": "a b on [::1]:6000",
		"PORT=3307\nDATABASE_URL=mysql2://dev:s3cret@127.0.0.1:${PORT}/app":             "app on 127.0.0.1:3307",
		"DATABASE_URL=postgres:///app?host=/run/postgresql":                             "app on /run/postgresql:5432",
		"DATABASE_URL=postgres://localhost/app?hostaddr=10.0.0.7":                       "elsewhere",
		"DATABASE_URL=postgres:///app?host=/tmp,db.example.com":                         "elsewhere",
		"DATABASE_URL=postgres://127.0.0.1.example.com/app":                             "elsewhere",
		"# DATABASE_URL=postgres://localhost/app":                                       "does not set",
		"DATABASE_URL=file:./dev.db":                                                    "is no postgres://",
		"DATABASE_URL=postgres://localhost:12/s3cret@localhost/app":                     "percent-encoded",
		"DATABASE_URL=postgresql://dev@%2FTmp%2Fs:6000/app":                             "app on /Tmp/s:6000",
		"DATABASE_URL=mysql://dev:s3cret@tcp(127.0.0.1:3307)/app":                       "app on 127.0.0.1:3307",
		"DATABASE_URL=mysql://dev@localhost/app?socket=(/run/my.sock)":                  "app on /run/my.sock:3306",
		"DATABASE_URL=postgres://$HOST:${PORT:-6000}/app${END}\nHOST=localhost\nEND=":   "app on localhost:6000",
		"DATABASE_URL=postgres://dev:${PASSWORD}@localhost/app":                         "does not set",
		"DATABASE_URL=postgres://dev:s3cret/app":                                        "no valid port",
		"DATABASE_URL=mysql://dev:s3cret@localhost":                                     "names no database",
	} {
		file := t.TempDir() + "/.env"
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		found, err := readLogin(file, DefaultVariable)
		got := found.String()
		if err != nil {
			got = err.Error()
		} else if !found.isLocal() {
			got = "elsewhere"
		}
		if !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAPasswordNeedNotBeEncoded(t *testing.T) {
	for written, want := range map[string]string{"a%2Fb%20c": "a/b c", "50%off": "50%off", `p@ß:[^]|#?$k`: `p@ß:[^]|#?$k`} {
		found, err := parseURL("postgres://dev:" + written + "@localhost/app?application_name=a@b")
		if err != nil || found.password != want || found.String() != "app on localhost:5432" {
			t.Errorf("%s: %+v, %v", written, found, err)
		}
	}
}

func TestTheFileThatNamesTheDevelopmentDatabaseIsChosen(t *testing.T) {
	const local, remote = "DATABASE_URL=postgres://localhost/${NAME}", "DATABASE_URL=postgres://db.example.com/app"
	for _, one := range []struct{ base, override, want string }{
		{local, local, ".env.local"}, {"", local, ".env.local"}, {local, "", ".env"}, {local, remote, ".env"}, {remote, "", ".env"}, {"", "", ""},
	} {
		dir := t.TempDir() + "/"
		for name, text := range map[string]string{".env": "NAME=app\n" + one.base, ".env.local": one.override} {
			if err := os.WriteFile(dir+name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := strings.TrimPrefix(FileIn(dir, DefaultVariable), dir); got != one.want {
			t.Errorf("%+v: got %q", one, got)
		}
	}
}

func TestRowsOfAMySQLDump(t *testing.T) {
	const dump = "CREATE TABLE `a``b` (\n  `id` int\n) ENGINE=InnoDB;\n" +
		"INSERT INTO `a``b` (`id`, `x`) VALUES\n(1,'),(\\''),\n(2,'\\\\'),\n(3,NULL);\n" +
		"DELIMITER ;;\nINSERT INTO `a``b` VALUES (4);\nDELIMITER ;\n" +
		"CREATE TABLE `_guardrails_new_0` (\n  `id` int\n);\n-- Dump completed\n"
	counted := newTally(nil)
	if err := readMySQL(strings.NewReader(dump), counted); err != nil || !counted.isWhole {
		t.Fatal(err, counted.isWhole)
	}
	if len(counted.tables) != 1 || counted.tables[0].Name != "a`b" || counted.tables[0].Rows != 3 {
		t.Errorf("%+v", counted.tables)
	}
}

func TestOlderCopiesAreThinnedAndTheStoreKeepsWhatMatters(t *testing.T) {
	db := Covered{Project: "/app", Address: Address{Host: "localhost", Name: "app"}}.In(t.TempDir(), checkpoint.DefaultLimits)
	var all []*checkpoint.Entry
	for n := range 40 {
		noise := make([]byte, 300<<10)
		_, _ = rand.Read(noise)
		dump, err := db.store.SaveText("", "", string(noise))
		entry := db.newEntry(checkpoint.DatabaseCopy{Dump: dump, Pinned: n == 5}, "")
		if n >= 10 {
			entry.Database.Session = "agent"
		}
		if err != nil || db.store.Write(entry) != nil {
			t.Fatal(err)
		}
		all = append(all, entry)
	}
	db.thin()
	left := db.Entries()
	for n, entry := range all {
		want := n == 0 || n == 5 || n == 9 || n == 10 || n >= 20
		if slices.ContainsFunc(left, func(other *checkpoint.Entry) bool { return other.ID == entry.ID }) != want {
			t.Errorf("copy %d: want kept = %v", n, want)
		}
	}
	limits := checkpoint.Limits{Store: 1 << 20, Age: checkpoint.DefaultLimits.Age}
	db.store.Tidy(time.Now().Add(time.Hour), limits, func(func(checkpoint.PresentCopy)) {})
	for n, want := range map[int]bool{5: true, 25: false, 39: true} {
		if db.store.Has(all[n].Database.Dump.ID) != want {
			t.Errorf("copy %d in a full store: want kept = %v", n, want)
		}
	}
}

func TestTheDatabaseThatAClientIsAimedAt(t *testing.T) {
	for command, want := range map[string]string{
		"psql -h db -p6000 -U dev app -c SQL":       "app on db:6000",
		"psql -Atc SQL --dbname=app":                "app on localhost:5432",
		"psql -qc SQL app":                          "app on localhost:5432",
		"psql -f reset.sql postgres://db:6000/app":  "app on db:6000",
		"dropdb -e -f --if-exists app":              "app on localhost:5432",
		"pg_restore -c -d app --data-only old.dump": "app on localhost:5432",
		"mysql -v -u dev -p -P 3307 app -e SQL":     "app on localhost:3307",
		"mysqladmin -f -psecret --host db drop app": "app on db:3306",
	} {
		words := strings.Fields(command)
		if got := targetOfClient(effects.Run{Program: words[0], Args: words[1:]}, nil, nil); got.String() != want || !got.IsSure {
			t.Errorf("%s: got %+v, want %s", command, got, want)
		}
	}
}
