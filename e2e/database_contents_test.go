//go:build databases

package e2e

import (
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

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

func TestDatabaseMembersDefaultsAndSignsComeBack(t *testing.T) {
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
		// In this collation all emoji are equal. Row 0 has the ENUM's error value, which prints as its first member does.
		w.app(`SET NAMES utf8mb4, sql_mode = ''; CREATE TABLE votes (id INT, size DOUBLE, weight FLOAT,
				kind ENUM('', 'what?', '👍', 'it''s 😀\\', '🎉') COMMENT 'why?',
				marks SET('', '?', '👍', 'd', 'e', 'f', 'g', 'h', '🎉'),
				mood VARCHAR(5) NOT NULL DEFAULT '?😀', plain VARCHAR(5) DEFAULT 'é?') COLLATE utf8mb4_general_ci;
			INSERT INTO votes (id, size, weight, kind, marks) VALUES (0, -0e0, -0e0, 0, 1), (1, 0, 0, 1, 0), (2, 1, 1, 2, 2), (3, 1, 1, 4, 6)`)
		const content = `SET sql_mode = ''; BEGIN; INSERT INTO votes (id, kind, marks) VALUES (4, 3, 4), (5, 5, 256);
			SELECT *, kind + 0, marks + 0 FROM votes; ROLLBACK;
			SELECT column_comment FROM information_schema.columns WHERE table_name = 'votes' AND column_name = 'kind'`
		before := w.app(content)
		w.begin()
		w.ctl("db", "restore", w.restoreID(w.program("app", "DROP TABLE votes").person), "--yes")
		w.says(w.app(content), before)
	})
}

func TestDatabaseAnyBytesComeBack(t *testing.T) {
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
		// Each pair of bytes stands alone, and after the start of a character.
		w.app(`CREATE TABLE pairs (alone VARBINARY(4), started BLOB, bits BIT(16), old TEXT CHARSET latin1);
			INSERT INTO pairs SELECT CHAR(seq), CONCAT(x'f09f', CHAR(seq)), seq, CHAR(seq) FROM ` + w.series(65535))
		const content = "SELECT COUNT(*), SUM(CRC32(CONCAT_WS(',', HEX(alone), HEX(started), bits + 0, HEX(old)))) FROM pairs"
		before := w.app(content)
		w.begin()
		w.ctl("db", "restore", w.restoreID(w.program("app", "DROP TABLE pairs").person), "--yes")
		w.says(w.app(content), before)
	})
}

func TestDatabaseFloatsComeBackWithAllTheirDigits(t *testing.T) {
	onServers(t, []string{"mariadb"}, func(w *databaseWorkspace) {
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
