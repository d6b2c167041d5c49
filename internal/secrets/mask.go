package secrets

import (
	"fmt"
	"slices"
	"strings"

	"guardrails/internal/text/textutil"
)

// maskMargin is read beyond an excerpt's end, so that a secret which straddles the cut is still recognised.
const maskMargin = 4 << 10

// Mask hides everything that may be a secret, and every value that this process has learned from a credential file.
// It is for text that is stored or sent away, where a needless mask costs nothing.
func Mask(text string) string {
	// Both are found before either is replaced, as a marker in the middle of a token would hide the rest from its pattern.
	formats, named := scan(text, byName|withExamples)
	known := merge(slices.Concat(remembered.all().Find(text), remembered.findWords(text), formats, named, findSplit(text)))
	return maskLabelled(maskArguments(Replace(text, known)))
}

// MaskKnown hides only the learned values and the known formats. It is for a name, and for text that is yet to be taken apart,
// after which no piece of a secret would be recognised.
func MaskKnown(text string) string {
	return Replace(text, merge(append(remembered.all().FindWithFormats(text), remembered.findWords(text)...)))
}

// findSplit finds the known values and formats that a shell's quotes divide, as in 'abc'"def".
func findSplit(text string) []Match {
	joined, quotes := withoutInnerQuotes(text)
	if quotes == nil {
		return nil
	}
	matches := append(remembered.all().Find(joined), Find(joined)...)
	for i := range matches {
		match := &matches[i]
		for _, quote := range quotes {
			if length := quote[1] - quote[0]; quote[0] <= match.Start {
				match.Start, match.End = match.Start+length, match.End+length
			} else if quote[0] < match.End {
				match.End += length
			}
		}
	}
	return matches
}

// withoutInnerQuotes takes out the runs of quotes that lie inside a word, and says where each began and ended.
func withoutInnerQuotes(text string) (joined string, quotes [][2]int) {
	inWord := func(i int) bool { return i >= 0 && i < len(text) && (isAlphanumeric(rune(text[i])) || text[i] == '_') }
	var kept strings.Builder
	done := 0
	for i := 0; i < len(text); i++ {
		if text[i] != '"' && text[i] != '\'' || !inWord(i-1) {
			continue
		}
		if end := len(text) - len(strings.TrimLeft(text[i:], `"'`)); inWord(end) {
			kept.WriteString(text[done:i])
			quotes, done = append(quotes, [2]int{i, end}), end
		}
	}
	if quotes == nil {
		return text, nil
	}
	return kept.String() + text[done:], quotes
}

// maskArguments masks the passwords in any command that the text holds.
func maskArguments(text string) string {
	var matches []Match
	for _, span := range findPasswords(text) {
		if !isInMarker(text, span.Start, span.End) {
			matches = append(matches, Match{Kind: kindUnknown, Start: span.Start, End: span.End})
		}
	}
	return Replace(text, matches)
}

// Excerpt makes outside text fit to show or store: secrets masked, on one line, at most limit characters.
func Excerpt(text string, limit int) string { return ExcerptWithout(nil, text, limit) }

// ExcerptWithout is Excerpt for text in which some further values are secret.
func ExcerptWithout(values []string, text string, limit int) string {
	const marker, minLength = MarkerPrefix + kindUnknown + "]", 4
	text = Mask(CutKeepingValues(text, 4*limit+maskMargin))
	// A value may be a part of another.
	values = slices.SortedFunc(slices.Values(values), func(a, b string) int { return len(b) - len(a) })
	// The first pair keeps a value from being found inside a marker.
	pairs := []string{marker, marker}
	for _, value := range values {
		if len(value) >= minLength && strings.Contains(text, value) {
			pairs = append(pairs, value, marker)
		}
	}
	if len(pairs) > 2 {
		text = strings.NewReplacer(pairs...).Replace(text)
	}
	return textutil.Line(Replace(text, findInProse(text)), limit)
}

// CutKeepingValues shortens a text to about limit bytes, but never in the middle of a remembered value.
func CutKeepingValues(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	// Encoding makes a value up to three times as long.
	const reach = 3 * maxValueLength
	from := max(limit-reach, 0)
	for _, match := range remembered.all().Find(text[from:min(limit+reach, len(text))]) {
		if from+match.Start < limit && limit < from+match.End {
			return text[:from+match.End]
		}
	}
	return text[:limit]
}

// PanicExcerpt makes what recover returned fit for a log.
func PanicExcerpt(cause any) string { return Excerpt(fmt.Sprint(cause), 200) }
