package engine

import (
	"testing"

	"guardrails/detectors"
	"guardrails/internal/event"
)

func TestAWarningThatAnAgentWouldDropWaitsForTheResult(t *testing.T) {
	for name, want := range map[string][3]string{"gemini": {"", "m", ""}, "codex": {"m", "", ""}} {
		session := Session{}
		var got [3]string
		warnings := []detectors.Finding{{Verdict: detectors.Warn, Message: "m"}}
		for i, kind := range []event.Kind{event.BeforeCall, event.AfterCalls, event.AfterCalls} {
			for _, warning := range session.holdUntilResult(&event.Event{Agent: name, Kind: kind}, warnings) {
				got[i] += warning.Message
			}
			warnings = nil
		}
		if got != want {
			t.Errorf("%s: the model is told %q, want %q", name, got, want)
		}
	}
}
