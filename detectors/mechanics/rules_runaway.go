package mechanics

import (
	"fmt"

	"guardrails/detectors"
	"guardrails/detectors/hallucination/repeats"
	"guardrails/internal/effects"
)

// Runaway is the id of the rule whose refusals can end a turn.
const Runaway = "runaway"

var runawayRule = &Rule{
	ID: Runaway, Verdict: detectors.Ask,
	Doc: "A call that has run eight times with the same result and no progress between. " +
		"[Three refusals end the turn](detectors.md#runaways). " +
		"In the examples, `After` says how often the command has just failed.",
	Safer:  "Running it again will not help: change something first, or stop and say what is in the way.",
	Hits:   []string{"After 8 npm test", "After 8 git push origin main"},
	Misses: []string{"After 7 npm test", "After 20 ./jobctl status 7", "After 20 sleep 5; curl localhost:3000"},
}

// runawayHits is about the whole call, whatever its effects.
func (t *evaluation) runawayHits() []hit {
	verdict := t.Policy.VerdictOf(runawayRule)
	if t.Repeats < repeats.Limit || verdict == detectors.Silent {
		return nil
	}
	whole := &effects.Effect{What: effects.Invoke{Tool: t.Call.Tool}}
	whole.Origin.Text = t.Call.First().Command
	what := fmt.Sprintf("has run %d times with the same result", t.Repeats)
	return []hit{{rule: runawayRule, verdict: verdict, effect: whole, what: what, stakes: []string{Runaway}}}
}
