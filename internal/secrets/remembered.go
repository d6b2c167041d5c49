package secrets

import (
	"slices"
	"strings"
	"sync"

	"guardrails/internal/bounded"
)

// maxRemembered bounds the values that a process keeps. The oldest go first, and those from files last.
const maxRemembered = 4096

// remembered has the values of every project that this process has loaded, for Mask. It is global on purpose:
// any package may log or store text, and one that had not been handed the values would leak them.
var remembered = memory{known: map[string]bool{}}

// Remember has Mask hide some values from here on, wherever they turn up. It skips those that could be ordinary words.
func Remember(values []string) {
	const maxAtOnce = 64
	var kept []learned
	for _, value := range values {
		isDistinct := looksLikePassword(value) && countClasses(value) > 2 || isGenerated(value) && isOpaque(value)
		if isDistinct && len(kept) < maxAtOnce && len(value) <= maxTokenLength {
			kept = append(kept, learned{text: value, source: Source{Name: kindUnknown}})
		}
	}
	remembered.add(kept)
}

// RememberSaid has Mask hide the passwords and tokens that a person gives in a prompt, even those that are plain words.
func RememberSaid(prompt string) {
	prompt = prompt[:min(len(prompt), maxValueLength)]
	_, named := scan(prompt, byName)
	var values []string
	for _, match := range slices.Concat(named, findInProse(prompt)) {
		// The mark that ends a sentence may be a part of the password or not.
		value := prompt[match.Start:match.End]
		values = append(values, value, strings.TrimRight(value, "!?"))
	}
	Remember(values)
	for _, password := range namedPasswords(prompt) {
		remembered.addWord(password)
	}
}

// memory keeps values after their files have changed, as an old key is still a secret.
type memory struct {
	sync.Mutex
	values []learned
	known  map[string]bool
	// set is nil until it is needed for the present values.
	set *Set
	// words are the latest passwords that may be too short or too plain to be looked for inside other words.
	words []string
}

func (m *memory) addWord(password string) {
	const maxWords = 32
	m.Lock()
	defer m.Unlock()
	if !slices.Contains(m.words, password) {
		m.words = bounded.Append(slices.Clone(m.words), maxWords, password)
	}
}

// findWords finds them where no letter adjoins, or after an option such as -p or an escape such as \n or %3D.
func (m *memory) findWords(text string) []Match {
	m.Lock()
	words := m.words
	m.Unlock()
	var matches []Match
	for _, password := range words {
		for end := 0; strings.Contains(text[end:], password); {
			start := end + strings.Index(text[end:], password)
			end = start + len(password)
			startsWord := start == 0 || !isLetter(rune(text[start-1])) || strings.ContainsAny(text[max(start-3, 0):start], `-\%`)
			if startsWord && (end == len(text) || !isLetter(rune(text[end]))) && !isInMarker(text, start, end) {
				matches = append(matches, Match{Kind: kindUnknown, Start: start, End: end})
			}
		}
	}
	return matches
}

func (m *memory) add(values []learned) {
	m.Lock()
	defer m.Unlock()
	for _, value := range values {
		if m.known[value.text] {
			continue
		}
		if len(m.values) == maxRemembered {
			oldest := max(slices.IndexFunc(m.values, func(old learned) bool { return old.source.File == "" }), 0)
			delete(m.known, m.values[oldest].text)
			m.values = slices.Delete(m.values, oldest, oldest+1)
		}
		m.values = append(m.values, value)
		m.known[value.text] = true
		m.set = nil
	}
}

func (m *memory) all() *Set {
	m.Lock()
	defer m.Unlock()
	if m.set == nil {
		m.set = newSet(slices.Clone(m.values))
	}
	return m.set
}
