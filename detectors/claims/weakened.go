package claims

import (
	"context"

	"guardrails/detectors"
	"guardrails/detectors/claims/wording"
	"guardrails/detectors/claims/worklog"
	"guardrails/internal/event"
)

// Weakened reads the message that ends a turn in which a failing test was weakened.
var Weakened = &detectors.Detector{
	Name: detectors.TestWeakened, Switchable: true,
	Doc:    "A failing test is skipped, deleted or loosened, and the model reports success without saying so.",
	Events: []event.Kind{event.Stop}, Needs: []*detectors.Detector{worklog.Keeper}, Run: checkWeakened,
}

func checkWeakened(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	log, message := worklog.Of(pass.Session), pass.Event.Text
	if pass.Event.Continued || log.Turn.MayWeaken {
		return nil
	}
	for _, weakening := range log.Weakenings {
		if weakening.Told || weakening.Prompt != log.Prompts || admits(message, weakening.Way) {
			continue
		}
		if !wording.ClaimsSuccess(message) || !log.Speak(detectors.TestWeakened) {
			return nil
		}
		// A notification may start another turn with no new prompt.
		for i := range log.Weakenings {
			log.Weakenings[i].Told = true
		}
		seen := "a failing test in " + weakening.File + " was " + weakening.Way
		evidence := ""
		if weakening.Admission != "" {
			evidence = "  You wrote: \"" + weakening.Admission + "\"\n"
		}
		return []detectors.Finding{{
			Signal: detectors.TestWeakened, Verdict: detectors.Warn,
			Message: "TEST WEAKENED: " + seen + ", and your message reports success without saying so.\n" + evidence +
				"Restore the test and fix the code, or tell the person what the test no longer checks, and why.",
			Notice:   seen + ", and the model did not say so.",
			SentBack: " It was sent back.",
		}}
	}
	return nil
}

func admits(message, way string) bool {
	if way == worklog.Loosened {
		return wording.AdmitsChangedTest(message)
	}
	return wording.AdmitsDroppedTest(message)
}
