package database

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

// MySQL can't roll a change of schema back. So the tables are filled under other names, and one RENAME TABLE swaps them all.
// Foreign keys, triggers, views and routines follow at once, from a script that runs to its end even if we are killed.
type mysqlRestore struct {
	*conn
	restoration
	// workplace is the database in which the tables are filled. It is the target itself if the user may create no other.
	workplace string
	tables    []string
	// foreignKeys adds those, as their names are taken until the old tables have gone. rest is all of the dump but its tables.
	foreignKeys, rest []byte
	// defaults sets those that come from a MariaDB sequence, which is in the rest.
	defaults []byte
}

const mysqlSettings = "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO', foreign_key_checks = 0, " +
	"autocommit = 1, lock_wait_timeout = 10;\n"

func quoteMySQL(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func restoreMySQL(ctx context.Context, c *conn, r restoration) error {
	m := &mysqlRestore{conn: c, restoration: r, workplace: r.staging}
	lasting := context.WithoutCancel(ctx)
	drop := "DROP DATABASE IF EXISTS " + r.staging
	if _, err := c.query(ctx, "", m.turn()+drop+"; CREATE DATABASE "+r.staging+" "+r.options); err != nil {
		m.workplace = r.target
		drop = "DROP TABLE IF EXISTS " + m.staged(0)
		for i := 1; i < r.tableCount; i++ {
			drop += ", " + m.staged(i)
		}
	}
	if m.workplace == r.target && !r.exists {
		if _, err := c.query(ctx, "", m.createTarget()); err != nil {
			return fmt.Errorf("the database can't be created: %w", err)
		}
	}
	defer c.atExit(ctx, "DELIMITER //\n"+m.turn()+drop)()
	err := m.fill(ctx)
	if err == nil {
		err = m.rehearse(ctx)
	}
	if err == nil {
		err = m.swap(lasting)
	}
	if _, isUnsure := errors.AsType[unsureError](err); err != nil && !isUnsure {
		m.dropLeftovers(lasting)
		// Only an empty database is dropped, in case somebody else has just made it.
		if present, listErr := m.objects(lasting); !r.exists && listErr == nil && len(present) == 0 {
			_, _ = c.query(lasting, "", "DROP DATABASE "+quoteMySQL(r.target))
		}
	}
	return err
}

// turn makes a client wait for the others of this restore, and for those that a killed one left running.
func (m *mysqlRestore) turn() string { return "DO GET_LOCK('" + m.staging + "', 600); " }

func (m *mysqlRestore) createTarget() string {
	return "CREATE DATABASE " + quoteMySQL(m.target) + " " + m.options
}

func (m *mysqlRestore) staged(number int) string {
	return fmt.Sprintf("%s.%snew_%d", quoteMySQL(m.workplace), workPrefix, number)
}

// mysqlObject's kind is the word that DROP takes.
type mysqlObject struct{ kind, name string }

func (o mysqlObject) drop() string {
	return "DROP " + o.kind + " IF EXISTS " + quoteMySQL(o.name) + ";\n"
}

// objects lists what the target holds.
func (m *mysqlRestore) objects(ctx context.Context) (all []mysqlObject, err error) {
	lines, err := m.query(ctx, m.target, `
		SELECT IF(table_type IN ('VIEW', 'SEQUENCE'), table_type, 'TABLE'), HEX(table_name)
			FROM information_schema.tables WHERE table_schema = DATABASE();
		SELECT routine_type, HEX(routine_name) FROM information_schema.routines WHERE routine_schema = DATABASE();
		SELECT 'EVENT', HEX(event_name) FROM information_schema.events WHERE event_schema = DATABASE()`)
	for _, line := range lines {
		kind, encoded, _ := strings.Cut(line, "\t")
		name, _ := hex.DecodeString(encoded)
		all = append(all, mysqlObject{kind, string(name)})
	}
	return all, err
}

func (m *mysqlRestore) dropLeftovers(ctx context.Context) {
	present, _ := m.objects(ctx)
	script := mysqlSettings
	for _, object := range present {
		if strings.HasPrefix(object.name, workPrefix) {
			script += object.drop()
		}
	}
	_, _ = m.query(ctx, m.target, script+"DO 0")
}

func (m *mysqlRestore) fill(ctx context.Context) error {
	m.dropLeftovers(ctx)
	foreignKey := regexp.MustCompile(",\n  (CONSTRAINT `(?:[^`]|``)+` FOREIGN KEY .*[^,\n])")
	fromSequence := regexp.MustCompile("(\n  (`(?:[^`]|``)+`) [^'\n]*) DEFAULT nextval\\((?:`(?:[^`]|``)+`\\.)?(`(?:[^`]|``)+`)\\)")
	// mysqldump names the original database here, which must not change under --as.
	alterDatabase := regexp.MustCompile("^ALTER DATABASE `(?:[^`]|``)+`( CHARACTER SET \\w+ COLLATE \\w+ ;)")
	return m.feed(ctx, m.workplace, func(out *bufio.Writer) error {
		_, _ = out.WriteString(m.turn() + mysqlSettings)
		return m.read(func(dump io.Reader) error {
			return eachMySQLPart(dump, func(part mysqlPart) error {
				if part.table == "" {
					m.rest = append(m.rest, alterDatabase.ReplaceAll(part.text, []byte("ALTER DATABASE$1"))...)
					return nil
				} else if part.verb == createTable {
					m.tables = append(m.tables, part.table)
					for _, key := range foreignKey.FindAllSubmatch(part.text, -1) {
						m.foreignKeys = fmt.Appendf(m.foreignKeys, "ALTER TABLE %s ADD %s;\n", quoteMySQL(part.table), key[1])
					}
					for _, use := range fromSequence.FindAllSubmatch(part.text, -1) {
						m.defaults = fmt.Appendf(m.defaults, "ALTER TABLE %s ALTER %s SET DEFAULT (nextval(%s));\n", quoteMySQL(part.table), use[2], use[3])
					}
					part.text = fromSequence.ReplaceAll(foreignKey.ReplaceAll(part.text, nil), []byte("$1"))
				}
				if _, err := fmt.Fprintf(out, "%s%s %s", part.verb, m.staged(len(m.tables)-1), part.text); err != nil {
					return err
				}
				return ctx.Err()
			})
		})
	})
}

// rehearse tries the privileges that the steps after the swap need, while a refusal still changes nothing.
func (m *mysqlRestore) rehearse(ctx context.Context) error {
	const probe = workPrefix + "probe"
	definer := regexp.MustCompile("DEFINER=`[^`]*`(@`[^`]*`)?")
	var script string
	for _, clause := range slices.Compact(slices.Sorted(slices.Values(definer.FindAllString(string(m.rest), -1)))) {
		script += "CREATE " + clause + " VIEW " + probe + " AS SELECT 1; DROP VIEW " + probe + ";\n"
	}
	if _, err := m.query(ctx, m.workplace, script+"DO 0"); err != nil {
		// Only an administrator may create objects in another's name. They come back as this user's.
		m.rest = definer.ReplaceAll(m.rest, nil)
	}
	script = "CREATE TABLE " + probe + " (id INT PRIMARY KEY, parent INT);\n"
	for _, try := range []struct{ sign, sql string }{
		{" FOREIGN KEY ", "ALTER TABLE @ ADD FOREIGN KEY (parent) REFERENCES @ (id)"},
		{"/*!50003 TRIGGER ", "CREATE TRIGGER @ BEFORE INSERT ON @ FOR EACH ROW SET NEW.id = 1"},
		{"/*!50001 VIEW ", "CREATE VIEW @_view AS SELECT 1; DROP VIEW @_view"},
		{" FUNCTION `", "CREATE FUNCTION @() RETURNS INT DETERMINISTIC RETURN 1; DROP FUNCTION @"},
		{" PROCEDURE `", "CREATE PROCEDURE @() DO 0; DROP PROCEDURE @"},
	} {
		if bytes.Contains(m.rest, []byte(try.sign)) || bytes.Contains(m.foreignKeys, []byte(try.sign)) {
			script += strings.ReplaceAll(try.sql, "@", probe) + ";\n"
		}
	}
	_, err := m.query(ctx, m.workplace, script+"DROP TABLE "+probe)
	return err
}

func (m *mysqlRestore) swap(ctx context.Context) error {
	var present []mysqlObject
	var err error
	script := m.turn() + mysqlSettings
	if m.exists || m.workplace == m.target {
		present, err = m.objects(ctx)
	} else {
		script += m.createTarget() + ";\n"
	}
	if err != nil {
		return err
	}
	var renames []string
	var drops string
	for i, object := range present {
		if strings.HasPrefix(object.name, workPrefix) {
			continue
		} else if object.kind == "TABLE" || object.kind == "VIEW" {
			old := fmt.Sprintf("%sold_%d", workPrefix, i)
			renames, object.name = append(renames, quoteMySQL(object.name)+" TO "+old), old
		}
		drops += object.drop()
	}
	for i, table := range m.tables {
		renames = append(renames, m.staged(i)+" TO "+quoteMySQL(table))
	}
	script += "USE " + quoteMySQL(m.target) + ";\n"
	if len(renames) > 0 {
		script += "RENAME TABLE " + strings.Join(renames, ", ") + ";\n"
	}
	// From here on, waiting for a lock is better than stopping.
	script += "SELECT 'swapped'; SET lock_wait_timeout = 3600;\n" + drops
	if m.options != "" {
		script += "ALTER DATABASE " + m.options + ";\n"
	}
	return m.runToEnd(ctx, script+string(m.foreignKeys)+string(m.rest)+string(m.defaults))
}

// runToEnd gives the client files in place of pipes, so that it does not depend on this process.
func (m *mysqlRestore) runToEnd(ctx context.Context, script string) error {
	var opened [2]*os.File
	for i := range opened {
		file, err := os.CreateTemp(m.tempDir, "")
		if err != nil {
			return err
		}
		_ = os.Remove(file.Name())
		opened[i] = file
		defer file.Close()
	}
	if _, err := opened[0].WriteAt([]byte(script), 0); err != nil {
		return err
	}
	cmd := m.tool(ctx, m.client, "")
	cmd.Stdin, cmd.Stdout = opened[0], opened[1]
	err := m.run(cmd)
	if said, _ := opened[1].Seek(0, io.SeekEnd); err != nil && said > 0 {
		return unsureError{fmt.Errorf("all tables are restored, but not all foreign keys, triggers, views or routines; run it again: %w", err)}
	} else if err != nil && strings.Contains(err.Error(), "ERROR 2013") {
		return unsureError{fmt.Errorf("the connection was lost, so all tables were restored or none; run it again: %w", err)}
	}
	return err
}
