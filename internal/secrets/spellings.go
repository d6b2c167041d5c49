package secrets

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"sort"
	"strings"
)

// Bounds on the length of a learned value.
const (
	minValueLength = 6
	maxValueLength = 16 << 10
)

// occurrence is a value at text[start:end]. index is its place in the list that the finder was made from.
type occurrence struct{ index, start, end int }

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

// findValues also looks behind escapes, colours and line breaks. Occurrences come by their start, the longest first, and may overlap.
func (f *finder) findValues(text string) []occurrence {
	found := f.findSpellings(text)
	if plain, offsets := normalize(text); len(offsets) > 0 {
		for _, o := range f.findSpellings(plain) {
			found = append(found, occurrence{o.index, offsets.start(o.start), offsets.end(o.end)})
		}
	}
	sort.Slice(found, func(i, j int) bool {
		a, b := found[i], found[j]
		return cmp.Or(a.start-b.start, b.end-a.end, a.index-b.index) < 0
	})
	return slices.Compact(found)
}

func (f *finder) findSpellings(text string) []occurrence {
	var found []occurrence
	for start, n := range f.all(text) {
		end := start + len(n.text)
		if n.partial && end < len(text) && isBase64Digit(rune(text[end])) {
			end++
		}
		found = append(found, occurrence{n.owner, start, end})
	}
	return found
}
