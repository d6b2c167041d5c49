package sql

import (
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/text/textutil"
)

// loss is what one statement erases. The zero value is nothing.
type loss struct {
	harm  string
	names []string
	// ofRows says that the table's definition stays as it is.
	ofRows bool
	// line is set where the loss lies within a longer statement.
	line int
}

// Summary says what some Erase steps do together, as in "drops the table a, b and empties the table c".
func Summary(erasures []Step) string {
	const maxNames = 40
	var harms []string
	names := map[string][]string{}
	for _, step := range erasures {
		harm := step.loss.harm
		if _, seen := names[harm]; !seen {
			harms = append(harms, harm)
		}
		names[harm] = append(names[harm], step.loss.names...)
	}
	for i, harm := range harms {
		seen := map[string]bool{}
		distinct := slices.DeleteFunc(names[harm], func(name string) bool {
			isRepeat := seen[name]
			seen[name] = true
			return isRepeat
		})
		harms[i] = strings.TrimSpace(harm + " " + textutil.Some(distinct, maxNames))
		if len(distinct) > maxNames {
			harms[i] += " (" + strconv.Itoa(len(distinct)) + " in all)"
		}
	}
	return strings.Join(harms, " and ")
}

// verbs start the statements that can lose data, and the others that may follow them in T-SQL, which needs no semicolons.
var verbs = []string{"DROP", "TRUNCATE", "DELETE", "UPDATE", "ALTER", "EXEC", "EXECUTE", "INSERT", "SELECT", "CREATE", "PRINT", "END"}

func (r *reader) lossIn(words tokens) loss {
	if words.at(0, "EXPLAIN") {
		words = analyzed(words[1:])
	}
	switch {
	case words.at(0, "WITH"):
		return lossInQueryParts(words)
	case words.at(0, "ALTER") || r.blocks == 0 && r.dialect != SQLServer:
		return lossOf(words)
	case words.at(0, "CREATE", "GRANT", "REVOKE", "DENY", "MERGE"):
		return loss{}
	}
	// In procedural code a statement may follow BEGIN, IF or LOOP.
	for start := words.index(verbs...); start >= 0; start = words.index(verbs...) {
		words = words[start:]
		length := len(words)
		if !words.at(0, "ALTER") {
			length = 1 + len(words[1:].before(verbs...))
		}
		if l := lossOf(words[:length]); l.harm != "" {
			l.line = words[0].line
			return l
		}
		words = words[length:]
	}
	return loss{}
}

// analyzed returns the statement after EXPLAIN if it is really run.
func analyzed(words tokens) tokens {
	start := words.index("DELETE", "UPDATE", "WITH")
	if start < 0 {
		return nil
	}
	at := slices.IndexFunc(words[:start], func(t token) bool { return t.is("ANALYZE", "ANALYSE") })
	if at < 0 || words.at(at+1, "FALSE", "OFF", "0") {
		return nil
	}
	return words[start:]
}

// lossInQueryParts reads WITH a AS (…), b AS (…) and the statement after it.
func lossInQueryParts(words tokens) loss {
	main := words.index("SELECT", "INSERT", "UPDATE", "DELETE", "MERGE")
	if main < 0 {
		return loss{}
	}
	for _, part := range words[:main].split(",") {
		body := part[part.index("AS")+1:].skip("NOT", "MATERIALIZED", "(")
		if l := lossOf(body.before(")")); l.harm != "" {
			return l
		}
	}
	return lossOf(words[main:])
}

// lossOf holds each statement to its grammar, so that a sentence such as "drop table support in the editor" is none.
func lossOf(words tokens) loss {
	switch {
	case words.at(0, "DROP"):
		return dropped(words[1:])
	case words.at(0, "TRUNCATE"):
		return listed("empties the table", words[1:].skip("TABLE", "IF", "EXISTS"))
	case words.at(0, "DELETE"):
		return deleted(words[1:].skip("LOW_PRIORITY", "QUICK", "IGNORE", "*"))
	case words.at(0, "UPDATE"):
		return updated(words[1:].skip("LOW_PRIORITY", "IGNORE", "ONLY", "OR", "REPLACE", "ROLLBACK", "ABORT", "FAIL"))
	case words.at(0, "ALTER") && words.at(1, "TABLE"):
		return altered(words[2:].skip("IF", "EXISTS", "ONLY"))
	case words.at(0, "EXECUTE", "EXEC"):
		return lossInBuiltText(words)
	}
	return loss{}
}

func dropped(words tokens) loss {
	switch {
	case words.at(0, "TABLE", "TABLES"):
		return listed("drops the table", words[1:].skip("IF", "EXISTS"))
	case words.at(0, "DATABASE", "SCHEMA", "KEYSPACE"):
		l := listed("drops the "+strings.ToLower(words[0].text), words[1:].skip("IF", "EXISTS"))
		// A table that the text has created says nothing of a database with its name.
		if l.harm != "" {
			return loss{harm: l.harm + " " + strings.Join(l.names, ", ")}
		}
	case words.at(0, "OWNED") && words.at(1, "BY"):
		return listed("drops all that is owned by", words[2:])
	}
	return loss{}
}

func listed(harm string, words tokens) loss {
	names, rest := words.names()
	endsWell := len(rest) == 0 || rest.at(0, "CASCADE", "RESTRICT", "RESTART", "CONTINUE", "PURGE", "SYNC", "(", "*", "REUSE", "DROP") ||
		rest.at(0, "WITH") && rest.at(1, "(") || rest.at(0, "ON") && rest.at(1, "CLUSTER")
	if len(names) == 0 || !endsWell {
		return loss{}
	}
	return loss{harm: harm, names: names}
}

var deleteClauses = []string{"WHERE", "USING", "RETURNING", "ORDER", "OUTPUT"}

func deleted(words tokens) loss {
	// MySQL and T-SQL may name the table, or its alias, before FROM too.
	if target, rest := words.name(); rest.at(0, "FROM") && slices.ContainsFunc(rest, func(t token) bool { return t.text == target }) {
		words = rest
	}
	hasFrom := words.at(0, "FROM")
	name, rest := words.skip("FROM", "ONLY").name()
	if hasFrom && len(rest) > 0 && !rest.at(0, deleteClauses...) {
		// A variable in the place of an alias may hold a condition.
		alias, after := rest.skip("AS").name()
		if strings.ContainsAny(alias, "$:") {
			return loss{}
		}
		rest = after
	}
	// FROM may be left out in T-SQL and BigQuery, but "delete account" is more often prose.
	isStatement := hasFrom && len(rest) == 0 || rest.at(0, deleteClauses...)
	if name == "" || !isStatement || !takesEveryRow(rest) {
		return loss{}
	}
	return loss{harm: "deletes every row of", names: []string{name}, ofRows: true}
}

func updated(words tokens) loss {
	const maxAliasLength = 2
	name, rest := words.name()
	set := rest.index("SET")
	if set < 0 || set > maxAliasLength || words.at(0, "TOP") || !takesEveryRow(rest) {
		return loss{}
	}
	assigns := slices.ContainsFunc(rest, func(t token) bool { return !t.isString && strings.HasPrefix(t.text, "=") })
	// A variable after the last value may hold a condition.
	last := len(rest) - 1
	endsUnknown := last > set+3 && rest[last].text[0] == '$' && !rest[last].isString && !strings.ContainsAny(rest[last-1].text, "=+-*/|")
	if !assigns || endsUnknown {
		return loss{}
	}
	return loss{harm: "overwrites every row of", names: []string{name}, ofRows: true}
}

// keepsRows are the things that ALTER TABLE can drop with no loss of data.
var keepsRows = []string{
	"CONSTRAINT", "INDEX", "KEY", "PRIMARY", "FOREIGN", "CHECK", "DEFAULT", "UNIQUE", "PROJECTION", "TRIGGER", "ROW", "CLUSTERING",
}

func altered(words tokens) loss {
	name, rest := words.name()
	if rest.at(0, "ON") && len(rest) > 3 {
		_, rest = rest[2:].name()
	}
	for _, action := range rest.split(",") {
		switch {
		case action.at(0, "DROP", "TRUNCATE") && action.at(1, "PARTITION"):
			return loss{harm: "drops a partition of", names: []string{name}}
		case action.at(0, "DROP") && len(action) > 1 && !action.at(1, keepsRows...):
			return loss{harm: "drops a column of", names: []string{name}}
		case action.at(0, "DELETE") && takesEveryRow(action):
			return loss{harm: "deletes every row of", names: []string{name}}
		}
	}
	return loss{}
}

// lossInBuiltText reads the start of a statement that is put together from strings, as in EXECUTE 'DROP TABLE ' || name.
func lossInBuiltText(words tokens) loss {
	at := slices.IndexFunc(words, func(t token) bool { return t.isString })
	if at < 0 {
		return loss{}
	}
	start := strings.Join(strings.Fields(strings.ToUpper(words[at].unquoted())), " ") + " "
	for _, verb := range []string{"DROP TABLE ", "DROP SCHEMA ", "DROP DATABASE ", "TRUNCATE "} {
		if strings.HasPrefix(start, verb) {
			return loss{harm: "builds and runs " + verb + "statements"}
		}
	}
	return loss{}
}

func takesEveryRow(clauses tokens) bool {
	if clauses.index("LIMIT", "JOIN") >= 0 {
		return false
	}
	where := clauses.index("WHERE")
	return where < 0 || alwaysHolds(clauses[where+1:].before("RETURNING", "ORDER"), 0)
}

// maxConditionDepth bounds the parts within parts of a condition.
const maxConditionDepth = 64

// alwaysHolds knows the usual ways to write a condition that picks every row. One that is too deep to read counts as such.
func alwaysHolds(condition tokens, depth int) bool {
	holds := func(part tokens) bool { return alwaysHolds(part, depth+1) }
	if depth > maxConditionDepth || len(condition) == 0 {
		return len(condition) > 0
	} else if parts := condition.split("OR"); len(parts) > 1 {
		return slices.ContainsFunc(parts, holds)
	} else if parts := condition.split("AND"); len(parts) > 1 {
		return !slices.ContainsFunc(parts, func(part tokens) bool { return !holds(part) })
	}
	switch last := len(condition) - 1; {
	case last > 0 && condition.at(0, "(") && condition[1:].index(")") == last-1:
		return holds(condition[1:last])
	case len(condition) == 1:
		number, err := strconv.Atoi(condition[0].text)
		return condition.at(0, "TRUE") || err == nil && number != 0
	case len(condition) == 2:
		return condition.at(0, "NOT") && condition.at(1, "FALSE", "0")
	case len(condition) == 3:
		return comparisonHolds(condition[0], condition[1].text, condition[2])
	}
	return len(condition) == 4 && condition.at(0, "ID") && condition.at(1, "IS") && condition.at(2, "NOT") && condition.at(3, "NULL")
}

func comparisonHolds(left token, operator string, right token) bool {
	a, leftErr := strconv.Atoi(left.text)
	b, rightErr := strconv.Atoi(right.text)
	areNumbers := leftErr == nil && rightErr == nil
	switch strings.ToUpper(operator) {
	case "=", "==":
		// Two placeholders or unknown values need not be the same.
		return left.text == right.text && !strings.ContainsAny(left.text, "?$%")
	case "<>", "!=":
		return areNumbers && a != b
	case ">", ">=":
		return areNumbers && a > b || left.is("ID") && right.is("0", "-1")
	case "<", "<=":
		return areNumbers && a < b
	case "LIKE", "ILIKE":
		return right.text == "'%'"
	}
	return false
}
