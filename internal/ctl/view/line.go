package view

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// tone is the parameter of a terminal's colour sequence.
type tone string

const (
	plain    tone = ""
	bold     tone = "1"
	faint    tone = "2"
	selected tone = "7"
	red      tone = "31"
	green    tone = "32"
	yellow   tone = "33"
)

type span struct {
	text   string
	tone   tone
	quoted bool
}

// line is one row of a screen. Only render writes escape codes: say takes them out of the text.
type line []span

func say(t tone, text string) line {
	safe := strings.Map(func(c rune) rune {
		if unicode.IsGraphic(c) {
			return c
		}
		return unicode.ReplacementChar
	}, text)
	return line{{text: safe, tone: t}}
}

func join(parts ...line) line { return slices.Concat(parts...) }

// String is the text with no colours.
func (l line) String() string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

func (l line) cells() int {
	total := 0
	for _, s := range l {
		total += uniseg.StringWidth(s.text)
	}
	return total
}

// cut ends a line that is too long with an ellipsis.
func (l line) cut(cells int) line {
	if l.cells() <= cells {
		return l
	}
	for i, s := range l {
		for characters := uniseg.NewGraphemes(s.text); characters.Next(); {
			cells -= characters.Width()
			if cells < 1 {
				start, _ := characters.Positions()
				return join(l[:i], line{{text: s.text[:start] + "…", tone: s.tone}})
			}
		}
	}
	return l
}

// fit cuts or pads a line to a column's width.
func (l line) fit(cells int) line {
	l = l.cut(cells)
	return join(l, line{{text: strings.Repeat(" ", max(cells-l.cells(), 0))}})
}

func (l line) render(colour bool) string {
	var out strings.Builder
	for _, s := range l {
		if colour && s.tone != plain {
			out.WriteString("\x1b[" + string(s.tone) + "m" + s.text + "\x1b[m")
		} else {
			out.WriteString(s.text)
		}
	}
	return strings.TrimRight(out.String(), " ")
}

// wrap breaks a text between words, with a label before its first line and as much space before the others.
func wrap(label line, t tone, text string, cells int) []line {
	lines, indent := []line{label}, label.cells()
	for word := range strings.FieldsSeq(text) {
		last, next := &lines[len(lines)-1], say(t, word+" ")
		if last.cells() > indent && last.cells()+next.cells() > cells {
			lines = append(lines, join(line{}.fit(indent), next))
		} else {
			*last = join(*last, next)
		}
	}
	return lines
}

func words(format string, args ...any) line { return say(plain, fmt.Sprintf(format, args...)) }

// quote marks text from outside, which Markdown puts in a code span.
func quote(text string) line {
	if text == "" {
		return nil
	}
	l := say(plain, text)
	l[0].quoted = true
	return l
}

func joinWith(separator string, parts []line) line {
	var all line
	for _, part := range parts {
		if len(all) > 0 && len(part) > 0 {
			all = append(all, span{text: separator})
		}
		all = append(all, part...)
	}
	return all
}
