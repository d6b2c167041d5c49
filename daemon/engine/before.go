package engine

import (
	"context"

	"guardrails/detectors"
)

// before handles a call that is about to run.
func (e *Engine) before(ctx context.Context, s *scope) []detectors.Finding {
	// Resolve the call into effects, assess what they would destroy, and apply the rules.
	past := s.session.history(s.Event, e.Stateless)
	judged := e.judge(ctx, s.Request, past)
	if ctx.Err() != nil {
		// Nobody is listening, so no warning or grant may be used up.
		return nil
	}

	// Open the call's record in its session, and let the detectors look.
	opened := s.session.openCall(s.Request)
	findings := append(e.collectLosses(s), e.tellOfUndos(s)...)
	findings = append(findings, e.detect(ctx, s, detection{secrets: judged.secrets, objected: judged.objects()})...)
	findings = append(findings, e.forbiddenChanges(s, past)...)
	if past.awaitsCommand && judged.breaksInstruction() {
		// The detectors may just have read the text of a slash command that asks for this step.
		judged = e.judge(ctx, s.Request, s.session.history(s.Event, e.Stateless))
	}
	objections, warnings := splitObjections(findings)
	reply := s.warn(warnings)

	// Decide, with the pauses and grants, and with what the agent can do.
	decided := e.decide(ctx, s, judged, objections)
	reply = append(reply, e.refuseOnce(s, judged, decided)...)

	// Save what the call may change.
	var ofDatabases string
	e.runWithRecover("databases", func() { ofDatabases = e.saveDatabases(ctx, s, decided) })
	undo := ofDatabases + e.save(ctx, s, judged, decided)

	// Record the decision, for the call's end and for the person.
	if isNew := s.session.noteDecision(s.Event, opened, decided, judged.writes); isNew {
		s.recordDecision(decided)
	}
	return append(reply, s.explain(decided, undo, opened.repeated)...)
}
