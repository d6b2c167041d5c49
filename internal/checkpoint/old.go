package checkpoint

import (
	"iter"
	"slices"
	"time"
)

// Rank is Prune's form of PresentCopy.Scratch.
type Rank int

// The ranks.
const (
	Scratch Rank = iota + 1
	Present
)

// Added is Usage.
func (s *Store) Added() int64 { return s.Usage() }

// Prune is Tidy.
func (s *Store) Prune(now time.Time, limits Limits, inUse map[string]Rank) Pruned {
	return s.Tidy(now, limits, func(yield func(PresentCopy) bool) {
		for id, rank := range inUse {
			yield(PresentCopy{Version: Version{ID: id}, Scratch: rank == Scratch})
		}
	})
}

// Entries is List with a filter.
func (s *Store) Entries(keep func(*Entry) bool) ([]*Entry, error) {
	entries, err := s.List(Query{})
	return slices.DeleteFunc(entries, func(entry *Entry) bool { return !keep(entry) }), err
}

// Since is Find for finished entries, oldest first.
func (s *Store) Since(since time.Time) iter.Seq2[Position, *Entry] {
	return func(yield func(Position, *Entry) bool) {
		for entry, err := range s.Find(Query{Since: since, Finished: true, OldestFirst: true}) {
			if err == nil && !yield(s.PositionOf(entry), entry) {
				return
			}
		}
	}
}
