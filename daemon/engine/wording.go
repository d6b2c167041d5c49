package engine

import (
	"cmp"
	"fmt"

	"guardrails/detectors"
	"guardrails/detectors/hallucination/repeats"
	"guardrails/detectors/mechanics"
)

const noOtherRoute = "do not reach the same end by another command, script or tool"

// explain words a decision for the model and the person. files is the sentence on the files that were saved, or "".
func (s *scope) explain(d *decision, databases savedDatabases, files string, repeated bool) []detectors.Finding {
	undo := databases.undo + files
	if d.ruling == lifted && !s.paused && undo != "" && !repeated {
		return []detectors.Finding{{Verdict: detectors.Warn, Notice: "allowed." + undo}}
	}
	if !d.stops() {
		return nil
	}
	finding := d.finding
	if d.noUndo && !databases.hasCopy {
		finding.Notice += " There is no undo."
	}
	if databases.isUncovered {
		finding.Notice = cmp.Or(finding.Notice, finding.Message) + " To keep copies of a local database, run guardrailsctl db add."
	}
	if s.Event.Unreadable == "" && !d.once {
		s.addWaysOut(&finding, undo, d.id)
	}
	if d.halts {
		finding.Halt = haltReason(d)
	} else if d.runaway {
		return []detectors.Finding{finding, pleaseInterrupt}
	}
	return []detectors.Finding{finding}
}

// addWaysOut tells both readers of the undo. A prompt has a Yes of its own, so it does not mention allow.
func (s *scope) addWaysOut(finding *detectors.Finding, undo, id string) {
	finding.Notice = cmp.Or(finding.Notice, finding.Message) + undo
	finding.Message += undo
	if finding.Verdict == detectors.Ask {
		finding.Message += " If this is not approved, " + noOtherRoute + "."
	}
	if s.grants == nil {
		return
	}
	finding.Message += " The person can lift this with: guardrailsctl allow " + id
	if finding.Verdict == detectors.Deny {
		finding.Notice += " It was refused. To let it through: guardrailsctl allow " + id
	}
}

// whyNobodyIsAsked is for the model, when an ask has become a refusal.
func whyNobodyIsAsked(unattended bool) string {
	if unattended {
		return " Nobody is here to ask, so it is refused: " + noOtherRoute + ". Leave this step, and mention it when you finish."
	}
	return " No prompt can be shown here, so it is refused: " + noOtherRoute + ". Ask the person."
}

// adviceAfterNo gives the model the safer way for a call that the person declined.
func adviceAfterNo(advice string) []detectors.Finding {
	if advice == "" {
		return nil
	}
	message := "This call was not approved: " + advice + " Unless the person now says otherwise, " + noOtherRoute + "."
	return []detectors.Finding{{Verdict: detectors.Warn, Message: message}}
}

// pleaseInterrupt replaces a halt, under an agent whose turn no hook can end.
var pleaseInterrupt = detectors.Finding{
	Verdict: detectors.Warn, Notice: "the agent keeps repeating a call that is refused. Interrupt it.",
}

func haltReason(d *decision) string {
	const text = "Guardrails [%s] ended the turn: the agent kept repeating `%s`, and was refused %d times. " +
		"Send a new prompt to go on, or let the call run with: guardrailsctl allow %s"
	return fmt.Sprintf(text, mechanics.Runaway, d.summary, repeats.MaxRefusals, d.id)
}
