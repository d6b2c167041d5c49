package track

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
)

// maxCallLength is how long a call that has not been reported as finished is taken to be running.
// One of a session that crashed must not be blamed for ever.
const maxCallLength = 10 * time.Minute

// isDoubtful reports whether an open call may not be running at all. It needs the tree's lock.
func (c *call) isDoubtful(now time.Time) bool {
	return c.ended.IsZero() && (c.prompted || now.Sub(c.opened) > maxCallLength)
}

// blame returns the call that probably made a change. With none it is nobody's. With several they are of
// different sessions, and it can't be told. It needs the lock.
func (t *tree) blame(when time.Time, inexact bool) []*call {
	now := t.recorder.Now()
	var exact, possible []*call
	for _, c := range t.suspects {
		if when.Before(c.earliestChange) {
			continue
		}
		possible = append(possible, c)
		if c.ended.IsZero() || !when.After(c.ended) {
			exact = append(exact, c)
		}
	}
	if len(exact) == 0 && inexact {
		exact = possible
	}
	if sure := slices.DeleteFunc(slices.Clone(exact), func(c *call) bool { return c.isDoubtful(now) }); len(sure) > 0 {
		exact = sure
	}
	// Of one session's calls, the latest stands for all.
	var latest []*call
	for _, c := range slices.Backward(exact) {
		if !slices.ContainsFunc(latest, func(other *call) bool { return other.session == c.session }) {
			latest = append(latest, c)
		}
	}
	return latest
}

// releaseSuspects drops the calls that had ended before a scan started. All that they did is now known.
func (t *tree) releaseSuspects(scanned time.Time) {
	var released []*call
	t.mu.Lock()
	t.suspects = slices.DeleteFunc(t.suspects, func(c *call) bool {
		done := !c.ended.IsZero() && c.ended.Before(scanned)
		if done {
			released = append(released, c)
		}
		return done
	})
	t.mu.Unlock()
	for _, c := range released {
		c.mu.Lock()
		c.awaitsScan = false
		if c.closed {
			t.recorder.tell(c)
		}
		c.mu.Unlock()
	}
}

// date finds the time of a change that the file's own time doesn't give: a deletion, or a move of its folder.
func (s *sighting) date(lastScan time.Time, times map[string]time.Time) {
	if !s.when.IsZero() && !s.when.Before(lastScan.Add(-pathutil.ClockSlack)) && s.after.version.Kind != checkpoint.Folder {
		return
	}
	s.inexact = true
	for dir := path.Dir(string(s.change.Path)); len(dir) > 1; dir = path.Dir(dir) {
		changed, known := times[dir]
		if !known {
			if info, err := os.Lstat(dir); err == nil {
				changed = pathutil.ChangeTime(info)
			}
			times[dir] = changed
		}
		s.when = later(s.when, changed)
		if !changed.Before(lastScan.Add(-pathutil.ClockSlack)) && !changed.IsZero() {
			return
		}
	}
}

// changeGroup is the findings that go into one entry.
type changeGroup struct {
	// culprits are as blame returns them.
	culprits  []*call
	sightings []sighting
	refs      refSet
	heads     []checkpoint.Head
}

// recordFound is record for changes that were found outside a scan.
func (t *tree) recordFound(ctx context.Context, found []sighting) {
	t.mu.Lock()
	lastScan := t.schedule.started
	t.mu.Unlock()
	t.record(ctx, found, nil, lastScan)
}

// record gives what was found to the calls that made it, and writes their entries.
func (t *tree) record(ctx context.Context, found []sighting, moves []repositoryMove, lastScan time.Time) {
	if len(found)+len(moves) == 0 {
		return
	}
	var groups []*changeGroup
	groupOf := func(culprits []*call) *changeGroup {
		at := slices.IndexFunc(groups, func(s *changeGroup) bool { return slices.Equal(s.culprits, culprits) })
		if at < 0 {
			at, groups = len(groups), append(groups, &changeGroup{culprits: culprits})
		}
		return groups[at]
	}
	times := map[string]time.Time{}
	for i := range found {
		found[i].date(lastScan, times)
	}
	alignUnits(found)
	t.mu.Lock()
	for _, s := range found {
		culprits := t.blame(s.when, s.inexact)
		if s.after.isWork() && !s.change.Staged {
			// The person saved it while the prompt was open.
			culprits = slices.DeleteFunc(culprits, func(c *call) bool { return c.prompted && c.onlyDestroys })
		}
		// A call that named the path has its own copy, and looks again when it ends.
		if s.claimant != nil && (!s.claimant.isDoubtful(t.recorder.Now()) || len(culprits) == 0 || slices.Contains(culprits, s.claimant)) {
			continue
		}
		to := groupOf(culprits)
		to.sightings = append(to.sightings, s)
	}
	t.mu.Unlock()
	kept := keptWork{ids: map[string]bool{}, paths: map[string]bool{}}
	for _, move := range moves {
		t.mu.Lock()
		to := groupOf(t.blame(move.when, false))
		t.mu.Unlock()
		to.refs = append(to.refs, t.refChanges(ctx, move)...)
		if move.before.head != move.after.head && len(to.culprits) == 1 {
			to.heads = append(to.heads, checkpoint.Head{Tree: checkpoint.Name(move.after.tree), Commit: move.after.head, Before: move.before.head})
		}
		if slices.ContainsFunc(found, func(s sighting) bool { return s.change.Work }) {
			move.newlyKept(ctx, kept)
		}
	}
	for _, s := range groups {
		t.write(s, kept)
	}
}

// alignUnits gives the files of one database the time of the latest, so that they go to one entry.
func alignUnits(found []sighting) {
	latest := map[checkpoint.Name]sighting{}
	for _, s := range found {
		if unit := s.change.Unit; unit != "" && !s.change.Before.Same(*s.change.After) && s.when.After(latest[unit].when) {
			latest[unit] = s
		}
	}
	for i := range found {
		if s, ok := latest[found[i].change.Unit]; ok {
			found[i].when, found[i].inexact = s.when, s.inexact
		}
	}
}

// write adds a changeGroup to its call's entry, or to a new one if it has no one call.
func (t *tree) write(s *changeGroup, kept keptWork) {
	c := t.entryFor(s.culprits)
	changes := make([]checkpoint.Change, len(s.sightings))
	for i, sighting := range s.sightings {
		changes[i] = t.recorder.classifyChange(t, c, sighting)
	}
	for i := range s.refs {
		// A stash that goes while files gain work has been applied.
		applied := s.refs[i].Name == checkpoint.StashRef && slices.ContainsFunc(s.sightings, func(s sighting) bool { return s.after.isWork() })
		s.refs[i].Lost = s.refs[i].Lost && !applied
	}
	t.recorder.add(c, changes, s.refs, slices.Concat(t.headsOf(changes), s.heads), kept)
}

func (t *tree) entryFor(culprits []*call) *call {
	if len(culprits) == 1 {
		return culprits[0]
	}
	c := &call{project: t.project, tree: t, closed: true, entry: &checkpoint.Entry{
		ID: checkpoint.NewID(), Time: t.recorder.Now(), Cause: checkpoint.ByNobody, Project: checkpoint.Name(t.project.Name), Root: checkpoint.Name(t.root),
	}}
	var commands []string
	for _, culprit := range culprits {
		commands = append(commands, culprit.command)
	}
	if len(culprits) > 0 {
		c.entry.Cause, c.entry.Command = checkpoint.ByOverlap, "one of: "+strings.Join(commands, " · ")
		c.listener = culprits[0].session
	}
	return c
}

// headsOf returns where HEAD is in the work trees that hold some changes, as far as is known.
func (t *tree) headsOf(changes []checkpoint.Change) []checkpoint.Head {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var heads []checkpoint.Head
	for _, change := range changes {
		if repo := t.repositoryOf(string(change.Path)); repo != nil && repo.head != "" {
			if head := (checkpoint.Head{Tree: checkpoint.Name(repo.tree), Commit: repo.head}); !slices.Contains(heads, head) {
				heads = append(heads, head)
			}
		}
	}
	return heads
}
