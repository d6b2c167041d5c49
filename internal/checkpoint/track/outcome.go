package track

import (
	"context"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/fs/pathutil"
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
	a.outputFolders = a.outputFoldersOf(steps)
	o := outcome{soleHolders: a.excuse(ctx, steps)}
	evidence := &evidence{call: c, intent: c.Intent, hasRun: c.is() == ran}
	for _, t := range trails {
		d := evidence.divide(t)
		if d.persons != nil {
			o.persons = append(o.persons, d.persons)
		}
		if s := d.interim; s != nil && s.Before.IsWork() && s.Before.Version.InStore() && !s.isOutput && len(s.Logs) == 0 {
			o.interim = append(o.interim, s)
		}
		if whole := t.whole(); whole.IsNone() && !whole.Staged {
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
	change.GitSetting = s.isOfGit() && (named == nil || named.Step == impact.Mentions)
	switch {
	case change.GitSetting:
		if !s.isExcused {
			change.Harm = s.harmToSetting
		}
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
	if !s.isLeftOut() {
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
	sort.SliceStable(changes, func(i, j int) bool { return changes[i].Path < changes[j].Path })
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

// gainsWork reports whether any file came to hold something uncommitted.
func (o *outcome) gainsWork() bool {
	inCalls := slices.ContainsFunc(o.changes, func(change checkpoint.Change) bool {
		return !change.Staged && !change.GitSetting && change.After.Kind == checkpoint.File && change.After.Repository == ""
	})
	return inCalls || slices.ContainsFunc(o.persons, func(s *step) bool { return s.After.IsWork() })
}
