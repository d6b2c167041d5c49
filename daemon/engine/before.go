package engine

import (
	"context"
	"slices"

	"guardrails/detectors"
	"guardrails/detectors/drift/intent"
	pb "guardrails/proto/guardrails/v1"
)

// before handles a call that is about to run.
func (e *Engine) before(ctx context.Context, s *scope) []detectors.Finding {
	// Catch up on what the session has done since its last event, and take what the rules may know of its past.
	unread := e.catchUp(ctx, s)
	past := s.session.history(s.Event, e.Stateless)

	// Judge: resolve the call into its Effects, learn the project's secrets, and apply the rules, which ask what the effects would destroy.
	judged := e.judge(ctx, s.Request, past)
	if ctx.Err() != nil {
		// Nobody is listening, so no warning or grant may be used up.
		return nil
	}

	// Look at the databases, which copies those that have changed. That runs beside the next steps, and Save waits for it.
	databaseLooks := e.lookAtDatabases(s)

	// Detect: open the call's record, collect what the session has yet to be told, and let the detectors add their verdicts.
	opened := s.session.openCall(s.Request)
	news := e.collectNews(ctx, s, past)
	findings := e.detect(ctx, s, detection{unread: unread, secrets: judged.secrets, objected: judged.hasObjection()})
	objections, warnings := splitObjections(findings)

	// Decide. No later step changes the decision.
	decided := e.decide(ctx, s, judged, objections)

	// Save what the call may change. Both steps return what the reply may say of the copies.
	undoSentence := e.saveFiles(ctx, s, judged, decided)
	databases := e.saveDatabases(ctx, s, decided, databaseLooks)

	// Record the warnings and the decision (once, if the call is announced twice), keep the effects for after, and word the reply.
	reply := s.recordAndWarn(slices.Concat(news, warnings, decided.warnings))
	if isNew := s.session.noteDecision(s.Event, opened, decided, judged.writes); isNew {
		s.recordDecision(decided)
	}
	return append(reply, s.explain(decided, databases, undoSentence, opened.repeated)...)
}

// catchUp notes that the session is at work, and reads its transcript's new lines, which it returns for the detectors.
// The text of a slash command or a skill is taken in at once, as it may ask for the call that is to be judged.
func (e *Engine) catchUp(ctx context.Context, s *scope) *unreadTranscript {
	unread := e.readTranscript(s)
	commandTexts := s.commandTexts(unread)
	if len(commandTexts) > 0 || s.Event.Question != "" {
		// These texts are stored before the call is judged.
		e.learnSecrets(ctx, s.Request)
	}
	e.recordTurnInProgress(ctx, s)
	for _, text := range commandTexts {
		s.session.Update(func(state *pb.Session) { intent.Of(state).Expanded(text) })
	}
	return unread
}
