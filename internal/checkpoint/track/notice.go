package track

import (
	"cmp"
	"strings"

	"guardrails/internal/bounded"
	"guardrails/internal/checkpoint"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
)

// Notice tells of work that a call has destroyed, or else of a Fault in the store.
type Notice struct {
	ID, Command string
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

// Notices returns what a session has yet to hear of.
func (r *Recorder) Notices(session string) []Notice {
	r.mu.Lock()
	defer r.mu.Unlock()
	notices, _ := r.notices.Get(session)
	r.notices.Remove(session)
	// A process that handles one event could not keep from warning at each.
	if r.upkeep.fault != nil && !r.upkeep.told && r.lifetime != nil {
		r.upkeep.told = true
		notices = append(notices, Notice{Fault: r.upkeep.fault})
	}
	return notices
}

// tell queues a notice of the losses in a call's entry that nobody has heard of. It needs the call's lock.
func (r *Recorder) tell(c *call) {
	const maxWaiting = 8
	if c.listener == "" || c.entry.NotRun {
		return
	}
	if c.told == nil {
		c.told = map[string]bool{}
	}
	notice := Notice{ID: c.entry.ID, Command: c.entry.Command, LateSaves: c.lateSaves, OtherVersions: c.otherVersions}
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
	if r.OnLoss != nil {
		r.OnLoss(c.entry, notice)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	waiting, _ := r.notices.Get(c.listener)
	r.notices.Add(c.listener, bounded.Append(waiting, maxWaiting, notice))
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
