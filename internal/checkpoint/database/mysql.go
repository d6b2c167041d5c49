package database

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func mysqlDialect() dialect {
	return dialect{
		clients: []string{"mariadb", "mysql"}, dumpers: []string{"mariadb-dump", "mysqldump"}, install: "mariadb-client or mysql-client",
		markSQL:      mysqlMark(),
		databasesSQL: "SHOW DATABASES",
		optionsSQL:   "SELECT CONCAT('CHARACTER SET ', @@character_set_database, ' COLLATE ', @@collation_database);" + mysqlRights,
		lacks:        mysqlLacks,
		blockedSQL:   "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE 'Waiting for%metadata lock'",
		reach:        reachMySQL, count: readMySQL, restore: restoreMySQL, checkTools: func(context.Context, *conn) error { return nil },
		dump: dumpMySQL,
	}
}

// mysqlMark lists its names, as the server takes longer over a pattern. The counters move when a statement starts,
// and InnoDB's log when it commits.
func mysqlMark() string {
	counters := strings.Fields(`insert insert_select update update_multi delete delete_multi replace replace_select load truncate
		rename_table commit grant revoke`)
	for object := range strings.FieldsSeq("db table index view trigger function procedure event sequence package package_body") {
		counters = append(counters, "create_"+object, "alter_"+object, "drop_"+object)
	}
	return "SHOW GLOBAL STATUS WHERE Variable_name IN ('Innodb_lsn_current', 'Innodb_redo_log_current_lsn', 'Com_" +
		strings.Join(counters, "', 'Com_") + "')"
}

func reachMySQL(to login, isDumper bool) (args, variables []string) {
	args = []string{"--no-defaults", "--default-character-set=utf8mb4", "--max-allowed-packet=1G"}
	if to.isSocket() {
		args = append(args, "--protocol=socket", "--socket="+to.Host)
	} else {
		args = append(args, "--protocol=tcp", "--host="+to.Host, "--port="+strconv.Itoa(to.Port))
	}
	if to.user != "" {
		args = append(args, "--user="+to.user)
	}
	if to.password != "" {
		variables = []string{"MYSQL_PWD=" + to.password}
	}
	if isDumper {
		// With loose-, a tool that lacks the option passes over it. With --force, it goes on after a broken view.
		return append(args, "--single-transaction", "--no-data", "--routines", "--events", "--no-tablespaces", "--skip-dump-date",
			"--skip-add-drop-table", "--force", "--loose-set-gtid-purged=OFF", "--loose-column-statistics=0", "--", to.Name), variables
	} else if to.Name != "" {
		args = append(args, "--database="+to.Name)
	}
	return append(args, "--batch", "--raw", "--skip-column-names", "--unbuffered", "--binary-mode", "--comments", "--skip-reconnect",
		"--connect-timeout=5"), variables
}

// isHarmless knows mysqldump's complaint of a view whose table has been dropped. The rest of that dump is whole.
func isHarmless(complaint string) bool {
	return strings.Contains(complaint, "'SHOW FIELDS FROM `") && strings.HasSuffix(complaint, " (1356)")
}

// mysqlPart is a CREATE TABLE or an INSERT, without its start up to the table's name. With no table it is any other line.
type mysqlPart struct {
	verb, table string
	text        []byte
}

const createTable, insertRows = "CREATE TABLE ", "INSERT INTO "

func (p mysqlPart) writeAs(table string, out io.Writer) error {
	if p.table != "" {
		p.verb += quoteMySQL(table) + " "
	}
	_, err := fmt.Fprintf(out, "%s%s", p.verb, p.text)
	return err
}

// columnsAndOptions splits a CREATE TABLE.
func (p mysqlPart) columnsAndOptions() (columns, options []byte) {
	columns = mysqlColumns().Find(p.text)
	return columns, bytes.TrimPrefix(p.text[len(columns):], []byte("\n)"))
}

func eachPartOf(ctx context.Context, dump dumpFunc, wanted []string, visit func(mysqlPart) error) error {
	return pipe(ctx, dump, func(from io.Reader) error { return eachMySQLPart(from, wanted, visit) })
}

// eachMySQLPart passes over the tables that a restore works in, but for those that are wanted.
func eachMySQLPart(dump io.Reader, wanted []string, visit func(mysqlPart) error) error {
	start := regexp.MustCompile("^(CREATE TABLE |INSERT INTO )`((?:[^`]|``)+)` ")
	var statement []byte
	inBody := false
	return eachLine(dump, func(line []byte) error {
		if len(statement) == 0 {
			// The body of a trigger or a routine may have such statements too.
			inBody = starts(line, "DELIMITER ;;") || inBody && string(line) != "DELIMITER ;\n"
			if inBody || !starts(line, "CREATE TABLE `") && !starts(line, "INSERT INTO `") {
				return visit(mysqlPart{text: line})
			}
		}
		if statement = append(statement, line...); !bytes.HasSuffix(line, []byte(";\n")) {
			return nil
		}
		match := start.FindSubmatch(statement[:min(len(statement), 512)])
		if match == nil {
			return nil
		}
		part := mysqlPart{string(match[1]), strings.ReplaceAll(string(match[2]), "``", "`"), statement[len(match[0]):]}
		if statement = statement[:0]; strings.HasPrefix(part.table, workPrefix) && !slices.Contains(wanted, part.table) {
			return nil
		}
		return visit(part)
	})
}

func readMySQL(dump io.Reader, into *tally) error {
	return eachMySQLPart(dump, nil, func(part mysqlPart) error {
		switch {
		case part.verb == createTable:
			// What follows the columns has the next AUTO_INCREMENT.
			columns, options := part.columnsAndOptions()
			into.startTable(part.table, columns)
			into.isLive = into.isLive || !starts(options, " ENGINE=InnoDB")
		case part.verb == insertRows && len(into.tables) > 0:
			_, rows, _ := bytes.Cut(part.text, []byte(") VALUES\n"))
			for row := range bytes.Lines(rows) {
				into.addRow(bytes.Trim(row, "(),;\n"), ',')
			}
		case starts(part.text, "-- Dump completed"):
			into.isWhole = true
		}
		into.digest.Write([]byte(part.table))
		into.digest.Write(part.text)
		return nil
	})
}
