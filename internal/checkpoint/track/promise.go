package track

import (
	"context"
	"maps"
	"slices"
	"sort"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/impact"
)

// Saved says how far a call can be undone.
type Saved struct {
	// Count is how many of the files and refs that the call destroys have a copy.
	Count int
	// Missing are those that have none.
	Missing []Missing
	// Output are the folders of build output and caches that it deletes, which are never copied.
	Output []string
	// Incomplete says that the call destroys more than could be listed.
	Incomplete bool
	// Fault says why nothing was saved.
	Fault string
	// id is the call's, to know a second announcement of it.
	id string
}

// Missing is a file or a ref with no copy.
type Missing struct{ Name, Reason string }

// ExcludedReason is why there is no copy of a path that the user has excluded.
const ExcludedReason = string(scan.Excluded)

var expectedHarms = map[impact.Step]checkpoint.Harm{
	impact.Overwrites: checkpoint.Replaced, impact.Reverts: checkpoint.Reverted, impact.Deletes: checkpoint.Deleted,
}

// expectedChanges are what the call may yet do to the paths that it names, but for some that it has done. They have no After.
func (c *call) expectedChanges(done []checkpoint.Change) []checkpoint.Change {
	type slot struct {
		path   checkpoint.Name
		staged bool
	}
	isDone := map[slot]bool{}
	for _, change := range done {
		isDone[slot{change.Path, change.Staged}] = true
	}
	var changes []checkpoint.Change
	for _, name := range slices.Sorted(maps.Keys(c.Intent.Named)) {
		target := c.Intent.Named[name]
		if isDone[slot{name, false}] || c.treeFor(string(name)).picture.IsLeftOut(string(name)) {
			continue
		}
		change := c.describe(name, &target.Before)
		change.Seen, change.Expected, change.Named = c.Opened.UnixNano(), target.Expected, !target.Unnamed
		if kind := change.Before.Kind; kind == checkpoint.File || kind == checkpoint.Link {
			change.Harm = expectedHarms[target.Step]
		}
		changes = append(changes, change)
	}
	for _, change := range c.ExpectedStaged {
		if !isDone[slot{change.Path, true}] {
			changes = append(changes, change)
		}
	}
	return append(changes, c.Fixed...)
}

// checkPromise pins the copies of what the call destroys, and counts those that are sound.
func (r *Recorder) checkPromise(ctx context.Context, c *call) {
	doomed := *c.entry
	doomed.Changes = slices.DeleteFunc(slices.Clone(c.entry.Changes), func(change checkpoint.Change) bool {
		// A committed file is pinned once it is known to be lost, unless the person is told of it now.
		return change.Harm == "" || !change.Work && !c.entry.Promised
	})
	doomed.Refs = slices.DeleteFunc(slices.Clone(c.entry.Refs), func(ref checkpoint.RefChange) bool { return !ref.Lost })
	c.saved.Count = len(doomed.Changes) + len(doomed.Refs)
	if c.saved.Count > 0 {
		for _, unsaved := range r.store.Pin(ctx, &doomed, c.Project.Settings.Limits) {
			c.saved.Count--
			c.saved.Missing = append(c.saved.Missing, Missing{nameOf(unsaved), unsaved.Gap.Reason()})
		}
	}
	for name, target := range c.Intent.Named {
		if target.Step < impact.Overwrites || target.Before.Version.Kind != checkpoint.File {
			continue
		} else if c.treeFor(string(name)).picture.IsLeftOut(string(name)) {
			c.saved.Missing = append(c.saved.Missing, Missing{string(name), ExcludedReason})
		} else if target.Before.Outdated {
			c.saved.Missing = append(c.saved.Missing, Missing{string(name), checkpoint.Changing.Reason()})
		}
	}
	sort.SliceStable(c.saved.Missing, func(i, j int) bool { return c.saved.Missing[i].Name < c.saved.Missing[j].Name })
}

// Flush reports whether all that Before saved for a call would outlast a power cut. It waits for that until the context ends.
func (r *Recorder) Flush(ctx context.Context, request *Call) bool {
	entry := r.store.Opened(request.Key)
	return entry != nil && r.store.SyncOpen(ctx, request.Key, entry) == nil
}
