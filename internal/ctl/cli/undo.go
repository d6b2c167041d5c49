package cli

import (
	"cmp"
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
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	"guardrails/store/migrate"
)

// lastLoss stands in place of an id.
const lastLoss = "last"

// undoChoice has the flags of undo, diff, rewind and timeline. Each command takes some of them.
type undoChoice struct {
	session, project, since string
	turn, clean, force      bool
	dryRun, all, forget     bool
	yes, commits            bool
}

func (c *undoChoice) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&c.session, "session", "", "all that the session whose id starts with `ID` deleted or overwrote")
	flags.BoolVar(&c.turn, "turn", false, "with --session, only its last turn that changed a file")
	flags.BoolVar(&c.clean, "clean", false, "also remove the files that the calls created")
	flags.StringVar(&c.project, "project", "", "only the project in this `folder` or with this name, with its worktrees")
	flags.StringVar(&c.since, "since", "", "only calls "+sinceHelp)
}

func (a *app) undo() *cobra.Command {
	var choice undoChoice
	command := &cobra.Command{
		Use: "undo [ID|last] [PATH…]", Short: "Bring back what a call deleted or overwrote; with no id, list the losses",
		Example: `  guardrailsctl undo --project . --since 2h
  guardrailsctl undo last
  guardrailsctl undo 3fa9 src/app.ts
  guardrailsctl undo --session 5b1e --dry-run
  guardrailsctl undo --forget .env`,
		Args: noEmptyArguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			undoer := a.undoer(cmd.Context())
			defer undoer.Close()
			if choice.forget {
				return a.forget(cmd.Context(), args, choice.force)
			}
			scope, err := a.undoScope(choice, namesLast(args))
			if err != nil {
				return err
			}
			defer a.nameDatabaseRestores(a.databasesOfUndo(scope, choice.session, args))
			if len(args) == 0 && !cmd.Flags().Changed("session") && !choice.turn && !choice.clean {
				return a.listLosses(cmd.Context(), choice, scope)
			}
			plan, err := planUndo(cmd.Context(), undoer, choice, scope, args)
			if err != nil {
				return err
			}
			result := outcome{Plan: plan, dryRun: choice.dryRun}
			if plan.Entry != nil {
				result.heading = a.heading(listed(plan.Entry, false))
			}
			return a.carryOut(cmd.Context(), undoer, result)
		},
		ValidArgsFunction: a.completeLoss,
	}
	choice.addTo(command)
	flags := command.Flags()
	flags.BoolVar(&choice.force, "force", false, "overwrite newer files too, after saving them; with --forget, purge the history that holds them")
	flags.BoolVar(&choice.dryRun, "dry-run", false, "show what would be done")
	flags.BoolVar(&choice.all, "all", false, "list ordinary edits too")
	flags.BoolVar(&choice.forget, "forget", false, "purge every copy of the given files or folders")
	flags.BoolVar(&a.asJSON, "json", false, "print the list, or what was done, as JSON")
	for _, other := range []string{"session", "clean", "dry-run", "json", "project", "since"} {
		allowOneOf(command, "forget", other)
	}
	return command
}

// carryOut applies a plan, unless this is a dry run, and prints the outcome.
func (a *app) carryOut(ctx context.Context, undoer *undo.Undoer, result outcome) (err error) {
	if !result.dryRun {
		command := secrets.Excerpt("guardrailsctl "+strings.Join(os.Args[1:], " "), 200)
		if result.record, err = undoer.Apply(ctx, result.Plan, command); err != nil && result.record == nil {
			return err
		}
		err = errors.Join(err, result.Shortfall())
	}
	if a.asJSON {
		return cmp.Or(a.printJSON(result.asJSON()), err)
	}
	a.printOutcome(result)
	return err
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
			scope, err := a.undoScope(choice, namesLast(args))
			if err != nil {
				return err
			}
			plan, err := planUndo(cmd.Context(), undoer, choice, scope, args)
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
// It also imports what the first release saved, and ends an undo that was killed.
func (a *app) undoer(ctx context.Context) *undo.Undoer {
	a.lookFirst(ctx)
	undoer := undo.In(a.dirs.State)
	if err := errors.Join(migrate.Snapshots(ctx, a.dirs.State), undoer.Recover(ctx)); err != nil {
		warn(err.Error())
	}
	return undoer
}

// projectAt reads a --project that is a folder, even a deleted one. For a name it returns the zero value.
func projectAt(given string) project.Project {
	if info, err := os.Stat(given); (err != nil || !info.IsDir()) && !strings.Contains(given, "/") {
		return project.Project{}
	}
	dir, _ := filepath.Abs(given)
	return project.Find(dir)
}

// projectName reads a --project that is a folder or a name.
func projectName(given string) string { return cmp.Or(projectAt(given).Name, given) }

func namesLast(args []string) bool { return len(args) > 0 && args[0] == lastLoss }

// undoScope reads --project and --since. With isLocal it is the working folder's project, unless a project or a session is named.
func (a *app) undoScope(choice undoChoice, isLocal bool) (undo.Scope, error) {
	since, err := readSince(choice.since)
	scope := undo.Scope{Since: since, Project: projectAt(choice.project), Home: project.Machine{}.Real(a.dirs.Home)}
	if isLocal && choice.project == "" && choice.session == "" {
		_, scope.Project = a.here()
	}
	if err != nil || choice.project == "" || scope.Project.Name != "" {
		return scope, err
	}
	for entry, err := range checkpoint.In(a.dirs.State).Find(checkpoint.Query{Since: since}) {
		if err == nil && filepath.Base(string(entry.Project)) == choice.project {
			scope.Project = project.Find(string(entry.Project))
			return scope, nil
		}
	}
	return scope, fmt.Errorf("%q is no folder, and no project of that name has checkpoints", choice.project)
}

func planUndo(ctx context.Context, undoer *undo.Undoer, choice undoChoice, scope undo.Scope, args []string) (*undo.Plan, error) {
	var selection undo.Selection
	var err error
	switch {
	case choice.session != "":
		selection, err = undoer.SelectSession(choice.session, choice.turn, scope)
	case choice.turn:
		return nil, errors.New("--turn needs --session ID")
	case len(args) == 0:
		return nil, errors.New("give an id, last, or --session ID; guardrailsctl undo lists them")
	case namesLast(args):
		selection, err = undoer.SelectLast(scope)
		args = args[1:]
	case choice.project != "" || choice.since != "":
		return nil, errors.New("--project and --since go with the list, last or --session, not with an id")
	default:
		if selection, err = undoer.SelectID(args[0]); err == nil && selection.Entry.Database != nil {
			err = errors.New("that is a copy of a database, which undo does not touch: guardrailsctl db restore " + selection.Entry.ID)
		}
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

func (a *app) completeLoss(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ids := []string{cobra.CompletionWithDesc(lastLoss, "this project's latest loss")}
	const maxOffered = 50
	for entry, err := range checkpoint.In(a.dirs.State).Find(checkpoint.Query{Losses: true}) {
		if len(ids) > maxOffered {
			break
		} else if err == nil {
			ids = append(ids, cobra.CompletionWithDesc(clean(entry.ID), clean(entry.Command)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
