// Package report sums up what sessions did, from the journal and the checkpoints. It needs no daemon and no model.
package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/checkpoint"
	"guardrails/internal/git/project"
	"guardrails/store/journal"
)

// MaxListed bounds each list in a session. Counts go on past it.
const MaxListed = 20

// Report is all that the command shows, and the JSON that it prints.
type Report struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// AllClear says that nothing needs the user, and that all of the history could be read. Every message that says so rests on it.
	AllClear bool `json:"all_clear"`
	// Needs has the most serious first, and Sessions those with a need and then the latest.
	Needs    []*Need    `json:"needs"`
	Sessions []*Session `json:"sessions"`
	// Controls are the user's own commands.
	Controls []Control `json:"controls"`
	// Earlier is the time of the oldest need from before Since that the user has not heard of.
	Earlier time.Time `json:"earlier,omitzero"`
	// DamagedCheckpoints counts those that can't be read.
	DamagedCheckpoints int `json:"damaged_checkpoints,omitzero"`
	journal.Gaps
}

// NeedKind says why something needs the user.
type NeedKind string

// The kinds of need.
const (
	WorkLost NeedKind = "lost"
	// Unguarded is a session whose hooks were switched off, so that the rest of its work may not have been seen.
	Unguarded NeedKind = "unguarded"
	// Died is a session whose process went away in mid-turn, APIError one whose API failed, and Question one that waits for an answer.
	Died     NeedKind = "died"
	APIError NeedKind = "error"
	Question NeedKind = "question"
	Halted   NeedKind = "halted"
	Refused  NeedKind = "refused"
	// Unanswered is a prompt that was not approved, after which the user has not spoken.
	Unanswered   NeedKind = "unanswered"
	FailingTests NeedKind = "failing"
	Claim        NeedKind = "claim"
)

// NeedKinds lists them from the most serious.
var NeedKinds = []NeedKind{WorkLost, Unguarded, Died, APIError, Question, Halted, Refused, Unanswered, FailingTests, Claim}

// Need is one thing for the user to look at.
type Need struct {
	Kind    NeedKind  `json:"kind"`
	Time    time.Time `json:"time"`
	Session string    `json:"session"`
	// ID is the one for dismiss, and also for undo or allow.
	ID   string `json:"id"`
	Rule string `json:"rule,omitzero"`
	// Text is the call, the warning, the question or the error.
	Text string `json:"text"`
	// Times counts the tries of a stopped call.
	Times int            `json:"times,omitzero"`
	Loss  *Loss          `json:"loss,omitzero"`
	Tests *journal.Tests `json:"tests,omitzero"`
	// Seen says that the user has since spoken in that session, or read its report. They may still have missed a loss that they spoke after.
	Seen bool `json:"-"`
}

// Loss is uncommitted work that one call destroyed.
type Loss struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Command string    `json:"command"`
	// Paths are the first of the Files. Unsaved counts those with no copy.
	Paths   []string `json:"paths"`
	Files   int      `json:"files"`
	Unsaved int      `json:"unsaved,omitzero"`
	Refs    []string `json:"refs,omitzero"`
	// UnsavedRefs counts those that neither the store nor git still has.
	UnsavedRefs int `json:"unsaved_refs,omitzero"`
	// Database is the one on a server that lost data, if any. Refs then says what went, and `db restore` takes the id.
	Database string `json:"database,omitzero"`
	// NeedsAdmin says that the user in its URL may lack the rights to restore it.
	NeedsAdmin bool `json:"needs_admin,omitzero"`
	// Undone says that the work is back, and Expired that its copies are no longer kept.
	Undone  bool `json:"undone,omitzero"`
	Expired bool `json:"expired,omitzero"`
	// Obstacle says why an undo would not bring it all back now. Package changes finds it, from the Entry of a loss that is not undone.
	Obstacle string            `json:"obstacle,omitzero"`
	Entry    *checkpoint.Entry `json:"-"`
}

// Session is what one session did.
type Session struct {
	ID      string `json:"id"`
	Agent   string `json:"agent"`
	Project string `json:"project"`
	// Worktree is the top of the work tree, which is Project for the main one.
	Worktree string    `json:"worktree"`
	Branch   string    `json:"branch"`
	Goal     string    `json:"goal"`
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
	Ended    bool      `json:"ended"`
	// Ending says how its latest turn ended, and LastWords what the agent said then.
	Ending    journal.Ending `json:"ending,omitzero"`
	LastWords string         `json:"last_words,omitzero"`
	Needs     int            `json:"needs"`

	Changes Changes      `json:"changes"`
	Commits List[Commit] `json:"commits"`
	// DroppedCommits counts those that a reset or a squash has taken off every branch.
	DroppedCommits int            `json:"dropped_commits,omitzero"`
	Pushes         List[Push]     `json:"pushes"`
	Tests          *journal.Tests `json:"tests,omitzero"`
	Prompts        List[*Prompt]  `json:"prompts"`
	// Refusals counts the refused calls, and Lifted has those that ran over an objection.
	Refusals int          `json:"refusals"`
	Lifted   List[string] `json:"lifted"`
	// Disregarded has the breaches of instruction files that the agent repeated after a reminder.
	Disregarded List[string] `json:"disregarded,omitzero"`
	Losses      List[*Loss]  `json:"losses"`
	// Discards are calls that dropped the session's own work, or replaced a file that git had no copy of.
	Discards List[*Loss] `json:"discards"`
	// Warnings counts them by signal.
	Warnings map[string]int `json:"warnings"`

	EditedTests   List[string]        `json:"edited_tests"`
	WeakenedTests []journal.Weakening `json:"weakened_tests"`
	SkippedHooks  List[string]        `json:"skipped_hooks"`
	// Stashes are those that the session made, and that are still there.
	Stashes []Commit     `json:"stashes"`
	Outside List[string] `json:"outside"`

	// Context has the use of the context window, and Alarms the latest warnings, oldest first.
	Context []Reading `json:"-"`
	Alarms  []Alarm   `json:"-"`

	// Checkpoints and NamedFiles are what Changes is counted from. NamedFiles are those that calls named as changed.
	Checkpoints []checkpoint.Position `json:"-"`
	NamedFiles  []string              `json:"-"`
	// allLosses goes on past the limit of Losses.
	allLosses []*Loss
}

// Reading is the size of the context at one time, and the size at which it is critical.
type Reading struct {
	Time             time.Time
	Tokens, Critical int64
}

// Alarm is one warning.
type Alarm struct {
	Time         time.Time
	Signal, Text string
}

// Loss returns the loss of the call with an id, or nil.
func (s *Session) Loss(id string) *Loss {
	if at := slices.IndexFunc(s.allLosses, func(loss *Loss) bool { return loss.ID == id }); at >= 0 {
		return s.allLosses[at]
	}
	return nil
}

// AddWeakening lists a weakened test once.
func (s *Session) AddWeakening(weakening journal.Weakening) {
	if !slices.Contains(s.WeakenedTests, weakening) {
		s.WeakenedTests = bounded.Append(s.WeakenedTests, MaxListed, weakening)
	}
}

// List has the latest items of Count.
type List[Item any] struct {
	Count int    `json:"count"`
	Items []Item `json:"items"`
}

// Add counts an item, and drops the oldest from a full list.
func (l *List[Item]) Add(item Item) {
	l.Count++
	l.Items = bounded.Append(l.Items, MaxListed, item)
}

// Changes sums up the files that a session changed.
type Changes struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Uncounted is how many of the files have no count of lines: they are binary, too large or no longer kept.
	Uncounted int `json:"uncounted"`
	// Largest are the files with the most lines changed.
	Largest []File `json:"largest"`
}

// File is one changed file.
type File struct {
	Path      string `json:"path"`
	Added     int    `json:"added"`
	Removed   int    `json:"removed"`
	Uncounted bool   `json:"uncounted,omitzero"`
}

// Commit is a commit or a stash.
type Commit struct {
	ID      string `json:"id"`
	Message string `json:"message"`
}

// Push is one git push. Target is the remote and the refs, as they were given.
type Push struct {
	Target string `json:"target"`
	Forced bool   `json:"forced,omitzero"`
	Failed bool   `json:"failed,omitzero"`
	// Unconfirmed marks a script's silent push of a kind that leaves no trace, so that it may have been skipped.
	Unconfirmed bool `json:"unconfirmed,omitzero"`
}

// Answer is what became of a prompt.
type Answer string

// The answers. Agents don't report a No, so it is a prompt after which the user spoke and the call had not run.
const (
	Yes      Answer = "yes"
	No       Answer = "no"
	NoAnswer Answer = "none"
)

// Prompt is a call that the user was asked about.
type Prompt struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Rule    string    `json:"rule"`
	Command string    `json:"command"`
	Answer  Answer    `json:"answer"`
	call    string
	// settled says that the user has since let the same call through.
	settled bool
}

// Control is one use of allow, pause or resume.
type Control struct {
	Kind journal.Kind `json:"kind"`
	Time time.Time    `json:"time"`
	ID   string       `json:"id,omitzero"`
	Text string       `json:"text"`
}

// Query says what to report.
type Query struct {
	// State is the state folder, and Home the user's, with its symlinks resolved.
	State, Home string
	Since, Now  time.Time
	// Project is a project's path or its last part, and Session the start of an id. Each may be empty.
	Project, Session string
}

// Build makes the report, but for the changes to files, which package changes adds.
// It holds one fact and one checkpoint at a time, and a bounded summary of each session.
func Build(ctx context.Context, query Query) (*Report, error) {
	all, err := readHistory(ctx, query, checkpoint.Query{})
	if err != nil {
		return nil, err
	}
	for _, session := range all.sessions {
		// What is read from git and the copies has not been masked yet.
		project.Project{Name: session.Project, Root: session.Worktree}.LearnSecrets(ctx, query.Home)
	}
	all.checkStashes(ctx)
	all.checkCommits(ctx)
	return all.report(ctx)
}

// Standing is Build without what no need rests on: the checkpoints of ordinary edits, and what git says of commits and stashes.
func Standing(ctx context.Context, query Query) (*Report, error) {
	all, err := readHistory(ctx, query, checkpoint.Query{Losses: true})
	if err != nil {
		return nil, err
	}
	return all.report(ctx)
}

func (t *tally) report(ctx context.Context) (*Report, error) {
	report := &Report{Since: t.Since, Until: t.Now, Controls: t.controls.Items, Gaps: t.gaps, DamagedCheckpoints: t.damaged}
	for _, session := range t.sessions {
		needs := session.needs(t.Now)
		if session.isEarlier && len(needs) == 0 {
			continue
		}
		session.Needs = len(needs)
		session.Ended, session.Ending, session.LastWords = session.course.Ended, session.course.Ending, session.course.LastWords
		report.Needs = append(report.Needs, needs...)
		report.Sessions = append(report.Sessions, &session.Session)
	}
	slices.SortFunc(report.Needs, func(a, b *Need) int {
		return cmp.Or(slices.Index(NeedKinds, a.Kind)-slices.Index(NeedKinds, b.Kind), b.Time.Compare(a.Time), cmp.Compare(a.Session, b.Session))
	})
	slices.SortFunc(report.Sessions, func(a, b *Session) int {
		return cmp.Or(min(b.Needs, 1)-min(a.Needs, 1), b.Last.Compare(a.Last), cmp.Compare(a.ID, b.ID))
	})
	err := report.addEarlier(ctx, t.Query)
	report.AllClear = len(report.Needs) == 0 && report.Earlier.IsZero() && report.DamagedCheckpoints+report.BadLines+len(report.FullDays) == 0
	return report, cmp.Or(err, ctx.Err())
}
