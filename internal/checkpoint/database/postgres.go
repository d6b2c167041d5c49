package database

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

func postgresDialect() dialect {
	return dialect{
		clients: []string{"psql"}, dumpers: []string{"pg_dump"}, install: "postgresql-client (Homebrew: libpq)", neutral: "postgres",
		markSQL:      "SELECT txid_current_snapshot(), pg_postmaster_start_time()",
		databasesSQL: "SELECT datname FROM pg_database",
		optionsSQL: `SELECT format('OWNER %I ENCODING %L LC_COLLATE %L LC_CTYPE %L', pg_get_userbyid(datdba), pg_encoding_to_char(encoding),
			datcollate, datctype) || CASE to_jsonb(d) ->> 'datlocprovider'
				WHEN 'i' THEN ' LOCALE_PROVIDER icu ICU_LOCALE ' || locale WHEN 'b' THEN ' LOCALE_PROVIDER builtin BUILTIN_LOCALE ' || locale
				WHEN 'c' THEN ' LOCALE_PROVIDER libc' ELSE '' END
			FROM pg_database d, quote_literal(coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale')) locale
			WHERE datname = current_database();` + postgresLacks,
		lacks: func(_ string, answer []string) string { return strings.Join(answer, " ") },
		blockedSQL: `SELECT 1 FROM pg_locks WHERE NOT granted
			AND pg_blocking_pids(pid) && ARRAY(SELECT pid FROM pg_stat_activity WHERE application_name = 'guardrails')`,
		reach: reachPostgres, count: readPostgres, restore: restorePostgres, checkTools: checkPostgresTools, dump: runDumper,
	}
}

// reachPostgres names the database in a variable: in an argument, a name with = in it would be read as settings.
func reachPostgres(to login, isDumper bool) (args, variables []string) {
	if to.hasNoHost {
		// libpq tries them in turn, and reads the empty one as its default socket.
		to.Host = ",localhost"
	}
	variables = []string{
		"PGHOST=" + to.Host, "PGPORT=" + strconv.Itoa(to.Port), "PGDATABASE=" + to.Name, "PGAPPNAME=guardrails", "PGCONNECT_TIMEOUT=5",
	}
	if to.user != "" {
		variables = append(variables, "PGUSER="+to.user)
	}
	if to.password != "" {
		variables = append(variables, "PGPASSWORD="+to.password)
	}
	if isDumper {
		// Plain SQL can be counted as it is read, and two dumps of a large database share most of their pieces in the store.
		return []string{"--no-password", "--lock-wait-timeout=1000", "--no-subscriptions"}, variables
	}
	// A verbose error has its code, which is the same in every language.
	const options = "--no-password --no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 --set=VERBOSITY=verbose"
	return strings.Fields(options), variables
}

func checkPostgresTools(ctx context.Context, c *conn) error {
	major := func(version string) int {
		number, _ := strconv.Atoi(regexp.MustCompile(`\d+`).FindString(version))
		return number
	}
	tool, _ := c.command(ctx, c.dumper, []string{"--version"}, nil).Output()
	answer, _ := c.query(ctx, c.Name, "SHOW server_version")
	if have, need := major(string(tool)), major(strings.Join(answer, "")); have > 0 && have < need {
		return toolError{fmt.Errorf("pg_dump %d is older than the server; install postgresql-client-%d (Homebrew: libpq)", have, need)}
	}
	return nil
}

// awaitPostgres waits for the open transactions. It locks one table at a time, so it can't deadlock.
func awaitPostgres(ctx context.Context, c *conn) error {
	_, err := c.query(ctx, c.Name, `SET lock_timeout = '10s'; SELECT DISTINCT format('BEGIN; LOCK ONLY %s; COMMIT', c.oid::regclass)
		FROM pg_locks l JOIN pg_class c ON c.oid = l.relation JOIN pg_database d ON d.oid = l.database
		WHERE datname = current_database() AND relkind IN ('r', 'p') AND relpersistence <> 't' AND relnamespace <> 'pg_catalog'::regnamespace
		\gexec
		SELECT 1`)
	return err
}

// postgresDump follows where in a dump a line is.
type postgresDump struct {
	// heading is the comment that pg_dump puts above each object.
	heading string
	inRows  bool
}

// next reports whether a line is a row.
func (d *postgresDump) next(line []byte) (isRow bool) {
	switch {
	case d.inRows:
		d.inRows = string(line) != "\\.\n"
		return d.inRows
	case starts(line, "-- Name: "), starts(line, "-- Data for Name: "):
		d.heading = string(line)
	case bytes.HasSuffix(line, []byte(" FROM stdin;\n")):
		d.inRows = d.isIn("TABLE DATA")
	}
	return false
}

func (d *postgresDump) isIn(kind string) bool {
	return strings.Contains(d.heading, "; Type: "+kind+"; Schema: ")
}

func readPostgres(in io.Reader, into *tally) error {
	var dump postgresDump
	return eachLine(in, func(line []byte) error {
		switch {
		case dump.next(line):
			into.addRow(line, '\t')
		case dump.inRows:
			name, rest, _ := strings.Cut(strings.TrimPrefix(dump.heading, "-- Data for Name: "), "; Type: TABLE DATA; Schema: ")
			if schema, _, _ := strings.Cut(rest, "; Owner: "); schema != "public" {
				name = schema + "." + name
			}
			into.startTable(name, line[max(0, bytes.IndexByte(line, '(')):])
		case starts(line, `\restrict `), starts(line, `\unrestrict `):
			// Their key is new in each dump.
			return nil
		case starts(line, "-- PostgreSQL database dump complete"):
			into.isWhole = true
		}
		into.digest.Write(line)
		return nil
	})
}

// emptyPostgres drops all that a dump creates. A dump counts on the schema public as initdb makes it, and on the extensions
// that its user can't create, so their schemas are only emptied. Default privileges go too, or each table that comes back would get them.
const emptyPostgres = `DO $$ DECLARE step text;
	kept oid[] := ARRAY(SELECT oid FROM pg_namespace WHERE nspname = 'public'
		OR nspname !~ '^pg_' AND oid IN (SELECT extnamespace FROM pg_extension WHERE NOT pg_has_role(extowner, 'USAGE')));
BEGIN FOREACH step IN ARRAY
	ARRAY(SELECT format('ALTER DEFAULT PRIVILEGES FOR ROLE %s %s REVOKE ALL ON %s FROM %s', defaclrole::regrole,
		'IN SCHEMA ' || nullif(defaclnamespace, 0)::regnamespace,
		'{"r": "TABLES", "S": "SEQUENCES", "f": "FUNCTIONS", "T": "TYPES", "n": "SCHEMAS", "L": "LARGE OBJECTS"}'::json ->> defaclobjtype::text,
		coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')) FROM pg_default_acl, aclexplode(defaclacl)
		WHERE pg_has_role(defaclrole, 'USAGE') AND grantee <> defaclrole AND (grantee <> 0 OR defaclnamespace <> 0))
	|| ARRAY(SELECT format('DROP %s IF EXISTS %s CASCADE', replace(o.type, '-', ' '), o.identity) FROM (
			SELECT tableoid, oid FROM pg_event_trigger UNION ALL SELECT tableoid, oid FROM pg_publication UNION ALL SELECT tableoid, oid FROM pg_cast
			UNION ALL SELECT tableoid, oid FROM pg_foreign_server UNION ALL SELECT tableoid, oid FROM pg_foreign_data_wrapper
		) made, pg_identify_object(made.tableoid, made.oid, 0) o WHERE made.oid >= 16384
		AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = made.tableoid AND objid = made.oid AND deptype IN ('e', 'i')))
	|| ARRAY(SELECT format('DROP EXTENSION IF EXISTS %I CASCADE', extname) FROM pg_extension
		WHERE extname <> 'plpgsql' AND pg_has_role(extowner, 'USAGE'))
	|| ARRAY(SELECT format('DROP SCHEMA IF EXISTS %I CASCADE', nspname) FROM pg_namespace n
		WHERE nspname !~ '^(pg_|information_schema$)' AND oid <> ALL (kept)
		AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = n.tableoid AND objid = n.oid AND deptype = 'e'))
	|| ARRAY(SELECT format('DROP %s IF EXISTS %s CASCADE', replace(o.type, 'statistics object', 'statistics'), o.identity)
		FROM pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
		WHERE d.refclassid = 'pg_namespace'::regclass AND d.refobjid = ANY (kept) AND d.deptype = 'n' AND o.type <> 'extension'
		AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = d.classid AND objid = d.objid AND objsubid = 0 AND deptype IN ('e', 'i')))
	LOOP EXECUTE step; END LOOP;
	IF to_regnamespace('public') IS NULL THEN CREATE SCHEMA public; END IF;
	IF current_setting('server_version_num')::int >= 150000 THEN BEGIN
		GRANT USAGE ON SCHEMA public TO PUBLIC;
		COMMENT ON SCHEMA public IS 'standard public schema';
		ALTER SCHEMA public OWNER TO pg_database_owner;
	EXCEPTION WHEN insufficient_privilege THEN NULL; END; END IF;
END $$;
`

func quotePostgres(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// restorePostgres fills a new database under another name, so that half of one is never seen.
func restorePostgres(ctx context.Context, r *restoration) error {
	const maxTries = 5
	for try := 1; r.exists(); try++ {
		if err := awaitPostgres(ctx, r.conn); errors.Is(err, errLocked) {
			return err
		} else if err := loadPostgres(ctx, r, r.target); !errors.Is(err, errLocked) || try == maxTries {
			return err
		}
	}
	staging := r.db.staging()
	drop := "DROP DATABASE IF EXISTS " + staging
	_, err := r.query(ctx, r.neutral, drop+"; CREATE DATABASE "+staging+" TEMPLATE template0 "+r.source.Database.Options)
	if err != nil {
		return fmt.Errorf("the database can't be created: %w", err)
	}
	defer r.atExit(ctx, drop)()
	if err = loadPostgres(ctx, r, staging); err == nil {
		_, err = r.query(context.WithoutCancel(ctx), r.neutral, "ALTER DATABASE "+staging+" RENAME TO "+quotePostgres(r.target))
	}
	return err
}

const (
	postgresTables = `FROM pg_class WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
		AND has_table_privilege(oid, 'UPDATE, DELETE, TRUNCATE') AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')`
	// postgresObjects changes when something is created in a schema, or a routine is replaced.
	postgresObjects = `(SELECT concat(sum(d.xmin::text::bigint)) FROM pg_depend d JOIN pg_namespace n
		ON refclassid = n.tableoid AND refobjid = n.oid WHERE nspname !~ '^pg_')`
	// lockPostgres keeps writers out, and lets a dump in. It gives up long before the server would fail a statement to end a deadlock.
	// Under another name, the wait for these locks does not make the dump yield. A large object has no lock, so it is deleted now.
	lockPostgres = `BEGIN ISOLATION LEVEL READ COMMITTED; SET lock_timeout = '100ms'; SET idle_in_transaction_session_timeout = 0;
		SET application_name = 'guardrails restore'; SET client_min_messages = error; SET search_path = '';
		SELECT format('SET guardrails.objects = %L', ` + postgresObjects + `) \gexec
		SELECT format('LOCK ONLY %s IN EXCLUSIVE MODE', oid::regclass) ` + postgresTables + ` \gexec
		SELECT format('SET guardrails.deleted = %L', ARRAY(SELECT oid FROM pg_largeobject_metadata WHERE lo_unlink(oid) = 1)) \gexec
		`
	// refuseLateWrites fails if an object was created since, or a page added to a large object, as the dump may lack it.
	// It also fails if a transaction has read a table and now waits to write. To wait for that would be a deadlock, which may end it.
	refuseLateWrites = `DO $$ DECLARE large oid; BEGIN
		IF current_setting('guardrails.objects') <> ` + postgresObjects + ` THEN RAISE lock_not_available; END IF;
		FOREACH large IN ARRAY current_setting('guardrails.deleted')::oid[] LOOP
			PERFORM lo_create(large);
			IF lo_get(large, 0, 1) <> '' THEN RAISE lock_not_available; END IF;
			PERFORM lo_unlink(large);
		END LOOP;
		IF EXISTS (SELECT FROM pg_locks held JOIN pg_locks wanted USING (pid) WHERE held.granted AND held.relation >= 16384
			AND NOT wanted.granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))) THEN RAISE lock_not_available; END IF;
		END $$;
		SELECT format('LOCK ONLY %s', oid::regclass) ` + postgresTables + ` \gexec
		`
)

// loadPostgres is one transaction. It sends the COMMIT itself: psql --single-transaction would commit a script that was cut short.
// A cancelled context ends the script early, but the client is left to finish its statement.
func loadPostgres(ctx context.Context, r *restoration, database string) error {
	isSent := false
	err := r.feed(r.clientOf(context.WithoutCancel(ctx), database), func(out session) error {
		if err := out.do(lockPostgres); err != nil {
			return err
		} else if err := r.save(ctx); err != nil {
			return err
		}
		_, _ = out.WriteString("\\o /dev/null\n" + refuseLateWrites + emptyPostgres)
		var dump postgresDump
		err := pipe(ctx, r.db.dumpOf(r.source), func(in io.Reader) error {
			return eachLine(in, func(line []byte) error {
				if !dump.next(line) {
					line = dump.adapt(line)
				}
				if _, err := out.Write(line); err != nil {
					return err
				}
				return ctx.Err()
			})
		})
		if isSent = err == nil; isSent {
			_, err = out.WriteString("COMMIT;\n")
		}
		return err
	})
	const connectionLost = 2
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == connectionLost && r.exists() && isSent {
		return unsureError{fmt.Errorf("the connection was lost, so the restore was made wholly or not at all: %w", err)}
	}
	return err
}

// adapt makes a statement fit for one transaction, an older server, and a user who is no superuser.
func (d *postgresDump) adapt(line []byte) []byte {
	switch {
	case d.isIn("BLOBS") && (string(line) == "BEGIN;\n" || string(line) == "COMMIT;\n"),
		d.heading == "" && starts(line, "SET transaction_timeout"),
		starts([]byte(d.heading), "-- Name: EXTENSION ") && starts(line, "COMMENT ON EXTENSION ") && bytes.HasSuffix(line, []byte("';\n")):
		return nil
	case d.isIn("SCHEMA") && starts(line, "CREATE SCHEMA "):
		return append([]byte("CREATE SCHEMA IF NOT EXISTS"), line[len("CREATE SCHEMA"):]...)
	case d.heading == "" && starts(line, "SELECT pg_catalog.set_config('search_path'"):
		// A function that an index or a check calls may name others without their schema.
		return []byte("RESET search_path;\n")
	case (d.isIn("DEFAULT ACL") && starts(line, "ALTER DEFAULT PRIVILEGES ") || d.setsOwner(line)) && !bytes.Contains(line, []byte("$")):
		return fmt.Appendf(nil, "DO $$ BEGIN %s EXCEPTION WHEN insufficient_privilege THEN NULL; END $$;\n", line)
	}
	return line
}

// setsOwner tells pg_dump's own statement from a line in a routine's body.
func (d *postgresDump) setsOwner(line []byte) bool {
	if !starts(line, "ALTER ") || !bytes.Contains(line, []byte(" OWNER TO ")) || !bytes.HasSuffix(line, []byte(";\n")) {
		return false
	}
	kind, _, _ := strings.Cut(string(line[len("ALTER "):]), " ")
	return d.isIn(kind) || !d.isIn("FUNCTION") && !d.isIn("PROCEDURE") && !d.isIn("COMMENT")
}
