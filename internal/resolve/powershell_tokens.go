package resolve

import (
	"strings"
)

// psKind is the kind of a PowerShell token.
type psKind int

const (
	// psWord is a bare or a double-quoted word, whose variables are still to be expanded.
	psWord psKind = iota
	psQuoted
	// psLiteral is in single quotes.
	psLiteral
	// psGroup is the code in (…), $(…) or @(…), and psBlock the code in {…}.
	psGroup
	psBlock
	psPipe
	psRedirect
	// psEnd ends a statement.
	psEnd
)

type psToken struct {
	kind psKind
	text string
	// start and end are its offsets in the code.
	start, end int
}

// psScanner splits PowerShell into tokens. A quote or a bracket that never closes runs to the end.
type psScanner struct {
	code string
	at   int
}

// next returns false at the end of the code.
func (s *psScanner) next() (psToken, bool) {
	s.skipBlanks()
	if s.at >= len(s.code) {
		return psToken{}, false
	}
	start := s.at
	kind, text := s.token()
	return psToken{kind: kind, text: text, start: start, end: s.at}, true
}

func (s *psScanner) skipBlanks() {
	for s.at < len(s.code) {
		switch {
		case s.take("`\r\n"), s.take("`\n"), s.take(" "), s.take("\t"), s.take("\r"), s.take(","):
		case s.take("<#"):
			s.until("#>")
		case s.code[s.at] == '#':
			line, _, _ := strings.Cut(s.code[s.at:], "\n")
			s.at += len(line)
		default:
			return
		}
	}
}

func (s *psScanner) token() (psKind, string) {
	switch {
	case s.take("\n"), s.take(";"), s.take("&&"), s.take("||"), s.take(")"), s.take("}"):
		return psEnd, ""
	case s.take("|"):
		return psPipe, ""
	case s.take("2>&1"), s.take("*>&1"), s.take("&"):
		return psWord, ""
	case s.take(">>"), s.take("2>>"), s.take("*>>"):
		return psRedirect, ">>"
	case s.take(">"), s.take("2>"), s.take("*>"):
		return psRedirect, ">"
	case s.take("@'"):
		return psLiteral, strings.TrimSpace(s.until("\n'@"))
	case s.take(`@"`):
		return psQuoted, strings.TrimSpace(s.until("\n\"@"))
	case s.take("'"):
		return psLiteral, strings.ReplaceAll(s.quoted('\''), "''", "'")
	case s.take(`"`):
		return psQuoted, strings.ReplaceAll(s.quoted('"'), `""`, `"`)
	case s.take("("), s.take("$("), s.take("@("):
		return psGroup, s.bracketed()
	case s.take("@{"):
		return psQuoted, s.bracketed()
	case s.take("{"):
		return psBlock, s.bracketed()
	}
	return psWord, s.word()
}

func (s *psScanner) take(prefix string) bool {
	found := strings.HasPrefix(s.code[s.at:], prefix)
	if found {
		s.at += len(prefix)
	}
	return found
}

func (s *psScanner) until(end string) string {
	text, _, _ := strings.Cut(s.code[s.at:], end)
	s.at += len(text)
	s.take(end)
	return text
}

// quoted reads to the closing quote. A doubled quote closes nothing.
func (s *psScanner) quoted(quote byte) string {
	start := s.at
	for s.at < len(s.code) {
		switch c := s.code[s.at]; {
		case c == '`' && quote == '"', c == quote && strings.HasPrefix(s.code[s.at+1:], string(quote)):
			s.at = min(s.at+2, len(s.code))
		case c == quote:
			s.at++
			return s.code[start : s.at-1]
		default:
			s.at++
		}
	}
	return s.code[start:]
}

// bracketed reads to the bracket that closes the one just taken.
func (s *psScanner) bracketed() string {
	start := s.at
	for depth := 1; s.at < len(s.code); {
		c := s.code[s.at]
		s.at++
		switch c {
		case '\'', '"':
			s.quoted(c)
		case '#':
			if strings.ContainsRune(" \t\n", rune(s.code[s.at-2])) {
				s.until("\n")
			}
		case '(', '{':
			depth++
		case ')', '}':
			depth--
		}
		if depth == 0 {
			return s.code[start : s.at-1]
		}
	}
	return s.code[start:]
}

func (s *psScanner) word() string {
	start := s.at
	for s.at < len(s.code) {
		switch c := s.code[s.at]; {
		case s.take("${"):
			s.until("}")
		case c == '`':
			s.at = min(s.at+2, len(s.code))
		case s.at > start && strings.IndexByte(" \t\r\n;|&,(){}'\"", c) >= 0:
			return s.code[start:s.at]
		default:
			s.at++
		}
	}
	return s.code[start:]
}
