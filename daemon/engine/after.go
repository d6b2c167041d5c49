package engine

import (
	"context"
	"slices"

	"guardrails/detectors"
	"guardrails/internal/impact/ownership"
	pb "guardrails/proto/guardrails/v1"
)

// after handles finished calls.
func (e *Engine) after(ctx context.Context, s *scope) []detectors.Finding {
	if ctx.Err() != nil {
		// Nobody is listening, so the calls stay open for the next event that reports them.
		return nil
	}

	// Close the calls' records, and take up the effects that before kept. A call that ran after an ask is marked Approved.
	ended := s.session.closeCalls(s.Request)
	past := s.session.history(s.Event, e.Stateless)
	e.resolveIfMissing(ctx, s.Request, past, ended)

	// Learn the secrets again, as the calls may have changed them, before any text is stored.
	knownSecrets := e.learnSecrets(ctx, s.Request)

	// Scan for what the calls changed, in databases and in files. Both run beside the next steps.
	databaseLooks := e.lookAtDatabasesAfter(s, ended)
	awaitFileScan := e.startFileScan(ctx, s, ended)

	// Update which files are the session's own.
	e.noteOwnFiles(ctx, s, past, ended)

	// Detect. The findings are warnings, and facts for the journal, such as a test run.
	findings := e.detect(ctx, s, detection{unread: e.readTranscript(s), secrets: knownSecrets, ended: ended})

	// Record what the calls did, such as edits, commits and pushes, in the journal. The report is made from that.
	e.recordWork(ctx, s, ended)

	// Wait for the scans, and record the findings. The reply also has the session's news, such as work that a scan found lost.
	awaitFileScan()
	e.awaitDatabaseLooks(ctx, databaseLooks)
	return s.recordAndWarn(slices.Concat(e.collectNews(ctx, s, past), findings))
}

// noteOwnFiles notes in the session the files that its calls wrote.
func (e *Engine) noteOwnFiles(ctx context.Context, s *scope, past history, ended []endedCall) {
	ledger := e.ledgerOf(s.Request, past)
	for _, call := range ended {
		var marks ownership.Marks
		e.runWithRecover("ownership", func() { marks = ledger.MarksAfter(ctx, call.Call, call.writes, s.Event.Time) })
		if len(marks) > 0 {
			s.session.Update(func(state *pb.Session) { state.Files = ownership.Merge(state.GetFiles(), marks) })
		}
	}
}
