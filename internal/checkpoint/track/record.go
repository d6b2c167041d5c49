package track

import (
	"context"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// This file writes entries. Each function that is given a call needs its lock.

// finalize makes an outcome final, and returns the id of the entry with its interim versions.
func (r *Recorder) finalize(c *call, o outcome) (interim string) {
	for _, own := range o.owners {
		c.treeFor(own.name).picture.SetOwner(own.name, own.version, own.owner)
	}
	for _, name := range o.soleHolders {
		picture := c.treeFor(name).picture
		picture.SetOwner(name, picture.StateOf(name).Version, scan.Owner{})
	}
	clear(c.Trails)
	clear(c.Staged)
	r.writePersons(c.Project, o.persons, "")
	return r.writePersons(c.Project, o.interim, c.entry.ID)
}

// recordOpen writes the entry of a call that has not ended. With mayTell, what it is known to have lost is told.
func (r *Recorder) recordOpen(ctx context.Context, c *call, mayTell bool) {
	if r.isClosedElsewhere(c) {
		r.giveUp(c)
		return
	}
	o := r.outcomeOf(ctx, c)
	if c.Background {
		r.finalizeInBackground(ctx, c, o)
	} else {
		c.entry.Changes = slices.Concat(o.changes, c.expectedChanges(o.changes))
	}
	sortChanges(c.entry.Changes)
	var notice *Notice
	if mayTell || c.Background {
		notice = r.noticeOf(ctx, c, o)
	}
	r.send(notice, r.writeOpen(c))
}

// finalizeInBackground makes each change final at once, as a command in the background may run for days.
// Harm that has nothing to do with the last goes into a new entry.
func (r *Recorder) finalizeInBackground(ctx context.Context, c *call, o outcome) {
	const pause = time.Minute
	c.entry.Background = true
	r.finalize(c, o)
	isAgain := func(change checkpoint.Change) bool {
		return slices.ContainsFunc(c.Fixed, func(earlier checkpoint.Change) bool { return earlier.Path == change.Path })
	}
	if len(c.Fixed) > 0 && len(o.changes) > 0 {
		if last := time.Unix(0, c.Fixed[len(c.Fixed)-1].Seen); r.Now().Sub(last) > pause || slices.ContainsFunc(o.changes, isAgain) {
			c.entry.Changes, c.entry.Ended = c.Fixed, r.Now()
			r.noteWrite(r.store.Write(c.entry))
			c.entry, c.Fixed = c.entry.Sequel(r.Now()), nil
			clear(c.Told)
		}
	}
	c.Fixed = append(c.Fixed, o.changes...)
	c.entry.Changes = slices.Clone(c.Fixed)
	// Only the stashes are worth a word. The person works with branches all day.
	for _, ref := range r.refChanges(ctx, c, o.gainsWork()) {
		if ref.Lost && (ref.IsStash() || c.ExpectedRefs.has(ref)) && !refSet(c.entry.Refs).has(ref) {
			c.entry.Refs = append(c.entry.Refs, ref)
		}
	}
	clear(c.Moves)
	c.entry.Heads = c.headsOf(ctx, c.entry.Changes, false)
}

// recordEnd moves a call's entry to the journal.
func (r *Recorder) recordEnd(ctx context.Context, c *call) {
	if r.isClosedElsewhere(c) {
		return
	}
	o := r.outcomeOf(ctx, c)
	var interim string
	if c.Background {
		r.finalizeInBackground(ctx, c, o)
	} else {
		interim = r.finalize(c, o)
		r.completeEntry(ctx, c, o)
	}
	entry := c.entry
	entry.Ended = r.Now()
	if c.is() == ran || c.Background || len(entry.Changes) > 0 {
		entry.Uncovered = c.Intent.Uncovered
	}
	entry.RootGone = !files.Exists(c.Project.Root) && len(entry.Changes) > 0
	sortChanges(entry.Changes)
	notice := r.noticeOf(ctx, c, o)
	if notice != nil && slices.ContainsFunc(o.interim, func(s *step) bool { return slices.Contains(notice.Paths, string(s.Path)) }) {
		notice.OtherVersions = interim
	}
	if c.Project.Settings.Off {
		entry = &checkpoint.Entry{}
	}
	err := r.store.Close(c.key, entry)
	if !entry.IsEmpty() {
		r.noteWrite(err)
	}
	c.state.Store(int32(closed))
	if err == nil {
		r.OnChanges(entry)
	}
	r.send(notice, err)
	if notice != nil && r.isDaemon {
		// The loss has been told, so its copies should not wait for the kernel's next flush.
		r.background(func() { _ = r.store.Sync(entry) })
	}
}

// completeEntry fills in the entry of a call in the foreground that has ended.
func (r *Recorder) completeEntry(ctx context.Context, c *call, o outcome) {
	entry := c.entry
	changes := o.changes
	for _, change := range c.ExpectedStaged {
		isSeen := slices.ContainsFunc(changes, func(seen checkpoint.Change) bool { return seen.Staged && seen.Path == change.Path })
		change.After = stagedNow(ctx, string(change.Path))
		if !isSeen && change.After.ID != change.Before.ID {
			change.Seen = r.Now().UnixNano()
			changes = append(changes, change)
		}
	}
	refs := r.refChanges(ctx, c, o.gainsWork())
	if c.is() == ran || len(changes) > 0 {
		refs = append(refs, r.abortedBy(ctx, c)...)
	}
	hasActed := len(changes)+len(refs) > 0
	if !hasActed && entry.Promised {
		// It keeps its copies, as the person has its id and may run the command by hand.
		entry.Changes, entry.NotRun = c.expectedChanges(nil), true
		return
	}
	if hasActed {
		changes = append(changes, c.Fixed...)
	}
	entry.Changes, entry.Refs = changes, refs
	entry.Heads = c.headsOf(ctx, changes, entry.LostWork())
}

func stagedNow(ctx context.Context, name string) *checkpoint.Version {
	entries, _ := git.At(pathutil.WorkTree(pathutil.OS{}, name)).Index(ctx, ":(literal)"+name)
	if len(entries) == 0 {
		return &checkpoint.Version{}
	}
	return &checkpoint.Version{ID: entries[0].ID}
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
		isCheckout := followsHead(&s.Before) && followsHead(&s.After)
		if isCheckout || s.IsNone() || s.isLeftOut() {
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
