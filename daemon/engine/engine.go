// Package engine takes an event through the rules and the detectors, with its session's state.
// Start reading at before.go, for a call that is about to run, after.go, for finished calls, and between.go, for the other events.
package engine

import (
	"context"
	"log/slog"
	"runtime/debug"
	"time"

	"guardrails/daemon/outside"
	"guardrails/detectors"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/checkpoint/database"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/config"
	"guardrails/internal/event"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	"guardrails/internal/socket"
	"guardrails/store/grants"
	"guardrails/store/journal"
)

// Engine judges events. Dirs, World and Sessions are needed; each other part may be left out.
// The daemon, the one-shot run, `check` and `replay` differ only in which parts they set.
type Engine struct {
	Dirs     socket.Dirs
	World    project.World
	Sessions *Sessions
	// Detectors run in this order, which detectors.InOrder gives.
	Detectors []*detectors.Detector
	// Stateless says that what a session did to files is not known: in a one-shot run, and in a replay.
	Stateless bool
	// ReadsTranscripts has each agent's adapter read what its transcript has gained.
	ReadsTranscripts bool
	// LookTime is the most that resolving and the rules spend on git and folders for one event. Zero means the default.
	LookTime time.Duration

	Grants      *grants.File
	Checkpoints *track.Recorder
	Databases   *database.Keeper
	Journal     *journal.Journal
	// Outside returns the services that some settings name.
	Outside func(*config.Settings) (detectors.Model, detectors.ProseGuard)
	// Caller returns the process that sent a request. Without it no session's process is followed.
	Caller   func(context.Context) int
	Notifier *outside.Notifier
	// Panicked is told of each step that failed.
	Panicked func(step string)

	// losses and changes are found in the background, and wait for their session's next event.
	losses           queue[track.Notice]
	changes          queue[unnamedChanges]
	instructionFiles instructions.Cache
}

// Request is an event with what applies to it.
type Request struct {
	Event    *event.Event
	Config   *config.Config
	Project  project.Project
	AgentDir string
	// Environment holds the agent's variables that the shim forwards. They may hold passwords.
	Environment map[string]string
	// Branch is the project's, or "" if it was not looked at.
	Branch string
	// ProjectHidden says that this process may not look into the project.
	ProjectHidden bool
	// StateHidden says that the agent's sandbox has a state folder of its own, which undo and allow would not find.
	StateHidden bool
	// Probe marks the test call of `doctor`, which is not recorded.
	Probe bool
	// Received is when the work on it began, by the real clock.
	Received time.Time
}

// Handle returns what is to be said about an event.
// At most one finding is an Ask or a Deny, and at most one has a Rewrite.
func (e *Engine) Handle(ctx context.Context, request *Request) []detectors.Finding {
	s := e.scopeOf(request)
	// If the person has rewound the work, the event is judged by the goal of that time.
	e.FollowRewinds(s.session)
	switch request.Event.Kind {
	case event.Waiting:
		e.learnSecrets(ctx, request)
		e.noteOwnPrompt(s)
		return nil
	case event.BeforeCall:
		return e.before(ctx, s)
	case event.AfterCalls:
		return e.after(ctx, s)
	case event.SettingsChange:
		e.learnSecrets(ctx, request)
		return e.reportLapse(s)
	default:
		return e.between(ctx, s)
	}
}

// scope is a request with its session, and the parts of the engine that it may use. Those that it may not are nil.
type scope struct {
	*Request
	session     *Session
	paused      bool
	grants      *grants.File
	checkpoints *track.Recorder
	journal     *journal.Journal
	notifier    *outside.Notifier
	// log is where the request's decisions are exported.
	log journal.Log
}

func (e *Engine) scopeOf(request *Request) *scope {
	ev := request.Event
	s := &scope{Request: request, session: e.Sessions.get(ev.Session, ev.Time)}
	if !request.StateHidden {
		s.grants = e.Grants
	}
	if !request.StateHidden && !request.ProjectHidden {
		s.checkpoints = e.Checkpoints
	}
	if !request.Probe && e.Journal != nil {
		s.journal, s.notifier = e.Journal, e.Notifier
		s.log = journal.LogAt(string(request.Config.Log), e.Dirs.State, e.Dirs.Home, request.Project)
	}
	// The test call proves the hooks, so it is stopped during a pause too.
	if s.grants != nil && !request.Probe {
		state, _ := s.grants.Read()
		s.paused = !state.PausedUntil(ev.Session, ev.Time).IsZero()
	}
	return s
}

// runWithRecover runs a step, and reports whether it got to its end.
func (e *Engine) runWithRecover(name string, step func()) (ok bool) {
	defer e.recoverFrom(name)
	step()
	return true
}

// recoverFrom, when deferred, keeps a step's panic from ending the others.
func (e *Engine) recoverFrom(step string) {
	if cause := recover(); cause != nil {
		slog.Error("a check panicked", "check", step, "cause", secrets.PanicExcerpt(cause), "stack", string(debug.Stack()))
		if e.Panicked != nil {
			e.Panicked(step)
		}
	}
}

// withTimeLimit gives a step at most two thirds of the time that is left, so that the reply still arrives.
func withTimeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)*2/3)
	}
	return context.WithTimeout(ctx, limit)
}
