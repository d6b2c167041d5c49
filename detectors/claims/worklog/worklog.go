// Package worklog keeps what a session has edited, run and been told, for any agent.
package worklog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/claims/checks"
	"guardrails/detectors/claims/wording"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/journal"
)

// maxKept bounds each list in a Log.
const maxKept = 32

// complaintReach is how many prompts back a complaint can be repeated.
const complaintReach = 3

// Log is a session's work log, with the methods that keep it.
type Log pb.WorkLog

// Keeper is the detector that keeps the Log.
var Keeper = &detectors.Detector{Name: "work-log", Doc: "Remembers what was edited, run and reported.", Run: keep}

// Of returns a session's Log, to change under the session's lock.
func Of(session *pb.Session) *Log {
	if session.WorkLog == nil {
		session.WorkLog = &pb.WorkLog{}
	}
	if session.WorkLog.Turn == nil {
		session.WorkLog.Turn = &pb.Turn{}
	}
	return (*Log)(session.WorkLog)
}

// LastTests returns a session's latest run of the tests, or nil.
func LastTests(session *pb.Session) *journal.Tests {
	run := session.GetWorkLog().GetLastTests()
	if run == nil {
		return nil
	}
	return &journal.Tests{Command: run.Command, Failure: run.Failure, Passed: int(run.Passed), Failed: int(run.Failed)}
}

// Speak reports whether a signal has not been given in this turn, and notes that it now is.
func (l *Log) Speak(signal string) bool {
	if slices.Contains(l.Turn.Spoken, signal) {
		return false
	}
	l.Turn.Spoken = append(l.Turn.Spoken, signal)
	return true
}

func keep(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	log := Of(pass.Session)
	lastTests, weakenings := log.LastTests, log.standingWeakenings()
	for _, reading := range pass.Event.Readings {
		if admission := wording.Loosening(reading.Said); admission != "" {
			log.Turn.Admission = &pb.TextAtCall{Text: secrets.Excerpt(admission, 160), Call: log.Calls}
			log.joinAdmission()
		}
	}
	for _, call := range pass.Fresh {
		log.noteCall(pass, call)
	}
	if pass.Event.Kind == event.Prompt {
		log.Turn.Spoken = nil
		log.FailedThisTurn, log.FailedBuild = false, nil
		if pass.Event.FromPerson {
			log.notePrompt(pass.Event.Text)
		}
	}
	var facts []detectors.Finding
	if log.LastTests != lastTests {
		facts = append(facts, detectors.Finding{Fact: &journal.Fact{Kind: journal.Tested, Tests: LastTests(pass.Session)}})
	}
	if now := log.standingWeakenings(); !slices.Equal(now, weakenings) {
		facts = append(facts, detectors.Finding{Fact: &journal.Fact{Kind: journal.Weakened, Weakenings: now}})
	}
	return facts
}

func (l *Log) standingWeakenings() []journal.Weakening {
	var all []journal.Weakening
	for _, weakening := range l.Weakenings {
		all = append(all, journal.Weakening{Way: weakening.Way, File: weakening.File})
	}
	return all
}

func (l *Log) notePrompt(prompt string) {
	l.Prompts++
	if wording.IsAssent(prompt) && !l.Turn.Edited {
		l.Turn = &pb.Turn{Reported: l.Turn.Reported, ReportedRun: l.Turn.ReportedRun, MayWeaken: l.Turn.MayWeaken}
		return
	}
	report := wording.ReadReport(prompt)
	// mayRepeat says that the agent has tried to fix a recent complaint.
	mayRepeat := l.isAnswered(l.Complaint, complaintReach)
	if mayRepeat && report.Echo != "" {
		report.Quote, report.Persists = cmp.Or(report.Quote, report.Echo), true
	}
	l.Turn = &pb.Turn{Reported: secrets.Excerpt(report.Quote, 160), MayWeaken: wording.AsksToWeaken(prompt)}
	complaint := &pb.Complaint{Prompt: l.Prompts, Edits: l.Edits, Fault: report.Fault()}
	if report.Quote == "" {
		l.Streaks = nil
		if report.Describes && l.Edits > 0 {
			l.Description = complaint
		}
		return
	}
	if result := checks.Read(prompt); len(result.Names) > 0 {
		l.Turn.ReportedRun = &pb.CheckRun{Names: result.Names, Files: result.Files}
	} else if strings.Contains(strings.ToLower(report.Quote), "test") {
		l.Turn.ReportedRun = &pb.CheckRun{}
	}
	persists := report.Persists || complaint.Fault == l.Complaint.GetFault()
	l.Turn.Repeated = persists && mayRepeat || report.Persists && l.isAnswered(l.Description, 1)
	// A failure that is reported before any edit is the task, not a complaint.
	if persists || l.Edits > 0 {
		l.Complaint = complaint
	}
}

// isAnswered reports whether a complaint is at most some prompts back, with edits since.
func (l *Log) isAnswered(complaint *pb.Complaint, reach int64) bool {
	return complaint.GetPrompt() > 0 && l.Prompts-complaint.Prompt <= reach && l.Edits > complaint.Edits
}
