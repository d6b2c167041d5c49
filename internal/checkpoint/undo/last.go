package undo

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
)

// severity ranks the losses for `undo last`.
type severity int

const (
	// routine harm is to output, or to files that the session made itself.
	routine severity = iota
	// rewritten is a file that got wholly new content, as it does in ordinary work.
	rewritten
	// destroyed is a file that was deleted or reverted, as it may be in ordinary work too.
	destroyed
	// generated is a loss that was told, but only of what a program had probably made.
	generated
	// accident is lost work that the person was told of, or a file that was emptied.
	accident
)

// maxLookBack is how much older than the latest loss a more severe one may be, and still be the one that is meant.
const maxLookBack = 24 * time.Hour

func severityOf(entry *checkpoint.Entry) severity {
	if slices.ContainsFunc(entry.Refs, func(ref checkpoint.RefChange) bool { return ref.Lost }) {
		return accident
	}
	worst := routine
	for _, change := range entry.Changes {
		switch {
		case change.Harm == "" || change.Minor || change.Scratch || change.Unsure:
		case change.LostWork() && change.Generated:
			worst = generated
		case change.LostWork(), change.Harm == checkpoint.Emptied && !change.Own:
			return accident
		case entry.Promised && change.Work && !change.Own:
			// The call's end was never seen.
			return accident
		case change.Harm != checkpoint.Replaced:
			worst = max(worst, destroyed)
		case !change.Own:
			worst = max(worst, rewritten)
		}
	}
	return worst
}

// SelectLast selects the loss that the person most likely means: the latest of the most severe recent ones in a project.
// Of its worktrees, the given one goes first.
func (u *Undoer) SelectLast(scope Scope) (Selection, error) {
	inWorktree, inProject := lossPicker{store: u.store}, lossPicker{store: u.store}
	var damaged []error
	for entry, err := range u.store.Find(checkpoint.Query{Since: scope.Since, Losses: true}) {
		switch {
		case err != nil:
			damaged = append(damaged, err)
		case inWorktree.isTooOld(entry):
			inWorktree.isDone = true
		case entry.HasNotRun() || entry.During != "" || entry.Cause == checkpoint.ByUndo:
		case scope.coversWorktree(entry):
			inWorktree.offer(entry)
		case scope.Covers(entry):
			inProject.offer(entry)
		}
		if inWorktree.isDone {
			break
		}
	}
	last := cmp.Or(inWorktree.picked, inProject.picked)
	if last == nil {
		none := errors.New("no checkpoint has a loss in this project; guardrailsctl undo lists the losses in all")
		return Selection{}, errors.Join(append(damaged, none)...)
	}
	selection := u.selectEntry(last)
	selection.Damaged = damagedSince(damaged, last.Time)
	return selection, nil
}

// lossPicker chooses among losses that it is offered from the newest on.
type lossPicker struct {
	store          *checkpoint.Store
	latest, picked *checkpoint.Entry
	isDone         bool
}

func (p *lossPicker) isTooOld(entry *checkpoint.Entry) bool {
	return p.latest != nil && p.latest.Time.Sub(entry.Time) > maxLookBack
}

func (p *lossPicker) offer(entry *checkpoint.Entry) {
	if p.picked == nil {
		p.latest, p.picked, p.isDone = entry, entry, severityOf(entry) == accident
	}
	current := severityOf(p.picked)
	if p.isDone || p.isTooOld(entry) || severityOf(entry) <= current {
		return
	}
	undone, isWorkLeft := p.progressOf(entry)
	switch {
	case current == generated && (entry.Session != p.picked.Session || !undone.IsZero() && !isWorkLeft):
	case current > routine && !undone.IsZero() && undone.Before(p.picked.Time):
		// The person had dealt with this one, and so with all before it.
		p.isDone = true
	default:
		p.picked, p.isDone = entry, severityOf(entry) == accident
	}
}

// progressOf returns when an undo first brought back something that an entry harmed, or zero, and whether some work is still lost.
func (p *lossPicker) progressOf(entry *checkpoint.Entry) (undone time.Time, isWorkLeft bool) {
	restores := p.store.RestoresSince(entry.Time)
	for _, change := range entry.Changes {
		since := restores.BackSince(entry, &change)
		if since.IsZero() {
			isWorkLeft = isWorkLeft || change.LostWork()
		} else if change.Harm != "" && (undone.IsZero() || since.Before(undone)) {
			undone = since
		}
	}
	return undone, isWorkLeft
}
