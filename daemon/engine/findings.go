package engine

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/agent/agents"
	"guardrails/internal/bounded"
	"guardrails/internal/event"
)

// splitObjections separates the findings that would stop a call from the rest.
func splitObjections(findings []detectors.Finding) (objections, others []detectors.Finding) {
	for _, finding := range findings {
		if finding.Verdict >= detectors.Ask {
			objections = append(objections, finding)
		} else {
			others = append(others, finding)
		}
	}
	return objections, others
}

// strongest returns the objection with the strongest verdict, and of equals the first.
// Its text names the others too, as a yes covers the whole call.
func strongest(objections []detectors.Finding) detectors.Finding {
	sorted := slices.Clone(objections)
	sort.SliceStable(sorted, func(i, j int) bool { return sorted[i].Verdict > sorted[j].Verdict })
	var messages, notices []string
	for _, objection := range sorted {
		messages = append(messages, objection.Message)
		notices = append(notices, cmp.Or(objection.Notice, objection.Message))
	}
	winner := sorted[0]
	winner.Message, winner.Notice = strings.Join(messages, " "), strings.Join(notices, " ")
	return winner
}

// recordAndWarn writes facts and warnings to the journal, and returns the warnings in a form that the agent can deliver.
func (s *scope) recordAndWarn(findings []detectors.Finding) []detectors.Finding {
	var warnings []detectors.Finding
	for _, finding := range findings {
		if finding.Fact != nil {
			s.record(finding.Fact)
			continue
		}
		if s.paused {
			continue
		}
		finding.Verdict = min(finding.Verdict, detectors.Warn)
		finding.Urgent = finding.Urgent && !s.Config.Disabled.Has(detectors.Notifications)
		fitToStop(s.Event, &finding)
		s.recordWarning(&finding)
		warnings = append(warnings, finding)
	}
	composeRewrites(warnings)
	return s.session.holdUntilResult(s.Event, warnings)
}

// fitToStop says that the model was sent back to work. For an agent that can't do that, only the person is told.
func fitToStop(ev *event.Event, warning *detectors.Finding) {
	if ev.Kind != event.Stop && ev.Kind != event.SubagentStop {
		return
	}
	if agents.Of(ev).Can.SendBack {
		warning.Notice += warning.SentBack
		return
	}
	warning.Notice = cmp.Or(warning.Notice, warning.Message)
	warning.Message = ""
}

// composeRewrites moves all the rewrites of a call's output to the first warning.
func composeRewrites(warnings []detectors.Finding) {
	var rewrites []func(string) string
	for i := range warnings {
		if warnings[i].Rewrite != nil {
			rewrites = append(rewrites, warnings[i].Rewrite)
			warnings[i].Rewrite = nil
		}
	}
	if len(rewrites) == 0 {
		return
	}
	warnings[0].Rewrite = func(text string) string {
		for _, rewrite := range rewrites {
			text = rewrite(text)
		}
		return text
	}
}

// holdUntilResult moves what the model is told before a call to the next result, for an agent that would drop it.
func (s *Session) holdUntilResult(ev *event.Event, warnings []detectors.Finding) []detectors.Finding {
	const maxHeld = 8
	if !agents.Of(ev).Can.OnlyRefusals {
		return warnings
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch ev.Kind {
	case event.BeforeCall:
		for i := range warnings {
			if warning := &warnings[i]; warning.Message != "" {
				held := detectors.Finding{Signal: warning.Signal, Verdict: warning.Verdict, Message: warning.Message}
				s.held = bounded.Append(s.held, maxHeld, held)
				warning.Message = ""
			}
		}
	case event.AfterCalls:
		warnings, s.held = append(s.held, warnings...), nil
	default:
		s.held = nil
	}
	return warnings
}
