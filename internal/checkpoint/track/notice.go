package track

import (
	"cmp"
	"context"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/store/journal"
)

// pinTime bounds the copying of what git was relied on for, when a loss is recorded.
const pinTime = 5 * time.Second

// Notice tells of work that a call has destroyed, or else of a Fault in the store.
type Notice struct {
	ID, Command string
	// Session is the one to hear of it, unless an Heir has taken over its command. With a Fault any may.
	Session, Heir string
	Project, Root string
	Paths         []string
	// Refs are dropped branches and stashes, in words.
	Refs []string
	// Unnamed are the paths that the command did not name, and Missing the paths and refs with no copy.
	Unnamed, Missing []string
	// Skipped are the folders that went too, and that are never copied as they look like build output.
	Skipped []string
	// NeedsRepository says that .git was wiped, and that the refs can come back only once it has been made again.
	NeedsRepository bool
	// InBackground says that the loss happened while the command ran there, so it may also be the person's doing.
	InBackground bool
	// Unreported says that no event has shown that the command ran, so it too may be the person's doing.
	Unreported bool
	LateSaves  LateSaves
	// Outdated says that the files may have been saved again after their copies were made. CopiedAt is when that was, if known.
	Outdated bool
	CopiedAt time.Time
	// OtherVersions is the id of an entry with later versions of the files, which the undo of ID does not bring back.
	OtherVersions string
	// Database is the name of one on a server that lost data. Refs then says what went, and Caveat what its restore needs.
	Database, Caveat string
	// ForModel says that the person has had the notice, at a moment when the model could not be told.
	ForModel bool
	Fault    error
}

// LateSaves says what became of work that the person saved while the call's prompt was open.
type LateSaves int

// The cases. With no prompt it is zero.
const (
	// LateSavesCopied holds but for a save in the last moment.
	LateSavesCopied LateSaves = iota + 1
	LateSavesMissed
)

// Fact is the notice as the journal records it.
func (n *Notice) Fact() *journal.Fact {
	unsaved := slices.DeleteFunc(slices.Clone(n.Missing), func(name string) bool { return slices.Contains(n.Refs, name) })
	fact := &journal.Fact{
		Kind: journal.Lost, Time: time.Now(), Session: n.Session, Project: n.Project, ID: n.ID, Text: n.Command,
		Paths: journal.Paths(n.Paths), Files: len(n.Paths), Unsaved: len(unsaved), Refs: journal.Paths(n.Refs),
	}
	if n.Root != n.Project {
		fact.Worktree = n.Root
	}
	return fact
}

// noticeOf pins what a call's entry has lost, and returns a notice of what nobody has heard of yet, or nil. It needs the call's lock.
func (r *Recorder) noticeOf(ctx context.Context, c *call, o outcome) *Notice {
	entry := c.entry
	if entry.NotRun || c.Project.Settings.Off || len(o.changes)+len(entry.Refs) == 0 || !entry.IsLoss() {
		return nil
	}
	notice := &Notice{
		ID: entry.ID, Command: entry.Command, Session: c.Session, Heir: c.Heir,
		Project: string(entry.Project), Root: string(entry.Root), Skipped: o.skipped, Outdated: c.Stale, CopiedAt: c.Scanned,
		InBackground: c.Background, Unreported: c.is() != ran && c.Intent.Hidden,
	}
	for _, change := range entry.Changes {
		if !change.LostWork() || c.Told[change.Path] {
			continue
		}
		name := string(change.Path)
		c.Told[change.Path], notice.Paths = true, append(notice.Paths, name)
		if !change.Named && !change.Shared {
			notice.Unnamed = append(notice.Unnamed, name)
		}
		notice.Unreported = notice.Unreported || c.is() != ran && !change.IsCertain()
		notice.Outdated = notice.Outdated || slices.Contains(o.outdated, name) || r.mayHaveMissed(c, name)
	}
	toCheck := slices.Clone(notice.Paths)
	for _, ref := range entry.Refs {
		if !c.isWorthTelling(ref) || c.Told[checkpoint.Name(ref.Commit)] {
			continue
		}
		c.Told[checkpoint.Name(ref.Commit)], notice.Refs = true, append(notice.Refs, titleOf(&ref))
		if ref.Pack.Gap != "" && r.store.KeepsRef(ctx, ref) {
			notice.NeedsRepository = notice.NeedsRepository || c.hasWiped(ref.Tree)
		} else {
			toCheck = append(toCheck, titleOf(&ref))
		}
	}
	notice.Missing = r.pin(ctx, c, toCheck)
	if c.Intent.Prompted && c.isResumed {
		notice.LateSaves = LateSavesMissed
	} else if c.Intent.Prompted {
		notice.LateSaves = LateSavesCopied
	}
	if len(notice.Paths)+len(notice.Refs) == 0 {
		return nil
	}
	return notice
}

// pin checks and pins the copies of all that a call has harmed, and returns those of some names that have none.
func (r *Recorder) pin(ctx context.Context, c *call, names []string) (missing []string) {
	ctx, cancel := context.WithTimeout(ctx, pinTime)
	defer cancel()
	harmedUnits := map[checkpoint.Name]bool{}
	for _, change := range c.entry.Changes {
		harmedUnits[change.Unit] = harmedUnits[change.Unit] || change.Unit != "" && change.Harm != ""
	}
	harmed := *c.entry
	harmed.Changes = slices.DeleteFunc(slices.Clone(c.entry.Changes), func(change checkpoint.Change) bool {
		return change.Harm == "" && !harmedUnits[change.Unit]
	})
	isUnsaved := map[string]bool{}
	for _, unsaved := range r.store.Pin(ctx, &harmed, c.Project.Settings.Limits) {
		isUnsaved[nameOf(unsaved)] = true
		if change := unsaved.Change; change != nil {
			isUnsaved[string(cmp.Or(change.Unit, change.Path))] = true
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !isUnsaved[name] })
}

func nameOf(unsaved checkpoint.Unsaved) string {
	if unsaved.Change != nil {
		return string(unsaved.Change.Path)
	}
	return titleOf(unsaved.Ref)
}

func titleOf(ref *checkpoint.RefChange) string {
	if ref.Reset {
		return "commits of " + ref.Title()
	}
	return ref.Title()
}

// isWorthTelling leaves out what the rules have judged, and deleted branches: to delete one after its squash merge is everyday work.
// It needs the call's lock.
func (c *call) isWorthTelling(ref checkpoint.RefChange) bool {
	// Programs that keep stacks of branches move them all day.
	isReset := ref.Reset && (ref.IsTag() || c.ExpectedRefs.has(ref))
	isJudged := slices.ContainsFunc(c.ExpectedRefs, func(expected checkpoint.RefChange) bool { return !expected.IsOperation() })
	return ref.Lost && (isReset || c.hasWiped(ref.Tree) && !ref.IsTag() || ref.IsStash() && !isJudged)
}

func (c *call) hasWiped(workTree checkpoint.Name) bool {
	m := c.Moves[workTree]
	return m != nil && m.Head == "" && len(m.Refs) == 0
}

// send passes on a notice, which may be nil, given the outcome of the writing of its entry.
func (r *Recorder) send(notice *Notice, written error) {
	if notice == nil {
		return
	} else if written != nil {
		notice.Missing = slices.Concat(notice.Paths, notice.Refs)
	}
	r.OnLoss(*notice)
}
