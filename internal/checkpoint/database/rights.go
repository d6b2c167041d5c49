package database

import (
	"regexp"
	"slices"
	"strings"
)

// postgresLacks names the first thing that the user may not drop or create. The owner of a schema may drop what is in it.
// An object with 10 for its owner takes a superuser.
const postgresLacks = `(SELECT 'ownership of the ' || o.type || ' ' || o.identity FROM (
			SELECT tableoid, oid, relowner, relnamespace FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'S', 'f')
			UNION ALL SELECT tableoid, oid, typowner, typnamespace FROM pg_type
			UNION ALL SELECT p.tableoid, p.oid, proowner, CASE WHEN lanpltrusted THEN pronamespace END
				FROM pg_proc p JOIN pg_language l ON l.oid = prolang
			UNION ALL SELECT tableoid, oid, nspowner, 0 FROM pg_namespace UNION ALL SELECT tableoid, oid, extowner, 0 FROM pg_extension
			UNION ALL SELECT 'pg_largeobject'::regclass, oid, lomowner, 0 FROM pg_largeobject_metadata
			UNION ALL SELECT tableoid, oid, pubowner, 0 FROM pg_publication UNION ALL SELECT tableoid, oid, srvowner, 0 FROM pg_foreign_server
			UNION ALL SELECT tableoid, oid, 10, 0 FROM pg_event_trigger UNION ALL SELECT tableoid, oid, 10, 0 FROM pg_cast
			UNION ALL SELECT tableoid, oid, 10, 0 FROM pg_foreign_data_wrapper
			UNION ALL SELECT tableoid, oid, datdba, 0 FROM pg_database WHERE datname = current_database()
		) made (class, id, owner, schema), pg_identify_object(class, id, 0) o
		WHERE id >= 16384 AND NOT pg_has_role(owner, 'USAGE') AND coalesce(o.schema, o.identity) !~ '^pg_'
			AND NOT EXISTS (SELECT FROM pg_namespace WHERE oid = made.schema AND pg_has_role(nspowner, 'USAGE'))
			AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = id AND objsubid = 0 AND deptype IN ('e', 'i')))
	UNION ALL SELECT 'CREATEDB' FROM pg_roles WHERE rolname = current_user AND NOT rolcreatedb AND NOT rolsuper LIMIT 1`

// mysqlRights lists the rights on the whole server that this database's objects take, and then the user's grants.
const mysqlRights = `SELECT DISTINCT 'SYSTEM_USER' FROM (` + mysqlProtected + `) protected;
	SELECT 'SUPER' FROM DUAL WHERE @@log_bin AND NOT @@log_bin_trust_function_creators
		AND (EXISTS (SELECT 1 FROM information_schema.triggers WHERE trigger_schema = DATABASE())
			OR EXISTS (SELECT 1 FROM information_schema.routines WHERE routine_schema = DATABASE() AND routine_type = 'FUNCTION'));
	SHOW GRANTS`

func mysqlLacks(database string, answer []string) string {
	onDatabase := strings.Split("CREATE,DROP,ALTER,INSERT,DELETE,REFERENCES,TRIGGER,CREATE VIEW,CREATE ROUTINE,ALTER ROUTINE", ",")
	grant := regexp.MustCompile("^GRANT (.+?) ON (?:\\*|[`\"](.+?)[`\"])\\.\\* TO ")
	// A grant's name is a pattern for LIKE. Here its backslashes are already doubled.
	toRegexp := strings.NewReplacer(`\\_`, "_", `\\%`, "%", "_", ".", "%", ".*", "``", "`")
	var onServer, held []string
	for _, line := range answer {
		if match := grant.FindStringSubmatch(line); line == "SUPER" || line == "SYSTEM_USER" {
			onServer = append(onServer, line)
		} else if match == nil {
			continue
		} else if match[1] == "ALL PRIVILEGES" && match[2] == "" {
			return ""
		} else if applies, _ := regexp.MatchString("^"+toRegexp.Replace(regexp.QuoteMeta(match[2]))+"$", database); applies || match[2] == "" {
			held = append(held, strings.Split(match[1], ", ")...)
		}
	}
	if slices.Contains(held, "ALL PRIVILEGES") {
		onDatabase = nil
	}
	isHeld := func(right string) bool { return slices.Contains(held, right) }
	return strings.Join(slices.DeleteFunc(append(onDatabase, onServer...), isHeld), ", ")
}
