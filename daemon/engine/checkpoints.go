package engine

import (
	"cmp"
	"context"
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
	settleTime = time.Second
)

func (e *Engine) trackedProject(s *scope) track.Project {
	return track.Project{
		Name: s.Project.Name, Root: s.Project.Root, Home: e.World.Real(e.Dirs.Home), Settings: s.Config.Policy.Checkpoints(),
	}
}

func (e *Engine) trackedCall(s *scope, call *event.Call) *track.Call {
	key := textutil.Digest(s.Event.Session, cmp.Or(call.ID, string(call.Input[:])))
	return &track.Call{Project: e.trackedProject(s), Key: checkpoint.CallKey(key), Session: s.Event.Session, Subagent: s.Event.Subagent}
}

// save copies what a call would change. If a rule objected to a call that destroys work, it returns a sentence on the undo.
func (e *Engine) save(ctx context.Context, s *scope, judged *judgedCall, d *decision) string {
	call := &s.Event.Calls[0]
	if s.checkpoints == nil || d.ruling == denied || judged.impact == nil || impact.ReadsOnly(call.Effects) {
		return ""
	}
	ctx, cancel := withTimeLimit(ctx, saveTime)
	defer cancel()
	request := e.trackedCall(s, call)
	request.ID, request.Command, request.Prompted = d.id, cmp.Or(d.summary, call.Tool), d.ruling == asked
	if call.Action() != event.Shell {
		request.Command = strings.TrimSpace(call.Tool + " " + d.summary)
	}
	request.Ledger = judged.ledger
	s.session.locked(func(state *pb.Session) {
		if turn := state.GetTurnUnixNano(); turn != 0 {
			request.Turn = time.Unix(0, turn)
		}
	})
	saved := track.Saved{Fault: "saving it failed"}
	e.runWithRecover("checkpoints", func() {
		if !request.Settings.Off {
			request.Plan = judged.impact.Plan(ctx)
		}
		request.Promised = d.ruling != passed && (request.Plan.DestroysWork() || len(judged.AtRisk) > 0)
		saved = s.checkpoints.Before(ctx, request)
	})
	if !request.Promised {
		return ""
	}
	words := undoWords{root: s.Project.Root, home: e.Dirs.Home}
	return words.describeUndo(d.id, saved) + words.describeOutput(saved)
}

// trackChanges tells the recorder which calls have ended, or that a turn has begun or ended.
func (e *Engine) trackChanges(ctx context.Context, s *scope, ended []endedCall) {
	if s.checkpoints == nil {
		return
	}
	ev := s.Event
	e.runWithRecover("checkpoints", func() {
		switch ev.Kind {
		case event.SessionStart, event.Prompt:
			if ev.Kind == event.Prompt && ev.FromPerson {
				s.checkpoints.Abandon(ctx, ev.Session, ev.Subagent)
			}
			s.checkpoints.Look(e.trackedProject(s))
		case event.AfterCalls:
			for _, call := range ended {
				if action := call.Action(); action != event.Read && action != event.Search && action != event.List {
					s.checkpoints.After(ctx, e.trackedCall(s, call.Call), endingOf(call.Call))
				}
			}
		default:
			s.checkpoints.Abandon(ctx, ev.Session, ev.Subagent)
			ctx, cancel := withTimeLimit(ctx, settleTime)
			defer cancel()
			s.checkpoints.Settle(ctx, s.Project.Root)
		}
	})
}

func endingOf(call *event.Call) track.Ending {
	if call.Ran || call.Outcome != event.NotRun {
		return track.Ran
	}
	return track.NotRun
}
