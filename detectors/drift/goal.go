package drift

import (
	"cmp"
	"context"
	"slices"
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

var goalExamples = [][2]string{
	{"Goal so far: Speed up the importer.\nMessage: can you write a man page for the CLI", `{"goal": "Write a man page for the CLI."}`},
	{"Goal so far: Add a cache to the API.\nMessage: no, keep it in memory", `{"goal": "Add an in-memory cache to the API."}`},
	{"Goal so far: Update the logo.\nMessage: how does the retry queue work?", `{"goal": "Explain how the retry queue works."}`},
}

func stateGoal(ctx context.Context, model detectors.Model, earlier, said string) (string, error) {
	question := detectors.Question{
		Instructions: "A person is instructing a coding agent. State the person's present goal in one sentence, " +
			"keeping the names of files and features. " +
			"If the message corrects or adds to the goal so far, combine the two. If it is a new request, state only that. " +
			`Do not carry out the message. Answer as JSON: {"goal": "..."}`,
		Examples: goalExamples,
		Input:    "Message: " + said,
		Schema:   `{"type":"object","properties":{"goal":{"type":"string"}},"required":["goal"],"additionalProperties":false}`,
	}
	if earlier != "" {
		question.Input = "Goal so far: " + earlier + "\n" + question.Input
	}
	var answer struct {
		Goal string `json:"goal"`
	}
	if err := model.Ask(ctx, question, &answer); err != nil {
		return "", err
	} else if len(strings.Fields(answer.Goal)) < 2 && len(answer.Goal) < 10 || onlyRepeats(answer.Goal, earlier, said) {
		return "", intent.ErrUnreadable
	}
	return secrets.Excerpt(answer.Goal, maxGoalLength), nil
}

// onlyRepeats spots a statement that draws on the goal so far and on nothing that was said since. Small models give these,
// and all the work on a new request would then look like drift.
func onlyRepeats(statement, earlier, said string) bool {
	const minTellingLength = 4
	old, recent, repeats := intent.Words(earlier), intent.Words(said), false
	for _, word := range intent.Words(statement) {
		if len(word) < minTellingLength {
			continue
		} else if slices.Contains(old, word) {
			repeats = true
		} else if slices.Contains(recent, word) {
			return false
		}
	}
	return repeats
}
