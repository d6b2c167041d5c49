package agent

// VariableFiles are the files whose variables an agent puts into each hook's environment.
type VariableFiles struct {
	// User is below the agent's own folder.
	User string
	// Shared are a repository's. Local are the person's, unless git tracks them.
	// Both are below the folder where the session began, or below one above it in the project.
	Shared, Local []string
	// Read returns the variables in such a file.
	Read func(text []byte) map[string]string
}

// AnyValue stands for a value that the agent may read differently than we do. No real variable can have it.
const AnyValue = "\x00"
