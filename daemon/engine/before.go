package engine

import (
	"context"
	"slices"

	"guardrails/detectors"
)

// before handles a call that is about to run.
func (e *Engine) before(ctx context.Context, s *scope) []detectors.Finding {
	// Catch up with the session: that it is at work, what its transcript has gained, and what the rules may know of its past.
	e.recordTurnInProgress(ctx, s)
	unread := e.readTranscript(s)
	s.hearExpansion(unread)
	past := s.session.history(s.Event, e.Stateless)

	// Resolve the call into effects, assess what they would destroy, and apply the rules.
	judged := e.judge(ctx, s.Request, past)
	if ctx.Err() != nil {
		// Nobody is listening, so no warning or grant may be used up.
		return nil
	}

	// Open the call's record, collect what the session has yet to be told, and let the detectors look.
	opened := s.session.openCall(s.Request)
	news := e.collectNews(ctx, s, past)
	objections, warnings := splitObjections(e.detect(ctx, s, detection{unread: unread, secrets: judged.secrets, objected: judged.objects()}))

	// Decide. No later step changes the decision.
	decided := e.decide(ctx, s, judged, objections)

	// Save what the call may change.
	databases := e.saveDatabases(ctx, s, decided)
	files := e.saveFiles(ctx, s, judged, decided)

	// Record the warnings and the decision, and word the reply.
	reply := s.warn(slices.Concat(news, warnings, decided.warnings))
	if isNew := s.session.noteDecision(s.Event, opened, decided, judged.writes); isNew {
		s.recordDecision(decided)
	}
	return append(reply, s.explain(decided, databases, files, opened.repeated)...)
}
