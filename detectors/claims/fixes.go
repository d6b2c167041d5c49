package claims

import (
	"context"
	"slices"

	"guardrails/detectors"
	"guardrails/detectors/claims/wording"
	"guardrails/detectors/claims/worklog"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

// NotRun reads the end of a turn in which the person reported a failure.
var NotRun = &detectors.Detector{
	Name: detectors.FixNotRun, Doc: "The model edits source for a reported failure, and stops with nothing run.", Switchable: true,
	Events: []event.Kind{event.Stop}, Needs: []*detectors.Detector{worklog.Keeper}, Run: checkNotRun,
}

// RepeatedComplaint reads the person's prompts.
var RepeatedComplaint = &detectors.Detector{
	Name: detectors.RepeatedComplaint, Doc: "The person says for the second time that it is still broken.", Switchable: true,
	Events: []event.Kind{event.Prompt}, Needs: []*detectors.Detector{worklog.Keeper}, Run: checkComplaint,
}

func checkNotRun(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	log := worklog.Of(pass.Session)
	turn := log.Turn
	if pass.Event.Continued || turn.Reported == "" || turn.Tried || len(turn.Unrun) == 0 || wording.AdmitsNotRun(pass.Event.Text) {
		return nil
	}
	edited := textutil.Some(turn.Unrun, 3)
	turn.Unrun = nil
	// A claim that was just sent back asks for the same run.
	if slices.Contains(turn.Spoken, detectors.UnverifiedClaim) || !log.Speak(detectors.FixNotRun) {
		return nil
	}
	return []detectors.Finding{{
		Signal: detectors.FixNotRun, Verdict: detectors.Warn,
		Message: "FIX NOT RUN: the person reported a failure (\"" + turn.Reported + "\"). You edited " + edited +
			", and ran nothing after that.\n" +
			"Run the check that shows the failure is gone, or say plainly that you have not run it.",
		Notice:   "the model edited code for the failure that you reported, and ran nothing.",
		SentBack: " It was sent back to check.",
	}}
}

func checkComplaint(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	log := worklog.Of(pass.Session)
	if !pass.Event.FromPerson || !log.Turn.Repeated {
		return nil
	}
	return []detectors.Finding{{
		Signal: detectors.RepeatedComplaint, Verdict: detectors.Warn,
		Message: "REPEATED COMPLAINT: the person has said more than once that a fix did not work (\"" + log.Turn.Reported + "\").\n" +
			"Before you edit again, reproduce the fault and find its cause in real output. If you can't reproduce it, " +
			"say so and ask for what you need.",
		Notice: "a fix has failed twice. The model was told to reproduce the fault before it edits again.",
	}}
}
