// Package install wires Guardrails into the agents' settings, and reads how it is wired.
package install

import (
	"maps"
	"os/exec"
	"path/filepath"

	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/config/envvar"
	"guardrails/internal/socket"
)

// Target is an agent on this machine.
type Target struct {
	*agent.Agent
	Setup agent.Setup
	Site  agent.Site
}

// Targets lists all agents at the user's level, whether they are installed or not. The default one is first. The root may be empty.
func Targets(environment map[string]string, dirs socket.Dirs, root string) []Target {
	var targets []Target
	site := agent.Site{Home: dirs.Home, Root: root, State: dirs.State, Config: dirs.Config, Environment: environment}
	for _, known := range agents.All() {
		site.Dir = known.Dir(environment, dirs.Home)
		// A variable may hold a relative path. With no home, the working folder must not stand in for one.
		if absolute, err := filepath.Abs(site.Dir); err == nil && dirs.Home != "" {
			site.Dir = absolute
		}
		targets = append(targets, Target{Agent: known, Setup: agents.SetupOf(known), Site: site})
	}
	return targets
}

// Path is the file for our hooks at the site's level.
func (t Target) Path() string { return t.HookFiles.File(t.Site) }

// IsDefault reports whether the agent is the one that commands, hooks and messages mean when they name none.
func (t Target) IsDefault() bool { return t.Agent == agents.Default() }

// InstallCommand wires the agent.
func (t Target) InstallCommand() string {
	if t.IsDefault() {
		return "guardrailsctl install"
	}
	return "guardrailsctl install --agent " + t.Name
}

// IsOnPath reports whether the agent's program can be run by name.
func (t Target) IsOnPath() bool {
	_, err := exec.LookPath(t.Name)
	return err == nil
}

// Inspect says how far the agent is wired.
func (t Target) Inspect() agent.Wiring { return t.Setup.Inspect(t.Site) }

// HookEnvironment is this shell's, with the variables that the agent's settings add for hooks.
func (t Target) HookEnvironment() map[string]string {
	merged := maps.Clone(t.Site.Environment)
	maps.Copy(merged, t.Inspect().HookVariables)
	return merged
}

// PinnedDirs returns the folders that the user's hooks were installed with, so that a shell
// without the XDG variables still finds their daemon. A variable that is set wins.
func PinnedDirs(dirs socket.Dirs, environment map[string]string) socket.Dirs {
	targets := Targets(environment, dirs, "")
	var gates []agent.Gate
	// The default agent goes last, so that its folders win.
	for _, target := range append(targets[1:], targets[0]) {
		gates = append(gates, target.Inspect().Gates...)
	}
	for _, gate := range gates {
		pinned := dirs.WithArgs(gate.Command)
		if environment[envvar.StateHome] == "" {
			dirs.State = pinned.State
		}
		if environment[envvar.ConfigHome] == "" {
			dirs.Config = pinned.Config
		}
	}
	return dirs
}
