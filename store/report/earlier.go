package report

import (
	"context"
	"errors"
	"slices"
	"time"

	"guardrails/store/journal"
)

// maxTurnLength is how far before the span to look for the start of a turn that is still running.
const maxTurnLength = 3 * 24 * time.Hour

// readEarlier reads what still counts from before the span: the losses, and the state of each session's latest turn.
func (t *tally) readEarlier(ctx context.Context) error {
	record := journal.In(t.State)
	add := func(fact *journal.Fact) {
		if fact.Kind == journal.Dismissed {
			t.add(fact)
		} else if t.matches(fact.Project, fact.Session) {
			if t.earlier[fact.Session] == nil {
				t.earlier[fact.Session] = t.newSession(fact.Session, fact.Time)
			}
			t.earlier[fact.Session].see(fact.Time)
			t.earlier[fact.Session].add(fact)
		}
	}
	course := []journal.Kind{journal.Prompted, journal.Woken, journal.Stopped, journal.Halted, journal.Ended, journal.Died}
	return errors.Join(
		record.ReadKinds(ctx, t.Now.Add(-journal.Age), t.Since, []journal.Kind{journal.Lost, journal.Dismissed}, add),
		record.ReadKinds(ctx, t.Since.Add(-maxTurnLength), t.Since, course, add),
	)
}

// carryOver returns a session as it enters the span, or nil if it was not seen before.
func (t *tally) carryOver(id string, when time.Time) *sessionTally {
	old := t.earlier[id]
	if old == nil {
		return nil
	}
	delete(t.earlier, id)
	session := t.newSession(id, when)
	session.Agent, session.Project, session.Worktree, session.Branch = old.Agent, old.Project, old.Worktree, old.Branch
	session.Goal, session.course, session.allLosses = old.Goal, old.course, old.allLosses
	return session
}

// keepEarlier adds the sessions that were not seen in the span, but that have lost work or whose death nobody has recorded.
func (t *tally) keepEarlier() {
	for id, old := range t.earlier {
		wasWorking := old.course.Ending == journal.Unfinished
		if wasWorking {
			old.course.CheckProcess(old.Last)
		}
		hasDied := wasWorking && old.course.Ending == journal.ProcessDied
		old.allLosses = slices.DeleteFunc(old.allLosses, func(loss *Loss) bool { return old.isDismissed(loss.ID) })
		if hasDied || len(old.allLosses) > 0 {
			session := t.carryOver(id, old.First)
			session.Last, session.isEarlier, session.onlyLosses = old.Last, true, !hasDied
			t.sessions[id] = session
		}
	}
}

// closeOldLosses dismisses those that were undone or have expired. Otherwise a later edit of the file would make one look lost again.
func (t *tally) closeOldLosses() {
	for _, session := range t.sessions {
		for _, loss := range session.allLosses {
			if t.Now.Sub(loss.Time) > DefaultSpan && !loss.stands(t.Now) && !session.isDismissed(loss.ID) {
				_ = Dismiss(t.Query, &Need{ID: loss.ID, Session: session.ID})
			}
		}
	}
}
