package claude

import (
	"context"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/config/envvar"
	"guardrails/internal/health"
	"guardrails/internal/socket"
)

func consult(ctx context.Context, site agent.Site) agent.Obstacles {
	s, program := stateAt(site), findProgram(ctx, site)
	var found agent.Obstacles
	if program.isBefore(oldestVersion) {
		found.Add("version "+program.version+" is older than "+oldestVersion+", which the hooks need", "Run claude update.")
	}
	if unwired := hooksOf(s.files).Missing(program.events()); len(s.missing) == 0 && len(unwired) > 0 {
		found.Add("no Guardrails hook runs for "+strings.Join(unwired, " or ")+", as after an earlier release's install", "")
	}
	for _, reason := range program.rejected(ctx, s) {
		found.Add(reason, health.SettingsRejected.Cure)
	}
	return found
}

func examine(ctx context.Context, site agent.Site, report agent.Reporter) {
	const name = "claude code"
	stateAt(site).examineHooks(site, report)
	program := findProgram(ctx, site)
	switch {
	case program.path == "":
		report.Note(name, "not on the PATH, so its version and its own view of the settings are not checked", "")
	case program.version == "":
		report.Note(name, "claude --version gives no version", "")
	case program.isBefore(SkillEventVersion):
		const unguarded = "the shell commands written into skills are not checked: that needs version " + SkillEventVersion
		report.Note(name, unguarded, "Run claude update, then guardrailsctl install.")
	default:
		report.OK(name, "version "+program.version)
	}
}

func (s state) examineHooks(site agent.Site, report agent.Reporter) {
	compare := func(kind, pinned, own, setting string) {
		if pinned != own {
			detail := "the hooks use the " + kind + " folder " + pinned + ", but this shell uses " + own
			report.Fault("hooks", detail, "Set "+setting+" as it was, or run guardrailsctl install.")
		}
	}
	for _, file := range s.files {
		for _, gate := range file.Hooks.Ours(preToolUse) {
			pinned := socket.Dirs{State: site.State, Config: site.Config}.WithArgs(gate.Args)
			compare("state", pinned.State, site.State, envvar.StateHome)
			compare("config", pinned.Config, site.Config, envvar.ConfigHome)
		}
		if scripts := file.replacedScripts(); scripts != "" {
			report.Note("hooks", file.Path+" also runs "+scripts, "Guardrails does their work, so you can remove them.")
		}
	}
}
