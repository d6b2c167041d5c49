package track

import (
	"context"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// share is what a look gives to one call.
type share struct {
	steps []*step
	moves []scan.Move
}

// giveOut passes each change to the open call that most likely made it. The rest are an undo's or the person's.
// It needs the tree's applying lock.
func (r *Recorder) giveOut(ctx context.Context, t *tree, changes []scan.Change, moves []scan.Move) {
	if len(changes)+len(moves) == 0 {
		return
	}
	now := r.Now()
	calls := r.callsWhere(func(c *call) bool { return c.is() != closed })
	undos := recentUndos{store: r.store, now: now}
	shares := map[*call]*share{nil: {}}
	shareOf := func(c *call) *share {
		if shares[c] == nil {
			shares[c] = &share{}
		}
		return shares[c]
	}
	lastScan := t.lastScan()
	for _, change := range changes {
		s := t.stepOf(change, moves, now)
		c, since := t.holderOf(calls, s, now), lastScan
		if c != nil && c.Opened.After(since) {
			since = c.Opened
		}
		switch name := string(s.Path); {
		case undos.made(&change, since):
			owner, _ := t.picture.FormerOwner(change.After.Version.ID)
			t.picture.SetOwner(name, change.After.Version, owner)
		case c != nil && c.treeFor(name) != t:
			// The call's own tree sees it too.
		case c != nil || t.picture.Walk && pathutil.Inside(name, t.root):
			shareOf(c).steps = append(shareOf(c).steps, s)
		}
	}
	for _, move := range moves {
		// A move is given out like the deletion of a file in its work tree.
		name := move.Tree() + "/.git"
		if c := t.holderOf(calls, &step{Change: scan.Change{Path: checkpoint.Name(name)}}, now); c != nil && c.treeFor(name) == t {
			shareOf(c).moves = append(shareOf(c).moves, move)
		}
	}
	for c, share := range shares {
		if c != nil && !r.hold(ctx, c, share) {
			shares[nil].steps = append(shares[nil].steps, share.steps...)
		}
	}
	r.writePersons(t.project, shares[nil].steps, "")
}

func (t *tree) stepOf(change scan.Change, moves []scan.Move, now time.Time) *step {
	s := &step{Change: change, Seen: now}
	name := string(change.Path)
	if repository, after := t.picture.RepositoryOf(name), change.After.Version; repository != nil {
		staged := repository.Staged[change.Path].ID
		if after.Kind == checkpoint.Link && staged != "" {
			after.ID = git.BlobID(staged, []byte(after.Target))
		}
		s.FromIndex = staged != "" && staged == after.ID
	}
	if slices.ContainsFunc(moves, func(move scan.Move) bool { return move.Wiped && pathutil.Inside(name, move.Tree()) }) {
		s.Before.InGit = false
	}
	return s
}

// holderOf returns the call that most likely made a step, or nil. It marks the step if one of another session is as likely.
func (t *tree) holderOf(calls []*call, s *step, now time.Time) *call {
	suspects := make([]suspect, len(calls))
	for i, c := range calls {
		depth := 0
		if own := c.treeFor(string(s.Path)); s.After.OfGit && own.project.Name == t.project.Name {
			// Worktrees share their repository's settings.
			depth = len(own.project.Name)
		} else if pathutil.Inside(string(s.Path), own.root) && Scannable(own.root, own.project.Home) {
			depth = len(own.root)
		}
		suspects[i] = suspicion(c.Intent, c.is(), now.Sub(c.Opened), depth, s)
	}
	best := mostLikely(suspects)
	if best < 0 {
		return nil
	}
	for i, other := range calls {
		s.Shared = s.Shared || suspects[i] == suspects[best] && suspects[i][0] == running && other.Session != calls[best].Session
	}
	return calls[best]
}

// hold adds a share to a call, and reports whether it was still open.
func (r *Recorder) hold(ctx context.Context, c *call, share *share) bool {
	for _, t := range c.trees {
		<-t.loaded
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.is() == closed {
		return false
	}
	if c.Trails == nil {
		c.Trails = map[checkpoint.Name]*trail{}
	}
	if c.Staged == nil {
		c.Staged = map[checkpoint.Name]*step{}
	}
	for _, s := range share.steps {
		switch {
		case s.Staged && c.Staged[s.Path] != nil:
			c.Staged[s.Path] = c.Staged[s.Path].then(s)
		case s.Staged:
			c.Staged[s.Path] = s
		case c.Trails[s.Path] == nil:
			c.Trails[s.Path] = &trail{Late: s}
		default:
			c.Trails[s.Path].add(s)
		}
	}
	for _, found := range share.moves {
		c.addMove(found)
	}
	if !c.is().isEnding() {
		r.recordOpen(ctx, c, false)
	}
	return true
}

// writePersons writes changes that are no call's as an entry of their own, and returns its id.
// With the id of a call, they are the versions that files passed through while it was open.
func (r *Recorder) writePersons(in Project, steps []*step, during string) string {
	entry := &checkpoint.Entry{
		ID: checkpoint.NewID(), Time: r.Now(), Ended: r.Now(), Cause: checkpoint.ByNobody, During: during,
		Project: checkpoint.Name(in.Name), Root: checkpoint.Name(in.Root),
	}
	if during != "" {
		entry.Command = "(while " + during + " was open)"
	}
	for _, s := range steps {
		// Git keeps both sides of a checkout.
		isCheckout := (s.Before.InGit || s.Before.IsAbsent() && s.Before.Committed == "") && followsHead(&s.After)
		if isCheckout || s.IsNone() || s.Before.Skipped || s.After.Skipped || isExcluded(s) {
			continue
		}
		change := checkpoint.Change{Before: s.Before.Version, Work: s.Before.IsWork()}
		if !s.Staged {
			change.Harm = plainHarm(&s.Change)
		}
		entry.Changes = append(entry.Changes, withLogs(change, s)...)
	}
	if entry.IsEmpty() || in.Settings.Off {
		return ""
	}
	sortChanges(entry.Changes)
	r.noteWrite(r.store.Write(entry))
	return entry.ID
}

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
	if since = since.Add(-maxUndoTime); u.store.LastUndo().After(since) {
		u.byPath = u.store.RestoresSince(since)
	}
	if open != nil {
		u.byPath.Add(open)
	}
}
