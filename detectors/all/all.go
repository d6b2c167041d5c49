// Package all lists the detectors.
package all

import (
	"guardrails/detectors"
	"guardrails/detectors/claims"
	"guardrails/detectors/contextwindow"
	"guardrails/detectors/drift"
	"guardrails/detectors/hallucination"
	"guardrails/detectors/injection"
	"guardrails/detectors/leaks"
	"guardrails/detectors/mechanics"
)

// Detectors returns them in the order that they run, with those that they need.
func Detectors() []*detectors.Detector {
	return detectors.InOrder(
		&mechanics.Origins,
		contextwindow.Warning,
		hallucination.DriftZone, hallucination.Loops, hallucination.Phantoms,
		claims.Unverified, claims.Weakened,
		claims.NotRun, claims.RepeatedComplaint, claims.StuckTest,
		drift.Watch,
		leaks.Masking,
		injection.PlantedText,
	)
}

// Switchable names all that the user can switch off.
func Switchable() []string {
	var names []string
	for _, detector := range Detectors() {
		if detector.Switchable {
			names = append(names, detector.Name)
		}
	}
	return append(names, detectors.Notifications)
}
