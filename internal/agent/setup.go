package agent

// Setup is how install wires an agent into one file of the user's. Claude Code has several levels of settings, and an installer of its own.
type Setup struct {
	// Program is the agent's name on the PATH.
	Program string
	// File is where our hooks go.
	File func(Site) string
	Form Form
	// Obstacles says why the agent would not run hooks that are wired, or would hide the state folder from them. It may be nil.
	// It only reads: trust and sandboxes are the person's to change.
	Obstacles func(Site) []Obstacle
	// ShellPayload is the same as the Agent's.
	ShellPayload func(session, dir, command string) []byte
}

// Site is where an agent runs.
type Site struct {
	// Dir is the agent's own folder, Root the project's, and State the state folder of Guardrails.
	Home, Dir, Root, State string
	Environment            map[string]string
}

// Form edits the text of the file that holds our hooks. The text is nil where there is no file.
type Form interface {
	// Wire makes the shim's command, given as words, our one hook for each event. It keeps all else.
	Wire(text []byte, shim []string) ([]byte, error)
	// Unwire takes our hooks out. It returns nil if that leaves nothing worth a file.
	Unwire(text []byte) ([]byte, error)
	Read(text []byte) (Wired, error)
}

// Wired is how far a file has our hooks.
type Wired struct {
	// Shim is the command that runs before a call, as words. It is nil if there is none.
	Shim []string
	// Missing are the events with no hook of ours.
	Missing []string
}

// Obstacle keeps wired hooks from guarding.
type Obstacle struct {
	// Cause is a clause such as "Codex skips hooks that you have not trusted", and Step a sentence that says what to do.
	Cause, Step string
}

// HasProjectLevels reports whether the hooks may also be wired in a project's files.
func (s *Setup) HasProjectLevels() bool { return s == nil }
