package database

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"guardrails/internal/text/phrase"
)

const startSnapshot = `SET sql_select_limit = ~0 /*M!100100 , max_statement_time = 0 */;
	SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT; SAVEPOINT begun;
	SELECT CONCAT('' /*M!100300 , 'anchors' */ /*M!101100 , ' history' */);`

// snapshot reads tables as they were at one time.
type snapshot struct {
	session
	// MariaDB can anchor a variable's type to a column from 10.3, and take back the history of a versioned table from 10.11.
	hasAnchors, takesHistory bool
}

// dumpMySQL takes only the schema from mysqldump, which would change some rows: it writes six digits of a FLOAT, for one.
// The rows come from one snapshot of the client's. With no tables named, it dumps them all.
func dumpMySQL(ctx context.Context, c *conn, out io.Writer, tables ...string) error {
	client := c.clientOf(ctx, c.Name)
	client.Args = append(client.Args, "--skip-raw", "--quick")
	schema := func(ctx context.Context, to io.Writer) error { return runDumper(ctx, c, to, tables...) }
	return c.feed(client, func(opened session) error {
		features, err := opened.value(mysqlSettings + startSnapshot)
		if err != nil {
			return err
		}
		s := snapshot{opened, strings.Contains(features, "anchors"), strings.Contains(features, "history")}
		return eachPartOf(ctx, schema, tables, func(part mysqlPart) error {
			if part.verb != createTable {
				return part.writeAs(part.table, out)
			}
			part, err := s.withEmoji(part)
			if err != nil {
				return err
			}
			return cmp.Or(part.writeAs(part.table, out), s.copyRows(part, out))
		})
	})
}

const mysqlString = `(?:'(?:[^'\\]|\\.)*')+`

var (
	// Only a name can have a line feed in it.
	mysqlColumns = phrase.Lazy("^(?:`[^`]*`|'(?:[^'\\\\\n]|\\\\.)*'|\n |.)*")
	// mysqlColumn has the name, the type, and the rest of the line.
	mysqlColumn  = phrase.Lazy("(?m)^  (`(?:[^`]|``)+`) (\\w+)(.*)")
	mysqlLiteral = phrase.Lazy(`( DEFAULT )?` + mysqlString)
	mysqlMembers = phrase.Lazy(`^\((?:` + mysqlString + `,?)+\)`)
	mysqlCharset = phrase.Lazy(` (?:CHARACTER SET |COLLATE |DEFAULT CHARSET=)(\w+)`)
	// mysqlExact matches the character sets whose every character is the same after a trip through UTF-8.
	mysqlExact = phrase.Lazy(`^(utf|ucs2|latin1|binary)`)
	mysqlText  = phrase.Lazy(`(char|text)$`)
	// A DOUBLE is not among the numbers that need no quotes, as -0 would lose its sign.
	mysqlNumber = phrase.Lazy(`^((tiny|small|medium|big)?int|decimal|year)$`)
	mysqlBinary = phrase.Lazy(`^bit$|binary|blob|geom|point|linestring|polygon|vector`)
	// The rows of these engines are another table's.
	mysqlBorrowing = phrase.Lazy(`(?i)^ ENGINE=(MRG_|FEDERATED|CONNECT|SPIDER|OQGRAPH)`)
	// The client has already escaped backslashes, tabs, line feeds and zero bytes.
	mysqlEscapes = strings.NewReplacer("'", `\'`, `"`, `\"`, "\r", `\r`, "\x1a", `\Z`)
)

// withEmoji returns a CREATE TABLE with those of its defaults, ENUMs and SETs, each of which the server prints as a question mark.
func (s snapshot) withEmoji(p mysqlPart) (_ mysqlPart, err error) {
	p.text = []byte(mysqlColumn().ReplaceAllStringFunc(string(p.text), func(line string) string {
		match, count := mysqlColumn().FindStringSubmatch(line), 0
		name, kind, rest := match[1], match[2], match[3]
		members := len(mysqlLiteral().FindAllString(mysqlMembers().FindString(rest), -1))
		return strings.TrimSuffix(line, rest) + mysqlLiteral().ReplaceAllStringFunc(rest, func(literal string) string {
			lead, _, _ := strings.Cut(literal, "'")
			var value string
			switch count++; {
			case err != nil, !strings.Contains(literal, "?"):
			case lead != "":
				value, err = s.value("SELECT DEFAULT(c) FROM (" + blankRow(p.table, name) + " LIMIT 1) blank;")
			case count <= members && kind == "enum":
				value, err = s.member(p.table, name, uint64(count))
			case count <= members:
				value, err = s.member(p.table, name, 1<<(count-1))
			}
			if !strings.ContainsFunc(value, func(c rune) bool { return c > math.MaxUint16 }) {
				return literal
			}
			return lead + "'" + mysqlEscapes.Replace(value) + "'"
		})
	}))
	return p, err
}

// blankRow selects one row, even of an empty table, whose c has a column's type.
func blankRow(table, column string) string {
	return "SELECT " + column + " c, 0 n FROM (SELECT 1) " + workPrefix + " LEFT JOIN " + quoteMySQL(table) + " ON 0"
}

// member returns that of an ENUM or a SET by its number, and writes to no table.
// A recursive query gives later rows the first one's type, but in MariaDB only eight members of a SET.
func (s snapshot) member(table, column string, number uint64) (string, error) {
	if s.hasAnchors {
		const block = "DELIMITER //\nBEGIN NOT ATOMIC DECLARE c TYPE OF %s.%s DEFAULT %d; SELECT c; END//\nDELIMITER ;\n"
		return s.value(fmt.Sprintf(block, quoteMySQL(table), column, number))
	}
	const query = "WITH RECURSIVE %s AS (%s UNION ALL SELECT %d, 1 FROM %[1]s WHERE n = 0) SELECT c FROM %[1]s WHERE n = 1;"
	return s.value(fmt.Sprintf(query, workPrefix+"members", blankRow(table, column), number))
}

// copyRows writes INSERTs of about a megabyte, with one row on each line.
func (s snapshot) copyRows(p mysqlPart, out io.Writer) error {
	if _, options := p.columnsAndOptions(); mysqlBorrowing().Match(options) {
		return nil
	}
	columns, from := p.storedColumns(s.takesHistory)
	// The first field has a digit for each column, as the client prints a NULL as it does the word.
	var nulls, values, names string
	for _, c := range columns {
		nulls, values, names = nulls+", ISNULL("+c.value+")", values+", "+c.value, names+", "+c.name
	}
	var rows bytes.Buffer
	flush := func() (err error) {
		if rows.Len() > 0 {
			_, err = fmt.Fprintf(out, "%s%s (%s) VALUES%s;\n", insertRows, quoteMySQL(p.table), strings.TrimPrefix(names, ", "), rows.Bytes()[1:])
		}
		rows.Reset()
		return err
	}
	// The rollback lets go of the table's lock.
	err := s.ask("SELECT CONCAT(''"+nulls+")"+values+" FROM "+from+"; ROLLBACK TO begun;", func(line string) (err error) {
		if rows.Len()+len(line) > 1<<20 {
			err = flush()
		}
		return cmp.Or(err, writeRow(&rows, columns, line))
	})
	return cmp.Or(err, flush())
}

func writeRow(rows *bytes.Buffer, columns []column, line string) error {
	fields := strings.Split(line, "\t")
	nulls, values := fields[0], fields[1:]
	if len(nulls) != len(columns) || len(values) != len(columns) {
		return fmt.Errorf("the client printed %d fields for a row of %d", len(values), len(columns))
	}
	rows.WriteString(",\n(")
	for i, c := range columns {
		if i > 0 {
			rows.WriteByte(',')
		}
		if nulls[i] == '1' || c.opening == "" {
			rows.WriteString(values[i])
		} else {
			rows.WriteString(c.opening)
			_, _ = mysqlEscapes.WriteString(rows, values[i])
			rows.WriteByte('\'')
		}
	}
	return rows.WriteByte(')')
}

// column says how its value is selected, and how a literal of it opens: with a quote, or for a number with nothing.
type column struct{ name, value, opening string }

// newColumn takes what follows the type, up to the table's own character set.
func newColumn(name, kind, rest string) column {
	charset := mysqlCharset().FindStringSubmatch(rest)
	switch {
	case kind == "float":
		return column{name, name + " * 1e0", "'"}
	case kind == "enum", kind == "set":
		// Two members may compare as equal, and the error value prints as an empty one.
		return column{name, "CAST(" + name + " AS UNSIGNED)", ""}
	case mysqlNumber().MatchString(kind):
		return column{name, name, ""}
	case mysqlBinary().MatchString(kind):
		return column{name, name, "_binary'"}
	case mysqlText().MatchString(kind) && charset != nil && !mysqlExact().MatchString(charset[1]):
		return column{name, "CAST(" + name + " AS BINARY)", "_binary'"}
	}
	return column{name, name, "'"}
}

// storedColumns returns those that an INSERT sets, and what they are selected from.
func (p mysqlPart) storedColumns(takesHistory bool) (stored []column, from string) {
	columns, options := p.columnsAndOptions()
	withHistory := takesHistory && bytes.Contains(mysqlLiteral().ReplaceAll(options, nil), []byte(" WITH SYSTEM VERSIONING"))
	var period []column
	for _, match := range mysqlColumn().FindAllStringSubmatch(string(columns), -1) {
		name, kind, rest := match[1], match[2], mysqlLiteral().ReplaceAllString(match[3], "")
		if strings.Contains(rest, " GENERATED ALWAYS AS ROW ") {
			// No server takes back a history that goes by transactions.
			period, withHistory = append(period, newColumn(name, kind, "")), withHistory && kind == "timestamp"
		} else if !strings.Contains(rest, " GENERATED ALWAYS AS ") {
			stored = append(stored, newColumn(name, kind, rest+string(options)))
		}
	}
	if !withHistory {
		return stored, quoteMySQL(p.table)
	} else if period == nil {
		period = []column{newColumn("`row_start`", "timestamp", ""), newColumn("`row_end`", "timestamp", "")}
	}
	return append(stored, period...), quoteMySQL(p.table) + " FOR SYSTEM_TIME ALL"
}
