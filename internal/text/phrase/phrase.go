// Package phrase has regular expressions that cost little until they are needed. Each is compiled at its first use, and runs
// only on a text that holds one of its cues. Go's expressions are some hundred times slower than a search for a literal.
package phrase

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"guardrails/internal/text/textutil"
)

// Phrase is one way to write something.
type Phrase struct {
	cues       []string
	expression func() *regexp.Regexp
}

// New makes a phrase. Bars separate its cues, and with none it always runs.
func New(cues, expression string) Phrase {
	return Phrase{strings.Split(cues, "|"), Lazy(expression)}
}

// Lazy compiles an expression at its first use, so that it adds nothing to a program's start.
// Inlined, it would put a copy of its closure into the program for each expression.
//
//go:noinline
func Lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func (p Phrase) isCued(text string) bool { return textutil.Mentions(text, p.cues...) }

// In reports whether a text has the phrase.
func (p Phrase) In(text string) bool { return p.isCued(text) && p.expression().MatchString(text) }

// Find returns the start and end of the first few matches.
func (p Phrase) Find(text string) [][]int {
	const most = 4
	if !p.isCued(text) {
		return nil
	}
	return p.expression().FindAllStringIndex(text, most)
}

// Captured joins what the groups of the first match hold. It is "" with no match.
func (p Phrase) Captured(text string) string {
	if !p.isCued(text) {
		return ""
	}
	match := p.expression().FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return strings.Join(match[1:], "")
}

// Replace puts a literal in the place of each match.
func (p Phrase) Replace(text, with string) string {
	if !p.isCued(text) {
		return text
	}
	return p.expression().ReplaceAllLiteralString(text, with)
}

// Set is the ways to write one thing.
type Set []Phrase

// In reports whether a text has any of the phrases.
func (s Set) In(text string) bool {
	return slices.ContainsFunc(s, func(p Phrase) bool { return p.In(text) })
}

// Find returns the matches of each phrase in turn.
func (s Set) Find(text string) (matches [][]int) {
	for _, p := range s {
		matches = append(matches, p.Find(text)...)
	}
	return matches
}

// Captured is that of the first phrase which captures something.
func (s Set) Captured(text string) string {
	for _, p := range s {
		if captured := p.Captured(text); captured != "" {
			return captured
		}
	}
	return ""
}

// Replace applies each phrase in turn.
func (s Set) Replace(text, with string) string {
	for _, p := range s {
		text = p.Replace(text, with)
	}
	return text
}
