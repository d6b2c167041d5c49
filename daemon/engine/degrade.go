package engine

import (
	"cmp"
	"fmt"

	"guardrails/detectors"
	"guardrails/internal/agent/agents"
	"guardrails/internal/bounded"
	"guardrails/internal/event"
)

// maxNumbered bounds the distinct calls whose latest run is remembered, for an agent that gives no ids.
const maxNumbered = 64

// numbered is the latest run of the calls with one input.
type numbered struct {
	Input string
	Run   uint64
	// Before and After are the digests of the events that reported it.
	Before, After uint64
	Ended         bool
}

type numbering struct {
	Runs   uint64
	Latest []*numbered
}

// numberCalls makes up an id for each call that has none, which is the same for the events before and after one run. The lock is held.
func numberCalls(pass *detectors.Pass) {
	if agents.Of(pass.Event).Can.CallIDs {
		return
	}
	known := detectors.Recall[numbering](pass, "call-ids")
	for i := range pass.Event.Calls {
		if call := &pass.Event.Calls[i]; call.ID == "" {
			run := known.runOf(fmt.Sprintf("%.8x", call.Input), pass.Event)
			call.ID = fmt.Sprintf("%s-%d", run.Input, run.Run)
		}
	}
}

func (n *numbering) runOf(input string, ev *event.Event) *numbered {
	isAfter := ev.Kind == event.AfterCalls
	var run *numbered
	for _, earlier := range n.Latest {
		if earlier.Input != input {
			continue
		}
		reported := earlier.Before
		if isAfter {
			reported = earlier.After
		}
		if ev.Digest != 0 && ev.Digest == reported {
			return earlier
		} else if isAfter && !earlier.Ended {
			run = earlier
		}
	}
	if run == nil {
		n.Runs++
		run = &numbered{Input: input, Run: n.Runs}
		n.Latest = bounded.Append(n.Latest, maxNumbered, run)
	}
	if isAfter {
		run.After, run.Ended = ev.Digest, true
	} else {
		run.Before = ev.Digest
	}
	return run
}

// forPersonAlone turns what would send the model back into a notice, for an agent that can't go on at a Stop.
func forPersonAlone(ev *event.Event, warnings []detectors.Finding) {
	if ev.Kind != event.Stop && ev.Kind != event.SubagentStop {
		return
	}
	for i := range warnings {
		if agents.Of(ev).Can.SendBack {
			warnings[i].Notice += warnings[i].SentBack
			continue
		}
		warnings[i].Notice = cmp.Or(warnings[i].Notice, warnings[i].Message)
		warnings[i].Message = ""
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
				*s.held = bounded.Append(*s.held, maxHeld, detectors.Finding{Signal: warning.Signal, Verdict: warning.Verdict, Message: warning.Message})
				warning.Message = ""
			}
		}
	case event.AfterCalls:
		warnings, *s.held = append(*s.held, warnings...), nil
	default:
		*s.held = nil
	}
	return warnings
}
