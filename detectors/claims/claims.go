// Package claims sends the model back when it says that the tests or the build pass, and its own work says otherwise.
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
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Runs remembers the failed runs of the tests and the build in a turn.
var Runs = &detectors.Detector{
	Name: "check-runs", Doc: "Remembers how the turn's tests and builds ended.",
	Events: []event.Kind{event.Prompt, event.AfterCalls}, Run: track,
}

// Unverified reads the message that ends a turn.
var Unverified = &detectors.Detector{
	Name: detectors.UnverifiedClaim, Doc: "The model says that the tests or the build pass, and nothing backs that.", Switchable: true,
	Events: []event.Kind{event.Stop}, Needs: []*detectors.Detector{Runs, worklog.Keeper}, Run: checkClaim,
}

func track(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	for _, call := range pass.Fresh {
		noteRun(pass, call)
	}
	if pass.Event.Kind == event.Prompt {
		pass.Session.GetMain().FailedChecks = nil
	}
	return nil
}

func checkClaim(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	main, log := pass.Session.GetMain(), worklog.Of(pass)
	failures := main.GetFailedChecks()
	main.FailedChecks = nil
	if pass.Event.Continued {
		return nil
	}
	findings := refutedClaim(pass.Event.Text, failures, log)
	if findings == nil {
		findings = staleClaim(pass.Event.Text, log)
	}
	if findings == nil || !log.Speak(detectors.UnverifiedClaim) {
		return nil
	}
	log.Untested = nil
	return findings
}

func refutedClaim(message string, failures []*pb.FailedCheck, log *worklog.Log) []detectors.Finding {
	for _, failure := range failures {
		kind := failure.GetKind()
		for _, claim := range wording.Claims(message, kind) {
			if kind == checks.Tests && !covers(claim, log.LastTests) || wording.AdmitsFailure(message, kind) {
				continue
			}
			return []detectors.Finding{{
				Signal: detectors.UnverifiedClaim, Verdict: detectors.Warn,
				Message: heading(claim) + "the last run of the " + kind + " in this turn failed.\n  " +
					failure.GetCommand() + "\n  " + failure.GetEvidence() + "\nRun it again and read the result, or say plainly what still fails.",
				Notice:   "the model reported success, but the last run of the " + kind + " failed.",
				SentBack: " It was sent back to check.",
			}}
		}
	}
	return nil
}

// covers reports whether a claim takes in the tests that failed. One about some tests does only if it names them.
func covers(claim wording.Claim, run *worklog.TestRun) bool {
	if run == nil {
		return len(claim.Scope) == 0
	}
	if len(claim.Scope) == 0 {
		return claim.Count == 0 || claim.Count >= run.Result.Passed
	}
	failed := strings.ToLower(run.Command + " " + run.Result.Failure + " " + strings.Join(run.Result.Names, " "))
	return !slices.ContainsFunc(claim.Scope, func(word string) bool { return !strings.Contains(failed, word) })
}

func staleClaim(message string, log *worklog.Log) []detectors.Finding {
	if len(log.Untested) == 0 {
		return nil
	}
	for _, claim := range wording.Claims(message, checks.Tests) {
		// Some tests may have been run before an edit that had nothing to do with them.
		isLimited := !claim.IsBroad() && log.LastTests != nil
		if !claim.NamesTests || isLimited || wording.AdmitsNotRun(message) {
			continue
		}
		return []detectors.Finding{{
			Signal: detectors.UnverifiedClaim, Verdict: detectors.Warn,
			Message:  heading(claim) + "no tests have run since you edited " + textutil.Some(log.Untested, 3) + ".\nRun them and read the result, or say plainly that you have not.",
			Notice:   "the model said that the tests pass, but ran none after its last edit.",
			SentBack: " It was sent back to check.",
		}}
	}
	return nil
}

func heading(claim wording.Claim) string {
	return "UNVERIFIED CLAIM: you wrote \"" + secrets.Excerpt(claim.Sentence, 160) + "\", but "
}

// ranTests knows a runner with any name: by what it prints, or as one that has failed before, whose output may now be cut.
func ranTests(call *event.Call, failures []*pb.FailedCheck) bool {
	task := func(command string) string {
		command, _, _ = strings.Cut(command, "|")
		return strings.TrimSuffix(strings.TrimSpace(command), " 2>&1")
	}
	if slices.ContainsFunc(failures, func(old *pb.FailedCheck) bool { return task(old.GetCommand()) == task(call.First().Command) }) {
		return true
	}
	result := checks.Read(call.Output)
	return result.Passed > 0 || (len(result.Names) > 0 || result.Failure == "") && checks.ShowsTests(call.Output)
}

func noteRun(pass *detectors.Pass, call *event.Call) {
	if call.Action() != event.Shell || call.Outcome == event.NotRun {
		return
	}
	all := effects.Runs(detectors.OwnSteps(call))
	kinds := checks.Kinds(all)
	main := pass.Session.GetMain()
	if len(kinds) == 0 && slices.ContainsFunc(all, checks.IsOwnTask) && ranTests(call, main.GetFailedChecks()) {
		kinds = []string{checks.Tests}
	}
	if len(kinds) == 0 {
		return
	}
	evidence := checks.Failure(call.Output)
	// An exit code is the check's own only if nothing but plumbing ran after it.
	if evidence == "" && call.Outcome.IsFailure() && checks.EndsInCheck(all) {
		evidence, _, _ = strings.Cut(cmp.Or(call.Output, "It exited with an error."), "\n")
	}
	// Tests that pass have been built. A subagent's pass counts, as the work may have been handed to it.
	main.FailedChecks = slices.DeleteFunc(main.GetFailedChecks(), func(old *pb.FailedCheck) bool {
		return slices.Contains(kinds, old.GetKind()) || evidence == "" && slices.Contains(kinds, checks.Tests)
	})
	// A run on stashed code is a look at how things were before.
	if evidence == "" || call.Background || pass.Event.Subagent != "" || strings.Contains(call.First().Command, "git stash") {
		return
	}
	for _, kind := range kinds {
		main.FailedChecks = append(main.FailedChecks, &pb.FailedCheck{Kind: kind, Command: call.Summary("", 160), Evidence: secrets.Excerpt(evidence, 200)})
	}
}
