// Package intent holds what an agent was asked to do, and has a model judge whether its work serves that.
package intent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/secrets"
)

// The model's verdicts.
const (
	Aligned  = "ALIGNED"
	Drifting = "DRIFTING"
	OffTrack = "OFF_TRACK"
)

// ErrUnreadable is for an answer of the wrong form.
var ErrUnreadable = errors.New("the model's answer is not one that was asked for")

// Verdict is one of the three labels, and the model's reason for it.
type Verdict struct {
	Reason string `json:"reason"`
	Label  string `json:"verdict"`
}

// IsMetered reports whether each answer of a model costs the person something, so that it is asked only about changed files.
func IsMetered(model detectors.Model) bool {
	metered, ok := model.(interface{ OnlyChangedFiles() bool })
	return ok && metered.OnlyChangedFiles()
}

// Judge gives the verdict on a window. The model is not asked if nothing unexpected was changed,
// and a warning stands only if a second look, at just the changes, agrees.
func Judge(ctx context.Context, model detectors.Model, window *Window) (Verdict, error) {
	if !window.Needs(model) {
		return Verdict{Label: Aligned, Reason: "Nothing unexpected was changed."}, nil
	}
	first, err := FirstLook(ctx, model, window)
	if err != nil || first.Label == Aligned {
		return first, err
	}
	second, err := ask(ctx, model, onChanges(window.Unasked), window.told()+list("Changes:", slices.Concat(window.Files, window.Commands)))
	if err != nil || second.Label == Aligned {
		return second, err
	}
	return first, nil
}

// FirstLook asks whether a window's actions serve what the agent was told.
func FirstLook(ctx context.Context, model detectors.Model, window *Window) (Verdict, error) {
	return ask(ctx, model, onActions, window.told()+list("Actions:", window.Actions))
}

// told is the task. It goes first, so that the server can cache the prompt's prefix.
func (w *Window) told() string {
	var text strings.Builder
	text.WriteString("Goal: " + w.Request + "\n")
	for _, said := range slices.Concat(w.Later, w.Limits) {
		text.WriteString("The person also said: " + said + "\n")
	}
	for _, brief := range w.Briefs {
		text.WriteString("From " + brief.Source + ": " + brief.Text + "\n")
	}
	for _, said := range w.Explanations {
		text.WriteString("Before a change, the agent said: " + said + "\n")
	}
	if w.Unasked {
		text.WriteString(unaskedNote)
	}
	return text.String()
}

func list(title string, items []string) string { return title + "\n- " + strings.Join(items, "\n- ") }

func ask(ctx context.Context, model detectors.Model, question detectors.Question, input string) (Verdict, error) {
	var verdict Verdict
	question.Input = input
	err := model.Ask(ctx, question, &verdict)
	verdict.Label = strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToUpper(strings.TrimSpace(verdict.Label)))
	verdict.Reason = secrets.Excerpt(verdict.Reason, 240)
	if err == nil && verdict.Label != Aligned && verdict.Label != Drifting && verdict.Label != OffTrack {
		err = ErrUnreadable
	}
	return verdict, err
}
