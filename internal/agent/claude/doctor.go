package claude

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"guardrails/internal/agent"
	"guardrails/internal/config/envvar"
	"guardrails/internal/health"
	"guardrails/internal/socket"
)

// oldestVersion is the first Claude Code that starts a hook with args, and no shell.
const oldestVersion = "2.1.139"

// SkillEventVersion is the first that has SkillEvent. Earlier ones keep the other hooks, but warn of the unknown name.
const SkillEventVersion = "2.1.332"

// oldestValidator is the first whose `claude doctor` is known to print its findings and exit.
const oldestValidator = "2.1.358"

func examine(ctx context.Context, site agent.Site, budget float64, report agent.Reporter) {
	const name, unguardedSkills = "claude code", "the shell commands written into skills are not checked: "
	s, program := stateAt(site), findProgram(ctx)
	s.examineHooks(site, budget, report)
	switch {
	case !program.onPath:
		report.Note(name, "not on the PATH, so its version and its own view of the settings are not checked", "")
	case program.version == "":
		report.Note(name, "claude --version gives no version", "")
	case program.isBefore(oldestVersion):
		report.Fault(name, "version "+program.version+" is older than "+oldestVersion+", which the hooks need", "Run claude update.")
	default:
		report.OK(name, "version "+program.version)
	}
	lacks := func(event string) bool { return len(s.wired) > 0 && !hasHookFor(s.files, event) }
	if program.isBefore(SkillEventVersion) {
		report.Note(name, unguardedSkills+"that needs version "+SkillEventVersion, "Run claude update, then guardrailsctl install.")
	} else if lacks(SkillEvent) {
		report.Note("hooks", unguardedSkills+"no Guardrails hook runs for "+SkillEvent, health.NotWired.Cure)
	}
	if lacks(ConfigEvent) {
		const untold = "you are not told when a change of the settings switches the hooks off: "
		report.Note("hooks", untold+"none runs for "+ConfigEvent, health.NotWired.Cure)
	}
	for _, reason := range program.rejected(ctx, site.Root, s) {
		report.Fault(name, reason, health.SettingsRejected.Cure)
	}
}

func (s state) examineHooks(site agent.Site, budget float64, report agent.Reporter) {
	compare := func(kind, pinned, own, setting string) {
		if pinned != own {
			detail := "the hooks use the " + kind + " folder " + pinned + ", but this shell uses " + own
			report.Fault("hooks", detail, "Set "+setting+" as it was, or run guardrailsctl install.")
		}
	}
	for _, file := range s.files {
		for _, gate := range file.Hooks.Ours(preToolUse) {
			if gate.Timeout > 0 && gate.Timeout <= budget {
				const format = "the hook's timeout of %g s is not above the budget of %g s, and a hook that times out lets the call through"
				report.Fault("hooks", fmt.Sprintf(format, gate.Timeout, budget), health.NotWired.Cure)
			}
			pinned := socket.Dirs{State: site.State, Config: site.Config}.WithArgs(gate.Args)
			compare("state", pinned.State, site.State, envvar.StateHome)
			compare("config", pinned.Config, site.Config, envvar.ConfigHome)
		}
	}
	for _, file := range s.files {
		if scripts := file.replacedScripts(); scripts != "" {
			report.Note("hooks", file.Path+" also runs "+scripts, "Guardrails does their work, so you can remove them.")
		}
	}
}

// program is the Claude Code on the PATH.
type program struct {
	onPath bool
	// version is "" if it is not known.
	version string
}

func findProgram(ctx context.Context) *program {
	_, err := exec.LookPath("claude")
	return &program{onPath: err == nil, version: regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(runClaude(ctx, "", "--version"))}
}

// isBefore reports whether the program is known to be older than a version.
func (p *program) isBefore(version string) bool {
	var have, need [3]int
	_, _ = fmt.Sscanf(p.version, "%d.%d.%d", &have[0], &have[1], &have[2])
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &need[0], &need[1], &need[2])
	return p.version != "" && slices.Compare(have[:], need[:]) < 0
}

// events returns those that the program has. With no known version that is all of them.
func (p *program) events() agent.Events {
	isUnknown := func(e agent.Event) bool { return e.Name == SkillEvent && p.isBefore(SkillEventVersion) }
	return slices.DeleteFunc(slices.Clone(events), isUnknown)
}

// rejected asks Claude Code which of the wired files it drops, and returns a reason for each. It is not asked if we know of one.
// One value of the wrong kind anywhere in a file costs it all its hooks, and only Claude Code knows its schema.
func (p *program) rejected(ctx context.Context, dir string, s state) []string {
	if p.version == "" || p.isBefore(oldestValidator) || len(s.wired) == 0 || len(s.dropped) > 0 {
		return nil
	}
	_, findings, _ := strings.Cut(runClaude(ctx, dir, "doctor"), "\nInvalid settings\n")
	// These words end the report of an entry that is dropped by itself.
	survivable := regexp.MustCompile(`\b(ignored|skipped)\b`)
	var reasons []string
	for _, path := range s.wired {
		for line := range strings.Lines(findings) {
			if reason, ok := strings.CutPrefix(line, "- "+path+" › "); ok && !survivable.MatchString(reason) {
				reasons = append(reasons, droppedBecause(path, strings.TrimSpace(reason)))
				break
			}
		}
	}
	return reasons
}

func droppedBecause(path, reason string) string {
	return "Claude Code ignores all of " + path + ", our hooks included: " + reason
}

func runClaude(ctx context.Context, dir, argument string) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, "claude", argument)
	command.Dir, command.WaitDelay = dir, time.Second
	// With these it tests no connection, and fetches neither an update nor an organisation's settings.
	offline := []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "ANTHROPIC_BASE_URL=http://127.0.0.1:0"}
	command.Env = append(command.Environ(), offline...)
	out, _ := command.Output()
	return string(out)
}
