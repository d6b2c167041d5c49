package secrets

import (
	"slices"
	"sync"
)

// maxRemembered bounds the values that a process keeps. The oldest go first.
const maxRemembered = 4096

// remembered are the secrets of every project that this process has seen. They are global because
// any package may log or store text, and a value stays a secret after its file has changed.
var remembered struct {
	sync.Mutex
	names, values []string
	known         map[string]bool
	// matcher is nil until it is needed for the present values.
	matcher *Matcher
}

// remember adds a value to those that findRemembered finds.
func remember(name, value string) {
	r := &remembered
	r.Lock()
	defer r.Unlock()
	if r.known[value] {
		return
	} else if r.known == nil {
		r.known = map[string]bool{}
	}
	if len(r.values) == maxRemembered {
		delete(r.known, r.values[0])
		r.names, r.values = r.names[1:], r.values[1:]
	}
	r.names, r.values = append(r.names, name), append(r.values, value)
	r.known[value] = true
	r.matcher = nil
}

// findRemembered finds the remembered values in a text, with no overlaps. A match's Index is into names.
func findRemembered(text string) (matches []Occurrence, names []string) {
	r := &remembered
	r.Lock()
	if r.matcher == nil && len(r.values) > 0 {
		r.matcher = NewMatcher(r.values)
	}
	matcher, names := r.matcher, slices.Clip(r.names)
	r.Unlock()
	return mergeOccurrences(matcher.Find(text)), names
}

// CutKeepingValues shortens a text to about limit bytes, but never in the middle of a remembered value.
func CutKeepingValues(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	// Encoding makes a value up to three times as long.
	const reach = 3 * MaxLength
	from := max(limit-reach, 0)
	matches, _ := findRemembered(text[from:min(limit+reach, len(text))])
	for _, match := range matches {
		if from+match.Start < limit && limit < from+match.End {
			return text[:from+match.End]
		}
	}
	return text[:limit]
}
