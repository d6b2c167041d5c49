package report

import (
	"context"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/git"
	"guardrails/store/journal"
)

// maxCallLength is how long before its loss was seen a call may have begun.
const maxCallLength = time.Hour

// readCheckpoints finds each session's entries, and what has become of each loss.
func (t *tally) readCheckpoints(ctx context.Context) {
	for _, session := range t.sessions {
		for _, loss := range session.allLosses {
			loss.Expired = true
		}
	}
	store := checkpoint.In(t.State)
	type openLoss struct {
		*Loss
		at checkpoint.Position
	}
	var losses []openLoss
	// restored has the time of each path's latest undo.
	restored := map[checkpoint.Name]time.Time{}
	for position, entry := range store.Since(t.Since.Add(-maxCallLength)) {
		if ctx.Err() != nil {
			return
		}
		if entry.Cause == checkpoint.ByUndo && len(losses) > 0 {
			for _, change := range entry.Changes {
				restored[change.Path] = entry.Time
			}
		}
		project := journal.AsStored(string(entry.Project))
		if entry.Session == "" || entry.NotRun || !t.matches(project, entry.Session) {
			continue
		}
		if session := t.sessions[entry.Session]; session != nil && session.Loss(entry.ID) != nil {
			losses = append(losses, openLoss{session.Loss(entry.ID), position})
		}
		if !entry.Time.Before(t.Since) {
			session := t.session(entry.Session, entry.Time)
			session.Checkpoints = append(session.Checkpoints, position)
			if session.Project == "" {
				session.Project, session.Worktree = project, journal.AsStored(string(entry.Root))
			}
		}
	}
	contents := store.Reader(ctx)
	defer contents.Close()
	for _, loss := range losses {
		if entry := store.At(loss.at); entry != nil {
			loss.Expired = false
			loss.Undone = loss.filesAreBack(entry, restored) && loss.refsAreBack(ctx, entry)
			loss.Unsaved = max(loss.Unsaved, loss.countUnsaved(entry, contents))
		}
	}
}

// changes are those of an entry that the loss is about.
func (l *Loss) changes(entry *checkpoint.Entry) []checkpoint.Change {
	return slices.DeleteFunc(slices.Clone(entry.Changes), func(change checkpoint.Change) bool {
		if !change.Work || change.Own || change.Harm == "" {
			return true
		}
		return l.Files == len(l.Paths) && !slices.Contains(l.Paths, journal.Path(string(change.Path)))
	})
}

func (l *Loss) filesAreBack(entry *checkpoint.Entry, restored map[checkpoint.Name]time.Time) bool {
	changes := l.changes(entry)
	for _, change := range changes {
		if !restored[change.Path].After(entry.Time) && !checkpoint.Holds(string(change.Path), change.Before) {
			return false
		}
	}
	return len(changes) > 0 || l.Files == 0
}

func (l *Loss) refsAreBack(ctx context.Context, entry *checkpoint.Entry) bool {
	for _, ref := range entry.Refs {
		if !ref.Lost || len(l.Refs) == 0 {
			continue
		}
		isBack := git.At(string(ref.Tree)).Reaches
		if ref.Name == checkpoint.StashRef {
			isBack = git.At(string(ref.Tree)).HasStash
		}
		if !isBack(ctx, ref.Commit) {
			return false
		}
	}
	return true
}

// countUnsaved looks again, as copies may have been dropped or purged since the loss.
func (l *Loss) countUnsaved(entry *checkpoint.Entry, contents *checkpoint.Reader) int {
	unsaved := 0
	for _, change := range l.changes(entry) {
		if contents.Gap(change.Before) != "" {
			unsaved++
		}
	}
	return min(unsaved, l.Files)
}

// checkStashes keeps the stashes that their repository still has.
func (t *tally) checkStashes(ctx context.Context) {
	kept := map[string][]git.Stash{}
	for _, session := range t.sessions {
		if _, read := kept[session.Project]; !read && len(session.Stashes) > 0 {
			kept[session.Project], _ = git.At(session.Project).Stashes(ctx)
		}
		session.Stashes = slices.DeleteFunc(session.Stashes, func(made Commit) bool {
			return !slices.ContainsFunc(kept[session.Project], func(stash git.Stash) bool { return stash.ID == made.ID })
		})
	}
}
