package track

import (
	"cmp"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
	"guardrails/store/journal"
)

// Notice tells of work that a call has destroyed, or else of a Fault in the store.
type Notice struct {
	ID, Command string
	// Session is the one to hear of it. With a Fault it is empty, and any may.
	Session, Project, Root string
	// Harm is that of the first of the Paths.
	Harm  checkpoint.Harm
	Paths []string
	// Refs are dropped branches and stashes, in words.
	Refs []string
	// Unnamed are the paths that the command did not name, and Missing those with no copy.
	Unnamed, Missing []string
	LateSaves        LateSaves
	// OtherVersions is the id of an entry with versions from after the prompt opened, which the undo of ID does not bring back.
	OtherVersions string
	Fault         error
}

// LateSaves says what became of work that the person saved while the call's prompt was open.
type LateSaves int

// The cases. With no prompt it is zero.
const (
	// LateSavesCopied holds but for a save in the last moment.
	LateSavesCopied LateSaves = iota + 1
	LateSavesMissed
)

// tell sends a notice of the losses in a call's entry that nobody has heard of. It needs the call's lock.
func (r *Recorder) tell(c *call) {
	if c.listener == "" || c.entry.NotRun {
		return
	}
	if c.told == nil {
		c.told = map[string]bool{}
	}
	notice := Notice{
		ID: c.entry.ID, Command: c.entry.Command, Session: c.listener, Project: string(c.entry.Project), Root: string(c.entry.Root),
		LateSaves: c.lateSaves, OtherVersions: c.otherVersions,
	}
	var lost []checkpoint.Change
	for _, change := range c.entry.Changes {
		if name := string(change.Path); c.isWorthTelling(change) && !c.told[name] {
			c.told[name] = true
			lost = append(lost, change)
		}
	}
	built := r.builtPrograms(lost)
	for _, change := range lost {
		name := string(change.Path)
		if built[name] {
			continue
		}
		notice.Harm, notice.Paths = cmp.Or(notice.Harm, change.Harm), append(notice.Paths, name)
		if !change.Named && c.entry.Cause == checkpoint.ByCall {
			notice.Unnamed = append(notice.Unnamed, name)
		}
		if !c.onDisk || change.Before.Gap != "" || change.Before.InStore() && !r.store.Has(change.Before.ID) {
			notice.Missing = append(notice.Missing, name)
		}
	}
	for _, ref := range c.entry.Refs {
		// Deleting a branch after its squash merge is everyday work.
		if ref.Lost && ref.Name == checkpoint.StashRef && !c.told[ref.Commit] && !c.namedRefs {
			c.told[ref.Commit] = true
			notice.Refs = append(notice.Refs, ref.Title())
		} else if ref.Lost && ref.Reset && !c.told[ref.Commit] {
			c.told[ref.Commit] = true
			notice.Refs = append(notice.Refs, "commits of "+ref.Title())
		}
	}
	if len(notice.Paths)+len(notice.Refs) == 0 {
		return
	}
	r.OnLoss(notice)
}

// isWorthTelling picks the changes that took away uncommitted work which was not the session's own.
func (c *call) isWorthTelling(change checkpoint.Change) bool {
	name := string(change.Path)
	switch {
	case !change.Work || change.Own || change.After == nil || change.Before.Size == 0:
		return false
	case change.Database && change.Unit != change.Path:
		return false
	case change.Harm == checkpoint.Replaced && change.Before.Gap == "":
		// Builds replace their files all the time, but nothing should replace a credential unasked.
		return !change.Named && secrets.IsCredentialFile(name, c.project.Home)
	}
	isOutput := impact.LooksLikeOutput(strings.TrimPrefix(name, c.project.Root)) && !c.entry.Promised && change.Harm != checkpoint.Reverted
	return change.Harm != "" && !isOutput
}

// Fact is the notice as the journal records it.
func (n *Notice) Fact() *journal.Fact {
	fact := &journal.Fact{
		Kind: journal.Lost, Time: time.Now(), Session: n.Session, Project: n.Project, ID: n.ID, Text: n.Command,
		Paths: journal.Paths(n.Paths), Files: len(n.Paths), Unsaved: len(n.Missing), Refs: journal.Paths(n.Refs),
	}
	if n.Root != n.Project {
		fact.Worktree = n.Root
	}
	return fact
}
