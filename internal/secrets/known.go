package secrets

import "strings"

// maskKnown masks the values learned from credential files, and what has a known format.
// Both are found first, as a marker in the middle of a token would hide the rest of it from its pattern.
func maskKnown(text string) string {
	found, kinds := findRemembered(text)
	for _, match := range scan(text, true) {
		found = append(found, Occurrence{Index: len(kinds), Start: match.Start, End: match.End})
		kinds = append(kinds, match.Kind)
	}
	var matches []Match
	for _, match := range mergeOccurrences(found) {
		matches = append(matches, Match{kinds[match.Index], match.Start, match.End})
	}
	return Replace(text, matches)
}

// maskArguments masks the passwords in any command that the text holds.
func maskArguments(text string) string {
	var matches []Match
	for _, span := range findPasswords(text) {
		// A word is split from its brackets, so a marker may have lost its first character.
		if !strings.Contains(text[max(span.Start-len(MarkerPrefix), 0):span.End], MarkerPrefix) {
			matches = append(matches, Match{"secret", span.Start, span.End})
		}
	}
	return Replace(text, matches)
}
