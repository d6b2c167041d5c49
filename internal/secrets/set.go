package secrets

import (
	"cmp"
	"slices"
	"strings"
)

// Source is where a value was learned.
type Source struct {
	// Name is the variable's name, and File an absolute path.
	Name, File string
}

// learned is one secret value.
type learned struct {
	text   string
	source Source
	// inExample says that an example file holds it too. It is not masked in output, but a commit asks.
	inExample bool
}

// Set is the secret values of one project and home. A nil Set is empty.
type Set struct {
	values []learned
	finder *finder
	// markCommitted sets those of some values to true that are in the repository's last commit. It may be nil.
	markCommitted func(values map[string]bool)
	// isForCommit has values found that an example file holds too.
	isForCommit bool
}

// newSet returns nil for no values.
func newSet(values []learned) *Set {
	if len(values) == 0 {
		return nil
	}
	return &Set{values: values, finder: newValueFinder(values)}
}

// appendLearned adds a value, unless it is known or the list is full.
func appendLearned(values []learned, value learned) []learned {
	const maxValues = 2000
	if len(values) == maxValues || slices.ContainsFunc(values, func(known learned) bool { return known.text == value.text }) {
		return values
	}
	// The name comes from a file, and is shown to the model.
	name := strings.Join(strings.FieldsFunc(value.source.Name, isNotInName), "_")
	value.source.Name = name[:min(len(name), maxNameLength)]
	return append(values, value)
}

// IsEmpty reports whether no value was learned.
func (s *Set) IsEmpty() bool { return s == nil || len(s.values) == 0 }

// Find returns the secrets in a text, in order, also where they are coloured, wrapped, base64 or URL-encoded.
// Kind is the variable's name. Values that are in the last commit are left out.
func (s *Set) Find(text string) []Match {
	if s.IsEmpty() {
		return nil
	}
	found := s.findSpellings(text)
	if plain, moved := normalize(text); len(moved) > 0 {
		found = append(found, moved.back(s.findSpellings(plain))...)
	}
	// Of those that start together, the longest gives the name.
	slices.SortStableFunc(found, func(a, b Match) int { return b.End - a.End })
	return merge(s.uncommitted(text, found))
}

// FindWithFormats adds the secrets of a known format. One that is found both ways is named by its variable.
func (s *Set) FindWithFormats(text string) []Match { return merge(append(s.Find(text), Find(text)...)) }

// FindAll also adds the random values under a telling name, other than those in the last commit. It is for a tool's output.
func (s *Set) FindAll(text string) []Match {
	formats, named := scan(text, byName)
	return merge(slices.Concat(s.Find(text), formats, s.uncommitted(text, named)))
}

// uncommitted asks git only about values that were found, so that ordinary text costs no process.
func (s *Set) uncommitted(text string, found []Match) []Match {
	if len(found) == 0 || s == nil || s.markCommitted == nil {
		return found
	}
	valueOf := func(match Match) string { return cmp.Or(match.value, text[match.Start:match.End]) }
	isCommitted := map[string]bool{}
	for _, match := range found {
		isCommitted[valueOf(match)] = false
	}
	s.markCommitted(isCommitted)
	return slices.DeleteFunc(found, func(match Match) bool { return isCommitted[valueOf(match)] })
}

// IncludingCommitted also finds values that are in the last commit or an example file, as a commit and a push must.
func (s *Set) IncludingCommitted() *Set {
	if s == nil {
		return nil
	}
	return &Set{values: s.values, finder: s.finder, isForCommit: true}
}
