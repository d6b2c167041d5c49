package engine

import (
	"context"
	"slices"
	"time"

	"guardrails/detectors"
	"guardrails/internal/event"
	"guardrails/internal/impact/ownership"
	pb "guardrails/proto/guardrails/v1"
)

// after handles finished calls, and the events between calls: a start, a prompt, a stop and an end.
func (e *Engine) after(ctx context.Context, s *scope) []detectors.Finding {
	if ctx.Err() != nil {
		return nil
	}

	// Take up the records of the calls that have ended, with the effects that were resolved before they ran.
	ended, findings := s.session.closeCalls(s.Request)
	past := s.session.history(s.Event, e.Stateless)
	e.resolveUnseen(ctx, s.Request, past, ended)
	known := e.learnSecrets(ctx, s.Request)

	// Scan for what they changed, and update which files are the session's own.
	e.trackChanges(ctx, s, ended)
	findings = slices.Concat(findings, e.collectLosses(s), e.tellOfUndos(s))
	findings = append(findings, e.forbiddenChanges(s, past)...)
	e.markFiles(ctx, s, past, ended)

	// Let the detectors look.
	findings = append(findings, e.detect(ctx, s, detection{secrets: known, ended: ended})...)
	e.hearCommand(s)
	if s.Event.Kind == event.SubagentStop {
		s.session.forgetSubagent(s.Event.Subagent)
	}

	// Record what happened.
	e.recordWork(ctx, s, ended)
	findings = append(findings, e.waitingNotice(ctx, s)...)
	return s.warn(findings)
}

// endedCall is a call that no earlier event reported as finished.
type endedCall struct {
	*event.Call
	// started is zero if this session's record has no start for it.
	started time.Time
	// writes are those that were expected of it.
	writes []*pb.PendingWrite
}

// markFiles notes in the session the files that its calls wrote.
func (e *Engine) markFiles(ctx context.Context, s *scope, past history, ended []endedCall) {
	ledger := e.ledgerOf(s.Request, past)
	for _, call := range ended {
		var marks ownership.Marks
		e.runWithRecover("ownership", func() { marks = ledger.MarksAfter(ctx, call.Call, call.writes, s.Event.Time) })
		if len(marks) > 0 {
			s.session.Update(func(state *pb.Session) { state.Files = ownership.Merge(state.GetFiles(), marks) })
		}
	}
}
