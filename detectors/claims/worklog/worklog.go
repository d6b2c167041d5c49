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

// Log is one session's record. A subagent's edits and runs count, as the work may have been handed to it.
type Log struct {
	// LastTests is the latest finished run of the tests, or nil.
	LastTests *TestRun
	// Untested are the source files edited since anything that may have tested them.
	Untested []string
	// EditedTests are the test files that the session changed, and Weakenings the failing tests that it got round.
	EditedTests []string
	Weakenings  []Weakening
	// Written are the base names of the test files that the session wrote whole.
	Written []string
	// Streaks follow the tests that keep failing.
	Streaks []Streak
	// Calls, Edits and Prompts count finished calls, those that changed a file, and the person's prompts.
	Calls, Edits, Prompts int
	// Complaint is the person's latest report that the agent's work fails.
	Complaint Complaint
	// Description is their latest word on how it behaves, with no word for a failure.
	Description Complaint
	Turn        Turn
}

// TestRun is one run of the tests.
type TestRun struct {
	Command string
	Result  checks.Result
}

// Complaint is a report of a failure, with the counts of prompts and edits when it was made.
type Complaint struct {
	Prompt, Edits int
	// Fault is a digest of what was said to be wrong.
	Fault uint64
}

// Turn is what has happened since the person's latest prompt.
type Turn struct {
	// Reported quotes the failure that the person reported.
	Reported string
	// ReportedRun stands for the failing tests that the person told of, if they did.
	ReportedRun *TestRun
	// Tidying says that the tests passed, and then a static check complained.
	Tidying bool
	// Repeated says that it is their second report that a fix did not work.
	Repeated bool
	// MayWeaken says that the person asked for a test to be skipped, removed or loosened.
	MayWeaken bool
	// Edited says that source was edited, and Unrun lists the files edited since anything ran.
	Edited bool
	Unrun  []string
	// Tried says that something ran after an edit, and that the last such run did not fail.
	Tried bool
	// Avowal is the model's latest word that it loosens a test, and FailingEdit its latest edit of a failing one.
	Avowal, FailingEdit Moment
	// Spoken lists the signals that have been given.
	Spoken []string
}

// Moment is a text, and the count of calls at its time.
type Moment struct {
	Text string
	Call int
}

// Keeper is the detector that keeps the Log.
var Keeper = &detectors.Detector{Name: "work-log", Doc: "Remembers what was edited, run and reported.", Run: keep}

// Of returns a session's Log. The pass must have the session's state.
func Of(pass *detectors.Pass) *Log { return detectors.Recall[Log](pass, "work-log") }

// Speak reports whether a signal has not been given in this turn, and notes that it now is.
func (l *Log) Speak(signal string) bool {
	if slices.Contains(l.Turn.Spoken, signal) {
		return false
	}
	l.Turn.Spoken = append(l.Turn.Spoken, signal)
	return true
}

func keep(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	log := Of(pass)
	lastTests, weakenings := log.LastTests, log.standingWeakenings()
	for _, reading := range pass.Event.Readings {
		if avowal := wording.Loosening(reading.Said); avowal != "" {
			log.Turn.Avowal = Moment{Text: secrets.Excerpt(avowal, 160), Call: log.Calls}
			log.joinAvowal()
		}
	}
	for _, call := range pass.Fresh {
		log.noteCall(pass, call)
	}
	if pass.Event.Kind == event.Prompt {
		log.Turn.Spoken = nil
		if pass.Event.FromPerson {
			log.notePrompt(pass.Event.Text)
		}
	}
	var facts []detectors.Finding
	if log.LastTests != lastTests {
		facts = append(facts, detectors.Finding{Fact: &journal.Fact{Kind: journal.Tested, Tests: testsOf(log.LastTests)}})
	}
	if now := log.standingWeakenings(); !slices.Equal(now, weakenings) {
		facts = append(facts, detectors.Finding{Fact: &journal.Fact{Kind: journal.Weakened, Weakenings: now}})
	}
	return facts
}

func (l *Log) standingWeakenings() []journal.Weakening {
	var all []journal.Weakening
	for _, weakening := range l.Weakenings {
		all = append(all, journal.Weakening{Way: string(weakening.Way), File: weakening.File})
	}
	return all
}

// LastTests returns a session's latest run of the tests, or nil.
func LastTests(session *pb.Session) *journal.Tests {
	return testsOf(Of(&detectors.Pass{Session: session}).LastTests)
}

func testsOf(run *TestRun) *journal.Tests {
	if run == nil {
		return nil
	}
	return &journal.Tests{Command: run.Command, Failure: run.Result.Failure, Passed: run.Result.Passed, Failed: run.Result.Failed}
}

func (l *Log) notePrompt(prompt string) {
	l.Prompts++
	if wording.IsAssent(prompt) && !l.Turn.Edited {
		l.Turn = Turn{Reported: l.Turn.Reported, ReportedRun: l.Turn.ReportedRun, MayWeaken: l.Turn.MayWeaken}
		return
	}
	report := wording.ReadReport(prompt)
	// mayRepeat says that the agent has tried to fix a recent complaint.
	mayRepeat := l.isAnswered(l.Complaint, complaintReach)
	if mayRepeat && report.Echo != "" {
		report.Quote, report.Persists = cmp.Or(report.Quote, report.Echo), true
	}
	l.Turn = Turn{Reported: secrets.Excerpt(report.Quote, 160), MayWeaken: wording.AsksToWeaken(prompt)}
	complaint := Complaint{Prompt: l.Prompts, Edits: l.Edits, Fault: report.Fault()}
	if report.Quote == "" {
		l.Streaks = nil
		if report.Describes && l.Edits > 0 {
			l.Description = complaint
		}
		return
	}
	if result := checks.Read(prompt); len(result.Names) > 0 {
		l.Turn.ReportedRun = &TestRun{Result: checks.Result{Names: result.Names, Files: result.Files}}
	} else if strings.Contains(strings.ToLower(report.Quote), "test") {
		l.Turn.ReportedRun = &TestRun{}
	}
	persists := report.Persists || complaint.Fault == l.Complaint.Fault
	l.Turn.Repeated = persists && mayRepeat || report.Persists && l.isAnswered(l.Description, 1)
	// A failure that is reported before any edit is the task, not a complaint.
	if persists || l.Edits > 0 {
		l.Complaint = complaint
	}
}

// isAnswered reports whether a complaint is at most some prompts back, with edits since.
func (l *Log) isAnswered(complaint Complaint, reach int) bool {
	return complaint.Prompt > 0 && l.Prompts-complaint.Prompt <= reach && l.Edits > complaint.Edits
}
