package drift

import (
	"context"

	"guardrails/detectors"
	"guardrails/detectors/drift/intent"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// How much of a prompt stands in for the goal, and how much the model is shown.
const (
	maxGoalLength   = intent.MaxRequestLength
	maxPromptLength = 2000
)

// every is how many calls lie between two verdicts.
const every = 4

func keepGoal(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	ev := pass.Event
	if ev.Subagent != "" {
		return nil
	}
	task := intent.Of(pass)
	for _, reading := range ev.Readings {
		if reading.Expansion == "" {
			continue
		}
		if command := task.Expanded(reading.Expansion); command != "" && pass.Session.GetGoal() == nil {
			pass.Session.Goal = &pb.Goal{Text: task.Request, Revision: 1}
		}
	}
	if ev.Kind == event.Prompt && ev.FromPerson {
		hear(pass.Session, task, ev.Text)
	}
	if ev.Kind == event.Stop {
		task.Stopped(ev.Text)
	}
	for _, call := range pass.Fresh {
		track(pass, task, call)
	}
	return nil
}

func hear(session *pb.Session, task *intent.Task, prompt string) {
	switch kind, said := task.Hear(prompt); kind {
	case intent.Request:
		replace(session, said)
	case intent.Correction:
		refine(session, said)
	default:
	}
}

func track(pass *detectors.Pass, task *intent.Task, call *event.Call) {
	if call.Action() == event.Plan && call.Outcome == event.Succeeded && call.First().Text != "" {
		task.Approved(call.First().Text)
		refine(pass.Session, "Approved plan: "+call.First().Text)
	}
	root := pass.Session.GetRoot()
	task.Track(call, root)
	goal := pass.Session.GetGoal()
	if goal == nil {
		return
	}
	goal.Calls++
	goal.Actions = intent.WithAction(goal.GetActions(), pass.Settings.DriftWindow, call, root)
	// An edit that was not asked for is often the turn's last, so it can't wait for the next round.
	if past := int(goal.GetCalls()) - pass.Settings.DriftMinCalls; past >= 0 && (past%every == 0 || task.Unasked && call.Action() == event.Edit) {
		goal.Due = true
	}
}

// replace sets a new goal. Until the model has stated it, the person's words stand in.
func replace(session *pb.Session, said string) {
	old := session.GetGoal()
	session.Goal = &pb.Goal{
		Text: secrets.Excerpt(said, maxGoalLength), Revision: old.GetRevision() + 1, WarnedUnixNano: old.GetWarnedUnixNano(),
		Earlier: old.GetText(), Unstated: secrets.Excerpt(said, maxPromptLength),
	}
}

// refine adds to the present goal.
func refine(session *pb.Session, said string) {
	old := session.GetGoal()
	replace(session, said)
	if old != nil {
		goal := session.GetGoal()
		goal.Text = textutil.Line(old.GetText(), maxGoalLength) + " Then: " + textutil.Line(goal.GetText(), maxGoalLength/2)
		goal.Calls, goal.Actions = old.GetCalls(), old.GetActions()
	}
}
