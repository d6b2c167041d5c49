// Package agent is the seam between Guardrails and a coding agent. Each agent's adapter is a package
// below this one that fills in an Agent and a Setup, and package agents lists them.
package agent

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"guardrails/detectors"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/config/envvar"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Agent is what a hook needs to know of one coding agent. Setup has the rest.
type Agent struct {
	// Name is that of its program, and what --agent takes. Title is what a person calls it.
	Name, Title string
	Can         Abilities
	// EventField is the member of a payload that names its event.
	EventField string
	// Events are those that install wires, in that order.
	Events Events
	// ShellPayload is what the agent would send a hook before it ran a command.
	ShellPayload func(session, dir, command string) []byte
	// Parse returns nil for a payload that is no event which Guardrails uses.
	Parse func(Payload) *Hook
	// Sent reports whether a payload is this agent's, though it came through Claude Code's hooks. It may be nil.
	Sent func(data []byte) bool
	// Hides reports whether this process is in the agent's sandbox, where what is written to a folder is lost. It may be nil.
	Hides func(folder string) bool

	// Tail returns what a transcript has gained since the cursor, and moves the cursor. It may be nil.
	Tail func(path string, cursor *pb.Cursor, ofSubagent bool) []event.Reading
	// Window reads the evidence on a context's size.
	Window func(*pb.Context, *detectors.Settings) Window
	// ModelWindows reads what the agent's settings files say of compaction, given its own folder and a project's root. It may be nil.
	ModelWindows func(dir, root string) []detectors.ModelWindow

	// Instructions names the instruction files that it reads.
	Instructions instructions.Files

	Environment Environment
	// Variables returns a pointer to a new struct, whose env tags declare the agent's own settings. It may be nil.
	Variables func() any
	// VariableFiles is nil for an agent whose hooks get no variables from a project.
	VariableFiles *VariableFiles
	Guarded       Guarded
	// HookFiles are where install puts our hooks.
	HookFiles Levels
	// InstalledIn has parts of the paths that its program runs from under another name.
	InstalledIn []string
}

// Abilities are what an agent does with a hook's reply. The engine never relies on one that is missing.
type Abilities struct {
	// Ask brings up a prompt. Without it a call is refused, and the person can allow it.
	Ask bool
	// SendBack has the model go on when a hook speaks at a Stop. Without it only the person is told.
	SendBack bool
	// EndTurn stops the model along with a refusal. Without it a runaway is only refused, and the person is told.
	EndTurn bool
	// CallIDs says that a call's events carry an id. Without it the engine makes one up, and Event.Digest must
	// tell two deliveries of one event from two calls that are alike.
	CallIDs bool
	// OnlyRefusals says that before a call nothing else reaches the model. The engine keeps a warning for the next result.
	OnlyRefusals bool
}

// Event is one of an agent's hook events.
type Event struct {
	Name string
	Kind event.Kind
	// Batch marks an event that reports the ends of several calls.
	Batch bool
	// MaxTimeout, if set, is the longest timeout that the agent allows for it, in the agent's own unit.
	MaxTimeout float64
}

// Events is an agent's table of events.
type Events []Event

// Kind is zero for a name that is not in the table.
func (all Events) Kind(name string) event.Kind {
	for _, known := range all {
		if known.Name == name {
			return known.Kind
		}
	}
	return 0
}

// Gate names the event that comes before a tool call.
func (all Events) Gate() string {
	return all[slices.IndexFunc(all, func(known Event) bool { return known.Kind == event.BeforeCall })].Name
}

// Payload is a hook's input.
type Payload struct {
	Data []byte
	Cut  pb.Cut
	Time time.Time
	// AgentDir is the agent's own folder. It may be empty.
	AgentDir string
}

// Hook is one event, with the way to answer it.
type Hook struct {
	Event event.Event
	// Reply writes findings in the agent's terms. At most one of them stops the call, and at most one has a Rewrite.
	Reply func([]detectors.Finding) []byte
	// StartDir is set if Event.Dir is only the folder that the model chose for one call, which must not choose the project and its policy.
	// It looks up where the session began, and is called only if no prompt event has given that folder.
	StartDir func() string
}

// Window is the size of a context. Zero fields are not known.
type Window struct {
	Size int64
	// CompactsAt is the use at which the agent compacts by itself.
	CompactsAt int64
	// Guessed says that the agent may choose another point, so CompactsAt is not to be quoted.
	Guessed bool
}

// Environment names the variables that an agent sets or obeys.
type Environment struct {
	// Project names the folder that the session started in. It may be empty.
	Project string
	// Folder moves the agent's own folder from DefaultFolder, which is below the home.
	Folder, DefaultFolder string
	// InConfigHome says that XDG_CONFIG_HOME, if it is set, holds the folder.
	InConfigHome bool
	// Home stands in for the home, for this agent alone. It may be empty.
	Home string
	// Process has the number of the agent's process, for its hooks. It may be empty.
	Process string
	// Marker is set for the commands that the agent runs.
	Marker string
}

// Dir is the folder of the agent's settings and history.
func (a *Agent) Dir(environment map[string]string, home string) string {
	if config := environment[envvar.ConfigHome]; a.Environment.InConfigHome && filepath.IsAbs(config) {
		return filepath.Join(config, filepath.Base(a.Environment.DefaultFolder))
	}
	home = cmp.Or(environment[a.Environment.Home], home)
	return filepath.Clean(cmp.Or(environment[a.Environment.Folder], filepath.Join(home, a.Environment.DefaultFolder)))
}

var interpreters = textutil.Set("node bun sh bash")

// IsProcess reports whether a process's first words are those of the agent. An interpreter may be running it.
func (a *Agent) IsProcess(words []string) bool {
	if len(words) > 1 && interpreters[filepath.Base(words[0])] {
		words = words[1:]
	}
	return len(words) > 0 && (strings.TrimSuffix(filepath.Base(words[0]), ".exe") == a.Name || textutil.Mentions(words[0], a.InstalledIn...))
}
