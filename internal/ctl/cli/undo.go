package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/ctl/client"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/migrate"
)

// undoChoice is the arguments that say what to undo. undo and diff share them.
type undoChoice struct {
	session            string
	turn, clean, force bool
}

func (c *undoChoice) addTo(command *cobra.Command) {
	command.Flags().StringVar(&c.session, "session", "", "all that the session whose id starts with `ID` deleted or overwrote")
	command.Flags().BoolVar(&c.turn, "turn", false, "with --session, only its last turn that changed a file")
	command.Flags().BoolVar(&c.clean, "clean", false, "also remove the files that the calls created by name")
}

func (a *app) undo() *cobra.Command {
	var choice undoChoice
	var dryRun, all, forget, asJSON bool
	command := &cobra.Command{
		Use: "undo [ID|last] [PATH…]", Short: "Bring back what a call deleted or overwrote; with no id, list the losses",
		Example: "  guardrailsctl undo\n  guardrailsctl undo last\n  guardrailsctl undo 3fa9 src/app.ts\n  guardrailsctl undo --session 5b1e --dry-run\n  guardrailsctl undo --forget .env",
		Args:    noEmptyArguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			undoer := a.undoer(cmd.Context())
			defer undoer.Close()
			switch {
			case forget:
				return a.forget(cmd.Context(), args)
			case len(args) == 0 && !cmd.Flags().Changed("session") && !choice.turn && !choice.clean:
				return a.listLosses(undoer, all, asJSON)
			}
			plan, err := a.planUndo(cmd.Context(), undoer, choice, args)
			result := outcome{Plan: plan, dryRun: dryRun}
			if err == nil && !dryRun {
				result.backup, err = undoer.Apply(cmd.Context(), plan, secrets.Excerpt("guardrailsctl "+strings.Join(os.Args[1:], " "), 200))
			}
			if err != nil {
				return err
			} else if asJSON {
				return a.printOutcomeAsJSON(result)
			}
			return a.printOutcome(result)
		},
		ValidArgsFunction: a.completeLoss,
	}
	choice.addTo(command)
	flags := command.Flags()
	flags.BoolVar(&choice.force, "force", false, "overwrite newer files too, after saving them")
	flags.BoolVar(&dryRun, "dry-run", false, "show what would be done")
	flags.BoolVar(&all, "all", false, "list ordinary edits too")
	flags.BoolVar(&forget, "forget", false, "purge every copy of the given files or folders")
	flags.BoolVar(&asJSON, "json", false, "print the list, or what was done, as JSON")
	for _, other := range []string{"session", "force", "clean", "dry-run", "json"} {
		command.MarkFlagsMutuallyExclusive("forget", other)
	}
	return command
}

func (a *app) diff() *cobra.Command {
	var choice undoChoice
	command := &cobra.Command{
		Use: "diff ID|last [PATH…]", Short: "Show what an undo would change, with secrets masked",
		Example: "  guardrailsctl diff last\n  guardrailsctl diff --session 5b1e",
		Args:    noEmptyArguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			undoer := a.undoer(cmd.Context())
			defer undoer.Close()
			plan, err := a.planUndo(cmd.Context(), undoer, choice, args)
			if err != nil {
				return err
			}
			a.printDiff(cmd.Context(), undoer, plan)
			return nil
		},
		ValidArgsFunction: a.completeLoss,
	}
	choice.addTo(command)
	return command
}

// noEmptyArguments keeps an unset shell variable from standing for the working folder.
func noEmptyArguments(_ *cobra.Command, args []string) error {
	if slices.Contains(args, "") {
		return errors.New("an id or a path is empty; for the working folder, give a dot")
	}
	return nil
}

// undoer first lets the daemon, if there is one, finish looking at what the latest calls did.
// It also imports what the first release saved, as no daemon may have done so.
func (a *app) undoer(ctx context.Context) *undo.Undoer {
	if c, err := client.New(a.dirs); err == nil {
		defer c.Close()
		ctx, cancel := context.WithTimeout(ctx, client.Patience)
		defer cancel()
		_, _ = c.Settle(ctx, &pb.SettleRequest{})
	}
	if err := migrate.Snapshots(ctx, a.dirs.State); err != nil {
		fmt.Fprintln(os.Stderr, "warning:", clean(err.Error()))
	}
	return undo.In(a.dirs.State)
}

func (a *app) planUndo(ctx context.Context, undoer *undo.Undoer, choice undoChoice, args []string) (*undo.Plan, error) {
	var selection undo.Selection
	var err error
	switch {
	case choice.session != "":
		selection, err = undoer.SelectSession(choice.session, choice.turn)
	case choice.turn:
		return nil, errors.New("--turn needs --session ID")
	case len(args) == 0:
		return nil, errors.New("give an id, last, or --session ID; guardrailsctl undo lists them")
	case args[0] == "last":
		_, in := a.here()
		selection, err = undoer.SelectLast(in, a.dirs.Home)
		args = args[1:]
	default:
		selection, err = undoer.SelectID(args[0])
		args = args[1:]
	}
	if err != nil {
		return nil, err
	}
	selection.Clean, selection.Force = choice.clean, choice.force
	for _, name := range args {
		selection.Paths = append(selection.Paths, storedPath(name))
	}
	return undoer.Plan(ctx, selection)
}

// storedPath is a file's name as the store has it: absolute, with the symlinks above it resolved.
func storedPath(name string) string {
	name, _ = filepath.Abs(name)
	return filepath.Join(project.Machine{}.Real(filepath.Dir(name)), filepath.Base(name))
}

func (a *app) forget(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return errors.New("--forget needs the path of a file or a folder")
	}
	for _, name := range names {
		name = storedPath(name)
		purged := 0
		// What is written through a symlink is saved under the name of its target.
		for _, spelling := range slices.Compact([]string{name, project.Machine{}.Real(name)}) {
			count, err := checkpoint.In(a.dirs.State).Forget(ctx, spelling)
			if err != nil {
				return err
			}
			purged += count
		}
		a.printf("Purged %s of %s.\n", textutil.Count(purged, "version"), a.short(name))
		if pathutil.Exists(pathutil.OS{}, name) {
			a.printf("It will be copied again, unless the policy has it in exclude under [checkpoints].\n")
		}
	}
	return nil
}

func (a *app) completeLoss(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ids := []string{cobra.CompletionWithDesc("last", "this project's latest loss")}
	losses, _ := undo.In(a.dirs.State).List((*checkpoint.Entry).IsLoss)
	for _, entry := range losses {
		ids = append(ids, cobra.CompletionWithDesc(clean(entry.ID), clean(entry.Command)))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
