package agent

import (
	"regexp"
	"sync"

	"guardrails/internal/effects"
	pb "guardrails/proto/guardrails/v1"
)

// Guarded says how an agent's hooks could be switched off, for the rule guard-tamper.
type Guarded struct {
	// Files lists the files that may wire the hooks, given the agent's own folder and a project's root.
	Files func(dir, root string) []string
	// IsSettings reports whether a path is a file that the agent reads its settings from, in any project.
	IsSettings func(name, dir string) bool
	// Wiring describes each of our hooks in the text of such a file.
	Wiring func(text string) []string
	// Switches finds the settings in a text that keep hooks from running.
	Switches func(text string) []string
	// Commands are the ways to start the agent without its hooks.
	Commands effects.Uses
	// Trusting are the ways to start it that trust a folder or a hook for the person.
	Trusting effects.Uses
	// OwnFile is a file that holds nothing but our hooks, below the agent's own folder. It may be empty.
	OwnFile string

	// The rest may be nil.

	// SkipsHooks knows the ways to start it that no pattern can describe.
	SkipsHooks func(effects.Run) bool
	// Assignments finds, in a text, the variables that are set to switch hooks off or to grant trust.
	Assignments func(text string) []string
	// Plugins lists the enabled plugins that wire our hooks. For a missing file, read returns "".
	Plugins func(read func(name string) string, dir, root string) []Plugin
	// Lapse says why the settings, as they are now, would not run our hooks. It returns nil if they would.
	Lapse func(Site) *pb.Problem
}

// Plugin is one of an agent's plugins that wires our hooks.
type Plugin struct {
	ID string
	// Hooks describes each of ours, and Files are those that it can't do without.
	Hooks, Files []string
	// Commands disable or remove it.
	Commands effects.Uses
}

// Finder returns a function that finds each match of some patterns in a text, for Guarded. They are compiled at its first use.
func Finder(patterns ...string) func(text string) []string {
	compiled := sync.OnceValue(func() (all []*regexp.Regexp) {
		for _, pattern := range patterns {
			all = append(all, regexp.MustCompile(pattern))
		}
		return all
	})
	return func(text string) (found []string) {
		for _, pattern := range compiled() {
			found = append(found, pattern.FindAllString(text, -1)...)
		}
		return found
	}
}
