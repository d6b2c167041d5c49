package engine

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"guardrails/detectors"
	"guardrails/detectors/claims/worklog"
	"guardrails/internal/agent/agents"
	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/ctl/report"
	"guardrails/internal/event"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/decisionlog"
	"guardrails/store/journal"
)

const (
	// activityTime is the most that an event waits for git or for a reading of the record.
	activityTime  = time.Second
	maxGoalLength = 200
)

var warnOfActivity sync.Once

// addFact must not be called under a session's lock.
func (e *Engine) addFact(fact *journal.Fact) {
	if err := e.Activity.Add(fact); err != nil {
		warnOfActivity.Do(func() { slog.Warn("the record for the report can't be written", "cause", err) })
	}
}

func (e *Engine) addFactOf(request *Request, fact journal.Fact) {
	fact.Time, fact.Session, fact.Agent = request.Event.Time, request.Event.Session, agents.Of(request.Event).Name
	fact.Project, fact.Branch = request.Project.Name, request.Branch
	if request.Project.Root != request.Project.Name {
		fact.Worktree = request.Project.Root
	}
	e.addFact(&fact)
}

// RecordLoss is for the checkpoints' OnLoss. A scan may find a loss after the session's last event.
func (e *Engine) RecordLoss(entry *checkpoint.Entry, notice track.Notice) {
	fact := journal.Fact{
		Kind: journal.Lost, Time: time.Now(), Session: entry.Session, Project: string(entry.Project), ID: notice.ID, Text: notice.Command,
		Paths: journal.Paths(notice.Paths), Files: len(notice.Paths), Unsaved: len(notice.Missing), Refs: journal.Paths(notice.Refs),
	}
	if entry.Root != entry.Project {
		fact.Worktree = string(entry.Root)
	}
	e.addFact(&fact)
}

var decisionKinds = map[string]journal.Kind{
	detectors.Warn.String(): journal.Warned, detectors.Ask.String(): journal.Asked, detectors.Deny.String(): journal.Refused,
	verdictAllowed: journal.Lifted, verdictPaused: journal.Lifted,
}

func (e *Engine) recordDecision(request *Request, entry *decisionlog.Entry) {
	kind := decisionKinds[entry.Verdict]
	if e.Activity == nil || kind == "" || entry.Rule == WorkLost {
		return
	}
	fact := journal.Fact{Kind: kind, ID: entry.ID, Rule: entry.Rule, Text: entry.Summary}
	if kind != journal.Warned {
		call := &request.Event.Calls[0]
		fact.Call = callKey(call)
		if call.Action() != event.Shell {
			fact.Text = textutil.Line(call.Tool+" "+entry.Summary, 300)
		}
	}
	if entry.Halted {
		fact.Kind = journal.Halted
	}
	e.addFactOf(request, fact)
}

func callKey(call *event.Call) string { return strconv.FormatUint(textutil.Digest(call.ID), 36) }

// progress is the part of a session's state that facts are made from. It is a copy, for use without the lock.
type progress struct {
	goal       string
	turn       time.Time
	lastTests  *pb.CheckRun
	weakenings []journal.Weakening
	// maybeAsked are the event's calls that ran after a prompt, or whose start another process judged.
	maybeAsked []*event.Call
}

func (h *handling) progress() (p progress) {
	if h.Activity == nil || h.Event.Kind == event.BeforeCall {
		return p
	}
	h.session.locked(func(state *pb.Session) {
		log := worklog.Of(state)
		p.goal, p.lastTests = state.GetGoal().GetText(), log.LastTests
		p.turn = time.Unix(0, max(state.GetTurnUnixNano(), state.GetStartedUnixNano()))
		for _, weakening := range log.Weakenings {
			p.weakenings = append(p.weakenings, journal.Weakening{Way: string(weakening.Way), File: weakening.File})
		}
		for _, call := range h.pass.Fresh {
			if surelyRan(call) && (call.Approved != "" || !slices.Contains(state.GetSeen(), gatedDigest(call.ID))) {
				p.maybeAsked = append(p.maybeAsked, call)
			}
		}
	})
	return p
}

// recordActivity writes down what the event showed, given the session's progress before the detectors ran.
// At a session's start it returns the line on what is waiting for the person.
func (h *handling) recordActivity(ctx context.Context, before progress) (findings []detectors.Finding) {
	if h.Activity == nil || h.Event.Kind == event.BeforeCall {
		return nil
	}
	ctx, cancel := withTimeLimit(ctx, activityTime)
	defer cancel()
	h.contain("activity", func() {
		now := h.progress()
		for _, fact := range slices.Concat(h.callFacts(ctx, now), testFacts(before, now), h.courseFacts(now)) {
			h.addFactOf(h.Request, fact)
		}
		findings = h.waitingNotice(ctx)
	})
	return findings
}

func (h *handling) callFacts(ctx context.Context, now progress) []journal.Fact {
	if len(h.pass.Fresh) == 0 {
		return nil
	}
	var facts []journal.Fact
	for _, call := range now.maybeAsked {
		facts = append(facts, journal.Fact{Kind: journal.Ran, Call: callKey(call)})
	}
	if h.ProjectHidden {
		return facts
	}
	observer := journal.Observer{World: h.World, Place: impact.Place{Home: h.World.Real(h.Dirs.Home), Root: h.Project.Root}, AgentDir: h.AgentDir, Since: now.turn}
	if h.session.started.Equal(h.Event.Time) {
		// This process did not see the call begin.
		observer.Since = h.Event.Time.Add(-time.Minute)
	}
	for _, call := range h.pass.Fresh {
		facts = append(facts, observer.Facts(ctx, call)...)
	}
	return facts
}

func testFacts(before, now progress) []journal.Fact {
	var facts []journal.Fact
	if now.lastTests != before.lastTests {
		facts = append(facts, journal.Fact{Kind: journal.Tested, Tests: testsOf(now.lastTests)})
	}
	if !slices.Equal(now.weakenings, before.weakenings) {
		facts = append(facts, journal.Fact{Kind: journal.Weakened, Weakenings: now.weakenings})
	}
	return facts
}

func testsOf(run *pb.CheckRun) *journal.Tests {
	if run == nil {
		return nil
	}
	return &journal.Tests{Command: run.Command, Failure: run.Failure, Passed: int(run.Passed), Failed: int(run.Failed)}
}

var courseKinds = map[event.Kind]journal.Kind{
	event.SessionStart: journal.Started, event.Prompt: journal.Woken, event.Stop: journal.Stopped, event.SessionEnd: journal.Ended,
}

func (h *handling) courseFacts(now progress) []journal.Fact {
	kind := courseKinds[h.Event.Kind]
	if kind == "" || h.Event.Subagent != "" {
		return nil
	}
	fact := journal.Fact{Kind: kind, Text: secrets.Excerpt(now.goal, maxGoalLength)}
	if kind == journal.Woken && h.Event.FromPerson {
		fact.Kind = journal.Prompted
	}
	if tests := testsOf(now.lastTests); kind == journal.Stopped && tests.Fails() {
		fact.Tests = tests
	}
	return []journal.Fact{fact}
}

// waitingNotice keeps its line for a session that a person is at.
func (h *handling) waitingNotice(ctx context.Context) []detectors.Finding {
	ev := h.Event
	if ev.Kind != event.SessionStart || ev.Compacted || ev.Subagent != "" || h.paused || h.ProjectHidden || bool(h.Config.Unattended) {
		return nil
	}
	line := report.TakeNotice(ctx, h.Dirs.State, h.Project.Name, ev.Time)
	if line == "" {
		return nil
	}
	return []detectors.Finding{{Verdict: detectors.Warn, Notice: line}}
}
