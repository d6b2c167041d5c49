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

	// Close the records of the calls that have ended. One that was asked about and then ran is now known to be approved.
	ended, advice := s.session.closeCalls(s.Request)
	past := s.session.history(s.Event, e.Stateless)
	e.resolveUnseen(ctx, s.Request, past, ended)
	known := e.learnSecrets(ctx, s.Request)

	// Scan for what they changed, and update which files are the session's own.
	e.trackFiles(ctx, s, ended)
	e.trackDatabases(ctx, s, ended)
	e.markFiles(ctx, s, past, ended)

	// Let the detectors look.
	warnings := e.detect(ctx, s, detection{unread: e.readTranscript(s), secrets: known, ended: ended})
	e.hearCommandFile(s)
	if s.Event.Kind == event.SubagentStop {
		s.session.forgetSubagent(s.Event.Subagent)
	}

	// Record what happened, and tell the session what it has yet to be told, such as the work that the scan found lost.
	e.recordWork(ctx, s, ended)
	return s.warn(slices.Concat(advice, e.collectNews(ctx, s, past), warnings))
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
