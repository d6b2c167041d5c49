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

// start skips what was dropped just before a position, and end does not.
func (o offsets) start(position int) int {
	return o.from(sort.Search(len(o), func(i int) bool { return o[i].plain > position }), position)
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

var startsEscape = [256]bool{'\n': true, '\r': true, '\x1b': true, '%': true, '\\': true}

// normalize drops line breaks with their indentation, terminal codes and backslashes, and decodes %XX and \u00XX.
func normalize(text string) (string, offsets) {
	const usualGap = 24
	i := nextEscape(text, 0)
	if i == len(text) {
		return text, nil
	}
	var plain strings.Builder
	plain.Grow(len(text))
	moved := make(offsets, 0, len(text)/usualGap)
	done := 0
	for ; i < len(text); i = nextEscape(text, max(i+1, done)) {
		length, decoded := escape(text[i:])
		if length == 0 {
			continue
		}
		plain.WriteString(text[done:i])
		if decoded != 0 {
			plain.WriteByte(decoded)
		}
		done = i + length
		moved = append(moved, offset{plain.Len(), done, decoded != 0})
	}
	plain.WriteString(text[done:])
	return plain.String(), moved
}

func nextEscape(text string, i int) int {
	for i < len(text) && !startsEscape[text[i]] {
		i++
	}
	return i
}

// escape measures the escape that a text starts with. decoded is the byte that it stands for, or 0 if it is dropped.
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
