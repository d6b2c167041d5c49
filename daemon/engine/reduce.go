package engine

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/mechanics"
	"guardrails/internal/event"
)

// reduce sorts what the rules and the detectors found into one verdict on the call, which may be Silent, and warnings.
// The strongest verdict wins, and of equals the rules'. One of the warnings has all the rewrites, composed.
func reduce(ev *event.Event, judged *mechanics.Result, findings []detectors.Finding) (stop detectors.Finding, warnings []detectors.Finding) {
	var stops []detectors.Finding
	if judged.Finding.Verdict != detectors.Silent {
		stops = append(stops, judged.Finding)
	}
	var rewrites []func(string) string
	for _, finding := range findings {
		if finding.Verdict >= detectors.Ask && ev.Kind == event.BeforeCall {
			// A grant that was given for the rules' objections alone must not cover this one.
			if len(stops) > 0 {
				judged.Objections = append(judged.Objections, finding.Signal)
			}
			stops = append(stops, finding)
			continue
		}
		if finding.Rewrite != nil {
			rewrites = append(rewrites, finding.Rewrite)
		}
		finding.Verdict, finding.Rewrite = min(finding.Verdict, detectors.Warn), nil
		warnings = append(warnings, finding)
	}
	if len(rewrites) > 0 {
		warnings[0].Rewrite = compose(rewrites)
	}
	return strongest(stops), warnings
}

// strongest also names the other objections, as a yes covers the whole call.
func strongest(stops []detectors.Finding) detectors.Finding {
	if len(stops) == 0 {
		return detectors.Finding{}
	}
	slices.SortStableFunc(stops, func(a, b detectors.Finding) int { return cmp.Compare(b.Verdict, a.Verdict) })
	var messages, notices []string
	for _, stop := range stops {
		messages = append(messages, stop.Message)
		notices = append(notices, cmp.Or(stop.Notice, stop.Message))
	}
	winner := stops[0]
	winner.Message, winner.Notice = strings.Join(messages, " "), strings.Join(notices, " ")
	return winner
}

func compose(rewrites []func(string) string) func(string) string {
	return func(text string) string {
		for _, rewrite := range rewrites {
			text = rewrite(text)
		}
		return text
	}
}
