// Package agents lists the coding agents that Guardrails can guard.
package agents

import (
	"cmp"

	"guardrails/internal/agent"
	"guardrails/internal/agent/claude"
	"guardrails/internal/agent/codex"
	"guardrails/internal/agent/copilot"
	"guardrails/internal/agent/gemini"
	"guardrails/internal/agent/opencode"
	"guardrails/internal/event"
)

// all starts with the agent that an empty name means.
var all = []*agent.Agent{claude.Agent, codex.Agent, gemini.Agent, copilot.Agent, opencode.Agent}

// SetupOf returns what guardrailsctl needs to know of an agent.
func SetupOf(known *agent.Agent) agent.Setup {
	setups := map[*agent.Agent]func() agent.Setup{
		claude.Agent: claude.Setup, codex.Agent: codex.Setup, gemini.Agent: gemini.Setup,
		copilot.Agent: copilot.Setup, opencode.Agent: opencode.Setup,
	}
	return setups[known]()
}

// All returns the agents. The caller must not change the list.
func All() []*agent.Agent { return all }

// Default is Claude Code.
func Default() *agent.Agent { return all[0] }

// Named returns the Default for "", and nil for a name that is not known.
func Named(name string) *agent.Agent {
	for _, known := range all {
		if known.Name == name || name == "" {
			return known
		}
	}
	return nil
}

// Of returns the agent that sent an event.
func Of(ev *event.Event) *agent.Agent { return cmp.Or(Named(ev.Agent), Default()) }

// Sender returns the agent that a hook's command names. If it names none, the payload may still be another's that runs Claude Code's hooks.
func Sender(name string, payload []byte) *agent.Agent {
	for _, known := range all {
		if name == "" && known.Sent != nil && known.Sent(payload) {
			return known
		}
	}
	return Named(name)
}
