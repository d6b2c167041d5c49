// Package event describes what happens in a session, in the same terms for every agent.
package event

import (
	"time"
)

// Kind says what happened.
type Kind int

// The kinds of event.
const (
	SessionStart Kind = iota + 1
	Prompt
	BeforeCall
	AfterCalls
	Stop
	SubagentStop
	SessionEnd
	// SettingsChange is an edit of the agent's settings. No detector gets it.
	SettingsChange
	// Failure ends a turn in place of Stop, when the agent's API has failed.
	Failure
	// Waiting says that a prompt of the agent's own is open. No detector gets it.
	Waiting
)

// Event is one moment of a session.
type Event struct {
	Kind Kind
	Time time.Time
	// Agent names the program that sent the event. Empty means Claude Code.
	Agent string
	// Session and Subagent name the agent. Subagent is empty for the main one.
	Session, Subagent string
	Dir               string
	// Transcript is the file in which this agent's conversation is recorded.
	Transcript string
	// Calls has one call for BeforeCall, and the finished ones for AfterCalls.
	Calls []Call
	// WholeReply says that Calls are all those of one reply of the model.
	WholeReply bool
	// Text is the prompt, what a Waiting waits for, or the agent's last message at a Stop.
	Text string
	// Error is the cause of a Failure. An agent with no such event may give it with a SessionEnd.
	Error string
	// Question is what the call of a BeforeCall asks the person.
	Question string
	// Abrupt marks a SessionEnd that the person did not ask for.
	Abrupt bool
	// Replaced marks a SessionEnd after which the agent starts another session, and its commands in the background go on.
	Replaced bool
	// FromPerson is false for a prompt that a timer or another program made. It is true for a SessionEnd that the person asked for.
	FromPerson bool
	// Tasks are the ids of the commands that still run in the background at a Stop. It is nil if the agent does not say.
	Tasks []string
	// EndedTask is the id of one whose end a Prompt reports.
	EndedTask string
	// Continued marks a Stop of a turn that a hook has already sent back.
	Continued bool
	// Compacted marks the SessionStart that follows a compaction.
	Compacted bool
	// Readings is what has been learnt about the context since the last event, oldest first.
	Readings []Reading
	// Unreadable says why a BeforeCall's input could not be read, if it couldn't.
	Unreadable string
	// NoPrompt marks a BeforeCall at which the agent can't ask the person, though it can at others.
	NoPrompt bool
	// Digest is the same for two deliveries of one event. An event about calls needs it only if they have no ids.
	Digest uint64
}

// Reading is one piece of evidence about an agent's context. Zero fields say nothing.
type Reading struct {
	Tokens int64
	// Model answered with those tokens in use.
	Model string
	// FixedWindow says that Model comes in one small size, so what was seen of another model's window no longer counts.
	FixedWindow bool
	// ChosenModel is the model as it was selected, which can name its window.
	ChosenModel string
	// Window is the size of the context window, where the agent states it.
	Window int64
	// Compacted marks a compaction; AutoCompactedAt is the use that set off an automatic one.
	Compacted       bool
	AutoCompactedAt int64
	// Finished names a call that the transcript shows to have succeeded.
	Finished string
	// Unhooked is a command's output that reached the model with no hook. It may hold secrets, so it must not be stored.
	Unhooked string
	// Said is the end of a text that the model wrote between its calls.
	Said string
	// Expansion is the text that a slash command or a skill stood for.
	Expansion string
	// Issued names a call, and Reply the model's message that holds it.
	Issued, Reply string
}
