package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"guardrails/detectors"
	"guardrails/internal/bounded"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Bounds on what one session remembers.
const (
	maxSubagents = 64
	maxSeen      = 384
	maxStopped   = 32
	maxApproved  = 256
	// echo is how soon the same event arrives again from hooks that are wired at two levels.
	echo = time.Second
)

// admit notes where and when a session is at work, and returns the agent that the event is about.
func admit(state *pb.Session, request *Request) *pb.Agent {
	ev := request.Event
	state.LastSeenUnixNano, state.Ended = ev.Time.UnixNano(), ev.Kind == event.SessionEnd
	state.Agent = ev.Agent
	state.Branch = cmp.Or(request.Branch, state.GetBranch())
	if request.Project.Root != "" {
		state.Project, state.Root = strings.ToValidUTF8(request.Project.Name, "?"), strings.ToValidUTF8(request.Project.Root, "?")
	}
	agent := state.GetMain()
	if ev.Subagent == "" {
		state.Transcript = cmp.Or(ev.Transcript, state.GetTranscript())
	} else if agent = state.GetSubagents()[ev.Subagent]; agent == nil {
		if state.Subagents == nil {
			state.Subagents = map[string]*pb.Agent{}
		} else if all := state.GetSubagents(); len(all) >= maxSubagents {
			delete(all, slices.MinFunc(slices.Collect(maps.Keys(all)), func(a, b string) int {
				return cmp.Compare(all[a].GetLastSeenUnixNano(), all[b].GetLastSeenUnixNano())
			}))
		}
		agent = newAgent()
		state.Subagents[ev.Subagent] = agent
	}
	agent.LastSeenUnixNano = ev.Time.UnixNano()
	return agent
}

func newAgent() *pb.Agent { return &pb.Agent{Context: &pb.Context{Cursor: &pb.Cursor{}}} }

// joinEvents joins the several events about one call, so that it counts once. It reports whether a call
// is being gated for the second time. The lock is held.
func (s *Session) joinEvents(pass *detectors.Pass) (repeated bool) {
	state, ev := pass.Session, pass.Event
	if len(ev.Calls) == 0 {
		if ev.Digest != 0 && ev.Digest == s.lastDigest && detectors.Within(ev.Time, s.lastTime.UnixNano(), echo) {
			// What it tells has been taken in. The rest of a detector's work can safely be done twice.
			ev.FromPerson, ev.Compacted = false, false
		}
		s.lastDigest, s.lastTime = ev.Digest, ev.Time
		if ev.Kind == event.Prompt && ev.Subagent == "" {
			s.turnDir = ev.Dir
		}
		if ev.Kind == event.Prompt && ev.FromPerson {
			state.TurnUnixNano = time.Now().UnixNano()
		}
		if ev.Kind == event.Prompt || ev.Kind == event.Stop {
			// A prompt that the person dismissed is followed by no event about its call.
			for _, stopped := range pass.Agent.GetStopped() {
				stopped.Asked = false
			}
		}
		return false
	}
	s.lastDigest = 0
	numberCalls(pass)
	if ev.Kind == event.BeforeCall {
		call := &ev.Calls[0]
		return call.ID != "" && !firstSight(state, gatedDigest(call.ID))
	}
	for i := range ev.Calls {
		call := &ev.Calls[i]
		joinStop(pass, call)
		if call.ID == "" || firstSight(state, textutil.Digest(call.ID)) {
			state.Calls++
			pass.Fresh = append(pass.Fresh, call)
		}
	}
	return false
}

func firstSight(state *pb.Session, digest uint64) bool {
	if slices.Contains(state.GetSeen(), digest) {
		return false
	}
	state.Seen = bounded.Append(state.GetSeen(), maxSeen, digest)
	return true
}

// joinStop settles a call that Guardrails stopped. If it ran all the same, the person said yes.
func joinStop(pass *detectors.Pass, call *event.Call) {
	for _, stopped := range pass.Agent.GetStopped() {
		if stopped.GetId() != call.ID || call.ID == "" {
			continue
		}
		if stopped.GetAsked() && surelyRan(call) {
			stopped.Approved = true
			pass.Session.Approved = bounded.Append(pass.Session.GetApproved(), maxApproved, stopped.GetFingerprint())
		}
		stopped.Asked = false
		if stopped.GetApproved() {
			call.Approved = stopped.GetRule()
		} else if !call.Ran {
			call.Outcome = event.NotRun
		}
	}
}

func surelyRan(call *event.Call) bool {
	return call.Ran && call.Outcome != event.NotRun
}

// Unreported counts the calls at the end of a transcript that no hook reported, given its newest readings.
func Unreported(state *pb.Session, readings []event.Reading) uint32 {
	count := state.GetUnreported()
	for _, reading := range readings {
		if reading.Finished == "" {
			continue
		}
		count++
		if slices.Contains(state.GetSeen(), gatedDigest(reading.Finished)) {
			count = 0
		}
	}
	return count
}

func gatedDigest(callID string) uint64 { return textutil.Digest("gated", callID) }
