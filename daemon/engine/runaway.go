package engine

import (
	"fmt"
	"slices"

	"guardrails/detectors"
	"guardrails/detectors/hallucination/repeats"
	"guardrails/detectors/mechanics"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

// repeatsOf is how often the call that is about to run has run already, to no effect.
func (s *Session) repeatsOf(ev *event.Event) (count int) {
	s.locked(func(state *pb.Session) {
		agent := state.GetMain()
		if ev.Subagent != "" {
			agent = state.GetSubagents()[ev.Subagent]
		}
		count = repeats.Count(agent, &ev.Calls[0])
	})
	return count
}

// isRefusedTooOften counts the refusals of a runaway, and reports whether this stop is one too many.
// A headless agent refuses an ask by itself, which shows only when the call comes again without having run.
func (g gate) isRefusedTooOften(decided ruling) bool {
	if !decided.stops() || !slices.Contains(g.judged.Objections, mechanics.Runaway) {
		return false
	}
	var refusals int
	g.With(func(pass *detectors.Pass) { refusals = repeats.Refuse(pass.Agent, g.Event.Calls[0].ID) })
	if decided == asks {
		refusals--
	}
	return refusals >= repeats.MaxRefusals
}

// pleaseInterrupt stands in for a halt, under an agent whose turn no hook can end.
var pleaseInterrupt = detectors.Finding{Verdict: detectors.Warn, Notice: "the agent keeps repeating a call that is refused. Interrupt it."}

func haltReason(summary, decisionID string) string {
	return fmt.Sprintf("Guardrails [%s] ended the turn: the agent kept repeating `%s`, and was refused %d times. "+
		"Send a new prompt to go on, or let the call run with: guardrailsctl allow %s", mechanics.Runaway, summary, repeats.MaxRefusals, decisionID)
}
