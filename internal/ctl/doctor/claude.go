package doctor

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"guardrails/internal/agent/claude"
	"guardrails/internal/ctl/install"
	"guardrails/internal/health"
	"guardrails/internal/text/textutil"
	"guardrails/internal/variable"
	pb "guardrails/proto/guardrails/v1"
)

// claudeProblems says why Claude Code would not run our hooks.
func claudeProblems(wiring claude.State) []*pb.Problem {
	problems := wiring.Problems()
	for _, gate := range wiring.Gates {
		if _, err := exec.LookPath(gate.Command); gate.Args != nil && err != nil {
			problems = append(problems, health.NotWired.With("%s, which the hooks name, is missing or not executable", textutil.Line(gate.Command, 400)))
		}
	}
	return problems
}
func (p *Patient) wiring() claude.State {
	all := claude.Files(p.Environment, p.Dirs.Home, p.Root)
	wiring := claude.StateOf(all, p.Environment)
	p.report("hooks", claudeProblems(wiring), "wired in "+strings.Join(wiring.Wired, " and "))
	for _, gate := range wiring.Gates {
		if budget := float64(p.Config.Budget); gate.Timeout > 0 && gate.Timeout <= budget {
			p.add("hooks", Fault, fmt.Sprintf("the hook's timeout of %g s is not above the budget of %g s, and a hook that times out lets the call through", gate.Timeout, budget), health.NotWired.Cure)
		}
		pinned := p.Dirs.WithArgs(gate.Args)
		if pinned.State != p.Dirs.State {
			p.add("hooks", Fault, "the hooks use the state folder "+pinned.State+", but this shell uses "+p.Dirs.State, "Set "+variable.StateHome+" as it was, or run guardrailsctl install.")
		}
		if pinned.Config != p.Dirs.Config {
			p.add("hooks", Fault, "the hooks use the config folder "+pinned.Config+", but this shell uses "+p.Dirs.Config, "Set "+variable.ConfigHome+" as it was, or run guardrailsctl install.")
		}
	}
	for _, file := range all {
		if scripts := install.Replaced(file); len(scripts) > 0 {
			p.add("hooks", Note, file.Path+" also runs "+strings.Join(scripts, ", "), "Guardrails does their work, so you can remove them.")
		}
	}
	return wiring
}

func (p *Patient) claudeCode(ctx context.Context, wiring claude.State) {
	const name = "claude code"
	program := claude.FindProgram(ctx)
	switch {
	case program == nil:
		p.add(name, Note, "not on the PATH, so its version and its own view of the settings are not checked", "")
	case program.Version == "":
		p.add(name, Note, "claude --version gives no version", "")
	case program.IsBefore(claude.OldestVersion):
		p.add(name, Fault, "version "+program.Version+" is older than "+claude.OldestVersion+", which the hooks need", "Run claude update.")
	default:
		p.add(name, OK, "version "+program.Version, "")
	}
	const unguardedSkills = "the shell commands written into skills are not checked: "
	if !slices.Contains(program.Events(), claude.SkillEvent) {
		p.add(name, Note, unguardedSkills+"that needs version "+claude.SkillEventVersion, "Run claude update, then guardrailsctl install.")
	} else if len(wiring.Gates) > 0 && slices.Contains(wiring.Unwired, claude.SkillEvent) {
		p.add("hooks", Note, unguardedSkills+"no Guardrails hook runs for "+claude.SkillEvent, "Run guardrailsctl install.")
	}
	if len(wiring.Gates) > 0 && slices.Contains(wiring.Unwired, claude.ConfigEvent) {
		p.add("hooks", Note, "you are not told when a change of the settings switches the hooks off: none runs for "+claude.ConfigEvent, "Run guardrailsctl install.")
	}
	if len(wiring.Dropped) == 0 {
		for _, reason := range program.Rejected(ctx, p.Root, wiring.Wired) {
			p.add(name, Fault, reason, health.SettingsRejected.Cure)
		}
	}
}
