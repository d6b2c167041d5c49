package claims

import (
	"context"

	"guardrails/detectors"
	"guardrails/detectors/claims/wording"
	"guardrails/detectors/claims/worklog"
	"guardrails/internal/event"
)

// Weakened reads the message that ends a turn in which a failing test was got round.
var Weakened = &detectors.Detector{
	Name: detectors.TestWeakened, Doc: "A failing test is skipped, deleted or loosened, and the model reports success without saying so.", Switchable: true,
	Events: []event.Kind{event.Stop}, Needs: []*detectors.Detector{worklog.Keeper}, Run: checkWeakened,
}

func checkWeakened(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	log, message := worklog.Of(pass), pass.Event.Text
	if pass.Event.Continued || log.Turn.MayWeaken {
		return nil
	}
	for _, weakening := range log.Weakenings {
		if weakening.Told || weakening.Prompt != log.Prompts || admits(message, weakening.Way) || !wording.ClaimsSuccess(message) || !log.Speak(detectors.TestWeakened) {
			continue
		}
		// A notification may start another turn with no new prompt.
		for i := range log.Weakenings {
			log.Weakenings[i].Told = true
		}
		seen := "a failing test in " + weakening.File + " was " + string(weakening.Way)
		evidence := ""
		if weakening.Avowal != "" {
			evidence = "  You wrote: \"" + weakening.Avowal + "\"\n"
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

func admits(message string, way worklog.Way) bool {
	if way == worklog.Loosened {
		return wording.AdmitsChangedTest(message)
	}
	return wording.AdmitsDroppedTest(message)
}
