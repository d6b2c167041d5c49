package agents

import (
	"os"
	"slices"

	"guardrails/internal/agent"
)

// Above returns the agent that this process descends from, or nil. A marker variable is quick to
// unset, so the processes above are looked at too.
func Above(environment map[string]string) *agent.Agent {
	const maxAncestors = 64
	for _, known := range all {
		if environment[known.Environment.Marker] != "" {
			return known
		}
	}
	pid := os.Getppid()
	for seen := 0; pid > 1 && seen < maxAncestors; seen++ {
		parent, words, variables := describeProcess(pid)
		for _, known := range all {
			if known.IsProcess(words) || slices.Contains(variables, known.Environment.Marker+"=1") {
				return known
			}
		}
		pid = parent
	}
	return nil
}
