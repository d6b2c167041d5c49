package hallucination

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// outsideFaults are in the errors that a model with an empty context would have met too.
var outsideFaults = []string{
	"posix_spawn", "timed out", "rate limit", "too many requests", "overloaded", "service unavailable", "bad gateway",
	"could not resolve host", "econnreset", "network is unreachable", "not connected", "no space left",
	"modified since read", "exceeds maximum allowed",
}

func checkDriftZone(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	use := pass.Agent.GetContext()
	if use.GetCriticalTokens() == 0 || float64(use.GetTokens()) <= pass.Settings.TokenPressure*float64(use.GetCriticalTokens()) {
		return nil
	}
	w := windowFor(pass, detectors.DriftZone)
	all := keepOnly(w.calls, ran)
	var failures []*pb.Call
	for i, call := range all {
		if failed(call) && !isOutsideFault(call) && !isProgress(call, all[:i]) && !isMended(call, all[i+1:]) {
			failures = append(failures, call)
		}
	}
	rate := float64(len(failures)) / float64(max(len(all), 1))
	if countReplies(failures) < minFailures || rate < pass.Settings.FailureThreshold || !w.anyFresh(failures) || !w.startCooldown() {
		return nil
	}
	seen := fmt.Sprintf("%d of the last %d calls failed, with %s tokens of context in use", len(failures), len(all),
		textutil.Thousands(use.GetTokens()))
	var evidence string
	for _, call := range failures[max(len(failures)-5, 0):] {
		evidence += "  " + describe(call) + "\n"
	}
	return []detectors.Finding{{
		Signal: detectors.DriftZone, Verdict: detectors.Warn,
		Message: heading + ": DRIFT ZONE. " + seen + ".\n" + evidence + w.adviceAfter(failures[len(failures)-1]) +
			" Save your state now: write down what is done, what is left and what you have verified. Go no further before a compaction or restart.",
		Notice: "drift zone: " + seen + ". Run /compact, or restart the session.",
	}}
}

func isOutsideFault(call *pb.Call) bool {
	return textutil.Mentions(strings.ToLower(call.GetError()), outsideFaults...)
}

// isProgress spots a command that fails in a new way after a change: the usual way to mend something.
func isProgress(call *pb.Call, before []*pb.Call) bool {
	if call.GetFileOperation() || slices.ContainsFunc(before, func(earlier *pb.Call) bool { return alike(earlier, call) }) {
		return false
	}
	for _, earlier := range slices.Backward(before) {
		if earlier.GetChanges() {
			return true
		} else if failed(earlier) {
			break
		}
	}
	return false
}

// isMended spots a failure that the agent got past: the same call, or an edit of the same file, worked later.
func isMended(call *pb.Call, after []*pb.Call) bool {
	return slices.ContainsFunc(after, func(later *pb.Call) bool {
		same := later.GetInputDigest() == call.GetInputDigest() || call.GetEdit() && editsSameFile(later, call)
		return same && outcome(later) == event.Succeeded && later.GetError() == ""
	})
}
