package track

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

// All in this file needs the call's lock.

// outcome is what became of the files while a call was open, by who did it.
type outcome struct {
	changes          []checkpoint.Change
	persons, interim []*step
	owners           []ownership
	// soleHolders are files that now hold the only copy of some work of the person's.
	soleHolders []string
	// skipped are the folders with no copy that the call deleted, and outdated the lost files whose copy is not their last version.
	skipped, outdated []string
}

// ownership says whose a version of a file is.
type ownership struct {
	name    string
	version checkpoint.Version
	owner   scan.Owner
}

func (c *call) owns(owner scan.Owner) bool { return owner.Session == textutil.Digest(c.Session) }

func (c *call) evidence() *evidence {
	t := &evidence{
		intent: c.Intent, hasRun: c.is() == ran, inBackground: c.Background, hasTask: c.Task != "", isRefused: c.isRefused, opened: c.Opened,
		cutOff: c.cutOff,
	}
	t.ended = c.ended
	if c.Stale {
		t.earliest = c.Started.Add(-pathutil.ClockSlack)
	}
	return t
}

// outcomeOf divides what a call holds, by what is known of it now.
func (r *Recorder) outcomeOf(ctx context.Context, c *call) outcome {
	a := assessor{call: c, reader: r.store.Reader(ctx), committed: map[string]bool{}}
	defer a.reader.Close()
	trails := slices.Collect(maps.Values(c.Trails))
	for _, s := range c.Staged {
		trails = append(trails, &trail{Late: s})
	}
	var steps []*step
	for _, t := range trails {
		steps = append(steps, t.steps()...)
	}
	a.assess(ctx, steps)
	a.markDiversions(steps)
	a.outputFolders = a.outputFoldersOf(steps)
	o := outcome{soleHolders: a.excuse(ctx, steps)}
	evidence := c.evidence()
	for _, t := range trails {
		d := evidence.divide(t)
		if d.persons != nil {
			o.persons = append(o.persons, d.persons)
		}
		if s := d.interim; s != nil && s.Before.IsWork() && s.Before.Version.InStore() && !s.isOutput && len(s.Logs) == 0 {
			o.interim = append(o.interim, s)
		}
		if whole := t.steps()[0]; whole.IsNone() && !whole.Staged {
			o.owners = append(o.owners, ownership{string(whole.Path), whole.After.Version, whole.Before.Owner})
		} else if d.calls == nil && c.Intent.Builds && evidence.isOwnOutput(whole) && whole.isIgnored {
			o.owners = append(o.owners, ownership{string(whole.Path), whole.After.Version, scan.Owner{Built: true}})
		}
		if d.calls != nil && !d.calls.IsNone() {
			a.add(&o, d.calls, d.grade)
		}
	}
	return o
}

// add puts one of the call's own steps into an outcome.
func (a assessor) add(o *outcome, s *step, grade grade) {
	name := string(s.Path)
	change := a.describe(s.Path, &s.Before)
	named := a.Intent.Named[s.Path]
	change.Named = grade == certain && (named != nil && !named.Unnamed || named == nil && a.Intent.fits(s) && !a.Intent.Hidden)
	change.Covered, change.Shared = grade == certain && !change.Named, s.Shared
	change.Formatted = a.Intent.Formats && a.Intent.rewrites(name) && (change.Covered || !a.Intent.Writes)
	isThere := s.After.Version.Kind == checkpoint.File || s.After.Version.Kind == checkpoint.Folder
	change.MovedHere = change.MovedHere || s.Before.IsAbsent() && isThere && !s.Staged && pathutil.BornBefore(name, a.Started)
	// A command that names a folder of output, or is a test or a build, is taken to mean it.
	losesDocument := s.harm == checkpoint.Deleted && !change.Named && !a.Intent.Quiet && s.isDocument
	change.GitSetting = (s.Before.OfGit || s.After.OfGit) && (named == nil || named.Step == impact.Mentions)
	switch {
	case change.GitSetting:
		change.Harm = a.harmToGitSetting(s)
		mayConfigure := (a.Intent.Hidden || a.Intent.Configures) && (!a.Intent.Quiet || a.Intent.Builds)
		change.Unsure = a.Background || a.is() != ran || !mayConfigure
	case s.harm == "", s.isExcused, a.isDisposable(name):
	case change.Work && a.wasBuilt(s):
		change.Scratch = true
	default:
		change.Harm = s.harm
		isOutput := s.isOutput && !losesDocument && !a.entry.Promised && s.harm != checkpoint.Reverted
		change.Minor = isOutput || a.isSetting(s) || s.Before.Version.Size == 0 && !s.Staged
	}
	if !s.Staged {
		o.owners = append(o.owners, ownership{name, s.After.Version, a.ownerAfter(s, grade, &change)})
	}
	if s.Before.Skipped && s.After.IsAbsent() {
		o.skipped = append(o.skipped, name)
	}
	if s.Before.Outdated {
		o.outdated = append(o.outdated, name)
	}
	if !isExcluded(s) && !s.Before.Skipped && !s.After.Skipped {
		o.changes = append(o.changes, withLogs(change, s)...)
	}
}

// describe returns a change with all that follows from a path's state before it.
func (c *call) describe(name checkpoint.Name, before *scan.State) checkpoint.Change {
	change := checkpoint.Change{Path: name, Before: before.Version, Work: before.IsWork()}
	if named := c.Intent.Named[name]; named != nil {
		change.Unit, change.Database, change.MovedHere = named.Unit, named.Database, named.MovedHere
	}
	// The files of a .git folder are no work by themselves.
	change.Work = change.Work && !strings.Contains(string(name)+"/", "/.git/")
	change.Scratch = c.owns(before.Owner) && before.Owner.Created || c.isDisposable(string(name))
	change.Own, change.Generated = change.Scratch || c.owns(before.Owner), before.Owner.Generated
	return change
}

func (c *call) isDisposable(name string) bool {
	t := c.treeFor(name)
	isDocument := pathutil.Inside(name, t.root) && Scannable(t.root, c.Project.Home) && scan.IsDocument(c.relative(name))
	return impact.Place{Home: c.Project.Home, Root: t.root}.IsDisposable(name) && !t.picture.Covers(name) && !isDocument
}

func (c *call) relative(name string) string {
	return pathutil.Relative(name, c.treeFor(name).root, c.Project.Home)
}

// withLogs completes a change from a step, and adds one for each log file of a database.
func withLogs(change checkpoint.Change, s *step) []checkpoint.Change {
	change.Path, change.After, change.Staged, change.Seen = s.Path, new(s.After.Version), s.Staged, s.Seen.UnixNano()
	if len(s.Logs) > 0 {
		change.Unit, change.Database = s.Path, true
	}
	changes := []checkpoint.Change{change}
	for _, log := range s.Logs {
		change.Path, change.Before, change.After = log.Path, log.Before.Version, new(log.After.Version)
		change.Work, change.Harm, change.MovedHere = log.Before.IsWork(), "", false
		changes = append(changes, change)
	}
	return changes
}

func sortChanges(changes []checkpoint.Change) {
	slices.SortStableFunc(changes, func(a, b checkpoint.Change) int { return cmp.Compare(a.Path, b.Path) })
}

// ownerAfter says whose a file is after one of the call's steps.
func (a assessor) ownerAfter(s *step, grade grade, change *checkpoint.Change) scan.Owner {
	// Work that comes back, from a stash or under another name, has the owner that it had.
	former, isFormer := a.treeFor(string(s.Path)).picture.FormerOwner(s.After.Version.ID)
	isNew := s.Before.IsAbsent()
	switch {
	case isFormer && s.After.IsWork():
		return former
	case change.MovedHere && isNew && grade == certain && !s.Shared && a.committed[s.After.Version.ID]:
		// Only its new name is uncommitted.
		return scan.Owner{Session: textutil.Digest(a.Session)}
	case s.Shared, change.MovedHere:
		return scan.Owner{}
	}
	isBuilt := a.Intent.Builds && (s.isIgnored || s.isOutput) && (isNew || change.Scratch) || a.isNewOutput(s)
	owner := scan.Owner{Built: s.Before.Owner.Built || isBuilt}
	owner.Generated = grade == probable && (isNew || s.Before.Owner.Generated) && !isPrecious(string(s.Path))
	// What is left of work whose loss has been told is no loss a second time.
	isWiped := change.Harm != "" && change.Work && !change.Own && !change.Minor && len(s.Logs) == 0
	if grade == certain && (!s.Before.IsWork() || a.owns(s.Before.Owner)) || isWiped {
		owner.Session = textutil.Digest(a.Session)
		owner.Created = isNew && s.Before.Committed == "" || a.owns(s.Before.Owner) && s.Before.Owner.Created
		owner.Since, owner.Until = a.Started.UnixNano(), time.Now().UnixNano()
	}
	return owner
}

// fix makes an outcome final, and returns the id of the entry with its interim versions.
func (r *Recorder) fix(c *call, o outcome) (interim string) {
	for _, own := range o.owners {
		c.treeFor(own.name).picture.SetOwner(own.name, own.version, own.owner)
	}
	for _, name := range o.soleHolders {
		picture := c.treeFor(name).picture
		picture.SetOwner(name, picture.StateOf(name).Version, scan.Owner{})
	}
	c.Trails, c.Staged = nil, nil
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
		r.fixInBackground(ctx, c, o)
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

// fixInBackground makes each change final at once, as a command in the background may run for days.
// Harm that has nothing to do with the last goes into a new entry.
func (r *Recorder) fixInBackground(ctx context.Context, c *call, o outcome) {
	const pause = time.Minute
	c.entry.Background = true
	r.fix(c, o)
	isAgain := func(change checkpoint.Change) bool {
		return slices.ContainsFunc(c.Fixed, func(earlier checkpoint.Change) bool { return earlier.Path == change.Path })
	}
	if len(c.Fixed) > 0 && len(o.changes) > 0 {
		if last := time.Unix(0, c.Fixed[len(c.Fixed)-1].Seen); r.Now().Sub(last) > pause || slices.ContainsFunc(o.changes, isAgain) {
			c.entry.Changes, c.entry.Ended = c.Fixed, r.Now()
			r.noteWrite(r.store.Write(c.entry))
			c.entry, c.Fixed, c.Told = c.entry.Sequel(r.Now()), nil, nil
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
	c.Moves = nil
	c.entry.Heads = c.headsOf(ctx, c.entry.Changes, false)
}

// gainsWork reports whether any file came to hold something uncommitted.
func (o *outcome) gainsWork() bool {
	inCalls := slices.ContainsFunc(o.changes, func(change checkpoint.Change) bool {
		return !change.Staged && !change.GitSetting && change.After.Kind == checkpoint.File && change.After.Repository == ""
	})
	return inCalls || slices.ContainsFunc(o.persons, func(s *step) bool { return s.After.IsWork() })
}

// recordEnd moves a call's entry to the journal.
func (r *Recorder) recordEnd(ctx context.Context, c *call) {
	if r.isClosedElsewhere(c) {
		return
	}
	o := r.outcomeOf(ctx, c)
	entry, interim := c.entry, ""
	if c.Background {
		r.fixInBackground(ctx, c, o)
		entry = c.entry
	} else {
		interim = r.fix(c, o)
		r.completeEntry(ctx, c, o)
	}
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
		if change.After = stagedNow(ctx, string(change.Path)); !isSeen && change.After.ID != change.Before.ID {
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
