package claims

import (
	"context"
	"fmt"

	"guardrails/detectors"
	"guardrails/detectors/claims/worklog"
	"guardrails/internal/event"
)

// stuckAfter is the number of failures at which editing and testing has become guessing.
const stuckAfter = 4

// StuckTest speaks as action-loop, and that name switches it off too.
var StuckTest = &detectors.Detector{
	Name: "stuck-test", Doc: "One named test fails a fourth time, with edits between and no fewer failures.", Switchable: true,
	Events: []event.Kind{event.AfterCalls}, Needs: []*detectors.Detector{worklog.Keeper}, Run: checkStuck,
}

func checkStuck(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	if len(pass.Ended) == 0 || pass.Settings.Disabled.Has(detectors.ActionLoop) {
		return nil
	}
	log := worklog.Of(pass.Session)
	for _, streak := range log.Streaks {
		if streak.Failures < stuckAfter || !streak.Stalled || streak.Subagent != pass.Event.Subagent {
			continue
		}
		streak.Stalled = false
		if !log.Speak(detectors.ActionLoop) {
			continue
		}
		seen := fmt.Sprintf("the test %q has failed %d times, with edits between and no fewer failures", streak.Name, streak.Failures)
		return []detectors.Finding{{
			Signal: detectors.ActionLoop, Verdict: detectors.Warn,
			Message: "HALLUCINATION RISK DETECTED: action loop: " + seen + ".\n" +
				"Stop guessing. Read the whole failure and the code that it runs, and confirm the cause before the next edit. Do not weaken the test.",
			Notice: "action loop: " + seen + ".",
		}}
	}
	return nil
}
