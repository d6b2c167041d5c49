package engine

import (
	"cmp"
	"context"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"guardrails/detectors"
	"guardrails/internal/agent/agents"
	"guardrails/internal/checkpoint"
	"guardrails/internal/event"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/journal"
)

// journalTime is the most that an event waits for git or for a reading of the journal.
const journalTime = time.Second

var warnOfJournal sync.Once

func writeFact(to *journal.Journal, fact *journal.Fact, export journal.Log) {
	if err := to.Record(fact, export); err != nil {
		warnOfJournal.Do(func() { slog.Warn("the journal can't be written", "cause", err) })
	}
}

// record adds the event's time and place to a fact, writes it, and tells a person who is away if it is worth that.
// It must not be called under a session's lock.
func (s *scope) record(fact *journal.Fact) {
	ev := s.Event
	fact.Time, fact.Session, fact.Agent = ev.Time, ev.Session, agents.Of(ev).Name
	fact.Project, fact.Branch = s.Project.Name, s.Branch
	if s.Project.Root != s.Project.Name {
		fact.Worktree = s.Project.Root
	}
	if fact.Verdict() != "" {
		fact.Subagent = ev.Subagent
		fact.LatencyMS = float64(time.Since(s.Received).Microseconds()) / 1000
		if len(ev.Calls) > 0 {
			fact.Tool = ev.Calls[len(ev.Calls)-1].Name()
		}
	}
	writeFact(s.journal, fact, s.log)
	if s.journal != nil {
		s.updateCourse(fact)
		alert(s.notifier, s.session, fact)
	}
}

var decisionKinds = map[pb.Ruling]journal.Kind{
	passed: journal.Passed, asked: journal.Asked, denied: journal.Refused, lifted: journal.Lifted,
}

func (s *scope) recordDecision(d *decision) {
	call := &s.Event.Calls[0]
	fact := &journal.Fact{
		Kind: decisionKinds[d.ruling], ID: d.id, Rule: d.finding.Signal, Text: d.summary, Reason: d.finding.Message,
		Call: callKey(call), Shell: call.Action() == event.Shell, Paused: d.ruling == lifted && s.paused, Once: d.once,
	}
	if d.halts {
		fact.Kind = journal.Halted
	}
	if d.stops() {
		s.showInStatus(fact)
		if s.Event.Unreadable == "" {
			fact.Fingerprint = d.fingerprint
		}
	}
	s.record(fact)
}

func (s *scope) recordWarning(warning *detectors.Finding) {
	text := cmp.Or(warning.Notice, warning.Message)
	if warning.Signal == "" || text == "" {
		return
	}
	fact := &journal.Fact{Kind: journal.Warned, ID: checkpoint.NewID(), Rule: warning.Signal, Text: secrets.Excerpt(text, 300)}
	s.showInStatus(fact)
	s.record(fact)
}

func (s *scope) showInStatus(fact *journal.Fact) {
	last := &pb.Finding{UnixNano: s.Event.Time.UnixNano(), Signal: fact.Rule, Verdict: fact.Verdict(), Text: fact.Text}
	s.session.Update(func(state *pb.Session) { state.LastFinding = last })
}

func callKey(call *event.Call) string { return strconv.FormatUint(textutil.Digest(call.ID), 36) }

// recordWork writes down what the finished calls did, and how far the session has come.
func (e *Engine) recordWork(ctx context.Context, s *scope, ended []endedCall) {
	if s.journal == nil {
		return
	}
	ctx, cancel := withTimeLimit(ctx, journalTime)
	defer cancel()
	defer e.recoverFrom("journal")
	for _, call := range ended {
		s.recordApproval(call)
		if !s.ProjectHidden {
			e.recordResults(ctx, s, call)
		}
	}
	s.recordProgress(ended)
}

// recordApproval notes that a call ran after a yes or a grant, so that the report does not show its ask as open.
// If this daemon missed the call's start, the fallback may have asked.
func (s *scope) recordApproval(call endedCall) {
	if surelyRan(call.Call) && (call.Approved != "" || call.started.IsZero()) {
		s.record(&journal.Fact{Kind: journal.Ran, Call: callKey(call.Call)})
	}
}

// recordResults notes the edits, commits, stashes and pushes that a call really made.
func (e *Engine) recordResults(ctx context.Context, s *scope, call endedCall) {
	observer := journal.Observer{
		World: e.World, Place: impact.Place{Home: e.World.Real(e.Dirs.Home), Root: s.Project.Root},
		AgentDir: s.AgentDir, Since: call.started, Until: time.Now(),
	}
	if call.started.IsZero() {
		observer.Since = s.Event.Time.Add(-time.Minute)
	} else if call.Action() == event.Shell {
		observer.HeadMoved = s.Project.HeadMovedSince(call.started)
	}
	facts := observer.Facts(ctx, call.Call)
	// The fallback ends with its reply, so it records what it has.
	if ctx.Err() != nil && !e.Stateless {
		e.recordResultsLater(*s, *s.Request, observer, call.Call)
		return
	}
	for _, fact := range facts {
		s.record(&fact)
	}
}

// recordResultsLater gives a slow git more time than a hook has. It takes copies, as the hook goes on changing its own.
func (e *Engine) recordResultsLater(s scope, request Request, observer journal.Observer, call *event.Call) {
	s.Request = &request
	go e.runWithRecover("journal", func() {
		ctx, cancel := context.WithTimeout(e.Sessions.background, time.Minute)
		defer cancel()
		for _, fact := range observer.Facts(ctx, call) {
			s.record(&fact)
		}
	})
}
