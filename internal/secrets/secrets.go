// Package secrets finds secrets in text, and masks them.
//
// A secret is known in one of three ways:
//   - by its format, such as a GitHub token's (Find, in formats.go)
//   - by its value, which was learned from a credential file (Load gives a Set)
//   - by its name, if the value is random (named.go, random.go)
//
// Set.FindAll uses all three, for a tool's output. In text that is stored or sent away a needless mask costs little, so Mask
// also hides what follows a label or a password option (labelled.go, passwords.go), and Excerpt what a sentence gives away (prose.go).
// Given, Written and Among find secrets by what a call does with them.
package secrets

import (
	"slices"
	"strings"
)

// MarkerPrefix starts the text that stands in for a secret.
const MarkerPrefix = "[GUARDRAILS-MASKED:"

// kindUnknown is the kind of a secret that has no known format or variable.
const kindUnknown = "secret"

// Match is a secret at text[Start:End].
type Match struct {
	// Kind names the format, or the variable that holds the value.
	Kind       string
	Start, End int
	// Source and value are set for a learned value, which the text may spell in another way.
	Source Source
	value  string
}

// Replace puts a marker that names the kind in the place of each match. They must be in order, with no overlaps.
func Replace(text string, matches []Match) string {
	if len(matches) == 0 {
		return text
	}
	var masked strings.Builder
	done := 0
	for _, match := range matches {
		masked.WriteString(text[done:match.Start])
		masked.WriteString(MarkerPrefix + match.Kind + "]")
		done = match.End
	}
	masked.WriteString(text[done:])
	return masked.String()
}

// merge sorts matches, and joins those that overlap into the first of them.
func merge(matches []Match) []Match {
	slices.SortStableFunc(matches, func(a, b Match) int { return a.Start - b.Start })
	var merged []Match
	for _, match := range matches {
		if last := len(merged) - 1; last >= 0 && match.Start < merged[last].End {
			merged[last].End = max(merged[last].End, match.End)
		} else {
			merged = append(merged, match)
		}
	}
	return merged
}
