// Package claims sends the model back when it says that the tests pass or a step was done, and its own work says otherwise.
package claims

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/claims/checks"
	"guardrails/detectors/claims/wording"
	"guardrails/detectors/claims/worklog"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Unverified reads the message that ends a turn.
var Unverified = &detectors.Detector{
	Name: detectors.UnverifiedClaim, Doc: "The model says that the tests pass or a step worked, and the record says otherwise.",
	Switchable: true, Events: []event.Kind{event.Stop}, Needs: []*detectors.Detector{worklog.Keeper}, Run: checkClaim,
}

func checkClaim(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	log, message := worklog.Of(pass.Session), pass.Event.Text
	failedTests, failedSteps := log.LastTests, log.FailedSteps
	if !log.FailedThisTurn {
		failedTests = nil
	}
	log.FailedThisTurn, log.FailedSteps = false, nil
	if pass.Event.Continued {
		return nil
	}
	finding := cmp.Or(refutedTests(message, failedTests), refutedStep(message, failedSteps), staleClaim(message, log))
	if finding == nil || !log.Speak(detectors.UnverifiedClaim) {
		return nil
	}
	log.Untested = nil
	return []detectors.Finding{*finding}
}

func refutedTests(message string, failed *pb.CheckRun) *detectors.Finding {
	if failed == nil {
		return nil
	}
	for _, claim := range wording.TestClaims(message) {
		if covers(claim, failed) && !wording.AdmitsFailedTests(message) {
			return refute(claim, "the tests", failed)
		}
	}
	return nil
}

func refutedStep(message string, failures []*pb.CheckRun) *detectors.Finding {
	for _, failed := range slices.Backward(failures) {
		step := cmp.Or(checks.StepNamed(failed.Step), checks.Other(failed.Names))
		if claims := wording.StepClaims(message, step); len(claims) > 0 {
			return refute(claims[0], "the "+cmp.Or(step.Name, "command"), failed)
		}
	}
	return nil
}

func refute(claim wording.Claim, what string, failed *pb.CheckRun) *detectors.Finding {
	return sendBack(claim,
		"the last run of "+what+" in this turn failed.\n  "+failed.Command+"\n  "+failed.Failure+
			"\nRun it again and read the result, or say plainly what still fails.",
		"the model reported success, but the last run of "+what+" failed.")
}

// covers reports whether a claim takes in the tests that failed. One about some tests does only if it names them.
func covers(claim wording.Claim, run *pb.CheckRun) bool {
	if len(claim.Scope) == 0 {
		return claim.Count == 0 || int64(claim.Count) >= run.Passed
	}
	failed := strings.ToLower(run.Command + " " + run.Failure + " " + strings.Join(run.Names, " "))
	return !slices.ContainsFunc(claim.Scope, func(word string) bool { return !strings.Contains(failed, word) })
}

func staleClaim(message string, log *worklog.Log) *detectors.Finding {
	if len(log.Untested) == 0 {
		return nil
	}
	for _, claim := range wording.TestClaims(message) {
		// Some tests may have been run before an edit that had nothing to do with them.
		isLimited := !claim.IsBroad() && log.LastTests != nil
		if !claim.NamesTests || isLimited || wording.AdmitsNotRun(message) {
			continue
		}
		return sendBack(claim,
			"no tests have run since you edited "+textutil.Some(log.Untested, 3)+
				".\nRun them and read the result, or say plainly that you have not.",
			"the model said that the tests pass, but ran none after its last edit.")
	}
	return nil
}

func sendBack(claim wording.Claim, evidence, notice string) *detectors.Finding {
	return &detectors.Finding{
		Signal: detectors.UnverifiedClaim, Verdict: detectors.Warn,
		Message: "UNVERIFIED CLAIM: you wrote \"" + secrets.Excerpt(claim.Sentence, 160) + "\", but " + evidence,
		Notice:  notice, SentBack: " It was sent back to check.",
	}
}
