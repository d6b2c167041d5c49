package lang

import (
	"strconv"
	"strings"
)

type tokenKind int

const (
	end tokenKind = iota
	sign
	word
	literal
	// template is a string with expressions in it. Its inner tokens are literals and groups.
	template
	// group has its opening bracket as its text.
	group
	pattern
)

type token struct {
	kind  tokenKind
	text  string
	inner []token
	line  int
	// startsLine marks the first token of a line, which has indent blanks before it.
	startsLine bool
	indent     int
}

type tokenizer struct {
	*nesting
	language Language
	rest     string
	line     int
}

var longSigns = strings.Fields(`=== !== ... == != <= >= => -> += -= *= /= := && || ?? ?. ** // ++ --`)

// tokensOf reads to the end, past any closing bracket that has no partner.
func tokensOf(language Language, text string) []token {
	t := tokenizer{nesting: &nesting{}, language: language, rest: text, line: 1}
	var list []token
	for t.rest != "" {
		list = append(list, t.tokens()...)
	}
	return list
}

// tokens reads up to a closing bracket or the end.
func (t *tokenizer) tokens() []token {
	defer t.enter().leave()
	var list []token
	isTop := t.depth == 1
	startsLine, indent := isTop, 0
	for t.rest != "" {
		switch c := t.rest[0]; {
		case c == '\n':
			t.take(1)
			startsLine, indent = isTop || t.language != Python, 0
		case c == ' ' || c == '\t' || c == '\r':
			t.take(1)
			indent++
		case strings.HasPrefix(t.rest, "\\\n"):
			t.take(2)
		case t.skipComment():
		case c == ')' || c == ']' || c == '}':
			t.take(1)
			return list
		default:
			line := t.line
			next := t.token(list)
			next.line, next.startsLine, next.indent = line, startsLine, indent
			list, startsLine = append(list, next), false
		}
	}
	return list
}

func (t *tokenizer) skipComment() bool {
	usesHash := t.language == Python || t.language == Perl
	switch {
	case usesHash && t.rest[0] == '#', !usesHash && (strings.HasPrefix(t.rest, "//") || strings.HasPrefix(t.rest, "#!")):
		line, _, _ := strings.Cut(t.rest, "\n")
		t.take(len(line))
	case !usesHash && strings.HasPrefix(t.rest, "/*"):
		comment, _, _ := strings.Cut(t.rest, "*/")
		t.take(len(comment) + len("*/"))
	default:
		return false
	}
	return true
}

func (t *tokenizer) token(before []token) token {
	switch c := t.rest[0]; {
	case c == '(' || c == '[' || c == '{':
		return token{kind: group, text: t.take(1), inner: t.tokens()}
	case c == '`':
		return t.quoted("f")
	case c == '"' || c == '\'':
		return t.quoted("")
	case c == '/' && t.language == JavaScript && expectsOperand(before):
		return t.regularExpression()
	case isNameByte(c):
		length := 1
		for length < len(t.rest) && isNameByte(t.rest[length]) {
			length++
		}
		name := t.take(length)
		isPrefix := t.language == Python && length <= 2 && strings.Trim(name, "frbuFRBU") == ""
		if isPrefix && strings.IndexAny(t.rest[:min(1, len(t.rest))], `"'`) == 0 {
			return t.quoted(strings.ToLower(name))
		}
		return token{kind: word, text: name}
	}
	for _, long := range longSigns {
		if strings.HasPrefix(t.rest, long) {
			return token{kind: sign, text: t.take(len(long))}
		}
	}
	return token{kind: sign, text: t.take(1)}
}

func isNameByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

func (t *tokenizer) take(length int) string {
	taken := t.rest[:min(length, len(t.rest))]
	t.rest = t.rest[len(taken):]
	t.line += strings.Count(taken, "\n")
	return taken
}

// expectsOperand tells the start of a regular expression from a division, and from the slash of a JSX tag.
func expectsOperand(before []token) bool {
	if len(before) == 0 {
		return true
	}
	last := before[len(before)-1]
	return last.kind == sign && last.text != "<" && last.text != "++" && last.text != "--" || last.kind == word && last.text == "return"
}

func (t *tokenizer) regularExpression() token {
	length, inClass := 1, false
	for ; length < len(t.rest) && t.rest[length] != '\n' && (inClass || t.rest[length] != '/'); length++ {
		switch t.rest[length] {
		case '\\':
			length++
		case '[', ']':
			inClass = t.rest[length] == '['
		}
	}
	for length++; length < len(t.rest) && isNameByte(t.rest[length]); {
		length++
	}
	return token{kind: pattern, text: t.take(length)}
}

// quoted reads a string. Its prefix is Python's: f for expressions in it, and r for no escapes.
func (t *tokenizer) quoted(prefix string) token {
	quote, opener := t.rest[:1], "{"
	if triple := strings.Repeat(quote, 3); t.language == Python && strings.HasPrefix(t.rest, triple) {
		quote = triple
	} else if quote == "`" {
		opener = "${"
	}
	t.take(len(quote))
	isFormatted, isRaw := strings.Contains(prefix, "f"), strings.Contains(prefix, "r")
	var parts []token
	var text strings.Builder
	// Ending an unclosed string with its line limits the harm of a stray quote.
	for t.rest != "" && !strings.HasPrefix(t.rest, quote) && (t.rest[0] != '\n' || len(quote) > 1 || quote == "`") {
		switch {
		case t.rest[0] == '\\' && isRaw:
			text.WriteString(t.take(2))
		case t.rest[0] == '\\':
			text.WriteString(t.escape())
		case isFormatted && opener == "{" && (strings.HasPrefix(t.rest, "{{") || strings.HasPrefix(t.rest, "}}")):
			text.WriteString(t.take(2)[:1])
		case isFormatted && strings.HasPrefix(t.rest, opener):
			t.take(len(opener))
			parts = append(parts, token{kind: literal, text: text.String()}, token{kind: group, text: "(", line: t.line, inner: t.field()})
			text.Reset()
		default:
			text.WriteString(t.take(1))
		}
	}
	t.rest = strings.TrimPrefix(t.rest, quote)
	last := token{kind: literal, text: text.String()}
	if parts == nil {
		return last
	}
	return token{kind: template, inner: append(parts, last)}
}

// field reads an expression in a string. Python's is cut out first, as a format such as :#x is no code.
func (t *tokenizer) field() []token {
	if t.language != Python {
		return t.tokens()
	}
	length := 0
	for open := 1; length < len(t.rest) && open > 0; length++ {
		switch t.rest[length] {
		case '{':
			open++
		case '}':
			open--
		}
	}
	inner := *t
	inner.rest = t.take(length)
	return inner.tokens()
}

func (t *tokenizer) escape() string {
	if c, _, tail, err := strconv.UnquoteChar(t.rest, 0); err == nil && c <= 0xFFFF {
		t.take(len(t.rest) - len(tail))
		return string(c)
	}
	switch pair := t.take(2); pair {
	case "\\\n":
		return ""
	case `\'`, `\"`, "\\`", `\$`, `\/`:
		return pair[1:]
	default:
		return pair
	}
}
