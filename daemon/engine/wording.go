package engine

import (
	"cmp"
	"slices"

	"guardrails/detectors"
	"guardrails/internal/event"
)

const noOtherRoute = "do not reach the same end by another command, script or tool"

// whyNobodyIsAsked is for the model, when an ask has become a refusal.
func (g gate) whyNobodyIsAsked() string {
	if g.Config.Unattended {
		return " Nobody is here to ask, so it is refused: " + noOtherRoute + ". Leave this step, and mention it when you finish."
	}
	return " No prompt can be shown here, so it is refused: " + noOtherRoute + ". Ask the person."
}

// addWaysOut tells both readers of the undo. A prompt has a Yes of its own, so it does not mention allow.
func (g gate) addWaysOut(finding *detectors.Finding, undo, id string) {
	if finding.Verdict == detectors.Ask {
		g.With(func(pass *detectors.Pass) { *openQuestion(pass) = question{g.Event.Calls[0].ID, finding.Message} })
	}
	finding.Notice = cmp.Or(finding.Notice, finding.Message) + undo
	finding.Message += undo
	if finding.Verdict == detectors.Ask {
		finding.Message += " If this is not approved, " + noOtherRoute + "."
	}
	if g.Grants == nil {
		return
	}
	finding.Message += " The person can lift this with: guardrailsctl allow " + id
	if finding.Verdict == detectors.Deny {
		finding.Notice += " It was refused. To let it through: guardrailsctl allow " + id
	}
}

// question is the latest prompt, until an event reports its call.
type question struct{ CallID, Message string }

func openQuestion(pass *detectors.Pass) *question {
	return detectors.Recall[question](pass, "question")
}

// adviceAfterNo gives the safer way with the person's next message. A No ends the turn, and drops what the hook told the model.
func (h *handling) adviceAfterNo() []detectors.Finding {
	if h.Event.Kind != event.Prompt && h.Event.Kind != event.AfterCalls {
		return nil
	}
	var findings []detectors.Finding
	h.With(func(pass *detectors.Pass) {
		open := openQuestion(pass)
		isReported := slices.ContainsFunc(h.Event.Calls, func(call event.Call) bool { return call.ID == open.CallID })
		isDeclined := open.Message != "" && h.Event.Kind == event.Prompt && h.Event.FromPerson
		if isDeclined {
			message := "This call was not approved: " + open.Message + " Unless the person now says otherwise, " + noOtherRoute + "."
			findings = append(findings, detectors.Finding{Verdict: detectors.Warn, Message: message})
		}
		if isReported || isDeclined {
			*open = question{}
		}
	})
	return findings
}
