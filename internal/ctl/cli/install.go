package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"guardrails/daemon/service"
	"guardrails/internal/ctl/client"
	"guardrails/internal/ctl/install"
	"guardrails/internal/socket"
)

// levelFlags choose a settings file.
type levelFlags struct{ project, local bool }

func (l *levelFlags) addTo(command *cobra.Command) {
	command.Flags().BoolVar(&l.project, "project", false, "use this project's shared .claude/settings.json")
	command.Flags().BoolVar(&l.local, "local", false, "use this project's .claude/settings.local.json")
	command.MarkFlagsMutuallyExclusive("project", "local")
}

func (l *levelFlags) level() install.Level {
	if l.project {
		return install.Project
	} else if l.local {
		return install.Local
	}
	return install.User
}

type installation struct {
	*app
	levelFlags
	noService, dryRun, statusLine bool
	prefix                        string
	agents                        []string
}

func (a *app) install() *cobra.Command {
	i := installation{app: a}
	command := &cobra.Command{
		Use: "install", Short: "Wire the hooks, start the service, and prove that it works", Args: cobra.NoArgs,
		Example: "  guardrailsctl install\n  guardrailsctl install --agent codex\n  guardrailsctl install --project --no-service\n  ./guardrailsctl install --prefix ~/.local",
		RunE:    func(cmd *cobra.Command, _ []string) error { return i.run(cmd.Context()) },
	}
	i.addTo(command)
	addAgentFlag(command, &i.agents, "claude")
	command.Flags().BoolVar(&i.noService, "no-service", false, "set up no service; the first hook starts the daemon")
	command.Flags().BoolVar(&i.dryRun, "dry-run", false, "show what would be done")
	command.Flags().BoolVar(&i.statusLine, "statusline", false, "also set Claude Code's status line, if you have none")
	command.Flags().StringVar(&i.prefix, "prefix", "", "first copy the programs to `DIR`/bin")
	return command
}

func (i *installation) run(ctx context.Context) error {
	if i.dirs.State == "" {
		return socket.ErrNoHome
	}
	source, err := install.Beside()
	if err != nil {
		return err
	}
	// Hooks and services start in other folders.
	for _, dir := range []*string{&i.dirs.State, &i.dirs.Config} {
		if *dir, err = filepath.Abs(*dir); err != nil {
			return err
		}
	}
	bin := source
	if i.prefix != "" {
		if rest, ok := strings.CutPrefix(i.prefix, "~/"); ok {
			i.prefix = filepath.Join(i.dirs.Home, rest)
		}
		if bin, err = filepath.Abs(filepath.Join(i.prefix, "bin")); err != nil {
			return err
		}
	}
	plans, err := i.plans(ctx, bin)
	if err != nil {
		return err
	} else if i.dryRun {
		i.describe(ctx, plans, bin)
		return nil
	}
	if bin != source {
		if err := install.CopyPrograms(source, bin); err != nil {
			return err
		}
		i.printf("Programs  %s\n", i.short(bin))
	}
	for _, plan := range plans {
		if err := i.apply(plan); err != nil {
			return err
		}
	}
	if err := i.restart(ctx, bin); err != nil {
		return err
	}
	for _, plan := range plans {
		if err := plan.prove(ctx); err != nil {
			return err
		}
	}
	i.advise(plans, bin)
	return nil
}

// wiringPlan is the wiring of one agent.
type wiringPlan struct {
	change *install.Change
	// also is a line on what else the change sets.
	also  string
	prove func(context.Context) error
	// record notes the file for uninstall. It may be nil.
	record func() error
	// advise says whether the agent is guarded now, and what to do next.
	advise func()
}

// plans reads every file before any is changed.
func (i *installation) plans(ctx context.Context, bin string) ([]wiringPlan, error) {
	wantsClaude, others, err := i.chosenAgents(i.agents, i.level())
	if err != nil {
		return nil, err
	} else if i.statusLine && !wantsClaude {
		return nil, errors.New("--statusline is for Claude Code")
	}
	var plans []wiringPlan
	if wantsClaude {
		plan, err := i.planClaude(ctx, bin)
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	for _, other := range others {
		plan, err := i.planOther(other, bin)
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

func (i *installation) apply(plan wiringPlan) error {
	if plan.record != nil {
		if err := plan.record(); err != nil {
			return err
		}
	}
	backup, err := plan.change.Apply()
	if err != nil {
		return err
	}
	i.printf("Hooks     %s", i.short(plan.change.Path))
	if backup != "" {
		i.printf(" (backup: %s)", i.short(backup))
	}
	i.printf("\n%s", plan.also)
	return nil
}

func (i *installation) describe(ctx context.Context, plans []wiringPlan, bin string) {
	i.printf("Would use the programs in %s.\n", i.short(bin))
	if manager, err := i.manager(ctx); err == nil {
		i.printf("Would write and start %s.\n", i.short(manager.Unit))
	} else {
		i.printf("Would set up no service: %s.\n", clean(err.Error()))
	}
	for _, plan := range plans {
		if plan.change.IsNeeded() {
			i.printf("Would change %s to:\n%s", i.short(plan.change.Path), plan.change.After)
		} else {
			i.printf("%s already has the hooks.\n", i.short(plan.change.Path))
		}
	}
}

func (i *installation) advise(plans []wiringPlan, bin string) {
	i.printf("\n")
	for _, plan := range plans {
		plan.advise()
	}
	i.printf("Try: guardrailsctl status, guardrailsctl replay\n")
	if settings := i.settings(); settings.ModelFallback != "" || settings.ModelURL == "" {
		i.printf("To watch for intent drift, choose a model: guardrailsctl model\n")
	}
	if !i.onPath(bin) {
		i.printf("To run guardrailsctl by name, add %s to your PATH.\n", i.short(bin))
	}
	for _, other := range i.others() {
		if other.IsFound() && !other.IsWired() {
			i.printf("%s is here too, and is not guarded: guardrailsctl install --agent %s\n", other.Title, other.Name)
		}
	}
}

func (i *installation) onPath(bin string) bool {
	return slices.Contains(filepath.SplitList(i.environment["PATH"]), bin)
}

func (i *installation) manager(ctx context.Context) (*service.Service, error) {
	if i.noService {
		return nil, errors.New("--no-service was given")
	}
	manager, err := service.Detect(ctx, i.dirs)
	if err != nil {
		return nil, fmt.Errorf("there is no service manager here (%w)", err)
	}
	return manager, nil
}

// restart replaces any running daemon, which saves its state as it stops.
func (i *installation) restart(ctx context.Context, bin string) error {
	if _, err := i.dirs.Stop(); err != nil {
		return err
	}
	i.dirs.Started()
	if installed := service.Installed(i.dirs); installed != nil && i.noService {
		if i.level() != install.User {
			// It serves other projects too.
			i.printf("Service   %s, from an earlier install\n", i.short(installed.Unit))
			return nil
		} else if err := installed.Remove(ctx, i.dirs); err != nil {
			return err
		}
	}
	manager, err := i.manager(ctx)
	if err == nil {
		if err = manager.Install(ctx, i.dirs, filepath.Join(bin, "guardrailsd")); err == nil {
			_, err = client.Await(ctx, i.dirs, nil)
		}
		if err == nil {
			i.printf("Service   %s\n", i.short(manager.Unit))
			return nil
		}
		_ = manager.Remove(ctx, i.dirs)
	}
	i.printf("Service   none: %s. The first hook starts the daemon.\n", clean(err.Error()))
	return nil
}
