// Package detectors defines what a detector sees and says. Each detector is a subpackage.
package detectors

import (
	"context"
	"slices"
	"time"

	"guardrails/internal/event"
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
