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
	// Folded are the ids of earlier entries that, like this one, only wrote to a database.
	Folded []string `json:"folded,omitzero"`
}

type listedFile struct {
	Path string `json:"path"`
	// Change is deleted, emptied, reverted, replaced, created, edited or moved.
	Change string `json:"change"`
	Staged bool   `json:"staged,omitzero"`
	// Gap says why there is no copy.
	Gap checkpoint.Gap `json:"gap,omitzero"`
	// database is the one that the file is part of, if any.
	database string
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

// isListed leaves out folders and, without all, the changes that lost nothing.
func isListed(entry *checkpoint.Entry, change checkpoint.Change, all bool) bool {
	switch {
	case change.Before.Kind == checkpoint.Folder:
		return false
	case change.Before.Kind == checkpoint.Absent && (change.After == nil || change.After.Kind == checkpoint.Folder):
		return false
	case entry.Cause == checkpoint.Imported:
		// The first release saved other files alongside, and did not list them.
		return change.Work
	}
	return change.Harm != "" && change.Database || (all || change.Harm != "") && (change.After == nil || !change.Before.Equal(*change.After))
}

func listed(entry *checkpoint.Entry, all bool) *listedEntry {
	l := &listedEntry{
		Format: entry.Format, ID: entry.ID, Time: entry.Time, Project: string(entry.Project), Command: entry.Command,
		Heads: map[string]string{}, Session: entry.Session, Cause: entry.Cause,
		Loss: entry.IsLoss() && !entry.HasNotRun(), NotRun: entry.HasNotRun(),
	}
	// Work goes first, as only the first few are shown.
	changes := slices.Clone(entry.Changes)
	rank := map[bool]int{true: -1}
	slices.SortStableFunc(changes, func(a, b checkpoint.Change) int {
		return cmp.Or(rank[a.Work]-rank[b.Work], cmp.Compare(a.Path, b.Path))
	})
	for _, change := range changes {
		if !isListed(entry, change, all) {
			continue
		}
		file := listedFile{Path: string(change.Path), Change: describeChange(change), Staged: change.Staged, Gap: change.Before.Gap}
		if change.Database {
			file.database = string(change.Unit)
		}
		l.Files = append(l.Files, file)
		l.Paths = append(l.Paths, file.Path)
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

// writtenDatabase returns the database that an entry only wrote to, as a running program does all the time, or "".
func writtenDatabase(entry *checkpoint.Entry) checkpoint.Name {
	if len(entry.Changes) == 0 || len(entry.Refs) > 0 {
		return ""
	}
	database := entry.Changes[0].Unit
	for _, change := range entry.Changes {
		if !change.Database || change.Unit != database || change.Named || change.Harm != "" && change.Path == database {
			return ""
		}
	}
	return database
}

func (a *app) listLosses(ctx context.Context, choice undoChoice, scope undo.Scope) error {
	store := checkpoint.In(a.dirs.State)
	contents := store.Reader(ctx)
	defer contents.Close()
	entries, err := store.List(checkpoint.Query{Since: scope.Since, Losses: !choice.all})
	var rows []*listedEntry
	latestWrite := map[checkpoint.Name]*listedEntry{}
	for _, entry := range entries {
		for i := range entry.Changes {
			// Reading every copy would take long, so only those that are shown as saved, or are gone, are checked.
			before := &entry.Changes[i].Before
			if before.InStore() && (entry.HasNotRun() || entry.Cause == checkpoint.Imported || !store.Has(before.ID)) {
				before.Gap = contents.Gap(*before)
			}
		}
		row, database := listed(entry, choice.all), writtenDatabase(entry)
		switch {
		case !scope.Covers(entry), len(row.Files)+len(row.Refs) == 0 && !entry.Promised:
		case database != "" && latestWrite[database] != nil:
			latestWrite[database].Folded = append(latestWrite[database].Folded, entry.ID)
		default:
			latestWrite[database] = row
			rows = append(rows, row)
		}
	}
	if a.asJSON {
		return cmp.Or(a.printJSON(rows), err)
	} else if len(rows) == 0 && choice.project+choice.since != "" {
		a.printf("There are no checkpoints in that time and place.\n")
	} else if len(rows) == 0 {
		a.printf("There are no checkpoints: no call was seen to delete or overwrite a file.\n")
	}
	for _, row := range rows {
		a.printLoss(row)
	}
	return err
}

func (a *app) heading(row *listedEntry) string {
	parts := []string{clean(row.ID), row.Time.Local().Format(time.DateTime), a.short(row.Project)}
	if row.Session != "" {
		parts = append(parts, fmt.Sprintf("session %.8s", clean(row.Session)))
	}
	parts = append(parts, clean(cmp.Or(row.Command, "(between calls)")))
	if row.NotRun {
		parts = append(parts, "(did not run)")
	}
	return strings.Join(parts, "  ")
}

// withoutLogs shows each database as one file.
func withoutLogs(files []listedFile) []listedFile {
	var shown []listedFile
	for _, file := range files {
		isLog := file.database != "" && file.database != file.Path
		isDatabase := func(other listedFile) bool { return other.Path == file.database }
		if !isLog {
			shown = append(shown, file)
		} else if !slices.ContainsFunc(files, isDatabase) && !slices.ContainsFunc(shown, isDatabase) {
			shown = append(shown, listedFile{Path: file.database, Change: "edited", Gap: file.Gap})
		}
	}
	return shown
}

func (a *app) printLoss(row *listedEntry) {
	const maxNamed = 5
	a.printf("%s\n", a.heading(row))
	files := withoutLogs(row.Files)
	for _, file := range files[:min(len(files), maxNamed)] {
		change := file.Change
		if isKept := row.NotRun || row.Cause == checkpoint.Imported; isKept && file.Gap == "" {
			change = "saved"
		} else if isKept {
			change = "unsaved"
		}
		name := clean(pathutil.Relative(file.Path, row.Project, a.dirs.Home))
		a.printf("    %-8s  %s%s\n", change, name, remarks(file.Staged, gapRemark(file.Gap)))
	}
	if more := len(files) - maxNamed; more > 0 {
		a.printf("    and %d more\n", more)
	}
	if len(row.Folded) > 0 {
		a.printf("    and %s to it, back to %s\n", textutil.Count(len(row.Folded), "earlier write"), clean(row.Folded[len(row.Folded)-1]))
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
