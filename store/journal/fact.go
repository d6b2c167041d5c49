package journal

import (
	"time"

	"guardrails/internal/process"
	"guardrails/internal/text/textutil"
)

// Kind says what was seen. A reader skips the kinds that it does not know.
type Kind string

// The kinds that describe a session's course. Text is the goal.
const (
	Started Kind = "started"
	// Prompted is a prompt from the user, and Woken any other start of a turn. Both have the agent's Process.
	Prompted Kind = "prompted"
	Woken    Kind = "woken"
	// Stopped is the end of a turn. It has Tests if their last run failed.
	Stopped Kind = "stopped"
	Ended   Kind = "ended"
	// Died says that the agent's Process went away in mid-turn.
	Died Kind = "died"
)

// The kinds that describe a decision, with its ID and Rule. Text is the call or the warning.
const (
	// Passed is a call that nothing objected to. Only the decision log keeps it.
	Passed  Kind = "passed"
	Asked   Kind = "asked"
	Refused Kind = "refused"
	// Halted is a refusal that also ended the agent's turn.
	Halted Kind = "halted"
	// Lifted is a call that ran over an objection, because of a grant, a pause or an earlier yes.
	Lifted Kind = "lifted"
	Warned Kind = "warned"
	// Disregarded is a call that breaks an instruction of which the model had been reminded. Reason quotes it.
	Disregarded Kind = "disregarded"
	// Ran names a Call that may have been asked about, and has run.
	Ran Kind = "ran"
)

// The kinds that describe work.
const (
	// Changed has the Paths that a call names as changed.
	Changed Kind = "changed"
	// Lost is uncommitted work that the command in Text destroyed. ID is the one for undo.
	Lost   Kind = "lost"
	Tested Kind = "tested"
	// Weakened has all of the session's Weakenings that still stand.
	Weakened Kind = "weakened"
	// Committed and Stashed have git's ID, and the message in Text.
	Committed Kind = "committed"
	Stashed   Kind = "stashed"
	// Pushed has the remote and the refs in Text. One that was found in a reflog has the commit's ID.
	Pushed Kind = "pushed"
	// SkippedHooks has the git command in Text.
	SkippedHooks Kind = "skipped-hooks"
	// Switched has the Branch that a call has left the session on.
	Switched Kind = "switched"
	// Context has the Tokens in use, and the Critical number.
	Context Kind = "context"
)

// The kinds that describe the user's commands.
const (
	Allow  Kind = "allow"
	Revoke Kind = "revoke"
	Pause  Kind = "pause"
	Resume Kind = "resume"
	// Reported says that the user has read the report of one session.
	Reported Kind = "reported"
	// Dismissed has the ID of a need that no longer stands.
	Dismissed Kind = "dismissed"
)

// The signals whose warnings the report takes up.
const (
	UnverifiedClaim = "unverified-claim"
	TestWeakened    = "test-weakened"
	// HooksOff says that a change of settings switched the hooks off in mid-session.
	HooksOff = "hooks-off"
	// WorkLost says that a call destroyed uncommitted work.
	WorkLost = "work-lost"
)

// Fact is one line of the journal. Its text has secrets masked.
type Fact struct {
	Format   int       `json:"format"`
	Kind     Kind      `json:"kind"`
	Time     time.Time `json:"time"`
	Session  string    `json:"session,omitzero"`
	Subagent string    `json:"subagent,omitzero"`
	Agent    string    `json:"agent,omitzero"`
	Project  string    `json:"project,omitzero"`
	// Worktree is set for a linked worktree of the project.
	Worktree string `json:"worktree,omitzero"`
	Branch   string `json:"branch,omitzero"`

	ID   string `json:"id,omitzero"`
	Rule string `json:"rule,omitzero"`
	Text string `json:"text,omitzero"`
	// Prompt is the start of what the user wrote, in a fact of the kind Prompted.
	Prompt string `json:"prompt,omitzero"`
	// Said is the agent's last message. Question is what it waits to be told, and Error how its API failed.
	Said     string `json:"said,omitzero"`
	Question string `json:"question,omitzero"`
	Error    string `json:"error,omitzero"`
	// ByUser marks an end of the session that the user is known to have asked for, and Abrupt one that they did not.
	ByUser   bool       `json:"by_user,omitzero"`
	Abrupt   bool       `json:"abrupt,omitzero"`
	Process  process.ID `json:"process,omitzero"`
	Tokens   int64      `json:"tokens,omitzero"`
	Critical int64      `json:"critical,omitzero"`

	// Call joins a prompt to its answer.
	Call string `json:"call,omitzero"`
	// Tool is the tool that was called. Shell says that Text is a shell command.
	Tool  string `json:"tool,omitzero"`
	Shell bool   `json:"shell,omitzero"`
	// Reason is why a rule objected.
	Reason string `json:"reason,omitzero"`
	// Fingerprint identifies a stopped call, for `allow`.
	Fingerprint string `json:"fingerprint,omitzero"`
	// Once says that a refusal was only a reminder, which leaves nothing for the user to do.
	Once bool `json:"once,omitzero"`
	// Paused says that a pause lifted the objection.
	Paused    bool    `json:"paused,omitzero"`
	LatencyMS float64 `json:"latency_ms,omitzero"`

	Paths []string `json:"paths,omitzero"`
	// Files counts the files of a loss, of which Paths has the first. Unsaved counts those with no copy.
	Files   int `json:"files,omitzero"`
	Unsaved int `json:"unsaved,omitzero"`
	// Refs are the branches and stashes of a loss, in words.
	Refs []string `json:"refs,omitzero"`
	// Failed, Forced and Unconfirmed describe a push.
	Unconfirmed bool        `json:"unconfirmed,omitzero"`
	Failed      bool        `json:"failed,omitzero"`
	Forced      bool        `json:"forced,omitzero"`
	Tests       *Tests      `json:"tests,omitzero"`
	Weakenings  []Weakening `json:"weakenings,omitzero"`
}

// Command is the call of a decision in short: a shell command, or else the tool and its argument.
func (f *Fact) Command() string {
	if f.Shell || f.Tool == "" {
		return f.Text
	}
	return textutil.Line(f.Tool+" "+f.Text, 300)
}

// Tests is one run of the tests.
type Tests struct {
	Command string `json:"command"`
	// Failure is the first line that reports a failure, or "".
	Failure string `json:"failure,omitzero"`
	// Passed and Failed are zero where the output gives no count.
	Passed int `json:"passed,omitzero"`
	Failed int `json:"failed,omitzero"`
}

// Fails is false for a nil run.
func (t *Tests) Fails() bool { return t != nil && t.Failure != "" }

// Weakening is a test that was skipped, deleted or loosened.
type Weakening struct {
	Way  string `json:"way"`
	File string `json:"file"`
}
