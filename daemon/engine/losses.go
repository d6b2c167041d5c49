package engine

import (
	"cmp"
	"slices"
	"sync"

	"guardrails/detectors"
	"guardrails/internal/bounded"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/event"
	"guardrails/store/journal"
)

// maxWaitingNotices is for all sessions together. One that is dropped is still in the report.
const maxWaitingNotices = 256

// lossQueue has the notices that wait for their session's next event.
type lossQueue struct {
	mu      sync.Mutex
	waiting []track.Notice
}

// RecordLoss is for the checkpoints' OnLoss. It writes the journal at once, as the session may have no further event.
func (e *Engine) RecordLoss(notice track.Notice) {
	if notice.Fault == nil {
		fact := notice.Fact()
		writeFact(e.Journal, fact, journal.Log{})
		e.alert(e.Sessions.Find(notice.Session), fact)
	}
	e.losses.mu.Lock()
	defer e.losses.mu.Unlock()
	e.losses.waiting = bounded.Append(e.losses.waiting, maxWaitingNotices, notice)
}

// collectLosses returns the notices that the session has not yet been given.
func (e *Engine) collectLosses(s *scope) []detectors.Finding {
	// The agent shows no reply to these events, so notices stay queued for the next one.
	if kind := s.Event.Kind; s.checkpoints == nil || kind == event.SessionEnd || kind == event.SubagentStop || kind == event.Failure {
		return nil
	}
	var findings []detectors.Finding
	words := undoWords{root: s.Project.Root, home: e.Dirs.Home}
	e.losses.mu.Lock()
	defer e.losses.mu.Unlock()
	e.losses.waiting = slices.DeleteFunc(e.losses.waiting, func(notice track.Notice) bool {
		isOurs := cmp.Or(notice.Heir, notice.Session) == s.Event.Session || notice.Fault != nil
		if isOurs && notice.Database != "" {
			findings = append(findings, findingForDatabase(notice, s.Event.Kind))
		} else if isOurs {
			findings = append(findings, words.findingFor(notice, s.Event.Kind))
		}
		return isOurs
	})
	return findings
}
