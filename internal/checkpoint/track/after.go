package track

import (
	"context"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/impact"
)

// afterTime bounds the copying of what a call wrote. A scan copies the rest.
const afterTime = 50 * time.Millisecond

// Ending is what an event says of a finished call.
type Ending int

// The endings.
const (
	// Ran includes a call that failed or was interrupted, as it may have done part of its work.
	Ran Ending = iota
	// NotRun is a call that was refused or never started.
	NotRun
)

// After records what a call has done.
func (r *Recorder) After(ctx context.Context, request *Call, ending Ending) {
	c := r.take(request.Key)
	if c == nil {
		// Another process may have seen its start.
		entry := r.store.Opened(request.Key)
		if entry == nil {
			return
		}
		c = r.newCall(request, nil)
		c.entry, c.onDisk, c.prompted = entry, true, entry.Promised
	}
	watched := c.watch.stop()
	t := c.tree
	c.mu.Lock()
	// If the event for an approved call is lost, the next one makes it look refused.
	ran := ending == Ran || c.prompted && c.seemsToHaveRun(ctx)
	if ran {
		r.lookAgain(ctx, c)
		r.adoptLateSaves(c)
		t.release(c)
	} else {
		t.withdraw(c)
		r.disownScanned(c)
	}
	if watched {
		c.lateSaves = LateSavesCopied
	} else if c.prompted {
		c.lateSaves = LateSavesMissed
	}
	c.entry.NotRun, c.holding = !ran, true
	c.awaitsScan = c.opaque && ran && t != nil
	c.dropUnchanged()
	c.mu.Unlock()
	switch {
	case t == nil || !ran:
	case c.opaque && t.isQuickToScan():
		wait(ctx, t.requestScan(routine), briefWait)
	case c.opaque:
		t.requestScan(routine)
	default:
		t.refreshIfOld()
	}
	c.mu.Lock()
	c.closed, c.holding = true, false
	r.flush(c)
	c.mu.Unlock()
	r.pruneIfDue(c.project.Settings.Limits)
}

// closeUnreported closes a call whose end no event reported. The person may have edited files since, so only
// the paths that are as the call would leave them count as its changes.
func (r *Recorder) closeUnreported(ctx context.Context, c *call) {
	c.watch.stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed, c.listener = true, ""
	c.entry.NotRun = c.prompted && !c.seemsToHaveRun(ctx)
	if c.entry.NotRun {
		r.disownScanned(c)
	} else if c.prompted {
		for _, change := range c.wipedChanges(ctx) {
			r.lookAgainAt(ctx, c, change)
		}
		r.adoptLateSaves(c)
	}
	c.tree.withdraw(c)
	r.flush(c)
}

// lookAgain finds what became of the paths and refs that a call named. It needs the call's lock.
func (r *Recorder) lookAgain(ctx context.Context, c *call) {
	copying, cancel := context.WithTimeout(ctx, afterTime)
	defer cancel()
	var files []*checkpoint.Change
	for i := range c.entry.Changes {
		change := &c.entry.Changes[i]
		if change.Staged && change.After == nil {
			lookAgainInIndex(ctx, change)
		} else if change.After == nil {
			files = append(files, change)
		}
	}
	for _, change := range files {
		r.lookAgainAt(copying, c, change)
	}
	// Owners come last, as a moved file takes its owner from the path that it left.
	for _, change := range files {
		name := string(change.Path)
		if before, covered := c.before[name]; covered && !change.Shared && !change.Before.Same(*change.After) {
			c.tree.passOwnership(c, name, before)
		}
	}
	r.lookAgainAtRefs(ctx, c)
}

func lookAgainInIndex(ctx context.Context, change *checkpoint.Change) {
	name := string(change.Path)
	out, _ := git.Output(ctx, pathutil.WorkTree(pathutil.OS{}, name), "ls-files", "-v", "--stage", "-z", "--", ":(literal)"+name)
	change.After = &checkpoint.Version{}
	if entries := git.IndexEntries(out); len(entries) > 0 {
		change.After.ID = entries[0].ID
	}
	if change.After.ID == change.Before.ID {
		change.After = &change.Before
	}
}

// lookAgainAtRefs keeps the refs that are gone, and the branches that were reset away from commits which no other ref has.
func (r *Recorder) lookAgainAtRefs(ctx context.Context, c *call) {
	for i, ref := range c.entry.Refs {
		if ref.Reset {
			r.pack(ctx, c.entry.Refs[i:i+1], c.project.Settings.File)
		}
	}
	remaining := map[checkpoint.Name]refSet{}
	c.entry.Refs = slices.DeleteFunc(c.entry.Refs, func(ref checkpoint.RefChange) bool {
		if ref.Reset || ref.Created {
			return ref.Reset && !ref.Lost
		}
		if _, read := remaining[ref.Tree]; !read {
			remaining[ref.Tree] = readRefs(ctx, string(ref.Tree))
		}
		return remaining[ref.Tree].has(ref)
	})
}

// lookAgainAt fills in what a named path holds now, and the harm done to it.
func (r *Recorder) lookAgainAt(ctx context.Context, c *call, change *checkpoint.Change) {
	name := string(change.Path)
	before, covered := c.before[name]
	var after checkpoint.Version
	if covered {
		versions, _ := c.tree.observe(ctx, []string{name}, scanning)
		after = versions[0]
		c.tree.mu.Lock()
		change.Shared = c.shared[name]
		c.tree.mu.Unlock()
	} else {
		after = r.saveOutsideTree(ctx, []string{name}, c.project.Settings.File)[0]
	}
	change.After, change.Seen = &after, time.Now().UnixNano()
	step := c.planned[name].Step
	expected := change.Harm
	change.Harm = r.harmOf(c, change, before.committed)
	isMoved := step == impact.Moves && change.Harm == checkpoint.Deleted
	// An edit tool's change is an edit, however much it changed.
	isEdit := step == impact.Edits && after.Kind == checkpoint.File && change.Before.Kind == checkpoint.File && after.Size > 0
	isOwnTemp := change.Scratch && !covered && c.isDisposable(name)
	// Files that are too large to read have no id.
	sameContent := change.Before.ID != "" && change.Before.ID == after.ID
	switch {
	case change.Before.Same(after):
	case isMoved, isEdit, isOwnTemp:
		change.Harm = ""
	case change.Harm == "" && expected != "" && change.Before.Size > 0 && !sameContent:
		change.Harm = expected
		if after.Kind == checkpoint.Absent {
			change.Harm = checkpoint.Deleted
		} else if expected == checkpoint.Deleted {
			change.Harm = checkpoint.Replaced
		}
	case change.Harm == checkpoint.Replaced && expected == checkpoint.Reverted:
		change.Harm = expected
	}
}

func (c *call) isDisposable(name string) bool {
	return impact.Place{Home: c.project.Home, Root: c.project.Root}.IsDisposable(name)
}

// dropUnchanged removes the named paths that the call left alone. If one file of a unit changed, all its files stay.
// A promised entry in which nothing changed keeps its copies, as the person has its id and may run the command by hand.
func (c *call) dropUnchanged() {
	changed := func(change checkpoint.Change) bool { return change.After != nil && !change.Before.Same(*change.After) }
	changedUnits := map[checkpoint.Name]bool{}
	for _, change := range c.entry.Changes {
		changedUnits[change.Unit] = changedUnits[change.Unit] || changed(change) && change.Unit != ""
	}
	if c.entry.Promised && !slices.ContainsFunc(c.entry.Changes, changed) {
		for i := range c.entry.Changes {
			c.entry.Changes[i].After = nil
		}
		c.entry.NotRun = c.entry.NotRun || len(c.entry.Refs) == 0
		return
	}
	c.entry.Changes = slices.DeleteFunc(c.entry.Changes, func(change checkpoint.Change) bool { return !changed(change) && !changedUnits[change.Unit] })
	if c.entry.NotRun {
		c.entry.Refs = nil
	}
}
