package hallucination

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/hallucination/repeats"
	pb "guardrails/proto/guardrails/v1"
)

// maxCycleLength is the most calls that one round of a loop is looked for in.
const maxCycleLength = 4

// checkLoops tells the model, and notifies the person if the loop goes on after that.
func checkLoops(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	if len(pass.Ended) == 0 {
		return nil
	}
	w := windowFor(pass, detectors.ActionLoop)
	finding := w.loop()
	if finding == nil {
		return w.longWait()
	}
	agent, last := w.pass.Agent, w.lastWarning()
	goesOn := last.GetCall() > agent.GetTurnStart() && agent.GetCalls()-last.GetCall() <= uint64(len(w.calls))
	if w.startCooldown() {
		finding.Urgent, w.lastWarning().Escalated = goesOn, goesOn
		return []detectors.Finding{*finding}
	}
	if goesOn && !last.GetEscalated() && agent.GetCalls() >= last.GetCall()+escalateAfter {
		last.Escalated = true
		const notice = "the loop goes on after its warning, and may need you."
		return []detectors.Finding{{Signal: detectors.ActionLoop, Verdict: detectors.Warn, Notice: notice, Urgent: true}}
	}
	return nil
}

// loop looks for each kind of loop that ends in a call of this event.
func (w window) loop() *detectors.Finding {
	for calls := keepOnly(w.calls, ran); len(calls) > 0 && w.anyFresh(calls[len(calls)-1:]); calls = calls[:len(calls)-1] {
		for _, find := range []func([]*pb.Call, int) (seen, next string){w.failingEdits, cycle, sameFailure} {
			if seen, next := find(calls, w.pass.Settings.LoopThreshold); seen != "" {
				return &detectors.Finding{
					Signal: detectors.ActionLoop, Verdict: detectors.Warn,
					Message: heading + ": action loop. " + seen + ".\n  " + describe(calls[len(calls)-1]) + "\n" +
						strings.TrimSpace(next+" "+w.adviceAfter(calls[len(calls)-1])),
					Notice: "action loop. " + seen + ".",
				}
			}
		}
	}
	return nil
}

// alike calls have the same arguments and the same result. A call whose output was "unchanged" has no digest.
func alike(a, b *pb.Call) bool {
	return a.InputDigest == b.InputDigest && (a.OutputDigest == b.OutputDigest || a.OutputDigest == 0 || b.OutputDigest == 0)
}

func isRetry(a, b *pb.Call) bool { return alike(a, b) && a.Reply != b.Reply }

// cycle finds one call, or a short round of calls, repeated with nothing new coming of it.
func cycle(calls []*pb.Call, times int) (seen, next string) {
	for length := 1; length <= maxCycleLength && length*times <= len(calls); length++ {
		rounds := calls[len(calls)-length*times:]
		if slices.ContainsFunc(rounds, (*pb.Call).GetPolls) || !slices.EqualFunc(rounds[length:], rounds[:len(rounds)-length], isRetry) {
			continue
		}
		if length == 1 {
			return fmt.Sprintf("The same %s call ran %d times in a row with the same result", rounds[0].GetTool(), times),
				"Running it again will not change that."
		}
		return fmt.Sprintf("The same %d calls ran %d times over with the same results", length, times),
			"You are going in a circle: try another way."
	}
	return "", ""
}

func (w window) failingEdits(calls []*pb.Call, times int) (seen, next string) {
	last := calls[len(calls)-1]
	if !last.GetEdit() || !failed(last) {
		return "", ""
	}
	var failures []*pb.Call
	for _, call := range slices.Backward(calls) {
		if !editsSameFile(call, last) {
			continue
		} else if !failed(call) {
			break
		}
		failures = append(failures, call)
	}
	if countReplies(failures) < times {
		return "", ""
	} else if !w.wasJustRead(last) {
		next = "Read the file again, and copy the text to replace from what you read."
	}
	return fmt.Sprintf("%d edits of %s have failed in a row", len(failures), last.GetSummary()), next
}

// sameFailure finds one error met again and again, by one command or by several, with nothing changed between.
func sameFailure(calls []*pb.Call, times int) (seen, next string) {
	const minErrorLength = 12
	last := calls[len(calls)-1]
	if last.GetPolls() || last.GetError() == "" && !failed(last) {
		return "", ""
	}
	var identical, related []*pb.Call
	for _, call := range slices.Backward(calls) {
		switch {
		case alike(call, last):
			identical, related = append(identical, call), append(related, call)
		case call.GetError() == last.GetError() && len(call.GetError()) >= minErrorLength && !call.GetFileOperation() &&
			failed(call) && failed(last):
			related = append(related, call)
		case call.GetChanges() || call.GetPolls():
			return "", ""
		}
		if countReplies(identical) >= times {
			return fmt.Sprintf("The same %s call has failed %d times with nothing changed between", last.GetTool(), len(identical)),
				"Change something before you run it again."
		} else if countReplies(related) >= times {
			return fmt.Sprintf("%d different calls have failed with one error", len(related)),
				"The cause is not in the wording of the call: find it first."
		}
	}
	return "", ""
}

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
