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

// giveOut passes each change to the open call that most likely made it. The rest are an undo's or the person's.
// It needs the tree's applying lock.
func (r *Recorder) giveOut(ctx context.Context, t *tree, changes []scan.Change, moves []scan.Move) {
	if len(changes)+len(moves) == 0 {
		return
	}
	now := r.Now()
	calls := r.callsWhere(func(c *call) bool { return c.is() != closed })
	undos := recentUndos{store: r.store, now: now}
	// The steps of nil are the person's.
	stepsOf, movesOf := map[*call][]*step{}, map[*call][]scan.Move{}
	lastScan := *t.scanned.Load()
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
			stepsOf[c] = append(stepsOf[c], s)
		}
	}
	for _, move := range moves {
		// A move is given out like the deletion of a file in its work tree.
		name := move.Tree() + "/.git"
		if c := t.holderOf(calls, &step{Change: scan.Change{Path: checkpoint.Name(name)}}, now); c != nil && c.treeFor(name) == t {
			movesOf[c] = append(movesOf[c], move)
		}
	}
	for _, c := range calls {
		if len(stepsOf[c])+len(movesOf[c]) > 0 && !r.hold(ctx, c, stepsOf[c], movesOf[c]) {
			stepsOf[nil] = append(stepsOf[nil], stepsOf[c]...)
		}
	}
	r.writePersons(t.project, stepsOf[nil], "")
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

// holderOf returns the call that most likely made a step, or nil. Of equals it takes the last.
// It marks the step if one of another session is as likely.
func (t *tree) holderOf(calls []*call, s *step, now time.Time) (holder *call) {
	var greatest suspect
	for _, c := range slices.Backward(calls) {
		depth := 0
		if own := c.treeFor(string(s.Path)); s.After.OfGit && own.project.Name == t.project.Name {
			// Worktrees share their repository's settings.
			depth = len(own.project.Name)
		} else if pathutil.Inside(string(s.Path), own.root) && Scannable(own.root, own.project.Home) {
			depth = len(own.root)
		}
		if its := suspicion(c.Intent, c.is(), now.Sub(c.Opened), depth, s); slices.Compare(its[:], greatest[:]) > 0 {
			holder, greatest, s.Shared = c, its, false
		} else if its == greatest && its[0] == running && c.Session != holder.Session {
			s.Shared = true
		}
	}
	return holder
}

// hold adds what a look found to a call, and reports whether that was still open.
func (r *Recorder) hold(ctx context.Context, c *call, steps []*step, moves []scan.Move) bool {
	for _, t := range c.trees {
		<-t.loaded
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.is() == closed {
		return false
	}
	for _, s := range steps {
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
	for _, found := range moves {
		c.addMove(found)
	}
	if !c.is().isEnding() {
		r.recordOpen(ctx, c, false)
	}
	return true
}
