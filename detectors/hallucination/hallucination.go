// Package hallucination watches an agent's latest calls for invented paths and for loops.
package hallucination

import (
	"context"
	"slices"

	"guardrails/detectors"
	"guardrails/detectors/contextwindow"
	"guardrails/detectors/hallucination/repeats"
	"guardrails/internal/bounded"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
)

const (
	heading = "HALLUCINATION RISK DETECTED"
	// minFailures is the number of failures needed for a warning.
	minFailures = 3
	// escalateAfter is how many more calls a loop takes, after its warning, before the person is notified.
	escalateAfter = 2
)

// Calls keeps each agent's window of latest calls.
var Calls = &detectors.Detector{
	Name: "calls", Doc: "Keeps the window of latest calls.",
	Events: []event.Kind{event.Prompt, event.BeforeCall, event.AfterCalls}, Run: track,
}

// DriftZone, Loops and Phantoms read the window. In that order, the first that warns of a call is the only one.
var (
	DriftZone = &detectors.Detector{
		Name: detectors.DriftZone, Doc: "Many calls fail while the context is nearly full.", Switchable: true,
		Events: []event.Kind{event.AfterCalls}, Needs: []*detectors.Detector{contextwindow.Use, Calls}, Run: checkDriftZone,
	}
	Loops = &detectors.Detector{
		Name: detectors.ActionLoop, Doc: "The same calls or the same failure go round.", Switchable: true,
		Events: []event.Kind{event.AfterCalls}, Needs: []*detectors.Detector{Calls}, Run: checkLoops,
	}
	Phantoms = &detectors.Detector{
		Name: detectors.PhantomFiles, Doc: "The model names paths or text that do not exist.", Switchable: true, Slow: true,
		Events: []event.Kind{event.AfterCalls}, Needs: []*detectors.Detector{Calls}, Run: checkPhantoms,
	}
)

func track(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	agent, issued := pass.Agent, repliesOf(pass.Agent)
	if pass.Event.Kind == event.Prompt && pass.Event.FromPerson {
		agent.TurnStart, agent.Repeats = agent.GetCalls(), nil
	} else if pass.Event.Kind == event.Prompt {
		// A timer that has one check made again and again is a way to poll.
		repeats.RestartSuccesses(agent)
	}
	issued.begin(pass.Event)
	for _, call := range pass.Ended {
		agent.Calls++
		seen := observe(pass, call, agent.GetCalls())
		issued.finish(pass, call, seen)
		if ran(seen) {
			repeats.Add(agent, seen, secrets.MaskKnown(pass.Event.Dir))
		}
		agent.Window = bounded.Append(agent.GetWindow(), pass.Settings.WindowSize, seen)
	}
	issued.end(pass)
	return nil
}

// window is the calls of this turn that one signal may speak of, oldest first.
type window struct {
	pass   *detectors.Pass
	signal string
	calls  []*pb.Call
	// firstFresh is the number of the first call that this event brought.
	firstFresh uint64
}

// windowFor leaves out the calls that another signal has just warned of, so that one fault gets one warning.
// The drift zone is graver than the others, and keeps them.
func windowFor(pass *detectors.Pass, signal string) window {
	agent := pass.Agent
	w := window{pass: pass, signal: signal, firstFresh: firstFresh(pass)}
	start := agent.GetTurnStart()
	for _, other := range agent.GetCooldowns() {
		recent := w.isCooling(other) || other.GetCall() == agent.GetCalls()
		if other.GetSignal() != signal && signal != detectors.DriftZone && recent {
			start = max(start, other.GetCall())
		}
	}
	w.calls = keepOnly(agent.GetWindow(), func(call *pb.Call) bool { return call.GetNumber() > start })
	return w
}

// firstFresh allows for the calls of parallel events, which may join the window before a Slow detector reads it.
func firstFresh(pass *detectors.Pass) uint64 {
	first := pass.Agent.GetCalls() - uint64(len(pass.Ended)) + 1
	for _, call := range slices.Backward(pass.Agent.GetWindow()) {
		if len(pass.Ended) > 0 && call.Number <= first && call.InputDigest == repeats.InputDigest(pass.Ended[0]) {
			return call.Number
		}
	}
	return first
}

// lastWarning is nil if the signal has not spoken yet.
func (w window) lastWarning() *pb.Cooldown {
	for _, last := range w.pass.Agent.GetCooldowns() {
		if last.GetSignal() == w.signal {
			return last
		}
	}
	return nil
}

func (w window) isCooling(last *pb.Cooldown) bool {
	return detectors.Within(w.pass.Event.Time, last.GetUnixNano(), w.pass.Settings.Cooldown.Duration())
}

// startCooldown reports false if the signal's last warning is too recent for another.
func (w window) startCooldown() bool {
	if w.isCooling(w.lastWarning()) {
		return false
	}
	agent := w.pass.Agent
	agent.Cooldowns = slices.DeleteFunc(agent.GetCooldowns(), func(old *pb.Cooldown) bool { return old.GetSignal() == w.signal })
	agent.Cooldowns = append(agent.Cooldowns, &pb.Cooldown{UnixNano: w.pass.Event.Time.UnixNano(), Signal: w.signal, Call: agent.GetCalls()})
	return true
}

// anyFresh reports whether this event added to the evidence. Old evidence alone raises no alarm.
func (w window) anyFresh(calls []*pb.Call) bool {
	return slices.ContainsFunc(calls, func(call *pb.Call) bool { return call.GetNumber() >= w.firstFresh })
}

func keepOnly(calls []*pb.Call, keep func(*pb.Call) bool) []*pb.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(call *pb.Call) bool { return !keep(call) })
}

func outcome(call *pb.Call) event.Outcome { return event.Outcome(call.GetOutcome()) }

func ran(call *pb.Call) bool { return outcome(call) != event.NotRun }

func failed(call *pb.Call) bool { return outcome(call).IsFailure() && !call.GetPolls() }

// FailureRate is the share of the calls that ran which failed, also where a pipe hid that.
func FailureRate(calls []*pb.Call) float64 {
	showsFailure := func(call *pb.Call) bool {
		return failed(call) || ran(call) && !call.GetPolls() && call.GetError() != ""
	}
	return float64(len(keepOnly(calls, showsFailure))) / float64(max(len(keepOnly(calls, ran)), 1))
}

func describe(call *pb.Call) string {
	text := call.GetTool() + " " + call.GetSummary()
	if call.GetError() != "" {
		text += " → " + call.GetError()
	}
	return text
}
