package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
)

// Bounds on the length of a learned value.
const (
	minValueLength = 6
	maxValueLength = 16 << 10
)

// newValueFinder returns a finder for the ways in which programs print some values.
func newValueFinder(values []learned) *finder {
	f := newFinder(minValueLength)
	for index, value := range values {
		plain, _ := normalize(value.text)
		formEncoded := strings.ReplaceAll(value.text, " ", "+")
		for _, text := range []string{value.text, plain, formEncoded, hex.EncodeToString([]byte(value.text))} {
			f.addSpelling(needle{text: text, owner: index})
		}
		// These are how shells and SQL write a quote inside quotes.
		for _, quote := range []string{`'\''`, `'"'"'`, `''`} {
			f.addSpelling(needle{text: strings.ReplaceAll(value.text, "'", quote), owner: index})
		}
		f.addBase64(value.text, index)
	}
	return f
}

// addBase64 adds the digits that depend on the value alone, for each of its three alignments in a longer text.
func (f *finder) addBase64(value string, index int) {
	for shift := range 3 {
		shifted := append(make([]byte, shift), value...)
		first, last := (shift*8+5)/6, len(shifted)*8/6
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			digits := encoding.EncodeToString(shifted)
			f.addSpelling(needle{text: digits[first:last], owner: index, partial: last < len(digits)})
		}
	}
}

func (f *finder) addSpelling(n needle) {
	if len(n.text) >= minValueLength {
		f.add(n)
	}
}

// findSpellings returns matches that may overlap.
func (s *Set) findSpellings(text string) (found []Match) {
	for start, n := range s.finder.all(text) {
		end := start + len(n.text)
		if n.partial && end < len(text) && isBase64Digit(rune(text[end])) {
			end++
		}
		if value := s.values[n.owner]; !value.inExample || s.isForCommit {
			found = append(found, Match{Kind: value.source.Name, Start: start, End: end, Source: value.source, value: value.text})
		}
	}
	return found
}
