package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"guardrails/detectors"
	"guardrails/internal/bounded"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/event"
	"guardrails/internal/health"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/journal"
	"guardrails/store/report"
)

// collectNews returns all that a session has yet to be told, apart from what the rules and the detectors say of the event itself.
func (e *Engine) collectNews(ctx context.Context, s *scope, past history) []detectors.Finding {
	// The agent shows no reply to these events, so the news waits for the next one.
	if kind := s.Event.Kind; kind == event.SessionEnd || kind == event.SubagentStop || kind == event.Failure {
		return nil
	}
	return slices.Concat(e.newLosses(s), e.newUndos(s), e.forbiddenChanges(s, past), s.newPolicyProblems(), e.waitingReport(ctx, s))
}

// queue holds what was found in the background, for all sessions together.
type queue[T any] struct {
	mu      sync.Mutex
	waiting []T
}

// add drops the oldest item of a full queue.
func (q *queue[T]) add(item T, limit int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = bounded.Append(q.waiting, limit, item)
}

func (q *queue[T]) take(isOurs func(T) bool) (taken []T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, item := range q.waiting {
		if isOurs(item) {
			taken = append(taken, item)
		}
	}
	q.waiting = slices.DeleteFunc(q.waiting, isOurs)
	return taken
}

// maxWaitingLosses bounds the queue. A notice that is dropped is still in the report.
const maxWaitingLosses = 256

// RecordLoss is for the checkpoints' OnLoss. It writes the journal at once, as the session may have no further event.
func (e *Engine) RecordLoss(notice track.Notice) {
	if notice.Fault == nil {
		fact := notice.Fact()
		writeFact(e.Journal, fact, journal.Log{})
		alert(e.Notifier, e.Sessions.Find(notice.Session), fact)
	}
	e.losses.add(notice, maxWaitingLosses)
}

func (e *Engine) newLosses(s *scope) (findings []detectors.Finding) {
	if s.checkpoints == nil {
		return nil
	}
	words := undoWords{root: s.Project.Root, home: e.Dirs.Home}
	isOurs := func(notice track.Notice) bool {
		if notice.ForModel && s.Event.Kind == event.Stop {
			return false
		}
		return cmp.Or(notice.Heir, notice.Session) == s.Event.Session || notice.Fault != nil
	}
	for _, notice := range e.losses.take(isOurs) {
		findings = append(findings, words.findingFor(notice, s.Event.Kind))
		// A large database's loss is often found only at the end of the turn.
		if notice.Database != "" && s.Event.Kind == event.Stop {
			notice.ForModel = true
			e.losses.add(notice, maxWaitingLosses)
		}
	}
	return findings
}

// newPolicyProblems tells the person once of a broken policy.
func (s *scope) newPolicyProblems() []detectors.Finding {
	var notice, earlier string
	for _, problem := range s.Config.Problems {
		if health.PolicyIgnored.Covers(problem) {
			notice += problem.GetText() + ". " + problem.GetCure() + " "
		}
	}
	s.session.locked(func(*pb.Session) { earlier, s.session.policyNotice = s.session.policyNotice, notice })
	if notice == "" || notice == earlier {
		return nil
	}
	return []detectors.Finding{{Verdict: detectors.Warn, Notice: notice}}
}

// waitingReport says what is waiting for the person, at the start of a session that they attend.
func (e *Engine) waitingReport(ctx context.Context, s *scope) []detectors.Finding {
	ev := s.Event
	isAttendedStart := ev.Kind == event.SessionStart && !ev.Compacted && ev.Subagent == "" && !bool(s.Config.Unattended)
	if !isAttendedStart || s.journal == nil || s.paused || s.ProjectHidden || s.StateHidden {
		return nil
	}
	defer e.recoverFrom("journal")
	ctx, cancel := withTimeLimit(ctx, journalTime)
	defer cancel()
	line := report.TakeNotice(ctx, e.Dirs.State, s.Project.Name, ev.Time)
	if line == "" {
		return nil
	}
	return []detectors.Finding{{Verdict: detectors.Warn, Notice: line}}
}
