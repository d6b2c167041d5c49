package engine

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"guardrails/detectors"
	"guardrails/detectors/hallucination/repeats"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/detectors/mechanics/provenance"
	"guardrails/internal/event"
	"guardrails/internal/impact/ownership"
	"guardrails/internal/process"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store"
)

const (
	maxSubagents = 64
	// echoTime is how soon the same event arrives again from hooks that are wired at two levels.
	echoTime = time.Second
)

// Session is one session, with the lock on its state.
type Session struct {
	all *Sessions
	id  string

	mu      sync.Mutex
	state   *pb.Session
	expired bool
	// busy says that a background job is running.
	busy bool
	// policyNotice is what the person was last told of a broken policy.
	policyNotice string
	// held are warnings that the agent could not yet pass to the model.
	held []detectors.Finding
	// turnDir is the folder of the latest prompt.
	turnDir string
	// said is the model's latest text, and tokens the size of the context as it was last recorded.
	said   string
	tokens int64
	// hookParent is the process that was last seen to start a hook.
	hookParent process.ID
	// lastDigest and lastTime are those of the last event, unless it was about calls.
	lastDigest uint64
	lastTime   time.Time
}

// View reads the state. Like locked, it must not wait.
func (s *Session) View(read func(*pb.Session)) { s.locked(read) }

// locked must do nothing that waits: the store and status take the same lock.
func (s *Session) locked(use func(*pb.Session)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(s.state)
}

// Update changes the state, and has it stored.
func (s *Session) Update(change func(*pb.Session)) {
	s.locked(change)
	if s.all.changed != nil {
		s.all.changed(s.id, s.encode)
	}
}

func (s *Session) encode() (record []byte) {
	s.locked(func(state *pb.Session) {
		if !s.expired {
			record = store.Encode(state)
		}
	})
	return record
}

// history is what the rules may know of a session's past. It can be read without the lock.
type history struct {
	// started and marks are zero if what the session did to files is not known.
	started time.Time
	marks   ownership.Marks
	origins *provenance.Memory
	repeats int
	told    instructions.Told
}

func (s *Session) history(ev *event.Event, stateless bool) (past history) {
	s.locked(func(state *pb.Session) {
		if !stateless {
			past.started, past.marks = time.Unix(0, state.GetStartedUnixNano()), state.GetFiles()
		}
		past.told = instructions.Snapshot(state.GetGoal().GetLimits(), state.GetGoal().GetPermits())
		if ev.Kind == event.BeforeCall {
			past.origins = provenance.Snapshot(state)
			past.repeats = repeats.Count(agentOf(state, ev.Subagent), &ev.Calls[0])
		}
	})
	return past
}

// agentOf returns nil for a subagent that is not known.
func agentOf(state *pb.Session, subagent string) *pb.Agent {
	if subagent == "" {
		return state.GetMain()
	}
	return state.GetSubagents()[subagent]
}

// touchAgent notes where and when a session is at work, and returns the agent that the event is about.
func touchAgent(state *pb.Session, request *Request) *pb.Agent {
	ev := request.Event
	state.LastSeenUnixNano = ev.Time.UnixNano()
	state.Ended = ev.Kind == event.SessionEnd
	state.Agent = ev.Agent
	state.Branch = cmp.Or(request.Branch, state.GetBranch())
	if request.Project.Root != "" {
		state.Project = strings.ToValidUTF8(request.Project.Name, "?")
		state.Root = strings.ToValidUTF8(request.Project.Root, "?")
	}
	if ev.Subagent == "" {
		state.Transcript = cmp.Or(ev.Transcript, state.GetTranscript())
	}
	agent := agentOf(state, ev.Subagent)
	if agent == nil {
		agent = addSubagent(state, ev.Subagent)
	}
	agent.LastSeenUnixNano = ev.Time.UnixNano()
	return agent
}

func addSubagent(state *pb.Session, id string) *pb.Agent {
	if state.Subagents == nil {
		state.Subagents = map[string]*pb.Agent{}
	}
	all := state.GetSubagents()
	if len(all) >= maxSubagents {
		idlest := slices.MinFunc(slices.Collect(maps.Keys(all)), func(a, b string) int {
			return cmp.Compare(all[a].GetLastSeenUnixNano(), all[b].GetLastSeenUnixNano())
		})
		delete(all, idlest)
	}
	all[id] = newAgent()
	return all[id]
}

func newAgent() *pb.Agent { return &pb.Agent{Context: &pb.Context{Cursor: &pb.Cursor{}}} }

func (s *Session) forgetSubagent(id string) {
	s.Update(func(state *pb.Session) { delete(state.GetSubagents(), id) })
}

// noteTurn takes in an event that is not about calls. The lock is held.
func (s *Session) noteTurn(ev *event.Event) {
	if ev.Digest != 0 && ev.Digest == s.lastDigest && detectors.Within(ev.Time, s.lastTime.UnixNano(), echoTime) {
		// A second delivery must not count as a second prompt or compaction. All else can safely be done twice.
		ev.FromPerson, ev.Compacted = false, false
	}
	s.lastDigest, s.lastTime = ev.Digest, ev.Time
	if ev.Kind == event.Prompt && ev.Subagent == "" {
		s.turnDir = ev.Dir
	}
	if ev.Kind == event.Prompt && ev.FromPerson {
		s.state.TurnUnixNano = time.Now().UnixNano()
	}
}

// expectNoEcho is for an event about calls: the same prompt or stop after it is a new one. The lock is held.
func (s *Session) expectNoEcho() { s.lastDigest = 0 }

// startJob runs a job unless one is under way. The lock is held.
func (s *Session) startJob(job detectors.Job) bool {
	if s.busy {
		return false
	}
	s.busy = true
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("a background job panicked", "cause", secrets.PanicExcerpt(cause))
			}
			s.locked(func(*pb.Session) { s.busy = false })
		}()
		job(s.all.background, s.Update)
	}()
	return true
}
