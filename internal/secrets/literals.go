package secrets

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
)

// Bounds on the length of a value.
const (
	MinLength = 6
	MaxLength = 16 << 10
)

// Occurrence is a value at text[Start:End]. Index is its place in the list that the Matcher was made from.
type Occurrence struct{ Index, Start, End int }

// needle is one spelling of a value.
type needle struct {
	text  string
	index int
	// lead is how far into the text the window lies that it is filed under.
	lead int
	// partial says that one more base64 digit follows, which holds the value's last bits.
	partial bool
}

// A Matcher reads a window of four bytes at every third position, which falls wholly within any needle at least once.
const (
	window   = 4
	stride   = MinLength - window + 1
	hashBits = 19
)

// Matcher finds many values in one pass.
type Matcher struct {
	// filter has a bit for each hash, and rules out nearly every position faster than the map could.
	filter  [1 << hashBits / 64]uint64
	needles map[uint32][]needle
}

// NewMatcher returns a Matcher for the values. It ignores those whose length is out of bounds.
func NewMatcher(values []string) *Matcher {
	m := &Matcher{needles: map[uint32][]needle{}}
	for index, value := range values {
		if len(value) < MinLength || len(value) > MaxLength {
			continue
		}
		plain, _ := normalize(value)
		formEncoded := strings.ReplaceAll(value, " ", "+")
		for _, text := range []string{value, plain, formEncoded} {
			m.add(needle{text: text, index: index})
		}
		// These are how shells and SQL write a quote inside quotes.
		for _, quote := range []string{`'\''`, `'"'"'`, `''`} {
			m.add(needle{text: strings.ReplaceAll(value, "'", quote), index: index})
		}
		m.addBase64(value, index)
	}
	return m
}

// addBase64 adds the digits that depend on the value alone, for each of its three alignments in a longer text.
func (m *Matcher) addBase64(value string, index int) {
	for shift := range 3 {
		shifted := append(make([]byte, shift), value...)
		first, last := (shift*8+5)/6, len(shifted)*8/6
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			digits := encoding.EncodeToString(shifted)
			m.add(needle{text: digits[first:last], index: index, partial: last < len(digits)})
		}
	}
}

func (m *Matcher) add(n needle) {
	if len(n.text) < MinLength {
		return
	}
	for n.lead = 0; n.lead < stride; n.lead++ {
		key := windowHash(n.text[n.lead:])
		if !slices.ContainsFunc(m.needles[key], func(other needle) bool { return other.text == n.text && other.lead == n.lead }) {
			m.filter[key/64] |= 1 << (key % 64)
			m.needles[key] = append(m.needles[key], n)
		}
	}
}

// windowHash digests the window that a text starts with.
func windowHash(text string) uint32 {
	_ = text[window-1]
	return (uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24) * 2654435761 >> (32 - hashBits)
}

// Find returns every occurrence, by its start and then the longest first. They may overlap. The Matcher may be nil.
func (m *Matcher) Find(text string) []Occurrence {
	if m == nil || len(m.needles) == 0 {
		return nil
	}
	matches := m.scan(text)
	if plain, offsets := normalize(text); len(offsets) > 0 {
		for _, match := range m.scan(plain) {
			matches = append(matches, Occurrence{match.Index, offsets.start(match.Start), offsets.end(match.End)})
		}
	}
	slices.SortFunc(matches, func(a, b Occurrence) int { return cmp.Or(a.Start-b.Start, b.End-a.End, a.Index-b.Index) })
	return slices.Compact(matches)
}

func (m *Matcher) scan(text string) []Occurrence {
	var matches []Occurrence
	for i := 0; i+window <= len(text); i += stride {
		if key := windowHash(text[i : i+window]); m.filter[key/64]&(1<<(key%64)) != 0 {
			matches = appendMatches(matches, m.needles[key], text, i)
		}
	}
	return matches
}

func appendMatches(matches []Occurrence, needles []needle, text string, position int) []Occurrence {
	for _, n := range needles {
		start := position - n.lead
		if start < 0 || !strings.HasPrefix(text[start:], n.text) {
			continue
		}
		end := start + len(n.text)
		if n.partial && end < len(text) && isBase64Digit(text[end]) {
			end++
		}
		matches = append(matches, Occurrence{n.index, start, end})
	}
	return matches
}

func isBase64Digit(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || strings.IndexByte("+/-_", c) >= 0
}

// mergeOccurrences sorts matches and joins those that overlap, under the index of the first.
func mergeOccurrences(matches []Occurrence) []Occurrence {
	slices.SortStableFunc(matches, func(a, b Occurrence) int { return a.Start - b.Start })
	var merged []Occurrence
	for _, match := range matches {
		if last := len(merged) - 1; last >= 0 && match.Start < merged[last].End {
			merged[last].End = max(merged[last].End, match.End)
		} else {
			merged = append(merged, match)
		}
	}
	return merged
}
