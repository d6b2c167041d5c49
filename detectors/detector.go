// Package detectors defines what a detector sees and says. Each detector is a subpackage.
package detectors

import (
	"context"
	"slices"
	"time"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/journal"
)

// Detector is one check. It keeps no state of its own: what it must remember goes into the session.
type Detector struct {
	Name string
	// Doc says in a sentence what it notices.
	Doc string
	// Events are the kinds that it runs on. With none it runs on all.
	Events []event.Kind
	// Needs are the detectors that keep the state which it reads. They run first, and once.
	Needs []*Detector
	// Switchable detectors only speak, so they are skipped when the user names them, and during a pause.
	Switchable bool
	// Slow detectors may wait on something outside. They run after the session's lock is released, so their
	// Pass has no Session and no Agent but through Locked. Those that are Switchable are skipped for a call that a rule objects to.
	Slow bool
	Run  func(context.Context, *Pass) []Finding
}

// Wants reports whether the detector is on for a pass's event.
func (d *Detector) Wants(pass *Pass) bool {
	if d.Switchable && pass.Settings.Disabled.Has(d.Name) {
		return false
	}
	return len(d.Events) == 0 || slices.Contains(d.Events, pass.Event.Kind)
}

// InOrder lists some detectors with all that they need, each once, and each after its needs.
func InOrder(all ...*Detector) (ordered []*Detector) {
	for _, detector := range all {
		for _, next := range append(InOrder(detector.Needs...), detector) {
			if !slices.Contains(ordered, next) {
				ordered = append(ordered, next)
			}
		}
	}
	return ordered
}

// Verdict is what a finding does.
type Verdict int

// Verdicts, from mildest to strongest.
const (
	Silent Verdict = iota
	// Warn tells the model or the person, and stops nothing.
	Warn
	// Ask brings up the agent's permission prompt. It and Deny count only at a BeforeCall.
	Ask
	// Deny refuses the call with no prompt.
	Deny
)

func (v Verdict) String() string { return [...]string{"pass", "warn", "ask", "deny"}[v] }

// Finding is something worth saying.
type Finding struct {
	// Signal names the warning, or the rule that stopped a call.
	Signal  string
	Verdict Verdict
	// Message is for the model: what was seen, the evidence, the next step.
	// At a Stop it sends the model back to work, so check Event.Continued.
	Message string
	// Notice is for the person: one line or, for an Ask, the prompt. A prompt with none shows the Message.
	Notice string
	// SentBack ends the Notice at a Stop, if the agent can send the model back to work.
	SentBack string
	// Fact is something to put in the journal. Such a finding says nothing else. The engine adds its time, session and project.
	Fact *journal.Fact
	// Urgent also sends the notice to the desktop.
	Urgent bool
	// Halt, on a Deny, also ends the agent's turn, and tells the person why.
	Halt string
	// Rewrite, if set, is applied to each text in the call's output before the model sees it.
	// The rewrites of several findings are applied one after another.
	Rewrite func(string) string
}

// Within reports whether less than span has passed since a stored time. A stored time in
// the future means that the clock was set back, and silences nothing.
func Within(now time.Time, unixNano int64, span time.Duration) bool {
	elapsed := now.Sub(time.Unix(0, unixNano))
	return unixNano != 0 && span > 0 && elapsed > -time.Second && elapsed < span
}

// Pass is one event, with the state of its session. A detector that is not Slow has that state to itself,
// under the session's lock, and must do nothing that waits.
type Pass struct {
	Event    *event.Event
	Settings *Settings
	Session  *pb.Session
	// Agent is the main agent or the subagent that the event is about.
	Agent *pb.Agent
	// Ended holds those of the event's finished calls that no earlier event reported.
	Ended []*event.Call
	Home  string
	World project.World
	// Secrets are the values in the project's and the home's credential files. A search that finds one may run git.
	Secrets *secrets.Set
	// Model and Guard are nil where none is set up.
	Model Model
	Guard ProseGuard
	// Background starts a job for this session, and reports false if one is already under way.
	Background func(Job) bool
	// Locked is how a Slow detector reaches the session's state: it calls use under the lock, with a pass that has it.
	Locked func(use func(*Pass))
}

// Job is work that no hook waits for. It reaches its session through update.
type Job func(ctx context.Context, update func(func(*pb.Session)))

// OwnSteps returns the effects that a call spells out itself, without those inside the scripts, make targets
// and package scripts that it runs. The agent ran `make test` once: it did not choose what the recipe runs or writes.
func OwnSteps(call *event.Call) []effects.Effect {
	inScript := func(e effects.Effect) bool { return e.Origin.File != "" }
	if !slices.ContainsFunc(call.Effects, inScript) {
		return call.Effects
	}
	return slices.DeleteFunc(slices.Clone(call.Effects), inScript)
}
