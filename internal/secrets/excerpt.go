package secrets

import (
	"strings"

	"guardrails/internal/text/textutil"
)

// maskMargin is read beyond an excerpt's end, so that a secret which straddles the cut is still recognised.
const maskMargin = 4 << 10

// Excerpt makes outside text fit to show or store: secrets masked, on one line, at most limit characters.
func Excerpt(text string, limit int) string { return ExcerptWithout(nil, text, limit) }

// ExcerptWithout is Excerpt for text in which some further values are secret.
func ExcerptWithout(values []string, text string, limit int) string {
	const marker, minValueLength = MarkerPrefix + "secret]", 4
	text = Mask(CutKeepingValues(text, 4*limit+maskMargin))
	// The first pair keeps a value from being found inside a marker.
	pairs := []string{marker, marker}
	for _, value := range values {
		if len(value) >= minValueLength && strings.Contains(text, value) {
			pairs = append(pairs, value, marker)
		}
	}
	if len(pairs) > 2 {
		text = strings.NewReplacer(pairs...).Replace(text)
	}
	return textutil.Line(text, limit)
}
