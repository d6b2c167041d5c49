package timeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/ctl/changes"
)

// File is what became of one file in a row. undo.Undoer.DiffOf shows the difference of its versions.
type File struct {
	Path string `json:"path"`
	// Change is created, edited or deleted.
	Change string             `json:"change"`
	Before checkpoint.Version `json:"-"`
	After  checkpoint.Version `json:"-"`
}

// fileSets has the files of each row, by path.
type fileSets map[*Row]map[string]File

// add takes a path's changes in their order.
func (sets fileSets) add(row *Row, change *checkpoint.Change) {
	if row == nil || change.After == nil {
		return
	} else if sets[row] == nil {
		sets[row] = map[string]File{}
	}
	file, known := sets[row][string(change.Path)]
	if !known {
		file = File{Path: string(change.Path), Before: change.Before}
	}
	file.After = *change.After
	sets[row][file.Path] = file
}

func listFiles(set map[string]File) []File {
	var files []File
	for _, name := range slices.Sorted(maps.Keys(set)) {
		file := set[name]
		switch {
		case file.Before.Same(file.After):
			continue
		case file.Before.Kind == checkpoint.Absent:
			file.Change = "created"
		case file.After.Kind == checkpoint.Absent:
			file.Change = "deleted"
		default:
			file.Change = "edited"
		}
		files = append(files, file)
	}
	return files
}

// addCheckpoints gives the rows their files, and adds the rewinds. It holds one checkpoint at a time.
func (b *builder) addCheckpoints(ctx context.Context) (damaged error) {
	prompts, losses, sets := map[string][]*Row{}, map[string]*Row{}, fileSets{}
	for _, row := range b.rows {
		switch row.Kind {
		case Prompt:
			prompts[row.Session] = append(prompts[row.Session], row)
		case Loss:
			losses[row.ID] = row
		default:
		}
	}
	for name := range b.projects {
		query := checkpoint.Query{Since: b.Since, Project: checkpoint.Name(name), OldestFirst: true}
		for entry, err := range checkpoint.In(b.State).Find(query) {
			if damaged = errors.Join(damaged, err); ctx.Err() != nil {
				return nil
			} else if err != nil || !b.takes(entry) {
				continue
			}
			var rewind *Row
			if entry.Rewound != nil {
				rewind = rewindRow(entry)
				b.rows = append(b.rows, rewind)
			}
			for _, change := range changes.Own(entry, b.Home) {
				sets.add(cmp.Or(rewind, turnAt(prompts[entry.Session], entry.TimeOf(&change))), &change)
			}
			for _, change := range entry.Changes {
				if change.LostWork() {
					sets.add(losses[entry.ID], &change)
				}
			}
		}
	}
	for row, set := range sets {
		row.Files = listFiles(set)
	}
	b.rows = slices.DeleteFunc(b.rows, func(row *Row) bool {
		workedHere, isVisitor := b.visitors[row.Session]
		return isVisitor && !workedHere
	})
	return damaged
}

// takes reports whether an entry belongs in the timeline, and notes a visitor that has worked in the project.
func (b *builder) takes(entry *checkpoint.Entry) bool {
	if b.Project.Name != "" && string(entry.Project) != b.Project.Name {
		if !entry.Touches(b.Project.Root) {
			return false
		} else if entry.Session != "" {
			b.visitors[entry.Session] = true
		}
	}
	if entry.Rewound != nil {
		return entry.Rewound.Session == "" || strings.HasPrefix(entry.Rewound.Session, b.Session)
	}
	return entry.Session != "" && !entry.NotRun && strings.HasPrefix(entry.Session, b.Session)
}

// turnAt returns the last of some prompts before a time, or nil.
func turnAt(prompts []*Row, when time.Time) *Row {
	later := sort.Search(len(prompts), func(i int) bool { return prompts[i].Time.After(when) })
	if later == 0 {
		return nil
	}
	return prompts[later-1]
}
