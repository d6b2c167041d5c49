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
