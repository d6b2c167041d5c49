// Package repeats counts how often an agent has made the same call with the same result. The rule runaway reads it,
// so no setting has a say here.
package repeats

import (
	"encoding/binary"
	"slices"

	"guardrails/detectors"
	"guardrails/internal/bounded"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

const (
	// Limit is the three runs that make a loop, and five more after its warning.
	Limit = 8
	// MaxRefusals is how many refusals of a runaway end the turn.
	MaxRefusals = 3
	// PollLimit is how many calls with no change make a wait worth the person's notice.
	PollLimit = 100
	// maxStreaks bounds the different calls that are followed at once.
	maxStreaks = 8
)

// Counter follows one agent's calls since the person's latest prompt.
type Counter struct {
	// Streaks has the latest call last.
	Streaks []streak `json:"streaks"`
	// Refused has the ids of the calls that were stopped as a runaway and did not run.
	Refused []string `json:"refused"`
	// Unchanged counts the calls since the last one that brought something new, and includes that one.
	Unchanged    int    `json:"unchanged"`
	WaitReported bool   `json:"wait_reported"`
	Dir          string `json:"dir"`
}

// streak is one call with its latest result.
type streak struct {
	Input   uint64 `json:"input"`
	Output  uint64 `json:"output"`
	Failing bool   `json:"failing"`
	Count   int    `json:"count"`
	// Reply is the last that was counted. Calls that were issued together count once.
	Reply uint64 `json:"reply"`
}

// Of returns the Counter of a pass's agent. The pass must have the session's state.
func Of(pass *detectors.Pass) *Counter { return detectors.RecallForAgent[Counter](pass, "repeats") }

// Count is how often a call has run with one result and no progress between. It is zero for polling.
func (c *Counter) Count(call *event.Call) int {
	if at := c.find(binary.BigEndian.Uint64(call.Input[:])); at >= 0 {
		return c.Streaks[at].Count
	}
	return 0
}

// Add notes a call that ran, the folder that it left the agent in, and which reply of the model it came from.
func (c *Counter) Add(call *pb.Call, dir string, reply uint64) {
	latest := streak{Input: call.GetInputDigest(), Output: call.GetOutputDigest(), Failing: call.GetError() != "" || event.Outcome(call.GetOutcome()).IsFailure()}
	isNew := true
	if at := c.find(latest.Input); at >= 0 {
		// No digest means "as before".
		if earlier := c.Streaks[at]; latest.Output == earlier.Output || latest.Output == 0 {
			latest, isNew = earlier, false
		}
		c.Streaks = slices.Delete(c.Streaks, at, at+1)
	}
	if isNew {
		c.Unchanged, c.WaitReported = 0, false
		c.RestartSuccesses()
	}
	if call.GetPolls() || isNew && call.GetChanges() || dir != c.Dir {
		c.restartAll()
	}
	if !call.GetPolls() && reply != latest.Reply {
		latest.Count++
		latest.Reply = reply
	}
	c.Unchanged++
	c.Dir = dir
	c.Streaks = bounded.Append(c.Streaks, maxStreaks, latest)
	// A runaway call that ran was let through by the person.
	if latest.Count > Limit || !slices.ContainsFunc(c.Streaks, func(s streak) bool { return s.Count >= Limit }) {
		c.Refused = nil
	}
}

// RestartSuccesses keeps only the counts of failing calls, which a look at something else doesn't mend.
func (c *Counter) RestartSuccesses() {
	for i := range c.Streaks {
		if !c.Streaks[i].Failing {
			c.Streaks[i].Count = 0
		}
	}
}

func (c *Counter) restartAll() {
	for i := range c.Streaks {
		c.Streaks[i].Count = 0
	}
}

// Refuse notes a call that was stopped as a runaway, and returns how many have been. A second report of one call is not counted.
func (c *Counter) Refuse(callID string) int {
	if callID == "" || !slices.Contains(c.Refused, callID) {
		c.Refused = bounded.Append(c.Refused, MaxRefusals+1, callID)
	}
	return len(c.Refused)
}

func (c *Counter) find(input uint64) int {
	return slices.IndexFunc(c.Streaks, func(s streak) bool { return s.Input == input })
}
