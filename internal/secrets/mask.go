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

// findSplit finds the known values and formats that a shell's quotes divide.
func findSplit(text string) []Match {
	joined, moved := withoutInnerQuotes(text)
	if len(moved) == 0 {
		return nil
	}
	return moved.back(remembered.all().FindWithFormats(joined))
}

// maskArguments masks the passwords in any command that the text holds.
func maskArguments(text string) string {
	return Replace(text, slices.DeleteFunc(findPasswords(text), func(match Match) bool { return isInMarker(text, match.Start, match.End) }))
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
