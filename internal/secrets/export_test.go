package secrets

// NewSet returns the secrets among the variables of one file.
func NewSet(file string, variables []Variable) *Set {
	var values []learned
	for _, variable := range variables {
		for _, value := range secretParts(variable.Name, variable.Value) {
			values = appendLearned(values, learned{text: value, source: Source{variable.Name, file}})
		}
	}
	return newSet(values)
}
