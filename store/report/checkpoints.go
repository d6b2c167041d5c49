package report

import (
	"context"

	"guardrails/internal/checkpoint"
	"guardrails/store/journal"
)

// readCheckpoints finds each session's entries.
func (t *tally) readCheckpoints(ctx context.Context) {
	store := checkpoint.In(t.State)
	for entry, err := range store.Find(checkpoint.Query{Since: t.Since, OldestFirst: true}) {
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			t.damaged++
		case entry.Cause == checkpoint.ByUndo, entry.Session == "", entry.NotRun, entry.IsOpen:
		case t.matches(journal.AsStored(string(entry.Project)), entry.Session):
			t.addEntry(entry, store.PositionOf(entry))
		}
	}
}

func (t *tally) addEntry(entry *checkpoint.Entry, position checkpoint.Position) {
	session := t.session(entry.Session, entry.Time)
	session.isEarlier = false
	session.Checkpoints = append(session.Checkpoints, position)
	if session.Project == "" {
		session.Project, session.Worktree = journal.AsStored(string(entry.Project)), journal.AsStored(string(entry.Root))
	}
}
