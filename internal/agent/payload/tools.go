package payload

import (
	"crypto/sha256"
	"maps"
	"slices"

	"guardrails/internal/effects"
	"guardrails/internal/event"
)

// Tools is an agent's table of its own tools.
type Tools struct {
	Actions map[string]event.Action
	// Incidental arguments don't change what a call does.
	Incidental map[string]bool

	// The rest name the arguments that hold each part of an operation. Of several, the first that has a text is used.

	Dir, File, Content       []string
	Old, New                 []string
	SearchPath, Glob, Target []string
	Prompt                   []string
	ReplaceAll               string
}

// Operation reads a call's arguments.
func (t *Tools) Operation(action event.Action, in Input) event.Operation {
	op := event.Operation{Action: action}
	switch action {
	case event.Shell:
		op.Command, op.Dir = in.Text("command"), in.Text(t.Dir...)
	case event.Read:
		op.Path = in.Text(t.File...)
	case event.Write:
		op.Path, op.Text = in.Text(t.File...), in.Text(t.Content...)
	case event.Edit:
		op.Path, op.Edits = in.Text(t.File...), []effects.Replacement{t.Replacement(in)}
	case event.Search, event.List:
		op.Path, op.Pattern = in.Text(t.SearchPath...), in.Text("pattern")
		if glob := in.Text(t.Glob...); glob != "" {
			op.Globs = []string{glob}
		}
		op.ShowsContent = in.Text("output_mode") == "content"
	case event.Fetch, event.External:
		op.Target = in.Text(t.Target...)
	case event.Delegate, event.Plan:
		op.Text = in.Text(t.Prompt...)
	default:
	}
	return op
}

// Replacement reads the arguments of one edit.
func (t *Tools) Replacement(in Input) effects.Replacement {
	return effects.Replacement{Old: in.Text(t.Old...), New: in.Text(t.New...), All: t.ReplaceAll != "" && in.Flag(t.ReplaceAll)}
}

// IsKnown reports whether an action is that of one of the agent's own tools, whose arguments are known.
func IsKnown(action event.Action) bool { return action != event.Other && action != event.External }

// Call returns a call that does some operations. Stored grants depend on the form of its digest.
// For a known tool that leaves out the incidental arguments, and those that are false, which is every such tool's default.
func (t *Tools) Call(id, tool string, isKnown bool, in Input, operations ...event.Operation) event.Call {
	call := event.Call{ID: Identifier(id), Tool: Identifier(tool), Operations: operations, Arguments: in.Arguments}
	digest := sha256.New()
	digest.Write([]byte(tool))
	for _, name := range slices.Sorted(maps.Keys(in)) {
		if !isKnown || !t.Incidental[name] && string(in[name]) != "false" {
			digest.Write([]byte("\x00" + name + "\x00"))
			digest.Write(in[name])
		}
	}
	digest.Sum(call.Input[:0])
	return call
}
