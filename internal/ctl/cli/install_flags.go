package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/ctl/install"
)

const allAgents = "all"

func agentChoices() []string {
	var names []string
	for _, known := range agents.All() {
		names = append(names, known.Name)
	}
	return append(names, allAgents)
}

// targetFlags choose the agents and their settings file, for install and uninstall.
type targetFlags struct {
	agents         []string
	project, local bool
}

func (f *targetFlags) addTo(command *cobra.Command, defaultAgent string) {
	command.Flags().BoolVar(&f.project, "project", false, "use this project's shared .claude/settings.json")
	command.Flags().BoolVar(&f.local, "local", false, "use this project's .claude/settings.local.json")
	allowOneOf(command, "project", "local")
	command.Flags().StringSliceVar(&f.agents, "agent", []string{defaultAgent}, "the `agents`: "+strings.Join(agentChoices(), ", "))
	_ = command.RegisterFlagCompletionFunc("agent", cobra.FixedCompletions(agentChoices(), cobra.ShellCompDirectiveNoFileComp))
}

func (f *targetFlags) level() agent.Level {
	if f.project {
		return agent.Project
	} else if f.local {
		return agent.Local
	}
	return agent.User
}

// choose returns the targets that the flags name.
func (f *targetFlags) choose(all []install.Target) ([]install.Target, error) {
	named := map[string]bool{agents.Default().Name: len(f.agents) == 0}
	for i, name := range f.agents {
		name = strings.ToLower(strings.TrimSpace(name))
		f.agents[i] = name
		if !slices.Contains(agentChoices(), name) {
			return nil, fmt.Errorf("%q is no agent; --agent takes %s", name, strings.Join(agentChoices(), ", "))
		}
		named[name] = true
	}
	var chosen []install.Target
	for _, target := range all {
		hasLevel := f.level() == agent.User || target.HookFiles.HasProjectLevels()
		if named[target.Name] && !hasLevel {
			return nil, fmt.Errorf("--project and --local are for Claude Code; %s is wired for all your projects", target.Title)
		} else if hasLevel && (named[target.Name] || named[allAgents]) {
			target.Site.Level = f.level()
			chosen = append(chosen, target)
		}
	}
	return chosen, nil
}

func (a *app) targets() []install.Target {
	_, in := a.here()
	return install.Targets(a.environment, a.dirs, in.Root)
}
