package report

import (
	"context"

	"guardrails/internal/checkpoint"
	"guardrails/store/journal"
)

// readCheckpoints finds each session's entries.
func (t *tally) readCheckpoints(ctx context.Context) {
	for entry, err := range checkpoint.In(t.State).Find(checkpoint.Query{Since: t.Since, OldestFirst: true}) {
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
}
