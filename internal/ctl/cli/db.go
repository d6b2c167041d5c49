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
	"time"

	"github.com/spf13/cobra"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/database"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

func (a *app) db() *cobra.Command {
	var yes bool
	var as string
	command := &cobra.Command{
		Use: "db", Short: "List the development databases that are covered, with their copies", Args: cobra.NoArgs,
		Example: "  guardrailsctl db add\n  guardrailsctl db restore 3fa9c1d2 --as app_before",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.listDatabases(cmd.Context()) },
	}
	restore := &cobra.Command{
		Use: "restore ID", Short: "Put back the copy that a loss or a copy's id names, wholly or not at all",
		Args: cobra.MatchAll(cobra.ExactArgs(1), noEmptyArguments),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("as") && as == "" {
				return errors.New("--as needs a name")
			}
			return a.restoreDatabase(cmd.Context(), args[0], as, yes)
		},
	}
	restore.Flags().BoolVarP(&yes, "yes", "y", false, "don't ask")
	restore.Flags().StringVar(&as, "as", "", "restore beside the original, as a new database with this `name`")
	command.AddCommand(restore, &cobra.Command{
		Use: "add [VARIABLE]", Short: "Keep copies of the database that .env names, by default in " + database.DefaultVariable,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.addDatabase(cmd.Context(), strings.Join(args, ""))
		},
	}, &cobra.Command{
		Use: "remove [VARIABLE]", Short: "Stop copying this project's database", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.removeDatabase(cmd.Context(), strings.Join(args, ""))
		},
	})
	return a.withJSON(command)
}

func (a *app) addDatabase(ctx context.Context, variable string) error {
	settings := a.settings().Policy.Checkpoints()
	if settings.Off {
		return errors.New("the policy switches checkpoints off, so no copies can be kept")
	} else if strings.ContainsAny(variable, ":/=@") {
		return errors.New("give the name of a variable in .env, such as " + database.DefaultVariable + ", not its value")
	} else if err := a.dirs.MakeState(); err != nil {
		return err
	}
	dir, in := a.here()
	// In a monorepo, each application has its own.
	dir, variable = filepath.Dir(storedPath(filepath.Join(dir, ".env"))), cmp.Or(variable, database.DefaultVariable)
	for database.FileIn(dir, variable) == "" && dir != in.Root && pathutil.Inside(dir, in.Root) {
		dir = filepath.Dir(dir)
	}
	file := database.FileIn(dir, variable)
	if file == "" {
		return fmt.Errorf("no database was added: no .env file here sets %s to its URL, such as postgres://user@localhost/app", clean(variable))
	}
	began := time.Now()
	wanted := database.Covered{Project: in.Name, File: file, Variable: variable}
	covered, entry, err := database.Add(ctx, a.dirs.State, wanted, settings.Limits)
	if err != nil {
		return fmt.Errorf("no database was added: %w", err)
	}
	a.printf("Covered: %s, from %s in %s.\n", clean(covered.String()), clean(covered.Variable), a.short(file))
	a.printf("The first copy, %s, has %s. It took %.1f s, and reads back whole.%s\n",
		entry.ID, describeCopy(entry.Database), time.Since(began).Seconds(), entry.Database.Caveat())
	return nil
}

func (a *app) removeDatabase(ctx context.Context, variable string) error {
	_, in := a.here()
	all, err := database.List(a.dirs.State)
	all = slices.DeleteFunc(all, func(c database.Covered) bool { return c.Project != in.Name || variable != "" && c.Variable != variable })
	if len(all) == 0 {
		return cmp.Or(err, errors.New("no such database is covered in this project; guardrailsctl db lists them"))
	} else if len(all) > 1 && variable == "" {
		return fmt.Errorf("%d databases are covered in this project; name the variable", len(all))
	}
	for _, covered := range all {
		if err := database.Remove(ctx, a.dirs.State, covered); err != nil {
			return err
		}
		a.printf("%s is no longer covered. Its copies stay until they expire.\n", clean(covered.String()))
	}
	// The daemon lets go of the server when it next reads the list.
	a.lookFirst(ctx)
	return nil
}

func countRows(tables []checkpoint.Table) (rows int64) {
	for _, table := range tables {
		rows += table.Rows
	}
	return rows
}

func describeCopy(held *checkpoint.DatabaseCopy) string {
	return fmt.Sprintf("%s, %s, %s",
		textutil.Count(len(held.Tables), "table"), textutil.Count(int(countRows(held.Tables)), "row"), textutil.Size(held.Dump.Size))
}

type listedDatabase struct {
	Project          string `json:"project"`
	File             string `json:"file"`
	Variable         string `json:"variable"`
	database.Address `json:",inline"`
	// Problem says why it can't be copied now.
	Problem string       `json:"problem,omitzero"`
	Copies  []listedCopy `json:"copies"`
}

type listedCopy struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Bytes  int64     `json:"bytes"`
	Tables int       `json:"tables"`
	Rows   int64     `json:"rows"`
	Pinned bool      `json:"pinned"`
	// Lost are the tables that Command dropped or emptied after the copy was made.
	Lost    []string `json:"lost,omitzero"`
	Command string   `json:"command,omitzero"`
	held    *checkpoint.DatabaseCopy
}

func (a *app) listDatabases(ctx context.Context) error {
	a.lookFirst(ctx)
	all, err := database.List(a.dirs.State)
	rows := []listedDatabase{}
	for _, covered := range all {
		row := listedDatabase{Project: covered.Project, File: covered.File, Variable: covered.Variable, Address: covered.Address}
		db := covered.In(a.dirs.State, a.settings().Policy.Checkpoints().Limits)
		if err := cmp.Or(db.FinishRestore(ctx), covered.Check(ctx)); err != nil {
			row.Problem = err.Error()
		}
		for _, entry := range db.Entries() {
			if held := entry.Database; checkpoint.In(a.dirs.State).Has(held.Dump.ID) {
				row.Copies = append(row.Copies, listedCopy{
					ID: entry.ID, Time: held.Taken, Bytes: held.Dump.Size, Tables: len(held.Tables), Rows: countRows(held.Tables),
					Pinned: held.Pinned || len(held.Lost) > 0, Lost: held.Lost, Command: entry.Command, held: held,
				})
			}
		}
		rows = append(rows, row)
	}
	if a.asJSON {
		return cmp.Or(err, a.printJSON(rows))
	} else if len(rows) == 0 && err == nil {
		a.printf("No database is covered. guardrailsctl db add covers the one that .env names.\n")
	}
	for _, row := range rows {
		a.printDatabase(row)
	}
	return err
}

func (a *app) printDatabase(row listedDatabase) {
	const maxPlain = 10
	a.printf("%s (%s in %s)\n", clean(row.String()), clean(row.Variable), a.short(row.File))
	if row.Problem != "" {
		a.printf("  Not copied now: %s\n", clean(row.Problem))
	}
	hidden := 0
	for i, one := range row.Copies {
		var remark string
		switch {
		case len(one.Lost) > 0:
			remark = "  before `" + textutil.Line(one.Command, 60) + "` dropped or emptied " + textutil.Some(one.Lost, 3)
		case one.held.Restored:
			remark = "  restored"
		case i >= maxPlain && !one.Pinned:
			hidden++
			continue
		}
		a.printf("  %s  %s  %s%s\n", clean(one.ID), one.Time.Local().Format("Jan 2 15:04:05"), describeCopy(one.held), textutil.Printable(remark))
	}
	if hidden > 0 {
		a.printf("  and %d older, which --json lists\n", hidden)
	}
}

func (a *app) restoreDatabase(ctx context.Context, id, as string, yes bool) error {
	a.lookFirst(ctx)
	entry, err := database.Find(a.dirs.State, id)
	if err != nil {
		return err
	}
	covered, err := database.Owner(a.dirs.State, entry)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	db := covered.In(a.dirs.State, a.settings().Policy.Checkpoints().Limits)
	target := db.Address
	target.Name = cmp.Or(as, db.Name)
	saved, err := db.Restore(ctx, entry, as, func(differences []database.Difference) error {
		a.printf("%s will be as %s was at %s:\n", clean(target.String()), clean(db.Name), entry.Database.Taken.Local().Format(time.DateTime))
		a.printDifferences(differences)
		return confirmRestore(ctx, yes)
	})
	if err == nil {
		a.printf("Restored %s.\n", clean(target.String()))
	}
	if saved != nil {
		a.printf("To take it back: guardrailsctl db restore %s\n", saved.ID)
	}
	return err
}

func (a *app) printDifferences(differences []database.Difference) {
	rows := func(table *checkpoint.Table) string { return textutil.Count(int(table.Rows), "row") }
	for _, table := range differences {
		switch {
		case table.Now == nil:
			a.printf("  create   %s (%s)\n", clean(table.Name), rows(table.Restored))
		case table.Restored == nil:
			a.printf("  drop     %s (%s)\n", clean(table.Name), rows(table.Now))
		default:
			a.printf("  replace  %s (%s now, %s then)\n", clean(table.Name), rows(table.Now), rows(table.Restored))
		}
	}
	if len(differences) == 0 {
		a.printf("  No table's rows differ.\n")
	}
}

func confirmRestore(ctx context.Context, yes bool) error {
	switch {
	case yes:
	case !canAsk():
		return errors.New("with no terminal to ask in, it needs --yes")
	case !saysYes(ctx, "Restore?"):
		return errors.New("the answer was not yes")
	}
	return nil
}

// nameDatabaseRestores follows an undo or a rewind, which leave a database as it is.
func (a *app) nameDatabaseRestores(copies []*checkpoint.Entry) {
	out := a.out
	if a.asJSON {
		out = os.Stderr
	}
	for _, entry := range copies {
		_, _ = fmt.Fprintf(out, "No database is touched. To put %s back to %s: guardrailsctl db restore %s\n",
			clean(entry.Database.Address), entry.Database.Taken.Local().Format("Jan 2 15:04:05"), clean(entry.ID))
	}
}

// databasesOfUndo returns the copies that go with a plan or, where there is none, the losses that still stand.
func (a *app) databasesOfUndo(scope undo.Scope, session string, args []string) (copies []*checkpoint.Entry) {
	store := checkpoint.In(a.dirs.State)
	all, _ := store.List(checkpoint.Query{Databases: true, Since: scope.Since})
	if len(all) == 0 {
		return nil
	} else if session != "" {
		return database.Before(a.dirs.State, scope.Project.Name, session, scope.Since)
	} else if len(args) > 0 && args[0] != lastLoss {
		entries, _ := store.List(checkpoint.Query{ID: args[0]})
		if len(entries) != 1 || entries[0].Session == "" {
			return nil
		}
		return database.Before(a.dirs.State, string(entries[0].Project), entries[0].Session, entries[0].Time)
	}
	for _, entry := range all {
		isInScope := scope.Project.Name == "" || string(entry.Project) == scope.Project.Name
		if isInScope && len(entry.Database.Lost) > 0 && !database.IsUndone(entry, all) && store.Has(entry.Database.Dump.ID) {
			copies = append(copies, entry)
		}
	}
	return copies
}
