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
	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/ctl/client"
	"guardrails/internal/ctl/install"
	"guardrails/internal/health"
	"guardrails/internal/socket"
)

type installer struct {
	*app
	targetFlags
	noService, dryRun, statusLine bool
	prefix                        string
}

func (a *app) install() *cobra.Command {
	i := installer{app: a}
	command := &cobra.Command{
		Use: "install", Short: "Wire the hooks, start the service, and prove that it works", Args: cobra.NoArgs,
		Example: "  guardrailsctl install\n  guardrailsctl install --agent codex\n" +
			"  guardrailsctl install --project --no-service\n  ./guardrailsctl install --prefix ~/.local",
		RunE: func(cmd *cobra.Command, _ []string) error { return i.run(cmd.Context()) },
	}
	i.addTo(command, agents.Default().Name)
	command.Flags().BoolVar(&i.noService, "no-service", false, "set up no service; the first hook starts the daemon")
	command.Flags().BoolVar(&i.dryRun, "dry-run", false, "show what would be done")
	command.Flags().BoolVar(&i.statusLine, "statusline", false, "also set Claude Code's status line, if you have none")
	command.Flags().StringVar(&i.prefix, "prefix", "", "first copy the programs to `DIR`/bin")
	return command
}

func (i *installer) run(ctx context.Context) error {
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
		if err := i.prove(ctx, plan, bin); err != nil {
			return err
		}
	}
	i.advise(ctx, plans, bin)
	return nil
}

// plans reads every file before any is changed.
func (i *installer) plans(ctx context.Context, bin string) ([]install.Plan, error) {
	targets, err := i.choose(i.targets())
	if err != nil {
		return nil, err
	} else if i.statusLine && !slices.ContainsFunc(targets, func(t install.Target) bool { return t.Setup.ReadStatusLine != nil }) {
		return nil, errors.New("--statusline is for Claude Code")
	}
	plans := make([]install.Plan, len(targets))
	for n, target := range targets {
		if plans[n], err = target.Wire(ctx, bin, i.statusLine); err != nil {
			return nil, err
		}
	}
	return plans, nil
}

func (i *installer) apply(plan install.Plan) error {
	if err := plan.Record(); err != nil {
		return err
	}
	backup, err := plan.Change.Apply()
	if err != nil {
		return err
	}
	i.printf("Hooks     %s", i.short(plan.Change.Path))
	if backup != "" {
		i.printf(" (backup: %s)", i.short(backup))
	}
	i.printf("\n")
	if plan.SetsStatusLine {
		i.printf("Status    the status bar runs guardrailsctl statusline\n")
	}
	return nil
}

// prove reads back the hook that was written, and sends a dangerous call through it.
func (i *installer) prove(ctx context.Context, plan install.Plan, bin string) error {
	environment := plan.HookEnvironment()
	if i.project && !i.onPath(bin) && bin != filepath.Join(i.dirs.Home, ".local/bin") {
		i.printf("Note      the shared hooks look on the PATH and in ~/.local/bin, so add %s to the PATH.\n", i.short(bin))
		environment["PATH"] += ":" + bin
	}
	dir, _ := i.here()
	proof, err := plan.Probe(ctx, plan.Gate(), environment, dir)
	if err != nil {
		return fmt.Errorf("%w; run guardrailsctl doctor", err)
	}
	i.printf("Proof     %s.\n", proof)
	if plan.Verify == nil {
		return nil
	}
	return plan.Verify(ctx)
}

func (i *installer) describe(ctx context.Context, plans []install.Plan, bin string) {
	i.printf("Would use the programs in %s.\n", i.short(bin))
	if manager, err := i.manager(ctx); err == nil {
		i.printf("Would write and start %s.\n", i.short(manager.Unit))
	} else {
		i.printf("Would set up no service: %s.\n", clean(err.Error()))
	}
	for _, plan := range plans {
		if plan.Change.IsNeeded() {
			i.printf("Would change %s to:\n%s", i.short(plan.Change.Path), plan.Change.After)
		} else {
			i.printf("%s already has the hooks.\n", i.short(plan.Change.Path))
		}
	}
}

func (i *installer) advise(ctx context.Context, plans []install.Plan, bin string) {
	i.printf("\n")
	installation := i.installation()
	settings, isPaused := installation.Config, !installation.PausedUntil().IsZero()
	isProtected := health.Protected(settings.Problems, isPaused)
	for _, plan := range plans {
		obstacles := installation.StandingOf(ctx, plan.Target).Obstacles
		for _, obstacle := range obstacles {
			i.printf("%s is not protected yet: %s. %s\n", plan.Title, clean(obstacle.Cause), clean(obstacle.Step))
		}
		switch {
		case len(obstacles) > 0:
		case isProtected:
			i.printf("Guardrails is on for new %s sessions.\n", plan.Title)
		case isPaused:
			i.printf("%s is not protected yet: Guardrails is paused. Run guardrailsctl resume.\n", plan.Title)
		default:
			i.printf("%s is not protected yet: your policy is not in force. Run guardrailsctl doctor.\n", plan.Title)
		}
		for _, sentence := range plan.Advice {
			i.printf("%s\n", clean(sentence))
		}
	}
	i.printf("Try: guardrailsctl status, guardrailsctl replay\n")
	if settings.ModelFallback != "" || settings.ModelURL == "" {
		i.printf("To watch for intent drift: guardrailsctl model use claude, or choose your largest model with guardrailsctl model\n")
	}
	if !i.onPath(bin) {
		i.printf("To run guardrailsctl by name, add %s to your PATH.\n", i.short(bin))
	}
	for _, target := range i.targets() {
		if wiring := target.Inspect(); !wiring.Expected && (wiring.Found || target.IsOnPath()) {
			i.printf("%s is here too, and is not guarded: %s\n", target.Title, target.InstallCommand())
		}
	}
}

func (i *installer) onPath(bin string) bool {
	return slices.Contains(filepath.SplitList(i.environment["PATH"]), bin)
}

func (i *installer) manager(ctx context.Context) (*service.Service, error) {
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
func (i *installer) restart(ctx context.Context, bin string) error {
	if err := service.RecordSearchPath(i.dirs); err != nil {
		return err
	} else if _, err := i.dirs.Stop(); err != nil {
		return err
	}
	i.dirs.Started()
	if installed := service.Installed(i.dirs); installed != nil && i.noService {
		if i.level() != agent.User {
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
