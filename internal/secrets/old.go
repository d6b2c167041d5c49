package secrets

// Found is the old form of Match.
type Found struct {
	Match
}

// Locate is the old form of Find.
func (s *Set) Locate(text string) (all []Found) {
	for _, match := range s.Find(text) {
		all = append(all, Found{match})
	}
	return all
}
