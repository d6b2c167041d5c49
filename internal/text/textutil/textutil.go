// Package textutil makes outside text safe to show or store, and has small helpers for wording.
package textutil

import (
	"hash/crc64"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Line puts text on one line of at most limit characters, with nothing in it that a terminal would obey.
func Line(text string, limit int) string {
	var line strings.Builder
	line.Grow(min(len(text), limit))
	count, gap := 0, false
	for _, r := range text {
		if unicode.IsSpace(r) {
			gap = count > 0
			continue
		}
		if gap {
			line.WriteByte(' ')
			count, gap = count+1, false
		}
		if !unicode.IsGraphic(r) {
			r = unicode.ReplacementChar
		}
		line.WriteRune(r)
		if count++; count > limit {
			return string([]rune(line.String())[:max(limit-1, 0)]) + "…"
		}
	}
	return line.String()
}

// A cut moves outwards by up to maxWordLength, to one of the wordEnds. A secret that was cut in two would not be recognised.
const maxWordLength, wordEnds = 256, " \t\n\""

// Head is the first length bytes of a text, and the rest of the word there.
func Head(text string, length int) string {
	text = text[:min(length+maxWordLength, len(text))]
	if end := strings.IndexAny(text[min(length, len(text)):], wordEnds); end >= 0 {
		return text[:length+end]
	}
	return text
}

// Tail is the last length bytes of a text, and the start of the word there.
func Tail(text string, length int) string {
	cut := max(len(text)-length, 0)
	from := max(cut-maxWordLength, 0)
	return text[from+strings.LastIndexAny(text[from:cut], wordEnds)+1:]
}

// Count is "1 file" or "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Thousands writes 1234567 as "1,234,567".
func Thousands(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Digest is a hash that stays the same across restarts, for telling texts apart. It resists no attacker.
func Digest(parts ...string) uint64 {
	table := crc64.MakeTable(crc64.ECMA)
	var sum uint64
	for _, part := range parts {
		sum = crc64.Update(sum+uint64(len(part)), table, []byte(part))
	}
	return sum
}

// Set makes a set of the words in a text.
func Set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

// IsNumber reports whether a text is one or more ASCII digits.
func IsNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// StartsWithAny reports whether a text starts with any of the starts.
func StartsWithAny(text string, starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(text, start) })
}

// Mentions reports whether a text holds any of the parts.
func Mentions(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// Some lists the first few items, and ends in an ellipsis if there are more.
func Some(items []string, few int) string {
	if len(items) > few {
		return strings.Join(items[:few], ", ") + ", …"
	}
	return strings.Join(items, ", ")
}

// Printable keeps a text's lines and tabs, and replaces all else in it that a terminal would obey.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			return r
		}
		return unicode.ReplacementChar
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

var colourCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`) })

// WithoutColours drops the escape codes of a text that was copied from a terminal.
func WithoutColours(text string) string {
	if !strings.Contains(text, "\x1b[") {
		return text
	}
	return colourCodes().ReplaceAllString(text, "")
}

// Size writes a number of bytes briefly.
func Size(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return strconv.FormatFloat(float64(bytes)/(1<<30), 'f', 1, 64) + " GB"
	case bytes >= 1<<20:
		return strconv.FormatInt(bytes>>20, 10) + " MB"
	}
	return strconv.FormatInt((bytes+1023)>>10, 10) + " KB"
}
