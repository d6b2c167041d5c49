// Package engine takes an event through the rules and the detectors, with its session's state.
// The daemon, the one-shot run, `check` and `replay` differ only in which of its parts they set.
package engine

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"guardrails/detectors"
	"guardrails/detectors/all"
	"guardrails/detectors/mechanics"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/config"
	"guardrails/internal/event"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	"guardrails/internal/socket"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/decisionlog"
	"guardrails/store/grants"
	"guardrails/store/journal"
	"guardrails/store/migrate/snapshot"
)

// Detectors are all of them, in the order that they run.
func Detectors() []detectors.Detector {
	var list []detectors.Detector
	for _, detector := range all.Detectors() {
		list = append(list, *detector)
	}
	return list
}

// Engine judges events. Dirs, World and Sessions are needed; each other part may be left out.
type Engine struct {
	Dirs      socket.Dirs
	World     project.World
	Sessions  *Sessions
	Detectors []detectors.Detector
	// Stateless says that Sessions holds nothing of earlier events.
	Stateless bool

	Grants      *grants.File
	Checkpoints *track.Recorder
	// Activity gets the facts that the report is made from.
	Activity *journal.Record
	// Snapshots is not used.
	//
	// Deprecated: Set Checkpoints.
	Snapshots *snapshot.Store
	// ReadsTranscripts has each agent's adapter read what its transcript has gained. Tail, if set, does that in their place.
	ReadsTranscripts bool
	Tail             func(path string, cursor *pb.Cursor, ofSubagent bool) []event.Reading
	// Outside returns the services that some settings name.
	Outside func(*config.Settings) (detectors.Model, detectors.ProseGuard)
	// Record gets each decision.
	Record func(*Request, *decisionlog.Entry)
	// Panicked is told of each check that failed.
	Panicked func(check string)
}

// Request is an event with what applies to it.
type Request struct {
	Event    *event.Event
	Config   *config.Config
	Project  project.Project
	AgentDir string
	// Branch is the project's, or "" if it was not looked at.
	Branch string
	// ProjectHidden says that this process may not look into the project.
	ProjectHidden bool
	// Received is when the work on it began, by the real clock.
	Received time.Time
}

// Handle returns what is to be said about an event. At most one finding is an Ask or a Deny, and at most one has a Rewrite.
func (e *Engine) Handle(ctx context.Context, request *Request) []detectors.Finding {
	ev := request.Event
	session := e.Sessions.get(ev.Session, ev.Time)
	if ev.Kind == event.SettingsChange {
		return e.reportLapse(request, session)
	}
	var judged mechanics.Result
	if ev.Kind == event.BeforeCall {
		judged = e.Judge(ctx, request, session)
	}
	if ctx.Err() != nil {
		// Nobody is listening, so no warning or grant may be used up.
		return nil
	}
	h := e.begin(request, session)
	h.updateSession()
	h.learnSecrets(ctx)
	before := h.progress()
	findings := slices.Concat(h.adviceAfterNo(), h.checkpoint(ctx), h.detect(ctx, judged.Finding.Verdict != detectors.Silent))
	findings = append(findings, h.recordActivity(ctx, before)...)
	stop, warnings := reduce(ev, &judged, findings)
	if h.paused {
		warnings = nil
	}
	forPersonAlone(ev, warnings)
	for i := range warnings {
		warnings[i].Urgent = warnings[i].Urgent && !request.Config.Disabled.Has(detectors.Notifications)
		e.recordWarning(request, session, &warnings[i])
	}
	warnings = session.holdUntilResult(ev, warnings)
	if ev.Kind != event.BeforeCall {
		return warnings
	}
	return append(warnings, gate{handling: h, judged: &judged, stop: stop}.settle(ctx)...)
}

// contain runs a check, and reports whether it got to its end.
func (e *Engine) contain(name string, check func()) (ok bool) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a check panicked", "check", name, "cause", secrets.Excerpt(fmt.Sprint(cause), 200), "stack", string(debug.Stack()))
			if e.Panicked != nil {
				e.Panicked(name)
			}
		}
	}()
	check()
	return true
}

func (e *Engine) isPaused(ev *event.Event) bool {
	if e.Grants == nil {
		return false
	}
	state, _ := e.Grants.Read()
	return !state.PausedUntil(ev.Session, ev.Time).IsZero()
}
