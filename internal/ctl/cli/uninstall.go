package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"guardrails/daemon/service"
	"guardrails/internal/agent"
	"guardrails/internal/checkpoint"
	"guardrails/internal/ctl/install"
	"guardrails/internal/fs/files"
	"guardrails/internal/socket"
)

type uninstaller struct {
	*app
	targetFlags
	purge bool
}

func (a *app) uninstall() *cobra.Command {
	r := uninstaller{app: a}
	command := &cobra.Command{
		Use: "uninstall", Short: "Take out the hooks and the service", Args: cobra.NoArgs,
		Long: "Takes Guardrails out of every agent's settings, and stops and removes the service. " +
			"With --agent, --project or --local it edits\n" +
			"only those files, and keeps the service while other settings that apply here have the hooks.",
		Example: "  guardrailsctl uninstall\n  guardrailsctl uninstall --agent gemini\n  guardrailsctl uninstall --purge",
		RunE:    func(cmd *cobra.Command, _ []string) error { return r.run(cmd.Context()) },
	}
	r.addTo(command, allAgents)
	command.Flags().BoolVar(&r.purge, "purge", false, "also delete the state and config folders: logs, copies for undo and the policy")
	return command
}

func (r *uninstaller) run(ctx context.Context) error {
	if r.dirs.State == "" {
		return socket.ErrNoHome
	}
	// Some agents refuse every call when their hook is missing, so a failure here must keep the programs from being removed.
	if err := r.unwire(); err != nil {
		return err
	}
	var left []string
	for _, target := range r.targets() {
		for _, wired := range target.Installs() {
			left = append(left, wired.Inspect().Files()...)
		}
	}
	for _, path := range left {
		r.printf("%s still has them; uninstall takes --project and --local, and --agent.\n", r.short(path))
	}
	isPartial := r.level() != agent.User || !slices.Contains(r.agents, allAgents)
	if isPartial && len(left) > 0 && !r.purge {
		return nil
	}
	return r.removeService(ctx)
}

func (r *uninstaller) unwire() error {
	targets, err := r.choose(r.targets())
	if err != nil {
		return err
	}
	var faults []error
	for _, target := range targets {
		wired := target.Installs()
		// A file with no hooks of ours is reported too: only the default agent's if that is chosen, or else each one.
		if len(wired) == 0 && (target.IsDefault() || !targets[0].IsDefault()) {
			wired = []install.Target{target}
		}
		for _, file := range wired {
			faults = append(faults, r.apply(file.Unwire()))
		}
	}
	return errors.Join(faults...)
}

func (r *uninstaller) apply(change *install.Change, err error) error {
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

func (r *uninstaller) removeService(ctx context.Context) error {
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
	if copies := checkpoint.In(r.dirs.State).Dir(); files.Exists(copies) {
		r.printf("The copies for undo in %s hold secrets, such as your .env files.\n", r.short(copies))
		r.printf("To remove them, run guardrailsctl uninstall --purge, or delete that folder.\n")
	}
	return nil
}
