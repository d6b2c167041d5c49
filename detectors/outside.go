package detectors

import "context"

// Model is a language model that answers in JSON.
type Model interface {
	// Ready is false while the server is known to be away, so that nothing need be prepared for it.
	Ready() bool
	// Ask decodes the model's answer into answer.
	Ask(ctx context.Context, question Question, answer any) error
}

// Question is one request to a Model.
type Question struct {
	Instructions string
	// Examples are pairs of an input and its answer.
	Examples [][2]string
	Input    string
	// Schema is the JSON schema of the answer.
	Schema string
}

// ProseGuard is an outside classifier of natural language.
type ProseGuard interface {
	// Check returns the class that the text is blocked for, or "".
	Check(ctx context.Context, text string) (string, error)
}
