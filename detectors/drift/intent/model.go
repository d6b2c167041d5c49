// Package intent holds what an agent was asked to do, and has a model judge whether its work serves that.
package intent

import "guardrails/detectors"

// Metered is a model whose every answer costs the person something.
type Metered interface {
	// OnlyChangedFiles has the model asked about nothing but windows in which a file was changed.
	OnlyChangedFiles() bool
}

// IsMetered reports whether a model wants only the windows that changed a file.
func IsMetered(model detectors.Model) bool {
	metered, ok := model.(Metered)
	return ok && metered.OnlyChangedFiles()
}
