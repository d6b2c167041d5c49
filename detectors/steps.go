package detectors

import (
	"slices"

	"guardrails/internal/effects"
	"guardrails/internal/event"
)

// OwnSteps returns the effects that a call spells out itself, without those inside the scripts, make targets
// and package scripts that it runs. The agent ran `make test` once: it did not choose what the recipe runs or writes.
func OwnSteps(call *event.Call) []effects.Effect {
	inScript := func(e effects.Effect) bool { return e.Origin.File != "" }
	if !slices.ContainsFunc(call.Effects, inScript) {
		return call.Effects
	}
	return slices.DeleteFunc(slices.Clone(call.Effects), inScript)
}
