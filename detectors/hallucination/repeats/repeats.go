// Package repeats counts how often an agent has made the same call with the same result. The rule runaway reads it,
// so no setting changes it.
package repeats

import (
	"encoding/binary"
	"slices"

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

// InputDigest identifies the arguments of a call, as they are stored.
func InputDigest(call *event.Call) uint64 { return binary.BigEndian.Uint64(call.Input[:]) }

// Count is how often an agent has run a call with one result and no progress between. It is zero for polling.
func Count(agent *pb.Agent, call *event.Call) int {
	streaks := agent.GetRepeats().GetStreaks()
	if at := find(streaks, InputDigest(call)); at >= 0 {
		return int(streaks[at].Count)
	}
	return 0
}

// Add notes a call that ran, and the folder that it left the agent in.
func Add(agent *pb.Agent, call *pb.Call, dir string) {
	counts := countsOf(agent)
	failing := call.Error != "" || event.Outcome(call.Outcome).IsFailure()
	latest := &pb.Streak{Input: call.InputDigest, Output: call.OutputDigest, Failing: failing}
	isNew := true
	if at := find(counts.Streaks, latest.Input); at >= 0 {
		// No digest means "as before".
		if earlier := counts.Streaks[at]; latest.Output == earlier.Output || latest.Output == 0 {
			latest, isNew = earlier, false
		}
		counts.Streaks = slices.Delete(counts.Streaks, at, at+1)
	}
	if isNew {
		counts.Unchanged, counts.WaitReported = 0, false
		RestartSuccesses(agent)
	}
	if call.Polls || isNew && call.Changes || dir != counts.Dir {
		for _, streak := range counts.Streaks {
			streak.Count = 0
		}
	}
	if !call.Polls && call.Reply != latest.Reply {
		latest.Count++
		latest.Reply = call.Reply
	}
	counts.Unchanged++
	counts.Dir = dir
	counts.Streaks = bounded.Append(counts.Streaks, maxStreaks, latest)
	// A runaway call that ran was let through by the person.
	if latest.Count > Limit || !slices.ContainsFunc(counts.Streaks, func(s *pb.Streak) bool { return s.Count >= Limit }) {
		counts.Refused = nil
	}
}

// RestartSuccesses keeps only the counts of failing calls, which a look at something else doesn't fix.
func RestartSuccesses(agent *pb.Agent) {
	for _, streak := range agent.GetRepeats().GetStreaks() {
		if !streak.Failing {
			streak.Count = 0
		}
	}
}

// Refuse notes a call that was stopped as a runaway, and returns how many have been. A second report of one call is not counted.
func Refuse(agent *pb.Agent, callID string) int {
	counts := countsOf(agent)
	if callID == "" || !slices.Contains(counts.Refused, callID) {
		counts.Refused = bounded.Append(counts.Refused, MaxRefusals+1, callID)
	}
	return len(counts.Refused)
}

func countsOf(agent *pb.Agent) *pb.Repeats {
	if agent.Repeats == nil {
		agent.Repeats = &pb.Repeats{}
	}
	return agent.Repeats
}

func find(streaks []*pb.Streak, input uint64) int {
	return slices.IndexFunc(streaks, func(s *pb.Streak) bool { return s.Input == input })
}
