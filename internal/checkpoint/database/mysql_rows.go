package database

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"guardrails/internal/text/phrase"
)

// exactCharsets matches those whose every character is the same after a trip through UTF-8.
const exactCharsets = "^(utf|ucs2|latin1|binary)"

// dumpWithExactRows is for a database with a FLOAT, of which mysqldump writes only six digits, or with text that it would change.
// The schema comes from mysqldump, and the rows of all tables from one snapshot of the client's.
// They are written as mysqldump would, so that copies compare.
func (c *conn) dumpWithExactRows(ctx context.Context, dumpSchema dumpFunc, withHistory bool, tables []string, out io.Writer) error {
	client := c.clientOf(ctx, c.Name)
	client.Args = append(client.Args, "--skip-raw", "--binary-as-hex", "--quick")
	questions, err := client.StdinPipe()
	if err != nil {
		return err
	}
	_, _ = io.WriteString(questions, mysqlSettings+
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT; SAVEPOINT begun;\n")
	run := func(_ context.Context, to io.Writer) error { return c.stream(client, to) }
	return pipe(ctx, run, func(from io.Reader) error {
		defer questions.Close()
		answers := bufio.NewReaderSize(from, 64<<10)
		return eachPartOf(ctx, dumpSchema, tables, func(part mysqlPart) error {
			if part.verb != createTable {
				return part.writeAs(part.table, out)
			}
			table := newRowSource(part, withHistory)
			// The rollback lets go of the table's lock.
			_, _ = io.WriteString(questions, table.query+"ROLLBACK TO begun; SELECT 'end';\n")
			// The first CREATE TABLE tells the reader that the snapshot is taken.
			if _, err := answers.Peek(1); err != nil {
				return err
			}
			return cmp.Or(part.writeAs(part.table, out), table.copyRows(answers, out))
		})
	})
}

var (
	// Only a name can have a line feed in it.
	mysqlColumns = phrase.Lazy("^(?:`[^`]*`|'(?:[^'\\\\\n]|\\\\.)*'|\n |.)*")
	mysqlColumn  = phrase.Lazy("(?m)^  (`(?:[^`]|``)+`) (\\w+)(.*)")
	mysqlCharset = phrase.Lazy(` (?:CHARACTER SET |COLLATE |DEFAULT CHARSET=)(\w+)`)
	mysqlExact   = phrase.Lazy(exactCharsets)
	mysqlString  = phrase.Lazy(`'(?:[^'\\]|\\.)*'`)
	mysqlText    = phrase.Lazy(`(char|text)$`)
	mysqlNumeric = phrase.Lazy(`^((tiny|small|medium|big)?int|decimal|float|double|year)$`)
	// The rows of these engines are another table's.
	mysqlBorrowing = phrase.Lazy(`(?i)^ ENGINE=(MRG_|FEDERATED|CONNECT|SPIDER|OQGRAPH)`)
)

// rowSource reads a table. Its query gives two fields for each column: whether the value is binary, or N for NULL, and the value.
// One more ends the row, as all of its columns may be generated.
type rowSource struct {
	query, insert string
	isNumber      []bool
}

func newRowSource(create mysqlPart, withHistory bool) (s rowSource) {
	columns, options := create.columnsAndOptions()
	if mysqlBorrowing().Match(options) {
		return s
	}
	var names, fields []string
	add := func(name, kind, rest string) {
		value, charset := name, mysqlCharset().FindStringSubmatch(rest+string(options))
		if kind == "float" {
			value += " * 1e0"
		} else if mysqlText().MatchString(kind) && charset != nil && !mysqlExact().MatchString(charset[1]) {
			value = "CAST(" + name + " AS BINARY)"
		}
		names, s.isNumber = append(names, name), append(s.isNumber, mysqlNumeric().MatchString(kind))
		fields = append(fields, fmt.Sprintf("IF(%s IS NULL, 'N', CHARSET(%[1]s) = 'binary'), %s", value, value))
	}
	withHistory = withHistory && bytes.Contains(mysqlString().ReplaceAll(options, nil), []byte(" WITH SYSTEM VERSIONING"))
	period := []string{"`row_start`", "`row_end`"}
	for _, match := range mysqlColumn().FindAllStringSubmatch(string(columns), -1) {
		name, kind, rest := match[1], match[2], mysqlString().ReplaceAllString(match[3], "")
		if strings.Contains(rest, " GENERATED ALWAYS AS ROW ") {
			// No server takes back a history that goes by transactions.
			if period, withHistory = nil, withHistory && kind == "timestamp"; withHistory {
				add(name, kind, rest)
			}
		} else if !strings.Contains(rest, " GENERATED ALWAYS AS ") {
			add(name, kind, rest)
		}
	}
	from := quoteMySQL(create.table)
	if withHistory {
		from += " FOR SYSTEM_TIME ALL"
		for _, name := range period {
			add(name, "timestamp", "")
		}
	}
	s.query = "SELECT " + strings.Join(append(fields, "'row'"), ", ") + " FROM " + from + ";\n"
	s.insert = insertRows + quoteMySQL(create.table) + " (" + strings.Join(names, ", ") + ") VALUES "
	return s
}

// copyRows turns the query's answer into INSERTs of about a megabyte.
func (s rowSource) copyRows(answers *bufio.Reader, out io.Writer) error {
	// The client has already escaped backslashes, tabs, line feeds and zero bytes.
	escape := strings.NewReplacer(`\\`, `\\`, `\t`, "\t", "'", `\'`, `"`, `\"`, "\r", `\r`, "\x1a", `\Z`)
	var rows bytes.Buffer
	for {
		line, err := answers.ReadString('\n')
		if err != nil {
			return err
		} else if rows.Len() > 0 && (line == "end\n" || rows.Len()+len(line) > 1<<20) {
			if _, err := fmt.Fprintf(out, "%s%s;\n", s.insert, rows.Bytes()[1:]); err != nil {
				return err
			}
			rows.Reset()
		}
		fields := strings.Split(line, "\t")
		if line == "end\n" {
			return nil
		} else if len(fields)-1 != 2*len(s.isNumber) {
			return fmt.Errorf("the client printed %d fields for a row of %d", len(fields)-1, 2*len(s.isNumber))
		}
		rows.WriteString(",(")
		for i, isNumber := range s.isNumber {
			if i > 0 {
				rows.WriteByte(',')
			}
			switch form, value := fields[2*i], fields[2*i+1]; {
			case form == "N":
				rows.WriteString("NULL")
			case form == "1" && value == "0x":
				rows.WriteString("''")
			case isNumber, form == "1" && strings.HasPrefix(value, "0x"):
				rows.WriteString(value)
			default:
				rows.WriteString("'" + escape.Replace(value) + "'")
			}
		}
		rows.WriteByte(')')
	}
}
