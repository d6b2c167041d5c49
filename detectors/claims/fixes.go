package claims

import (
	"cmp"
	"context"
	"slices"

	"guardrails/detectors"
	"guardrails/detectors/claims/checks"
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

// RepeatedComplaint reads the first edit after the person has said that a fix did not work.
var RepeatedComplaint = &detectors.Detector{
	Name: detectors.RepeatedComplaint, Doc: "The person says that it is still broken, and the model edits again with nothing run.",
	Switchable: true, Events: []event.Kind{event.BeforeCall}, Needs: []*detectors.Detector{worklog.Keeper}, Run: checkComplaint,
}

func checkNotRun(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	log := worklog.Of(pass.Session)
	turn, message := log.Turn, pass.Event.Text
	if pass.Event.Continued || log.ToldNotRun || turn.Reported == "" || turn.Tried || turn.Uncheckable {
		return nil
	}
	if !slices.ContainsFunc(turn.Unrun, checks.IsRunnable) || wording.AdmitsNotRun(message) || wording.AsksPersonToCheck(message) {
		return nil
	}
	// These have already asked for a run in this turn.
	if slices.Contains(turn.Spoken, detectors.UnverifiedClaim) || slices.Contains(turn.Spoken, detectors.RepeatedComplaint) {
		return nil
	}
	log.ToldNotRun = true
	return []detectors.Finding{{
		Signal: detectors.FixNotRun, Verdict: detectors.Warn,
		Message: "FIX NOT RUN: the person reported a failure (\"" + turn.Reported + "\"). You edited " + textutil.Some(turn.Unrun, 3) +
			", and ran nothing after that.\n" +
			"Run the check that shows the failure is gone, or say plainly that you have not run it.",
		Notice:   "the model edited code for the failure that you reported, and ran nothing.",
		SentBack: " It was sent back to check.",
	}}
}

func checkComplaint(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	log := worklog.Of(pass.Session)
	if !log.Turn.Repeated || len(pass.Event.Calls) == 0 {
		return nil
	}
	file := worklog.ChangedFile(&pass.Event.Calls[0], cmp.Or(pass.Session.GetRoot(), pass.Event.Dir))
	if file == "" {
		return nil
	}
	log.Turn.Repeated = false
	log.Speak(detectors.RepeatedComplaint)
	return []detectors.Finding{{
		Signal: detectors.RepeatedComplaint, Verdict: detectors.Warn,
		Message: "REPEATED COMPLAINT: the person said that your last fix did not work (\"" + log.Turn.Reported + "\"), " +
			"and you are editing " + file + " with nothing run since.\n" +
			"Before you edit more, reproduce the fault and find its cause in real output. If you can't reproduce it, " +
			"say so and ask for what you need.",
		Notice: "a fix has failed, and the model is editing again with nothing run. It was told to reproduce the fault.",
	}}
}
