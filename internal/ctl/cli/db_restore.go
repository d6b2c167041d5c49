package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"guardrails/internal/checkpoint/undo"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/database"
	"guardrails/internal/text/textutil"
)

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
