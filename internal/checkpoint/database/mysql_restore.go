package database

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// MySQL can't roll a change of schema back. So the tables are filled under other names, and one RENAME TABLE swaps them all.
// Foreign keys, triggers, views and routines follow at once, from a script that is recorded first. See swapRecord.
type mysqlRestore struct {
	*restoration
	// workplace is the database in which the tables are filled. It is the target itself if the user may create no other.
	workplace string
	tables    []string
	// constraints adds the foreign keys and MySQL's checks, as their names are taken until the old tables have gone.
	// rest is all of the dump but its tables.
	constraints, rest []byte
	// defaults sets those that come from a MariaDB sequence, which is in the rest.
	defaults []byte
	// brokenViews were so when the copy was made. No server would create them, so they are left as they are.
	brokenViews []string
}

const mysqlSettings = "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', " +
	"foreign_key_checks = 0, autocommit = 1, lock_wait_timeout = 10 /*M!101100 , system_versioning_insert_history = 1 */;\n"

func quoteMySQL(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func restoreMySQL(ctx context.Context, r *restoration) error {
	err := loadMySQL(ctx, r)
	if half, ok := errors.AsType[halfError](err); ok {
		return rollBack(context.WithoutCancel(ctx), *r, half.error)
	}
	return err
}

// rollBack takes back a restore of which only the tables were accepted. With nothing saved, the restore had made the database.
func rollBack(ctx context.Context, r restoration, cause error) (err error) {
	if r.source = r.saved; !r.exists() {
		_, err = r.query(ctx, "", "DROP DATABASE "+quoteMySQL(r.target))
	} else if err = loadMySQL(ctx, &r); err == nil {
		// The half-restored state was saved on the way. Later calls must not be compared with that.
		_ = r.save(ctx)
	}
	if err != nil {
		return unsureError{fmt.Errorf("%w: %w. It could not be taken back either: %w", errCutShort, cause, err)}
	}
	r.db.dropSwapRecord()
	return fmt.Errorf("the server refused a part of the copy, so the restore was taken back: %w", cause)
}

// loadMySQL puts the source in the target's place, and then saves and drops the tables that it replaced.
func loadMySQL(ctx context.Context, r *restoration) error {
	err := (&mysqlRestore{restoration: r, workplace: r.db.staging()}).run(ctx)
	if _, isHalf := errors.AsType[halfError](err); err != nil && !isHalf {
		return err
	}
	late, lateErr := r.db.dropReplaced(context.WithoutCancel(ctx), r.conn)
	if lateErr != nil {
		return unsureError{fmt.Errorf("the tables are restored. The next prompt or guardrailsctl db tries the rest again: %w", lateErr)}
	}
	r.saved = cmp.Or(late, r.saved)
	return err
}

func (m *mysqlRestore) run(ctx context.Context) error {
	if definers, _ := m.query(ctx, m.target, mysqlProtected); len(definers) > 0 {
		return fmt.Errorf("only an administrator may replace the views and routines of %s; put one in the URL, or use --as", definers[0])
	}
	lasting := context.WithoutCancel(ctx)
	drop := "DROP DATABASE IF EXISTS " + m.workplace
	if _, err := m.query(ctx, "", m.db.turn()+drop+"; CREATE DATABASE "+m.workplace+" "+m.source.Database.Options); err != nil {
		m.workplace = m.target
		drop = "DROP TABLE IF EXISTS " + m.inWorkplace(staged(0))
		for i := 1; i <= len(m.source.Database.Tables); i++ {
			drop += ", " + m.inWorkplace(staged(i))
		}
	}
	if m.workplace == m.target && !m.exists() {
		if _, err := m.query(ctx, "", m.createTarget()); err != nil {
			return fmt.Errorf("the database can't be created: %w", err)
		}
	}
	defer m.atExit(ctx, "DELIMITER //\n"+m.db.turn()+drop)()
	err := m.fill(ctx)
	if err == nil {
		m.adaptRest()
		err = m.rehearse(ctx)
	}
	if err == nil {
		err = m.swap(ctx)
	}
	if err != nil && !isUnsure(err) {
		m.dropLeftovers(lasting, m.target)
		// Only an empty database is dropped, in case somebody else has just made it.
		if present, listErr := m.objects(lasting, m.target, mysqlObjects); !m.exists() && listErr == nil && len(present) == 0 {
			_, _ = m.query(lasting, "", "DROP DATABASE "+quoteMySQL(m.target))
		}
	}
	return err
}

// turn makes a client wait for the others of this restore, and for those that a killed one left running.
func (d *Database) turn() string { return "DO GET_LOCK('" + d.staging() + "', 600); " }

func (m *mysqlRestore) createTarget() string {
	return "CREATE DATABASE " + quoteMySQL(m.target) + " " + m.source.Database.Options
}

func staged(number int) string { return fmt.Sprintf("%snew_%d", workPrefix, number) }

func (m *mysqlRestore) inWorkplace(table string) string { return quoteMySQL(m.workplace) + "." + table }

// mysqlObject's kind is the word that DROP takes. Only a constraint has a table.
type mysqlObject struct{ kind, name, table string }

// isLeftover reports whether a restore made the object to work in. A marker is none, as it shows that a restore is unfinished.
func (o mysqlObject) isLeftover() bool {
	return strings.HasPrefix(o.name, workPrefix) && !strings.HasPrefix(o.name, markerPrefix)
}

func (o mysqlObject) drop() string {
	if o.table != "" {
		return "ALTER TABLE " + quoteMySQL(o.table) + " DROP " + o.kind + " " + quoteMySQL(o.name) + ";\n"
	}
	return "DROP " + o.kind + " IF EXISTS " + quoteMySQL(o.name) + ";\n"
}

// These list what a database holds, and what belongs to its tables.
const (
	mysqlObjects = `SELECT IF(table_type IN ('VIEW', 'SEQUENCE'), table_type, 'TABLE'), HEX(table_name)
			FROM information_schema.tables WHERE table_schema = DATABASE();
		SELECT routine_type, HEX(routine_name) FROM information_schema.routines WHERE routine_schema = DATABASE();
		SELECT 'EVENT', HEX(event_name) FROM information_schema.events WHERE event_schema = DATABASE()`
	mysqlTableParts = `SELECT 'TRIGGER', HEX(trigger_name) FROM information_schema.triggers WHERE trigger_schema = DATABASE();
		SELECT 'FOREIGN KEY', HEX(constraint_name), HEX(table_name)
			FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()
		/*!80016 UNION SELECT 'CHECK', HEX(constraint_name), HEX(table_name)
			FROM information_schema.table_constraints WHERE constraint_schema = DATABASE() AND constraint_type = 'CHECK' */;`
	// mysqlProtected lists the definers whose objects MySQL may not let this user drop. MariaDB passes over a comment for MySQL 8.
	mysqlProtected = `SELECT 1 FROM DUAL WHERE 0 /*!80016 UNION SELECT definer FROM (
			SELECT definer FROM information_schema.views WHERE table_schema = DATABASE()
			UNION SELECT definer FROM information_schema.routines WHERE routine_schema = DATABASE()
			UNION SELECT definer FROM information_schema.events WHERE event_schema = DATABASE()
		) d WHERE definer <> CURRENT_USER() AND NOT EXISTS (SELECT 1 FROM information_schema.user_privileges
			WHERE privilege_type = 'SYSTEM_USER' AND REPLACE(grantee, "'", '') = CURRENT_USER()) */`
	// mysqlReferenced lists the tables that a foreign key of another database points to.
	mysqlReferenced = `SELECT DISTINCT 'TABLE', HEX(referenced_table_name) FROM information_schema.referential_constraints
		WHERE unique_constraint_schema = DATABASE() AND constraint_schema <> DATABASE()`
)

func (c *conn) objects(ctx context.Context, database, listing string) (all []mysqlObject, err error) {
	lines, err := c.query(ctx, database, listing)
	for _, line := range lines {
		fields := strings.Split(line+"\t\t", "\t")
		name, _ := hex.DecodeString(fields[1])
		table, _ := hex.DecodeString(fields[2])
		all = append(all, mysqlObject{fields[0], string(name), string(table)})
	}
	return all, err
}

func (c *conn) dropLeftovers(ctx context.Context, database string) {
	present, _ := c.objects(ctx, database, mysqlObjects)
	script := mysqlSettings
	for _, object := range present {
		if object.isLeftover() {
			script += object.drop()
		}
	}
	_, _ = c.query(ctx, database, script+"DO 0")
}

func (m *mysqlRestore) fill(ctx context.Context) error {
	m.dropLeftovers(ctx, m.target)
	kinds := "FOREIGN KEY"
	if sharesCheckNames, _ := m.query(ctx, "", "SELECT 1 FROM DUAL WHERE 0 /*!80016 + 1 */"); len(sharesCheckNames) > 0 {
		kinds += "|CHECK"
	}
	constraint := regexp.MustCompile(",\n  (CONSTRAINT `(?:[^`]|``)+` (?:" + kinds + ") .*[^,\n])")
	fromSequence := regexp.MustCompile("(\n  (`(?:[^`]|``)+`) [^'\n]*) DEFAULT nextval\\((?:`(?:[^`]|``)+`\\.)?(`(?:[^`]|``)+`)\\)")
	return m.feed(m.clientOf(context.WithoutCancel(ctx), m.workplace), func(out session) error {
		_, _ = out.WriteString(m.db.turn() + mysqlSettings)
		return eachPartOf(ctx, m.db.dumpOf(m.source), nil, func(part mysqlPart) error {
			if part.table == "" {
				m.rest = append(m.rest, part.text...)
				return nil
			} else if part.verb == createTable {
				m.tables = append(m.tables, part.table)
				var how string
				if bytes.Contains(part.text, []byte(") STORED")) {
					// In place, InnoDB refuses a cascade on a column that a stored one is computed from.
					how = ", ALGORITHM = COPY"
				}
				for _, key := range constraint.FindAllSubmatch(part.text, -1) {
					m.constraints = fmt.Appendf(m.constraints, "ALTER TABLE %s ADD %s%s;\n", quoteMySQL(part.table), key[1], how)
				}
				for _, use := range fromSequence.FindAllSubmatch(part.text, -1) {
					m.defaults = fmt.Appendf(m.defaults, "ALTER TABLE %s ALTER %s SET DEFAULT (nextval(%s));\n", quoteMySQL(part.table), use[2], use[3])
				}
				part.text = fromSequence.ReplaceAll(constraint.ReplaceAll(part.text, nil), []byte("$1"))
			} else if len(part.text) > 2<<20 {
				part.text = sendLongValues(part.text, out)
			}
			if at := slices.Index(m.tables, part.table); at >= 0 {
				return cmp.Or(part.writeAs(staged(at), out), ctx.Err())
			}
			return nil
		})
	})
}

// sendLongValues moves an INSERT's long values to variables, piece by piece. The server limits the size of a statement,
// and a row that it took from the application may be over that.
func sendLongValues(insert []byte, out io.Writer) []byte {
	unescape := strings.NewReplacer(`\\`, `\`, `\'`, "'", `\"`, `"`, `\0`, "\x00", `\r`, "\r", `\n`, "\n", `\t`, "\t", `\Z`, "\x1a")
	count := 0
	return regexp.MustCompile("`[^`]*`|(?:_binary)?"+mysqlString).ReplaceAllFunc(insert, func(value []byte) []byte {
		if len(value) < 64<<10 {
			return value
		}
		count++
		use := "CONVERT(@long%d USING utf8mb4)"
		quoted, isBinary := strings.CutPrefix(string(value), "_binary")
		if isBinary {
			use = "@long%d"
		}
		content := []byte(unescape.Replace(quoted[1 : len(quoted)-1]))
		_, _ = fmt.Fprintf(out, "SET @long%d = x'';\n", count)
		for piece := range slices.Chunk(content, 1<<20) {
			_, _ = fmt.Fprintf(out, "SET @long%d = CONCAT(@long%[1]d, x'%x');\n", count, piece)
		}
		return fmt.Appendf(nil, use, count)
	})
}

// adaptRest takes out the broken views, and under --as what would aim a statement at the original database.
func (m *mysqlRestore) adaptRest() {
	replace := func(pattern, with string) { m.rest = regexp.MustCompile(pattern).ReplaceAll(m.rest, []byte(with)) }
	replace("(?m)^ALTER DATABASE `(?:[^`]|``)+`( CHARACTER SET \\w+ COLLATE \\w+ ;)", "ALTER DATABASE$1")
	if m.target != m.Name {
		replace(triggerHeading(), "$1$2$3")
	}
	for _, match := range regexp.MustCompile("(?m)^-- failed on view (`(?:[^`]|``)+`): ").FindAllSubmatch(m.rest, -1) {
		m.brokenViews = append(m.brokenViews, string(match[1]))
	}
	replace("(?m)^-- failed on view .*", "")
	for _, view := range m.brokenViews {
		name := regexp.QuoteMeta(view)
		replace(`(?m)^/\*!50001 (DROP VIEW IF EXISTS `+name+`|CREATE .*\n(/\*!50013 .*\n)?/\*!50001 VIEW `+name+` (?s:.*?))\*/;$`, "")
	}
}

// rehearse tries the privileges that the steps after the swap need, while a refusal still changes nothing.
func (m *mysqlRestore) rehearse(ctx context.Context) error {
	const probe = workPrefix + "probe"
	// Only in a heading is it a clause. In a routine's body it may be text.
	const heading, name = `(;;\nCREATE |\n/\*!50013 |\n/\*!\d+ CREATE\*/ /\*!\d+ )`, "[`\"][^`\"]*[`\"]"
	definer := regexp.MustCompile(heading + "(DEFINER=" + name + "(?:@" + name + ")?)")
	var script string
	for _, match := range definer.FindAllSubmatch(m.rest, -1) {
		try := fmt.Sprintf("CREATE %s VIEW %s AS SELECT 1; DROP VIEW %[2]s;\n", bytes.ReplaceAll(match[2], []byte(`"`), []byte("`")), probe)
		if !strings.Contains(script, try) {
			script += try
		}
	}
	if _, err := m.query(ctx, m.workplace, script+"DO 0"); err != nil {
		// Only an administrator may create objects in another's name. They come back as this user's.
		m.rest = definer.ReplaceAll(m.rest, []byte("$1"))
	}
	script = "CREATE TABLE " + probe + " (id INT PRIMARY KEY, parent INT);\n"
	for _, try := range []struct{ sign, sql string }{
		{" FOREIGN KEY ", "ALTER TABLE @ ADD FOREIGN KEY (parent) REFERENCES @ (id)"},
		{"/*!50003 TRIGGER ", "CREATE TRIGGER @ BEFORE INSERT ON @ FOR EACH ROW SET NEW.id = 1"},
		{"/*!50001 VIEW ", "CREATE VIEW @_view AS SELECT 1; DROP VIEW @_view"},
		{" FUNCTION `", "CREATE FUNCTION @() RETURNS INT DETERMINISTIC RETURN 1; DROP FUNCTION @"},
		{" PROCEDURE `", "CREATE PROCEDURE @() DO 0; DROP PROCEDURE @"},
	} {
		if bytes.Contains(m.rest, []byte(try.sign)) || bytes.Contains(m.constraints, []byte(try.sign)) {
			script += strings.ReplaceAll(try.sql, "@", probe) + ";\n"
		}
	}
	_, err := m.query(ctx, m.workplace, script+"DROP TABLE "+probe)
	return err
}
