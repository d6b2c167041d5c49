package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"

	"guardrails/internal/agent/agents"
	"guardrails/internal/socket"
)

// agents times the shim before a command, as each agent sends it.
func (b *bench) agents() error {
	home, _, err := b.served()
	if err != nil {
		return err
	}
	var trials []trial
	for _, known := range agents.All() {
		row := func(name, command string) trial {
			return trial{name: known.Title + ", " + name, prepare: func(n int) (*exec.Cmd, []byte) {
				payload := known.ShellPayload(known.Name, home.Project, fmt.Sprintf(command, n))
				return home.Command("guardrails-shim", socket.AgentFlag, known.Name), payload
			}}
		}
		trials = append(trials, row("a harmless call", "grep -rn Part%d src | head"), row("denied", "rm -rf / # %d").denied())
	}
	results, err := b.table("Each agent", 1, 400, trials...)
	if err != nil {
		return err
	}
	worst := slices.MaxFunc(results, func(a, b result) int { return cmp.Compare(a.ratio, b.ratio) }).ratio
	b.check(worst <= hookBar, "the slowest agent takes %.2f times an empty Go program (at most %g)", worst, hookBar)
	return nil
}
