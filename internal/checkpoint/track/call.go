package track

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/impact/ownership"
)

// Call describes a tool call.
type Call struct {
	Project
	// Key is the same at the call's start and at its end.
	Key               checkpoint.CallKey
	Session, Subagent string

	// The rest is needed only at its start.
	ID, Command string
	// Turn is when the person last spoke.
	Turn time.Time
	Plan impact.Plan
	// Prompted says that the person is prompted first, so the call may never run.
	Prompted bool
	// Promised says that the person is given the id before the call runs.
	Promised bool
	// Ledger says which files are the session's own.
	Ledger *ownership.Ledger
}

// call is one whose entry may still grow.
type call struct {
	project           Project
	tree              *tree
	key               checkpoint.CallKey
	session, subagent string
	id, command       string
	// listener is the session that hears of its losses.
	listener string
	// started is by the real clock and opened by the Recorder's. earliestChange is the earliest time that a change of the call's can show.
	started, opened, earliestChange time.Time
	// opaque, onlyDestroys and swept are as in its plan, and prompted is as in Call.
	opaque, onlyDestroys, prompted bool
	swept                          []string
	// watch is nil unless files are polled during its prompt.
	watch *promptWatch
	// namedRefs says that the command itself drops a stash or a branch, which the rules have judged.
	namedRefs bool
	// saved is what its start returned.
	saved Saved

	// ended and shared are under the tree's lock.
	ended  time.Time
	shared map[string]bool

	// mu guards the rest, and is held while the entry is written.
	mu    sync.Mutex
	entry *checkpoint.Entry
	// before has the nodes of the named paths at the call's start.
	before map[string]node
	// planned says what the call was going to do to each. It does not change after the call's start.
	planned map[string]impact.Planned
	// lateSaves says whether what was saved during its prompt has a copy.
	lateSaves LateSaves
	// otherVersions is the id of an entry with versions that either the person or the call wrote.
	otherVersions string
	// closed says that the entry belongs in the journal, and onDisk that it has been written.
	closed, onDisk bool
	// holding puts off the write until the call's end has been handled.
	holding bool
	// awaitsScan puts off its notice until a scan has seen all that it did.
	awaitsScan bool
	// told has the paths and refs that a notice has named.
	told map[string]bool
}

// add puts what a scan found into a call's entry, and writes it.
func (r *Recorder) add(c *call, changes []checkpoint.Change, refs refSet, heads []checkpoint.Head, kept keptWork) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entry
	type slot struct {
		path   checkpoint.Name
		staged bool
	}
	positions := map[slot]int{}
	for i, change := range entry.Changes {
		positions[slot{change.Path, change.Staged}] = i
	}
	for _, change := range changes {
		at, again := positions[slot{change.Path, change.Staged}]
		if !again {
			positions[slot{change.Path, change.Staged}] = len(entry.Changes)
			entry.Changes = append(entry.Changes, change)
			continue
		}
		earlier := &entry.Changes[at]
		if c.destroyedLateSave(earlier, &change) {
			*earlier = change
			continue
		}
		earlier.After, earlier.Seen = change.After, change.Seen
		if earlier.Before.Kind == checkpoint.Absent || earlier.Before.Same(*change.After) {
			earlier.Harm = ""
		} else {
			earlier.Harm = cmp.Or(change.Harm, earlier.Harm)
		}
	}
	for i := range entry.Changes {
		change := &entry.Changes[i]
		// git commit -a replaces a staged version with the file's later one, which loses nothing.
		at, fileChanged := positions[slot{change.Path, false}]
		superseded := change.Staged && kept.paths[string(change.Path)] && (!fileChanged || entry.Changes[at].Harm == "" || kept.ids[entry.Changes[at].Before.ID])
		if superseded || kept.ids[change.Before.ID] {
			change.Harm = ""
		}
	}
	entry.Refs = append(entry.Refs, refs.without(entry.Refs)...)
	for _, head := range heads {
		noteHead(entry, head)
	}
	// A promised call that changed none of the paths it named has run all the same.
	entry.NotRun = entry.NotRun && len(changes)+len(refs) == 0
	if !c.holding {
		r.flush(c)
	}
}

// destroyedLateSave reports whether two changes to a path are work that appeared during the prompt, and then its loss.
func (c *call) destroyedLateSave(earlier, later *checkpoint.Change) bool {
	wiped := later.Harm == checkpoint.Deleted || later.Harm == checkpoint.Reverted
	return c.watch != nil && wiped && later.Work && !earlier.Work && !later.Staged && pathutil.InsideAny(string(later.Path), c.swept)
}

func noteHead(entry *checkpoint.Entry, head checkpoint.Head) {
	at := slices.IndexFunc(entry.Heads, func(other checkpoint.Head) bool { return other.Tree == head.Tree })
	if at < 0 {
		entry.Heads = append(entry.Heads, head)
		return
	}
	entry.Heads[at].Commit, entry.Heads[at].Before = head.Commit, cmp.Or(entry.Heads[at].Before, head.Before)
}

// flush writes a call's entry, and tells of what it lost. It needs the call's lock.
func (r *Recorder) flush(c *call) {
	clearHarmOfMoves(c.entry.Changes)
	if c.entry.IsEmpty() && !c.onDisk {
		return
	}
	c.entry.RootGone = c.entry.RootGone || c.tree != nil && !pathutil.Exists(pathutil.OS{}, c.tree.root) && c.deletedSomething()
	var err error
	if c.closed {
		err = r.store.Close(c.key, c.entry)
	} else {
		err = r.store.Open(c.key, c.entry)
	}
	r.noteWrite(err)
	c.onDisk = c.onDisk || err == nil
	if c.closed && !c.awaitsScan {
		r.tell(c)
	}
}

func (c *call) deletedSomething() bool {
	return slices.ContainsFunc(c.entry.Changes, func(change checkpoint.Change) bool { return change.Harm == checkpoint.Deleted && change.After != nil })
}

// register replaces any earlier call with the same key.
func (r *Recorder) register(c *call) {
	r.mu.Lock()
	stale := r.calls[c.key]
	if stale == nil && len(r.calls) >= maxCalls {
		stale = slices.MinFunc(slices.Collect(maps.Values(r.calls)), func(a, b *call) int { return a.started.Compare(b.started) })
		delete(r.calls, stale.key)
	}
	r.calls[c.key] = c
	r.mu.Unlock()
	if stale != nil {
		stale.watch.stop()
		stale.tree.withdraw(stale)
	}
}

// take returns an open call, which is then no longer open, or nil.
func (r *Recorder) take(key checkpoint.CallKey) *call {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.calls[key]
	delete(r.calls, key)
	return c
}

// Abandon gives up on the calls of an agent that were never reported as finished, as its turn is over.
// What has changed since is not theirs: the person may have dismissed a prompt and gone on to edit.
func (r *Recorder) Abandon(ctx context.Context, session, subagent string) {
	var abandoned []*call
	r.mu.Lock()
	for key, c := range r.calls {
		if c.session == session && c.subagent == subagent {
			abandoned = append(abandoned, c)
			delete(r.calls, key)
		}
	}
	r.mu.Unlock()
	for _, c := range abandoned {
		r.closeUnreported(ctx, c)
	}
}

// claim notes that a call names some paths and, if it is opaque, that it is running.
func (t *tree) claim(c *call) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name := range c.before {
		if other := t.claims[name]; other != nil && other.session != c.session && !other.isDoubtful(c.opened) {
			other.shared[name], c.shared[name] = true, true
		}
		t.claims[name] = c
	}
	if c.opaque {
		t.suspects = append(t.suspects, c)
	}
}

// release ends the claims of a call that ran. It stays a suspect until the next scan. The tree may be nil.
func (t *tree) release(c *call) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.claims, func(_ string, claimant *call) bool { return claimant == c })
	c.ended = time.Now()
}

// withdraw is release for a call that is not to be blamed for any further change.
func (t *tree) withdraw(c *call) {
	if t == nil {
		return
	}
	t.release(c)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.suspects = slices.DeleteFunc(t.suspects, func(other *call) bool { return other == c })
}
