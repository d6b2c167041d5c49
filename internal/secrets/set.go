package secrets

import "slices"

// Source is where a value was learned.
type Source struct {
	// Name is the variable's name, and File an absolute path.
	Name, File string
}

// Found is a secret in a text, with where it was learned.
type Found struct {
	Match
	Source Source
}

// Set is the secrets of one project and home. A nil Set is empty.
type Set struct {
	values  []string
	sources []Source
	matcher *Matcher
	// committed returns those of some values that are in the repository's last commit. It may be nil.
	committed func(values []string) map[string]bool
}

func (s *Set) add(source Source, value string) {
	const maxValues = 2000
	if len(s.values) < maxValues && !slices.Contains(s.values, value) {
		source.Name = markerName(source.Name)
		s.values, s.sources = append(s.values, value), append(s.sources, source)
	}
}

// Find returns the secrets in a text, in order, also where they are coloured, wrapped, base64 or URL-encoded.
// Kind is the variable's name. Values that are in the last commit are left out.
func (s *Set) Find(text string) []Match {
	var matches []Match
	for _, found := range s.Locate(text) {
		matches = append(matches, found.Match)
	}
	return matches
}

// Locate is Find with the source of each value.
func (s *Set) Locate(text string) []Found {
	if s == nil {
		return nil
	}
	var all []Found
	for _, match := range mergeOccurrences(s.uncommitted(s.matcher.Find(text))) {
		source := s.sources[match.Index]
		all = append(all, Found{Match{Kind: source.Name, Start: match.Start, End: match.End}, source})
	}
	return all
}

// uncommitted asks git only about values that were found, so that ordinary text costs no process.
func (s *Set) uncommitted(matches []Occurrence) []Occurrence {
	if len(matches) == 0 || s.committed == nil {
		return matches
	}
	seen := map[int]bool{}
	var values []string
	for _, match := range matches {
		if !seen[match.Index] {
			seen[match.Index] = true
			values = append(values, s.values[match.Index])
		}
	}
	committed := s.committed(values)
	return slices.DeleteFunc(matches, func(match Occurrence) bool { return committed[s.values[match.Index]] })
}

// IncludingCommitted also finds values that are in the last commit, which is what a push must look for.
func (s *Set) IncludingCommitted() *Set {
	if s == nil {
		return nil
	}
	all := *s
	all.committed = nil
	return &all
}

// FindWithFormats adds what Find knows by its format. A secret that both find is named by its variable.
func (s *Set) FindWithFormats(text string) []Match {
	all := append(s.Find(text), Find(text)...)
	spans := make([]Occurrence, len(all))
	for i, match := range all {
		spans[i] = Occurrence{Index: i, Start: match.Start, End: match.End}
	}
	var matches []Match
	for _, span := range mergeOccurrences(spans) {
		matches = append(matches, Match{Kind: all[span.Index].Kind, Start: span.Start, End: span.End})
	}
	return matches
}
