package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"guardrails/daemon/service"
	"guardrails/internal/ctl/install"
	"guardrails/internal/socket"
)

type removal struct {
	*app
	levelFlags
	agents []string
	purge  bool
}

func (a *app) uninstall() *cobra.Command {
	r := removal{app: a}
	command := &cobra.Command{
		Use: "uninstall", Short: "Take out the hooks and the service", Args: cobra.NoArgs,
		Long: "Takes Guardrails out of every agent's settings, and stops and removes the service. With --agent, --project or --local it edits\n" +
			"only those files, and keeps the service while other settings that apply here have the hooks.",
		Example: "  guardrailsctl uninstall\n  guardrailsctl uninstall --agent gemini\n  guardrailsctl uninstall --purge",
		RunE:    func(cmd *cobra.Command, _ []string) error { return r.run(cmd.Context()) },
	}
	r.addTo(command)
	addAgentFlag(command, &r.agents, allAgents)
	command.Flags().BoolVar(&r.purge, "purge", false, "also delete the state and config folders: logs, snapshots and the policy")
	return command
}

func (r *removal) run(ctx context.Context) error {
	if r.dirs.State == "" {
		return socket.ErrNoHome
	}
	// Some agents refuse every call when their hook is missing, so a failure here must keep the programs from being removed.
	if err := r.unwire(); err != nil {
		return err
	}
	_, in := r.here()
	left := install.WiringIn(r.environment, r.dirs.Home, in.Root).Wired
	for _, other := range r.others() {
		for _, wired := range other.WiredFiles(r.dirs) {
			left = append(left, wired.Path)
		}
	}
	for _, path := range left {
		r.printf("%s still has them; uninstall takes --project and --local, and --agent.\n", r.short(path))
	}
	isPartial := r.level() != install.User || !slices.Contains(r.agents, allAgents)
	if isPartial && len(left) > 0 && !r.purge {
		return nil
	}
	return r.removeService(ctx)
}

func (r *removal) unwire() error {
	wantsClaude, others, err := r.chosenAgents(r.agents, r.level())
	if err != nil {
		return err
	}
	var faults []error
	if wantsClaude {
		_, in := r.here()
		faults = append(faults, r.apply(install.Unwire(r.level().Path(r.environment, r.dirs.Home, in.Root), r.level(), r.dirs)))
	}
	for _, other := range others {
		wired := other.WiredFiles(r.dirs)
		if len(wired) == 0 && !wantsClaude {
			// This says that the file has no hooks of ours.
			wired = append(wired, other)
		}
		for _, file := range wired {
			faults = append(faults, r.apply(file.Unwire()))
		}
	}
	return errors.Join(faults...)
}

func (r *removal) apply(change *install.Change, err error) error {
	if err != nil {
		return err
	} else if _, err := change.Apply(); err != nil {
		return err
	}
	if change.IsNeeded() {
		r.printf("Took the hooks out of %s.\n", r.short(change.Path))
	} else {
		r.printf("%s has no hooks of ours.\n", r.short(change.Path))
	}
	return nil
}

func (r *removal) removeService(ctx context.Context) error {
	if installed := service.Installed(r.dirs); installed != nil {
		if err := installed.Remove(ctx, r.dirs); err != nil {
			return err
		}
		r.printf("Removed %s.\n", r.short(installed.Unit))
	}
	if _, err := r.dirs.Stop(); err != nil {
		return err
	}
	for _, dir := range []string{r.dirs.State, r.dirs.Config} {
		// A folder that a flag named may hold more than ours.
		if !r.purge || filepath.Base(dir) != "guardrails" {
			r.printf("Kept %s.\n", r.short(dir))
		} else if err := os.RemoveAll(dir); err != nil {
			return err
		} else {
			r.printf("Deleted %s.\n", r.short(dir))
		}
	}
	return nil
}
