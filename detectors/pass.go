package detectors

import (
	"context"

	"guardrails/internal/event"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
)

// Pass is one event, with the state of its session. A detector that is not Slow has that state to itself,
// under the session's lock, and must do nothing that waits.
type Pass struct {
	Event    *event.Event
	Settings *Settings
	Session  *pb.Session
	// Agent is the main agent or the subagent that the event is about.
	Agent *pb.Agent
	// Ended holds those of the event's finished calls that no earlier event reported.
	Ended []*event.Call
	Home  string
	World project.World
	// Secrets are the values in the project's and the home's credential files. A search that finds one may run git.
	Secrets *secrets.Set
	// Model and Guard are nil where none is set up.
	Model Model
	Guard ProseGuard
	// Background starts a job for this session, and reports false if one is already under way.
	Background func(Job) bool
	// Locked is how a Slow detector reaches the session's state: it calls use under the lock, with a pass that has it.
	Locked func(use func(*Pass))
}

// Job is work that no hook waits for. It reaches its session through update.
type Job func(ctx context.Context, update func(func(*pb.Session)))
