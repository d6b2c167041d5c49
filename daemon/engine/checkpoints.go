package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/event"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

const (
	// saveTime is the most that a call waits for copies of what it is about to destroy.
	saveTime = 3 * time.Second
	// settleTime is how long the end of a turn waits to learn what its last calls did.
	settleTime = 2 * time.Second
	// untoldTaskTime is how long a command in the background is taken to run, if the agent gave it no id to report its end by.
	untoldTaskTime = 10 * time.Minute
)

func (e *Engine) trackedProject(request *Request) track.Project {
	in := request.Project
	return track.Project{Name: in.Name, Root: in.Root, Home: e.World.Real(e.Dirs.Home), Settings: request.Config.Policy.Checkpoints()}
}

func (s *scope) trackingKey(call *event.Call) checkpoint.CallKey {
	return checkpoint.CallKey(textutil.Digest(s.Event.Session, cmp.Or(call.ID, string(call.Input[:]))))
}

func (e *Engine) trackedCall(s *scope, call *event.Call) *track.Call {
	return &track.Call{
		Project: e.trackedProject(s.Request), Key: s.trackingKey(call), Session: s.Event.Session, Subagent: s.Event.Subagent, Task: call.Task,
	}
}

// viewOf returns what the checkpoints know of a request's project, or nil.
func (e *Engine) viewOf(ctx context.Context, request *Request) *track.View {
	if e.Checkpoints == nil || request.StateHidden || request.ProjectHidden {
		return nil
	}
	return e.Checkpoints.View(ctx, e.trackedProject(request), request.Event.Session)
}

// saveFiles copies what a call would change. If a rule objected to a call that destroys work, it returns a sentence on the undo.
func (e *Engine) saveFiles(ctx context.Context, s *scope, judged *judgedCall, d *decision) string {
	call := &s.Event.Calls[0]
	if s.checkpoints == nil || d.ruling == denied || judged.impact == nil || impact.ReadsOnly(call.Effects) {
		return ""
	}
	saving, cancel := withTimeLimit(ctx, saveTime)
	defer cancel()
	tracked := e.trackedCall(s, call)
	tracked.ID, tracked.Command, tracked.Prompted = d.id, cmp.Or(d.summary, call.Name()), d.ruling == asked
	if call.Action() != event.Shell {
		tracked.Command = strings.TrimSpace(call.Name() + " " + d.summary)
	}
	tracked.Effects = call.Effects
	s.session.locked(func(state *pb.Session) {
		if turn := state.GetTurnUnixNano(); turn != 0 {
			tracked.Turn = time.Unix(0, turn)
		}
	})
	saved := track.Saved{Fault: "saving it failed"}
	e.runWithRecover("checkpoints", func() {
		judged.impact.Environment = s.Environment
		tracked.Plan = judged.impact.Plan(saving)
		tracked.Promised = d.ruling != passed && (tracked.Plan.DestroysWork() || len(judged.AtRisk) > 0)
		saved = s.checkpoints.Before(saving, tracked)
	})
	if !tracked.Promised {
		return ""
	}
	words := undoWords{root: s.Project.Root, home: e.Dirs.Home}
	if saved.Fault != "" {
		return words.describeUndo(d.id, saved)
	}
	flushing, stop := withTimeLimit(ctx, saveTime)
	defer stop()
	text := words.describeUndo(d.id, saved)
	if saved.Count > 0 && !s.checkpoints.Flush(flushing, tracked) {
		text += " The disk has not confirmed the copies, so a power cut could lose them."
	}
	return text + words.describeOutput(saved.Output)
}

// startFileScan has the checkpoints look for what the ended calls changed, one call after the other.
func (e *Engine) startFileScan(ctx context.Context, s *scope, ended []endedCall) (wait func()) {
	wait = func() {}
	if s.checkpoints == nil {
		return wait
	}
	defer e.recoverFrom("checkpoints")
	for _, call := range ended {
		if action := call.Action(); action != event.Read && action != event.Search && action != event.List {
			wait()
			wait = s.checkpoints.End(ctx, e.trackedCall(s, call.Call), endingOf(call.Call))
		}
	}
	return wait
}

// trackTurnInFiles tells the checkpoints that a turn or a session has begun or ended.
func (e *Engine) trackTurnInFiles(ctx context.Context, s *scope) {
	ev := s.Event
	if s.checkpoints == nil {
		return
	}
	defer e.recoverFrom("checkpoints")
	ctx, cancel := withTimeLimit(ctx, settleTime)
	defer cancel()
	isStart := ev.Kind == event.SessionStart || ev.Kind == event.Prompt
	if !isStart || ev.FromPerson {
		s.checkpoints.Abandon(ctx, ev.Session, ev.Subagent)
	}
	// No event links a cleared session to the next, which is taken to be the next one that starts in the project.
	if unclaimed := "next in " + s.Project.Name; ev.Replaced {
		s.checkpoints.HandOver(ev.Session, unclaimed)
	} else if ev.Kind == event.SessionStart {
		s.checkpoints.HandOver(unclaimed, ev.Session)
	}
	s.checkpoints.EndTasks(ctx, ev.Session, func(task string, age time.Duration) bool { return endsTask(ev, task, age) })
	if isStart {
		s.checkpoints.Look(e.trackedProject(s.Request))
	} else {
		s.checkpoints.AwaitSession(ctx, ev.Session)
	}
}

// endsTask reports whether an event shows that a command in the background is over.
func endsTask(ev *event.Event, task string, age time.Duration) bool {
	switch {
	case task == "":
		// The agent knows nothing of it, so it outlives the session.
		return age > untoldTaskTime
	case ev.Kind == event.SessionEnd:
		return true
	case ev.Kind == event.Stop && ev.Tasks != nil:
		return !slices.Contains(ev.Tasks, task)
	}
	return task == ev.EndedTask
}

func endingOf(call *event.Call) track.Ending {
	// An edit tool that fails has changed nothing, so what did change is the person's.
	isFailedTool := call.Action() != event.Shell && call.Action() != event.External && call.Outcome.IsFailure()
	switch {
	case !call.Ran && call.Outcome == event.NotRun, isFailedTool:
		return track.NotRun
	case call.Background && !call.Outcome.IsFailure() && call.Outcome != event.NotRun:
		return track.GoesOn
	}
	return track.Ran
}
