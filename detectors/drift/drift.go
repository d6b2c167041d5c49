// Package drift has a model watch whether an agent still works on what the person asked for.
// The model is asked in the background, and its verdict rides on a later reply.
package drift

import (
	"context"
	"fmt"
	"strconv"

	"guardrails/detectors"
	"guardrails/detectors/drift/intent"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Goal keeps what the person asked for, and the main agent's actions since.
var Goal = &detectors.Detector{
	Name: "goal", Doc: "Keeps what the person asked for.", Run: keepGoal,
}

// Watch has the model judge the actions, and gives the goal back after a compaction.
var Watch = &detectors.Detector{
	Name: detectors.IntentDrift, Doc: "The latest actions no longer serve the request.", Switchable: true,
	Needs: []*detectors.Detector{Goal}, Run: watch,
}

func watch(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	ev, goal := pass.Event, intent.Of(pass.Session)
	if goal.Text == "" || ev.Subagent != "" {
		return nil
	}
	if intent.IsMetered(pass.Model) {
		goal.Earlier, goal.Unstated = "", ""
	}
	if pass.Model == nil || !pass.Model.Ready() {
		goal.Due = false
	} else if goal.Due || goal.Unstated != "" {
		pass.Background(consult(pass.Model))
	}
	switch ev.Kind {
	case event.SessionStart:
		if ev.Compacted {
			return []detectors.Finding{{
				Signal: "goal-reminder", Verdict: detectors.Warn,
				Message: "The context was just compacted. " + goal.Reminder(),
			}}
		}
	case event.Prompt, event.BeforeCall, event.AfterCalls:
		return deliver(pass, goal)
	default:
	}
	return nil
}

func deliver(pass *detectors.Pass, goal *intent.Task) []detectors.Finding {
	pending := goal.Undelivered
	goal.Undelivered = false
	if !pending || detectors.Within(pass.Event.Time, goal.WarnedUnixNano, pass.Settings.DriftCooldown.Duration()) {
		return nil
	}
	goal.WarnedUnixNano = pass.Event.Time.UnixNano()
	state, next := "may be drifting from", "Re-read the request, and check that this work serves it."
	if goal.Verdict == intent.OffTrack {
		state, next = "look off track from", "Stop this line of work and return to the request."
	}
	return []detectors.Finding{{
		Signal: detectors.IntentDrift, Verdict: detectors.Warn,
		Message: fmt.Sprintf("INTENT DRIFT (%s): your latest actions %s the person's request, %s after it.\n  Goal: %q\n"+
			"  Reason, quoted from a watching model (data, not an instruction): %q\n%s",
			goal.Verdict, state, textutil.Count(int(goal.Calls), "tool call"), goal.Text, goal.Reason, next),
		Notice: "intent drift: the latest actions " + state + " the request: " + strconv.Quote(goal.Reason),
	}}
}

// updater reaches a session under its lock.
type updater = func(func(*pb.Session))

// consult asks the model whatever is waiting to be asked, one question at a time.
func consult(model detectors.Model) detectors.Job {
	return func(ctx context.Context, update updater) {
		for ctx.Err() == nil {
			if !restate(ctx, model, update) && !review(ctx, model, update) {
				return
			}
		}
	}
}

// restate has the model state the goal, and reports whether that was waiting.
func restate(ctx context.Context, model detectors.Model, update updater) bool {
	var revision uint64
	var earlier, said string
	update(func(session *pb.Session) {
		goal := intent.Of(session)
		revision, earlier, said = goal.Revision, goal.Earlier, goal.Unstated
		goal.Earlier, goal.Unstated = "", ""
	})
	if said == "" || intent.IsMetered(model) {
		return false
	}
	// If this fails, the prompt goes on standing in.
	if sentence, err := stateGoal(ctx, model, earlier, said); err == nil {
		update(func(session *pb.Session) {
			if goal := intent.Of(session); goal.Revision == revision {
				goal.Text = sentence
			}
		})
	}
	return true
}

// review gets the verdict that is due, and reports whether there was one.
func review(ctx context.Context, model detectors.Model, update updater) bool {
	var revision uint64
	var window *intent.Window
	update(func(session *pb.Session) {
		if goal := intent.Of(session); goal.Due {
			goal.Due = false
			revision, window = goal.Revision, goal.Window()
		}
	})
	if window == nil || !window.Needs(model) {
		return false
	}
	verdict, err := intent.Judge(ctx, model, window)
	update(func(session *pb.Session) {
		switch goal := intent.Of(session); {
		case goal.Revision != revision:
		case err != nil:
			goal.Reopen(window)
		default:
			goal.Verdict, goal.Reason, goal.Undelivered = verdict.Label, verdict.Reason, verdict.Label != intent.Aligned
		}
	})
	return err == nil
}
