package drift

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	"guardrails/detectors"
	"guardrails/detectors/drift/intent"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// How much of a prompt stands in for the goal, and how much the model is shown.
const (
	maxGoalLength   = intent.MaxRequestLength
	maxPromptLength = 2000
)

const callsPerVerdict = 4

func keepGoal(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	ev := pass.Event
	if ev.Subagent != "" {
		return nil
	}
	task := intent.Of(pass.Session)
	for _, reading := range ev.Readings {
		task.NoteSaid(reading.Said)
		task.Expanded(reading.Expansion)
	}
	if ev.Kind == event.Prompt && ev.FromPerson {
		task.Change(ev.Time, func() { hear(task, ev.Text) })
	}
	if ev.Kind == event.Stop {
		task.Stopped(ev.Text)
	}
	for _, call := range pass.Ended {
		track(pass, task, call)
	}
	return nil
}

func hear(task *intent.Task, prompt string) {
	if kind, said := task.Hear(prompt); kind == intent.Request {
		replace(task, said)
	} else if kind == intent.Correction {
		refine(task, said)
	}
}

func track(pass *detectors.Pass, task *intent.Task, call *event.Call) {
	if call.Action() == event.Plan && call.Outcome == event.Succeeded && call.First().Text != "" {
		task.Approved(call.First().Text)
		task.Change(pass.Event.Time, func() { refine(task, "Approved plan: "+call.First().Text) })
	}
	task.Track(call, pass.Session.GetRoot(), pass.Settings.DriftWindow)
	past := int(task.Calls) - pass.Settings.DriftMinCalls
	// An edit that was not asked for is often the turn's last, so it can't wait for the next round.
	if task.Text != "" && past >= 0 && (past%callsPerVerdict == 0 || task.Unasked && call.Action() == event.Edit) {
		task.Due = true
	}
}

// replace sets a new goal.
func replace(task *intent.Task, said string) {
	setGoal(task, secrets.Excerpt(said, maxGoalLength), said)
	task.Calls, task.Actions = 0, nil
}

// refine adds to the present goal.
func refine(task *intent.Task, said string) {
	text := secrets.Excerpt(said, maxGoalLength)
	if task.Text != "" {
		text = asSentence(textutil.Line(task.Text, maxGoalLength)) + " Then: " + textutil.Line(text, maxGoalLength/2)
	}
	setGoal(task, text, said)
}

// asSentence adds a full stop, unless the text has an ending of its own, perhaps inside quotes or brackets.
func asSentence(text string) string {
	if last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text, `"'”’)`)); strings.ContainsRune(".!?…。！？", last) {
		return text
	}
	return strings.TrimRight(text, ",;:") + "."
}

// setGoal has a text stand in until the model has stated the goal, and drops the verdict on the earlier one.
func setGoal(task *intent.Task, text, said string) {
	task.Earlier, task.Unstated = task.Text, secrets.Excerpt(said, maxPromptLength)
	task.Text, task.Request = text, cmp.Or(task.Request, text)
	task.DropVerdict()
}
