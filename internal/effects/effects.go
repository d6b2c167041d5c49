// Package effects describes what a tool call does. Resolvers produce effects; impact, rules and detectors read them.
package effects

import (
	"strings"

	"guardrails/internal/secrets"
)

// Effect is one thing that a call would do.
type Effect struct {
	// What is one of the types in kinds.go.
	What What
	// Target is zero for an effect that has no path.
	Target
	Origin Origin
	// Remote effects happen on another host or in a container, so their paths are not ours.
	Remote bool
}

// Origin is the part of a command or script that has an effect.
type Origin struct {
	Text string
	// File and Line are set inside a script.
	File string
	Line int
	// Trusted says that the project committed this step, and that the agent supplied no part of it.
	Trusted bool
	// InLoop says that it is one round of a loop.
	InLoop bool
	// Detached says that the shell does not wait for it, as after `&`.
	Detached bool
}

// Is reports whether an effect is of one kind.
func Is[Kind What](e *Effect) bool {
	_, ok := e.What.(Kind)
	return ok
}

// ChangesPath reports whether the effect writes, moves, deletes or changes the mode of its target.
func (e *Effect) ChangesPath() bool {
	switch e.What.(type) {
	case Write, Move, Delete, Permit:
		return true
	}
	return false
}

// DeletesWholeTree reports whether the effect deletes a known path with all that is below it.
func (e *Effect) DeletesWholeTree() bool {
	return Is[Delete](e) && e.Recursive && e.Filter == nil && e.Unknown == ""
}

// Runs returns the programs that some effects start, in order.
func Runs(all []Effect) []Run {
	var runs []Run
	for i := range all {
		if run, ok := all[i].What.(Run); ok {
			runs = append(runs, run)
		}
	}
	return runs
}

func (e Effect) String() string {
	verb, details := e.What.describe()
	words := []string{verb}
	if e.Remote {
		words = append(words, "(remote)")
	}
	if e.Recursive {
		words = append(words, "recursively")
	}
	for _, word := range append([]string{e.Path}, details...) {
		if word != "" {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// Paths returns the paths on this machine that some effects name.
func Paths(all []Effect) []string {
	var paths []string
	for i := range all {
		if all[i].Path != "" && !all[i].Remote {
			paths = append(paths, all[i].Path)
		}
	}
	return paths
}

// Excerpt is secrets.Excerpt for a part of a call with these effects. It also masks the call's Secrets,
// wherever they stand in the text, as in P=word; mysql -p"$P".
func Excerpt(all []Effect, text string, limit int) string {
	return secrets.ExcerptWithout(Secrets(all), text, limit)
}

// Secrets are the values that a call treats as secret: it hands them to a program as a password, writes them
// to a credential file, keeps them in a secret's variable, or logs in with them.
func Secrets(all []Effect) []string {
	var values []string
	for i := range all {
		switch what := all[i].What.(type) {
		case Run:
			values = append(values, secrets.Given(what.Program, what.Args, what.Input)...)
		case Write:
			values = append(values, secrets.Written(all[i].Path, what.Content+what.Program)...)
		case SetVariable:
			if secrets.IsSecret(what.Name, what.Value) {
				values = append(values, secrets.Among(what.Value)...)
			}
		case Transmit:
			if what.Login {
				values = append(values, secrets.Among(what.Text)...)
			}
		}
	}
	return values
}
