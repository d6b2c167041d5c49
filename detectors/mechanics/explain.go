package mechanics

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
)

// explain names the rule and the part of the command. The model also gets a safer way, and the person what is at stake.
// A yes covers the whole call, so the other objections are named too.
func (t *evaluation) explain(hits []hit, targets []string) detectors.Finding {
	const maxSentences, maxTargets = 3, 3
	var sentences []string
	for _, h := range hits {
		sentence := t.sentence(h)
		if !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
		if len(sentences) > maxSentences {
			sentences[maxSentences] = "There is more."
			break
		}
	}
	for _, target := range targets[:min(len(targets), maxTargets)] {
		sentences = append(sentences, secrets.Excerpt(target, 300))
	}
	objections, first := "Guardrails "+strings.Join(sentences, " "), hits[0]
	return detectors.Finding{
		Signal: first.rule.ID, Verdict: first.verdict,
		Message: strings.TrimSpace(objections + " " + first.saferWay()),
		Notice:  strings.TrimSpace(objections + " " + first.rule.stake),
	}
}

func (t *evaluation) sentence(h hit) string {
	subject := "This call"
	if t.Call.Action() == event.Shell && h.effect.Origin.Text != "" {
		subject = "`" + effects.Excerpt(t.Call.Effects, h.effect.Origin.Text, 120) + "`"
	}
	if origin := h.effect.Origin; origin.File != "" {
		subject += fmt.Sprintf(" (%s:%d)", secrets.Excerpt(t.short(origin.File), 200), max(origin.Line, 1))
	}
	return fmt.Sprintf("[%s] %s %s.", h.rule.ID, subject, effects.Excerpt(t.Call.Effects, h.what, 1000))
}

func (h hit) saferWay() string {
	if h.rule.advise == nil {
		return h.rule.Safer
	}
	return cmp.Or(h.rule.advise(h.effect), h.rule.Safer)
}
