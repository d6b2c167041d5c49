package journal

import (
	"time"

	"guardrails/internal/process"
)

// Ending says how a session's latest turn ended. The words are part of the report's JSON.
type Ending string

// The endings. The zero value is a session with no turn.
const (
	// Unfinished is a turn that is under way, or whose end was not reported.
	Unfinished Ending = "unfinished"
	Finished   Ending = "finished"
	// Interrupted is a turn that the user or a halt cut short.
	Interrupted Ending = "interrupted"
	OnQuestion  Ending = "question"
	OnError     Ending = "error"
	ProcessDied Ending = "died"
)

// Course follows one session's turns through its facts.
type Course struct {
	Ending Ending
	// Time is that of the ending.
	Time time.Time
	// Cause is the question or the error, and LastWords the agent's last message.
	Cause, LastWords string
	// Process is the agent's at the start of the turn.
	Process process.ID
	// Ended says that the session itself is over.
	Ended bool
}

// Add takes in any fact.
func (c *Course) Add(fact *Fact) {
	switch fact.Kind {
	case Started:
		c.Ended = false
	case Prompted, Woken:
		*c = Course{Ending: Unfinished, Time: fact.Time, Process: fact.Process}
	case Stopped:
		c.Ending, c.Time, c.Cause, c.LastWords = Finished, fact.Time, "", fact.Said
		if fact.Error != "" {
			c.Ending, c.Cause, c.LastWords = OnError, fact.Error, fact.Error
		} else if fact.Question != "" {
			c.Ending, c.Cause = OnQuestion, fact.Question
		}
	case Halted, Ended:
		c.Ended = c.Ended || fact.Kind == Ended
		if c.Ending == Unfinished && !fact.Abrupt {
			c.Ending, c.Time = Interrupted, fact.Time
		}
	case Died:
		// The agent's own account of the turn's end may have come just before.
		if c.Ended = true; c.Ending == Unfinished || c.Ending == "" {
			c.Ending, c.Time, c.LastWords, c.Process = ProcessDied, fact.Time, fact.Said, fact.Process
		}
	default:
	}
}

// CheckProcess finds an end that no daemon was there to record. The session was last seen at a time.
func (c *Course) CheckProcess(lastSeen time.Time) {
	if c.Process.IsGone() {
		c.Add(&Fact{Kind: Died, Time: lastSeen, Process: c.Process})
	}
}
