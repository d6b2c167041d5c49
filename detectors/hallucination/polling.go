package hallucination

import (
	"fmt"

	"guardrails/detectors"
	"guardrails/detectors/hallucination/repeats"
	"guardrails/internal/text/phrase"
)

// elapsed is the age that a poll prints, which changes when nothing else does.
var elapsed = phrase.Lazy(` *(?:\d+(?::\d\d)+|(?:\d+(?:\.\d+)? ?(?:ms|[smhd]|(?:sec|second|min|minute|hour)s?))+\b)`)

// longWait tells the person, once, of polling that has long brought nothing new.
func (w window) longWait() []detectors.Finding {
	counter, calls := w.pass.Agent.GetRepeats(), w.pass.Agent.GetWindow()
	last := calls[len(calls)-1]
	if !last.GetPolls() || counter.GetUnchanged() < repeats.PollLimit || counter.WaitReported {
		return nil
	}
	counter.WaitReported = true
	return []detectors.Finding{{
		Signal: detectors.ActionLoop, Verdict: detectors.Warn, Urgent: true,
		Notice: fmt.Sprintf("the agent has polled for %d calls with no change, and may need you: %s", counter.Unchanged, describe(last)),
	}}
}
