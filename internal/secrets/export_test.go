package secrets

// NewSet returns the secrets among the variables of one file.
func NewSet(file string, variables []Variable) *Set {
	s := &Set{}
	for _, variable := range variables {
		for _, value := range secretParts(variable.Name, variable.Value) {
			s.add(Source{variable.Name, file}, value)
		}
	}
	s.matcher = NewMatcher(s.values)
	return s
}
