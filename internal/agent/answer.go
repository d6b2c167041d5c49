package agent

import (
	"cmp"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/text/textutil"
)

// Answer is findings sorted by who gets them. An adapter only has to write it in its agent's format.
type Answer struct {
	// Verdict is Ask or Deny if the call is stopped.
	Verdict detectors.Verdict
	// Prompt and Reason say why, to the person and to the model.
	Prompt, Reason string
	// Halt, if set, ends the turn along with a Deny, and tells the person why.
	Halt string
	// Context is for the model, and Notice for the person. Alert is a notice for the desktop.
	Context, Notice, Alert string
	Rewrite                func(string) string
}

// maxContext is how much text for the model is known to arrive whole.
const maxContext = 9000

// NewAnswer sorts the findings that the engine returned.
func NewAnswer(findings []detectors.Finding) Answer {
	var answer Answer
	var messages, notices []string
	for _, finding := range findings {
		if finding.Verdict >= detectors.Ask {
			answer.Verdict, answer.Halt = finding.Verdict, finding.Halt
			answer.Prompt, answer.Reason = cmp.Or(finding.Notice, finding.Message), finding.Message
			// The model never sees a prompt, and hears nothing after a No.
			if finding.Verdict == detectors.Ask && answer.Prompt != answer.Reason {
				messages = append(messages, answer.Reason)
			}
			continue
		}
		if finding.Message != "" {
			messages = append(messages, finding.Message)
		}
		if finding.Notice != "" {
			notices = append(notices, textutil.Line(finding.Notice, 400))
		}
		if finding.Urgent {
			answer.Alert = "Guardrails: " + textutil.Line(finding.Notice, 200)
		}
		if finding.Rewrite != nil {
			answer.Rewrite = finding.Rewrite
		}
	}
	if len(notices) > 0 {
		answer.Notice = "Guardrails: " + strings.Join(notices, " ")
	}
	context := strings.Join(messages, "\n\n")
	answer.Context = strings.ToValidUTF8(context[:min(len(context), maxContext)], "")
	return answer
}

// NoticeWithRefusal is the Notice for an agent that shows the person little or nothing of why a call was refused.
func (a Answer) NoticeWithRefusal() string {
	if a.Verdict != detectors.Deny {
		return a.Notice
	}
	return strings.TrimSpace(a.Prompt + " " + a.Notice)
}
