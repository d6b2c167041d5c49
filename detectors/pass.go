package detectors

import (
	"context"

	"guardrails/internal/event"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
)

// Pass is one event, with the state of its session. A detector that is not Slow has that state to itself,
// under the session's lock, and must use Unlocked for anything that waits: the disk, git or a server.
type Pass struct {
	Event    *event.Event
	Settings *Settings
	Session  *pb.Session
	// Agent is the main agent or the subagent that the event is about.
	Agent *pb.Agent
	// Fresh holds those of the event's finished calls that no earlier event reported.
	Fresh []*event.Call
	Home  string
	World project.World
	// Secrets are the values in the project's and the home's credential files. A search that finds one may run git.
	Secrets *secrets.Set
	// Model and Guard are nil where none is set up.
	Model Model
	Guard ProseGuard
	// Background starts a job for this session, and reports false if one is already under way.
	Background func(Job) bool
	// Memory is where Recall keeps its values.
	Memory *Memory
	// Lock is set by the engine. Without it the pass's state is taken to be the caller's alone.
	Lock Lock
}

// Job is work that no hook waits for. It reaches its session through update.
type Job func(ctx context.Context, update func(func(*pb.Session)))

// Lock is the engine's hold on a session.
type Lock interface {
	// Later has some work done for this event once the lock is released.
	Later(work func(context.Context) []Finding)
	// With calls change under the lock, with a pass that has the session's state.
	With(change func(*Pass))
}

// Unlocked has slow work done after the session's lock is released. Return its result, and the work's findings are heard.
func (p *Pass) Unlocked(ctx context.Context, work func(context.Context) []Finding) []Finding {
	if p.Lock == nil {
		return work(ctx)
	}
	p.Lock.Later(work)
	return nil
}

// Locked reaches the session's state from a Slow detector, or from Unlocked work.
func (p *Pass) Locked(change func(*Pass)) {
	if p.Lock == nil {
		change(p)
		return
	}
	p.Lock.With(change)
}
