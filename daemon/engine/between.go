package engine

import (
	"context"
	"slices"

	"guardrails/detectors"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
)

// between handles the events that have no call: a start, a prompt, a stop and an end.
func (e *Engine) between(ctx context.Context, s *scope) []detectors.Finding {
	if ctx.Err() != nil {
		return nil
	}

	// Learn the secrets before any text is stored.
	knownSecrets := e.learnSecrets(ctx, s.Request)
	s.Branch = secrets.MaskKnown(s.Branch)

	// Close the asks that the person declined, as no event reports those calls.
	adviceAfterNo := s.session.closeTurn(s.Request)
	past := s.session.history(s.Event, e.Stateless)

	// Give up on the calls that were never reported, and scan for what has changed, in databases and in files.
	e.trackTurnInDatabases(s)
	e.trackTurnInFiles(ctx, s)

	// Detect. This also takes in a prompt, to which the text of its slash command is then added.
	findings := e.detect(ctx, s, detection{unread: e.readTranscript(s), secrets: knownSecrets})
	e.readCommandFile(s)
	if s.Event.Kind == event.SubagentStop {
		s.session.forgetSubagent(s.Event.Subagent)
	}

	// Record the start or the end of the turn or the session.
	e.recordCourse(ctx, s)

	// The last reply of a turn waits for the databases, so that its news has their losses too.
	e.settleDatabases(ctx, s)
	return s.recordAndWarn(slices.Concat(adviceAfterNo, e.collectNews(ctx, s, past), findings))
}
