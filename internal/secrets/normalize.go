package secrets

import (
	"sort"
	"strconv"
	"strings"
)

// offset is the end of an escape, as a position in the normalized text and in the original.
type offset struct {
	plain, original int
	// decoded says that the escape left a byte, just before plain.
	decoded bool
}

// offsets lead from normalized text back to the original.
type offsets []offset

// back moves matches to their places in the original. What was dropped just before or after one is left out of it.
func (o offsets) back(matches []Match) []Match {
	for i, match := range matches {
		next := sort.Search(len(o), func(n int) bool { return o[n].plain > match.Start })
		matches[i].Start, matches[i].End = o.from(next, match.Start), o.end(match.End)
	}
	return matches
}

func (o offsets) end(position int) int {
	next := sort.Search(len(o), func(i int) bool { return o[i].plain >= position })
	if next < len(o) && o[next].plain == position && o[next].decoded {
		return o[next].original
	}
	return o.from(next, position)
}

func (o offsets) from(next, position int) int {
	if next == 0 {
		return position
	}
	return o[next-1].original + position - o[next-1].plain
}

var (
	startsEscape = [256]bool{'\n': true, '\r': true, '\x1b': true, '%': true, '\\': true}
	isQuote      = [256]bool{'"': true, '\'': true}
)

// normalize drops line breaks with their indentation, terminal codes and backslashes, and decodes %XX and \u00XX.
func normalize(text string) (string, offsets) {
	return unescape(text, &startsEscape, func(i int) (int, byte) { return escape(text[i:]) })
}

// withoutInnerQuotes drops the quotes that divide a word in a shell, as in 'abc'"def".
func withoutInnerQuotes(text string) (string, offsets) {
	inWord := func(i int) bool { return i >= 0 && i < len(text) && (isAlphanumeric(rune(text[i])) || text[i] == '_') }
	return unescape(text, &isQuote, func(i int) (int, byte) {
		if !inWord(i - 1) {
			return 0, 0
		} else if end := len(text) - len(strings.TrimLeft(text[i:], `"'`)); inWord(end) {
			return end - i, 0
		}
		return 0, 0
	})
}

// unescape has each place measured at which an escape may start. decoded is the byte that it stands for, or 0 if it is dropped.
func unescape(text string, mayStart *[256]bool, measure func(i int) (length int, decoded byte)) (string, offsets) {
	const usualGap = 24
	var plain strings.Builder
	var moved offsets
	done := 0
	for i := nextOf(mayStart, text, 0); i < len(text); i = nextOf(mayStart, text, max(i+1, done)) {
		length, decoded := measure(i)
		if length == 0 {
			continue
		} else if moved == nil {
			plain.Grow(len(text))
			moved = make(offsets, 0, len(text)/usualGap)
		}
		plain.WriteString(text[done:i])
		if decoded != 0 {
			plain.WriteByte(decoded)
		}
		done = i + length
		moved = append(moved, offset{plain.Len(), done, decoded != 0})
	}
	if moved == nil {
		return text, nil
	}
	plain.WriteString(text[done:])
	return plain.String(), moved
}

func nextOf(signs *[256]bool, text string, i int) int {
	for i < len(text) && !signs[text[i]] {
		i++
	}
	return i
}

// escape measures the one that a text starts with.
func escape(text string) (length int, decoded byte) {
	switch text[0] {
	case '%':
		if decoded = hexByte(text[1:]); decoded == 0 {
			return 0, 0
		} else if decoded == '\n' || decoded == '\r' {
			return len("%0A"), 0
		}
		return len("%41"), decoded
	case '\x1b':
		return 1 + terminalCode(text[1:]), 0
	case '\\':
		return backslashEscape(text)
	}
	return len(text) - len(strings.TrimLeft(text, "\r\n\t ")), 0
}

func backslashEscape(text string) (length int, decoded byte) {
	rest := strings.TrimLeft(text, `\`)
	length = len(text) - len(rest)
	if strings.HasPrefix(rest, "n") || strings.HasPrefix(rest, "r") {
		return length + 1, 0
	}
	for _, prefix := range []string{"u00", "x"} {
		digits, ok := strings.CutPrefix(rest, prefix)
		if decoded = hexByte(digits); !ok || decoded == 0 {
			continue
		}
		length += len(prefix) + 2
		if decoded == '\x1b' {
			return length + terminalCode(text[length:]), 0
		}
		return length, decoded
	}
	return length, 0
}

// hexByte reads two hex digits, or returns 0.
func hexByte(text string) byte {
	const digits = "0123456789abcdefABCDEF"
	if len(text) < 2 || strings.IndexByte(digits, text[0]) < 0 || strings.IndexByte(digits, text[1]) < 0 {
		return 0
	}
	value, _ := strconv.ParseUint(text[:2], 16, 8)
	return byte(value)
}

// terminalCode measures what follows ESC in a control sequence, or in the choice of a character set that tput prints.
func terminalCode(text string) int {
	if strings.HasPrefix(text, "(B") {
		return 2
	} else if !strings.HasPrefix(text, "[") {
		return 0
	}
	end := 1
	for end < len(text) && text[end] >= ' ' && text[end] < '@' {
		end++
	}
	return min(end+1, len(text))
}
