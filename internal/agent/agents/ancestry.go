package agents

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/process"
	"guardrails/internal/text/textutil"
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
		words, variables := process.Words(pid), process.Variables(pid)
		for _, known := range all {
			if known.IsProcess(words) || slices.Contains(variables, known.Environment.Marker+"=1") {
				return known
			}
		}
		pid = process.Parent(pid)
	}
	return nil
}

var launchers = textutil.Set("sh bash dash zsh ksh fish env timeout bwrap sandbox-exec")

// Behind returns the process that started a hook, past any shell, and whether that is known to be the agent's program.
func Behind(sender *agent.Agent, hook int) (pid int, isAgent bool) {
	const maxLaunchers = 8
	pid = process.Parent(hook)
	for range maxLaunchers {
		words := process.Words(pid)
		if len(words) == 0 || !launchers[strings.TrimPrefix(filepath.Base(words[0]), "-")] {
			return pid, sender.IsProcess(words)
		}
		pid = process.Parent(pid)
	}
	return 0, false
}
