package track

import (
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
)

// recentUndos reads the entries of undos when they are first needed.
type recentUndos struct {
	store *checkpoint.Store
	now   time.Time
	// byPath has the changes of those that may have been under way since read.
	byPath checkpoint.Restores
	read   time.Time
}

// maxUndoTime is how long an undo is taken to be under way if its entry is still open.
const maxUndoTime = 2 * time.Minute

// made reports whether a change that happened since some time is an undo's.
func (u *recentUndos) made(change *scan.Change, since time.Time) bool {
	if u.byPath == nil || since.Before(u.read) {
		u.load(since)
	}
	if change.Before.Version.Equal(change.After.Version) {
		return slices.ContainsFunc(change.Logs, func(log scan.Change) bool { return !log.IsNone() && u.made(&log, since) })
	}
	return slices.ContainsFunc(u.byPath[change.Path], func(restore checkpoint.Restore) bool {
		if restore.Staged != change.Staged {
			return false
		}
		isTarget := restore.After.Same(change.After.Version) || change.Staged && restore.After.ID == change.After.Version.ID
		if !restore.Undo.Ended.IsZero() {
			return isTarget && restore.Undo.Ended.After(since)
		}
		// A path may be absent for a moment while it is swapped.
		isUnderWay := u.now.Sub(restore.Undo.Time) < maxUndoTime
		isFromStart := restore.Before.Same(change.Before.Version)
		return isTarget && (isUnderWay || isFromStart) || isUnderWay && isFromStart && change.After.IsAbsent()
	})
}

func (u *recentUndos) load(since time.Time) {
	const maxLookBack = 24 * time.Hour
	u.byPath, u.read = checkpoint.Restores{}, since
	if earliest := u.now.Add(-maxLookBack); since.Before(earliest) {
		since = earliest
	}
	// The open one is read first, so that it is found in the journal if it ends meanwhile.
	open := u.store.Opened(checkpoint.UndoKey)
	since = since.Add(-maxUndoTime)
	if u.store.LastUndo().After(since) {
		u.byPath = u.store.RestoresSince(since)
	}
	if open != nil {
		u.byPath.Add(open)
	}
}
