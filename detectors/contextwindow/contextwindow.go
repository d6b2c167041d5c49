// Package contextwindow warns as an agent's context fills, in time for it to write down its state.
package contextwindow

import (
	"cmp"
	"context"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// The levels, each of which speaks once between compactions.
const (
	warning = iota + 1
	critical
	// lastCall is for a large window, whose real compaction comes long after the critical level.
	lastCall
)

// Use keeps the count of tokens in use, and the size of the window.
var Use = &detectors.Detector{Name: "context-use", Doc: "Counts the tokens in use.", Run: count}

// Warning speaks at each level.
var Warning = &detectors.Detector{
	Name: detectors.Context, Doc: "The context is filling, and the model should write down its state.", Switchable: true,
	// Words at a Stop would send the model back to work, and at the start of a session usage may be stale.
	Events: []event.Kind{event.Prompt, event.BeforeCall, event.AfterCalls},
	Needs:  []*detectors.Detector{Use}, Run: warn,
}

func count(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	use := pass.Agent.GetContext()
	for _, reading := range pass.Event.Readings {
		note(use, reading)
	}
	limits := limitsOf(pass)
	use.Window, use.CriticalTokens = limits.Size, limits.levels[critical]
	return nil
}

func warn(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	use, limits := pass.Agent.GetContext(), limitsOf(pass)
	for level := int32(lastCall); level > use.GetLevel(); level-- {
		if at := limits.levels[level]; at > 0 && use.GetTokens() >= at {
			use.Level = level
			return []detectors.Finding{speak(use, limits, pass.Event.Subagent != "")}
		}
	}
	return nil
}

func note(use *pb.Context, reading event.Reading) {
	if reading.Compacted {
		use.Tokens, use.Level = 0, 0
	}
	if reading.FixedWindow && use.GetModel() != "" && reading.Model != use.GetModel() {
		use.PeakTokens, use.AutoCompactedAt, use.StatedWindow = 0, 0, 0
	}
	use.Tokens, use.Model = cmp.Or(reading.Tokens, use.GetTokens()), cmp.Or(reading.Model, use.GetModel())
	use.ChosenModel = cmp.Or(textutil.Line(secrets.MaskKnown(reading.ChosenModel), 128), use.GetChosenModel())
	use.StatedWindow = cmp.Or(reading.Window, use.GetStatedWindow())
	use.AutoCompactedAt = cmp.Or(reading.AutoCompactedAt, use.GetAutoCompactedAt())
	use.PeakTokens = max(use.GetPeakTokens(), reading.Tokens, reading.AutoCompactedAt)
	if use.GetTokens() > use.GetAutoCompactedAt()*6/5 {
		use.AutoCompactedAt = 0
	}
}

func speak(use *pb.Context, limits limits, ofSubagent bool) detectors.Finding {
	seen := textutil.Thousands(use.GetTokens()) + " tokens are in use"
	switch {
	case limits.CompactsAt > use.GetTokens() && !limits.Guessed:
		seen += ", and automatic compaction comes at about " + textutil.Thousands(limits.CompactsAt)
	case use.GetLevel() == lastCall:
		seen += ", and automatic compaction may come soon"
	}
	if use.GetLevel() == critical && limits.levels[critical] == fixedCritical {
		seen += ". However large the window, a model's recall and accuracy get worse past about " + textutil.Thousands(fixedCritical) + " tokens"
	}
	finding := detectors.Finding{
		Signal: "context-critical", Verdict: detectors.Warn,
		Message: "CONTEXT CRITICAL: " + seen + ". Save your state now: write down the goal, what is done, what is left and the files involved, " +
			"so that the work survives a compaction or restart. Then finish the step you are on and carry on with the task.",
		Notice: "context is critical: " + seen + ". Run /compact, or restart the session.",
	}
	if use.GetLevel() == warning {
		finding.Signal = "context-warning"
		finding.Message = "CONTEXT WARNING: " + seen +
			". Start wrapping up the current step, write down your state, and avoid large reads. Then carry on with the task."
		finding.Notice = "context is filling: " + seen + ". Run /compact at the next pause, or restart."
	}
	if ofSubagent {
		// The person can't compact a subagent.
		finding.Notice = "a subagent's context is filling: " + seen + "."
	}
	return finding
}

const (
	// Work gets worse past these whatever the window.
	fixedWarning, fixedCritical = 225_000, 256_000
	// largeWindow is the size above which compaction comes long after the critical level.
	largeWindow = 200_000
)

type limits struct {
	agent.Window
	levels [lastCall + 1]int64
}

func limitsOf(pass *detectors.Pass) limits {
	settings := pass.Settings
	l := limits{Window: agents.Of(pass.Event).Window(pass.Agent.GetContext(), settings)}
	warnAt, criticalAt := int64(fixedWarning), int64(fixedCritical)
	if l.CompactsAt > 0 {
		warnAt = min(warnAt, l.CompactsAt*85/100)
		criticalAt = min(criticalAt, l.CompactsAt*95/100)
	}
	if settings.ContextWarn >= criticalAt {
		criticalAt = settings.ContextWarn * fixedCritical / fixedWarning
	}
	l.levels[warning] = cmp.Or(settings.ContextWarn, warnAt)
	l.levels[critical] = cmp.Or(settings.ContextCritical, criticalAt)
	if near := l.CompactsAt * 92 / 100; l.Size > largeWindow && near > l.levels[critical]*5/4 {
		l.levels[lastCall] = near
	}
	return l
}
