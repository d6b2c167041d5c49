package shim

import (
	"slices"
	"strings"
	"time"

	"guardrails/internal/config/envvar"
)

// The budget's bounds. The upper one stays below the hook timeout that install writes,
// because an agent lets a call go ahead when its hook times out.
const (
	defaultBudget = 3 * time.Second
	minBudget     = time.Second
	maxBudget     = 25 * time.Second
)

// budget reads seconds ("2.5") or a duration ("1500ms").
func budget(text string) time.Duration {
	text = strings.TrimSpace(text)
	if text == "" {
		return defaultBudget
	}
	if last := text[len(text)-1]; last >= '0' && last <= '9' {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < minBudget || value > maxBudget {
		return defaultBudget
	}
	return value
}

// forwarded selects the variables that Guardrails reads.
func forwarded(environment []string) []string {
	var kept []string
	for _, pair := range environment {
		name, _, _ := strings.Cut(pair, "=")
		if envvar.IsForwarded(name) || slices.Contains(envvar.Targets, name) || slices.Contains(agentVariables[:], name) {
			kept = append(kept, pair)
		}
	}
	return kept
}
