// Package worklog keeps what a session has edited, run and been told, for any agent.
package worklog

import (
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

// editsWithNoRun is how many edits, with nothing ever run, show that the person runs the project.
const editsWithNoRun = 3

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
		if admission := wording.Loosening(secrets.MaskKnown(reading.Said)); admission != "" {
			log.Turn.Admission = &pb.TextAtCall{Text: secrets.Excerpt(admission, 160), Call: log.Calls}
			log.joinAdmission()
		}
	}
	for _, call := range pass.Ended {
		log.noteCall(pass, call)
	}
	if pass.Event.Kind == event.Prompt {
		log.Turn.Spoken = nil
		log.FailedThisTurn, log.FailedSteps = false, nil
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
	if old := l.Turn; wording.IsAssent(prompt) && !old.Edited {
		l.Turn = &pb.Turn{
			Reported: old.Reported, ReportedRun: old.ReportedRun, MayWeaken: old.MayWeaken,
			Repeated: old.Repeated, Uncheckable: old.Uncheckable,
		}
		return
	}
	report := wording.ReadReport(prompt)
	l.Turn = &pb.Turn{Reported: secrets.Excerpt(report.Quote, 160), MayWeaken: wording.AsksToWeaken(prompt)}
	if report.Quote == "" {
		l.Streaks = nil
		return
	}
	if result := checks.Read(prompt); len(result.Names) > 0 {
		l.Turn.ReportedRun = &pb.CheckRun{Names: result.Names, Files: result.Files}
	} else if strings.Contains(strings.ToLower(report.Quote), "test") {
		l.Turn.ReportedRun = &pb.CheckRun{}
	}
	l.Turn.Uncheckable = report.OutOfReach || !l.HasRun && l.Edits >= editsWithNoRun
	// A failure that is reported before any edit is the task, not a complaint.
	l.Turn.Repeated = l.Edits > 0 && (report.Persists || l.repeatsComplaint(report.Fault()))
	l.Complaint = &pb.Complaint{Prompt: l.Prompts, Edits: l.Edits, Fault: report.Fault()}
}

// repeatsComplaint reports whether the same fault was reported a few prompts ago, with edits since.
func (l *Log) repeatsComplaint(fault uint64) bool {
	last := l.Complaint
	return last != nil && last.Fault == fault && l.Prompts-last.Prompt <= complaintReach && l.Edits > last.Edits
}
