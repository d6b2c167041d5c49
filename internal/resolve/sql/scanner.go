package sql

import (
	"slices"
	"strings"

	"github.com/DataDog/go-sqllexer"
)

// token is a word, a literal or a sign, with its place in the text.
type token struct {
	text        string
	start, line int
	isString    bool
}

func (t token) end() int { return t.start + len(t.text) }

func (t token) is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(word) == len(t.text) && strings.EqualFold(word, t.text) })
}

// unquoted is what a string holds.
func (t token) unquoted() string {
	if tag, rest, found := strings.Cut(t.text[1:], "$"); found && t.text[0] == '$' {
		return strings.TrimSuffix(rest, "$"+tag+"$")
	}
	quote := t.text[:1]
	return strings.ReplaceAll(strings.TrimSuffix(t.text[1:], quote), quote+quote, quote)
}

// scanner splits a text into statements. It adds to the lexer what clients do: their own commands, which end with the line.
type scanner struct {
	text    string
	dialect Dialect
	lexer   *sqllexer.Lexer
	// offset and line are where the next token starts.
	offset, line int
	// buffer is reused, so a statement is valid only until the next one.
	buffer tokens
}

func newScanner(text string, firstLine int, dialect Dialect) *scanner {
	s := &scanner{text: text, dialect: dialect, line: firstLine}
	s.restartAt(0)
	return s
}

func (s *scanner) more() bool { return s.offset < len(s.text) }

func (s *scanner) restartAt(offset int) {
	s.offset = offset
	s.lexer = sqllexer.New(s.text[offset:], sqllexer.WithDBMS(s.dialect))
}

// next returns false for white space and comments.
func (s *scanner) next() (token, bool) {
	scanned := s.lexer.Scan()
	t := token{start: s.offset, line: s.line}
	// The lexer gives no positions, and drops the spaces in MySQL's `a` . `b`.
	for i := 0; i < len(scanned.Value) && s.more(); s.offset++ {
		if s.text[s.offset] == scanned.Value[i] {
			i++
		}
	}
	if s.offset == t.start {
		s.restartAt(s.offset + 1)
	}
	t.text = s.text[t.start:s.offset]
	s.line += strings.Count(t.text, "\n")
	switch scanned.Type {
	case sqllexer.SPACE, sqllexer.COMMENT, sqllexer.MULTILINE_COMMENT:
		return t, false
	case sqllexer.STRING, sqllexer.DOLLAR_QUOTED_STRING, sqllexer.DOLLAR_QUOTED_FUNCTION:
		t.isString = true
	default:
	}
	return t, true
}

// maxInsertWords is how much of an INSERT is kept, as a dump's has millions. In SQL Server one need not end before the next statement.
const maxInsertWords = 1000

// statement returns the next statement, and the client command that ends it, if one does.
func (s *scanner) statement() (words tokens, command token) {
	words = s.buffer[:0]
	defer func() { s.buffer = words }()
	// The body of a trigger or a procedure has semicolons of its own.
	openBlocks := 0
	for s.more() {
		t, matters := s.next()
		switch {
		case !matters:
			continue
		case s.startsCommand(t, words):
			return words, s.restOfLine(t)
		case t.text == ";" && openBlocks <= 0:
			s.skipCopiedRows(words)
			return words, token{}
		case len(words) >= maxInsertWords && words.at(0, "INSERT") && s.dialect != SQLServer:
			continue
		case words.at(0, "CREATE") && (openBlocks > 0 || words.createsRoutine()):
			openBlocks += blockChange(words[len(words)-1], t)
		}
		words = append(words, t)
	}
	return words, token{}
}

func blockChange(previous, t token) int {
	switch {
	case previous.is("END") && t.is("IF", "LOOP", "WHILE", "REPEAT"):
		return 1
	case !previous.is("END", "(", ",") && t.is("BEGIN", "CASE"):
		return 1
	// After DELIMITER $$ the lexer takes END$$ for one word.
	case t.is("END", "END$$", "END//"):
		return -1
	}
	return 0
}

func (s *scanner) startsCommand(t token, pending tokens) bool {
	if t.text == `\` {
		return true
	} else if len(pending) > 0 {
		return s.dialect == SQLServer && t.is("GO") && t.line > pending[len(pending)-1].line
	}
	return t.text[0] == '.' || t.text[0] == ':' || t.is("SOURCE", "SYSTEM", "DELIMITER", "GO")
}

// restOfLine takes a client command. MySQL's USE and SOURCE, and \G, may be followed by more on their line.
func (s *scanner) restOfLine(first token) token {
	ends := "\n"
	if first.is("SOURCE") || s.dialect == MySQL && first.text == `\` && !strings.HasPrefix(s.text[first.end():], "!") {
		ends = "\n;"
	}
	length := strings.IndexAny(s.text[first.start:], ends)
	if length < 0 {
		length = len(s.text) - first.start
	}
	first.text = s.text[first.start : first.start+length]
	s.line = first.line
	s.restartAt(first.end())
	return first
}

// skipCopiedRows passes over the rows after COPY … FROM stdin, which are not SQL.
func (s *scanner) skipCopiedRows(words tokens) {
	if !words.at(0, "COPY") || words.index("STDIN") < 0 {
		return
	}
	rows, _, _ := strings.Cut(s.text[s.offset:], "\n\\.")
	s.line += strings.Count(rows, "\n")
	end := min(s.offset+len(rows)+len("\n\\."), len(s.text))
	s.line += strings.Count(s.text[s.offset+len(rows):end], "\n")
	s.restartAt(end)
}

// tokens are a statement, or a part of one.
type tokens []token

func (ts tokens) at(i int, words ...string) bool { return i >= 0 && i < len(ts) && ts[i].is(words...) }

func (ts tokens) skip(words ...string) tokens {
	for ts.at(0, words...) {
		ts = ts[1:]
	}
	return ts
}

// index finds a word outside parentheses, or returns -1.
func (ts tokens) index(words ...string) int {
	depth := 0
	for i, t := range ts {
		if depth == 0 && t.is(words...) {
			return i
		}
		switch t.text {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	return -1
}

// before is the part up to one of some words outside parentheses.
func (ts tokens) before(words ...string) tokens {
	if at := ts.index(words...); at >= 0 {
		return ts[:at]
	}
	return ts
}

func (ts tokens) split(word string) []tokens {
	var parts []tokens
	for at := ts.index(word); at >= 0; at = ts.index(word) {
		parts, ts = append(parts, ts[:at]), ts[at+1:]
	}
	return append(parts, ts)
}

var withoutQuotes = strings.NewReplacer(`"`, "", "`", "", "[", "", "]", "")

// name takes the tokens that no space parts, as in "app".users or :table.
func (ts tokens) name() (string, tokens) {
	var name strings.Builder
	length := 0
	for length < len(ts) && !ts[length].is(",", "(", ")") && (length == 0 || ts[length-1].end() == ts[length].start) {
		name.WriteString(ts[length].text)
		length++
	}
	return withoutQuotes.Replace(name.String()), ts[length:]
}

// names takes a list of names with commas.
func (ts tokens) names() (names []string, rest tokens) {
	for {
		name, rest := ts.skip("ONLY").name()
		if name == "" {
			return names, rest
		}
		names = append(names, name)
		if !rest.at(0, ",") {
			return names, rest
		}
		ts = rest[1:]
	}
}

// createsRoutine reports whether the start of a CREATE names something with a body. Elsewhere BEGIN may be a column.
func (ts tokens) createsRoutine() bool {
	const maxModifiers = 16
	return ts[:min(len(ts), maxModifiers)].index("TRIGGER", "PROCEDURE", "PROC", "FUNCTION", "EVENT", "PACKAGE") >= 0
}

func (ts tokens) beginsTransaction() bool {
	return ts.at(0, "BEGIN", "START") && len(ts[1:].skip("TRANSACTION", "TRAN", "WORK", "DEFERRED", "IMMEDIATE", "EXCLUSIVE")) == 0
}
