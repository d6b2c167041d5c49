package report

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"guardrails/internal/checkpoint"
	"guardrails/store/journal"
)

// readHistory is all that a report rests on.
func readHistory(ctx context.Context, query Query, entries checkpoint.Query) (*tally, error) {
	all, err := readFacts(ctx, query)
	if err == nil {
		all.readCheckpoints(ctx, entries)
		all.checkLosses(ctx)
	}
	return all, err
}

// readCheckpoints finds each session's entries, and counts the damaged ones.
func (t *tally) readCheckpoints(ctx context.Context, query checkpoint.Query) {
	query.Since, query.OldestFirst = t.Since, true
	// A name that is not UTF-8 is spelled otherwise in the checkpoints.
	if filepath.IsAbs(t.Project) && !strings.ContainsRune(t.Project, utf8.RuneError) {
		query.Project = checkpoint.Name(t.Project)
	}
	for entry, err := range checkpoint.In(t.State).Find(query) {
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			t.damaged++
		case entry.Cause == checkpoint.ByUndo, entry.Session == "", entry.NotRun, entry.IsOpen:
		case t.matches(journal.AsStored(string(entry.Project)), entry.Session):
			t.addEntry(entry)
		}
	}
}

func (t *tally) addEntry(entry *checkpoint.Entry) {
	session := t.session(entry.Session, entry.Time)
	session.isEarlier = false
	session.Checkpoints = append(session.Checkpoints, entry.Position())
	if session.Project == "" {
		session.Project, session.Worktree = journal.AsStored(string(entry.Project)), journal.AsStored(string(entry.Root))
	}
	if entry.LostWork() && !t.lost[entry.ID] {
		session.addUnrecordedLoss(entry)
	}
}

// addUnrecordedLoss adds the lost files of an entry whose fact is missing, as after a crash or on a full disk.
func (s *sessionTally) addUnrecordedLoss(entry *checkpoint.Entry) {
	var paths []string
	for _, change := range entry.Changes {
		if change.LostWork() {
			paths = append(paths, string(change.Path))
		}
	}
	if paths = slices.Compact(slices.Sorted(slices.Values(paths))); len(paths) > 0 {
		s.addLoss(&journal.Fact{ID: entry.ID, Time: entry.Time, Text: entry.Command, Paths: journal.Paths(paths), Files: len(paths)})
	}
}
