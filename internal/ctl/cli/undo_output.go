package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// listedEntry is the JSON of undo's list.
type listedEntry struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Project string    `json:"project"`
	Command string    `json:"command"`
	Paths   []string  `json:"paths"`
	Bytes   int64     `json:"bytes"`
	// Heads has the commit that each work tree was at.
	Heads   map[string]string `json:"heads"`
	Session string            `json:"session"`
	Cause   checkpoint.Cause  `json:"cause"`
	Loss    bool              `json:"loss"`
	NotRun  bool              `json:"not_run,omitzero"`
	Files   []listedFile      `json:"files"`
	Refs    []string          `json:"refs"`
}

type listedFile struct {
	Path string `json:"path"`
	// Change is deleted, emptied, reverted, replaced, created, edited or moved.
	Change string `json:"change"`
	Staged bool   `json:"staged,omitzero"`
	// Gap says why there is no copy.
	Gap checkpoint.Gap `json:"gap,omitzero"`
}

func describeChange(change checkpoint.Change) string {
	switch {
	case change.Harm != "":
		return string(change.Harm)
	case change.Before.Kind == checkpoint.Absent:
		return "created"
	case change.After != nil && change.After.Kind == checkpoint.Absent:
		return "moved"
	}
	return "edited"
}

// listed leaves out folders and, without all, the changes that lost nothing.
func listed(entry *checkpoint.Entry, all bool) listedEntry {
	l := listedEntry{
		Format: entry.Format, ID: entry.ID, Time: entry.Time, Project: string(entry.Project), Command: entry.Command,
		Heads: map[string]string{}, Session: entry.Session, Cause: entry.Cause, Loss: entry.IsLoss(), NotRun: entry.NotRun,
	}
	// Work goes first, as only the first few are shown.
	changes := slices.Clone(entry.Changes)
	slices.SortStableFunc(changes, func(a, b checkpoint.Change) int {
		return cmp.Or(compareFlags(b.Work, a.Work), cmp.Compare(a.Path, b.Path))
	})
	for _, change := range changes {
		isFolder := change.Before.Kind == checkpoint.Folder || change.Before.Kind == checkpoint.Absent && (change.After == nil || change.After.Kind == checkpoint.Folder)
		savedAlongside := entry.Cause == checkpoint.Imported && !change.Work
		if isFolder || savedAlongside || change.Harm == "" && !all || change.After != nil && change.Before.Same(*change.After) {
			continue
		}
		l.Files = append(l.Files, listedFile{string(change.Path), describeChange(change), change.Staged, change.Before.Gap})
		l.Paths = append(l.Paths, string(change.Path))
		l.Bytes += change.Before.Size
	}
	for _, ref := range entry.Refs {
		if !ref.Created && (ref.Lost || all) {
			l.Refs = append(l.Refs, ref.Title())
		}
	}
	for _, head := range entry.Heads {
		l.Heads[string(head.Tree)] = cmp.Or(head.Before, head.Commit)
	}
	return l
}

func compareFlags(a, b bool) int {
	if a == b {
		return 0
	} else if a {
		return 1
	}
	return -1
}

func (a *app) listLosses(undoer *undo.Undoer, all, asJSON bool) error {
	entries, err := undoer.List(func(entry *checkpoint.Entry) bool { return all || entry.IsLoss() })
	var rows []listedEntry
	for _, entry := range entries {
		if row := listed(entry, all); len(row.Files)+len(row.Refs) > 0 || entry.Promised {
			rows = append(rows, row)
		}
	}
	if asJSON {
		return cmp.Or(a.printJSON(rows), err)
	} else if len(rows) == 0 {
		a.printf("There are no checkpoints: no call has deleted or overwritten a file.\n")
	}
	for _, row := range rows {
		a.printLoss(&row)
	}
	return err
}

func (a *app) printLoss(row *listedEntry) {
	const named = 5
	heading := []string{clean(row.ID), row.Time.Local().Format(time.DateTime), a.short(row.Project)}
	if row.Session != "" {
		heading = append(heading, fmt.Sprintf("session %.8s", clean(row.Session)))
	}
	heading = append(heading, clean(cmp.Or(row.Command, "(between calls)")))
	if row.NotRun {
		heading = append(heading, "(did not run)")
	}
	a.printf("%s\n", strings.Join(heading, "  "))
	for _, file := range row.Files[:min(len(row.Files), named)] {
		change := file.Change
		if row.NotRun || row.Cause == checkpoint.Imported {
			change = "saved"
		}
		a.printf("    %-8s  %s%s\n", change, clean(pathutil.Relative(file.Path, row.Project, a.dirs.Home)), remarks(file.Staged, gapRemark(file.Gap)))
	}
	if more := len(row.Files) - named; more > 0 {
		a.printf("    and %d more\n", more)
	}
	for _, ref := range row.Refs {
		a.printf("    dropped   %s\n", clean(ref))
	}
}

func gapRemark(gap checkpoint.Gap) string {
	if gap == "" {
		return ""
	}
	return "no copy: " + gap.Reason()
}

func remarks(staged bool, reason string) string {
	var text string
	if staged {
		text = " (in the index)"
	}
	if reason != "" {
		text += " (" + clean(reason) + ")"
	}
	return text
}

var futureTense = map[undo.Action]undo.Action{undo.Restore: "restore", undo.Remove: "remove"}

// printOutcome says what became of each path, or what would.
func (a *app) printOutcome(o outcome) error {
	rows := 0
	row := func(action undo.Action, name, remark string) {
		rows++
		if o.dryRun {
			action = cmp.Or(futureTense[action], action)
		}
		a.printf("%-10s %s%s\n", action, name, remark)
	}
	for _, step := range o.Steps {
		if !step.IsDetail() {
			row(step.Action, a.short(step.Path), remarks(step.Staged, step.Reason))
		}
	}
	for _, ref := range o.Refs {
		row(ref.Action, clean(ref.Title()), remarks(false, ref.Reason))
	}
	for _, head := range o.Moved {
		a.printf("No commit or branch was moved. In %s, HEAD was at %.12s before.\n", a.short(string(head.Tree)), clean(head.Before))
	}
	switch {
	case rows == 0 && o.backup == nil:
		a.printf("Nothing was deleted or overwritten. --clean removes the files that were created.\n")
	case o.dryRun:
		a.printf("Nothing was changed. Without --dry-run, this is what would be done.\n")
	case o.backup != nil && o.backup.IsLoss():
		a.printf("What was overwritten is in checkpoint %s. To take this back: guardrailsctl undo %[1]s\n", o.backup.ID)
	case o.backup != nil:
		a.printf("To take this back: guardrailsctl undo %s\n", o.backup.ID)
	}
	return o.err()
}

func (a *app) printDiff(ctx context.Context, undoer *undo.Undoer, plan *undo.Plan) {
	_, in := a.here()
	// The diff masks the values that have been learned.
	secrets.Load(ctx, project.Machine{}, secrets.Place{Root: in.Root, Home: a.dirs.Home})
	shown := false
	for _, step := range plan.Steps {
		if step.IsDetail() || step.Action == undo.Unchanged {
			continue
		}
		shown = true
		label := clean(pathutil.Relative(step.Path, in.Root, a.dirs.Home)) + remarks(step.Staged, "")
		if step.Action != undo.Restore && step.Action != undo.Remove {
			a.printf("%s is left alone: %s%s\n", label, step.Action, remarks(false, step.Reason))
		} else if step.Reason != "" {
			a.printf("%s%s\n", label, remarks(false, step.Reason))
		}
		if step.Action != undo.NoCopy && step.Action != undo.Error {
			a.printf("%s", textutil.Printable(undoer.Diff(ctx, step, label, a.dirs.Home)))
		}
	}
	for _, ref := range plan.Refs {
		if ref.Action == undo.Restore {
			shown = true
			a.printf("%s comes back, at %.12s.\n", clean(ref.Title()), ref.Commit)
		}
	}
	if !shown {
		a.printf("An undo would change nothing.\n")
	}
}
