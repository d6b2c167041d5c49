// Package undo puts files back from the checkpoint store.
//
// A Selection of entries becomes a Plan, which says what would be done with each path and changes nothing.
// Apply carries a plan out as a transaction, and records it as an entry that can be undone in turn.
package undo

import (
	"context"
	"time"

	"guardrails/internal/checkpoint"
)

// Undoer works on one state folder.
type Undoer struct {
	// Now is the clock.
	Now func() time.Time
	// Rename moves a file, and fails if the new name is taken. It is the only way in which an undo replaces or removes a file.
	Rename func(from, to string) error

	store *checkpoint.Store
	// opened is nil until reader is called.
	opened *checkpoint.Reader
}

// In returns the Undoer of a state folder. Close it after use.
func In(state string) *Undoer {
	return &Undoer{Now: time.Now, Rename: renameIfFree, store: checkpoint.In(state)}
}

func (u *Undoer) reader(ctx context.Context) *checkpoint.Reader {
	if u.opened == nil {
		u.opened = u.store.Reader(ctx)
	}
	return u.opened
}

// Close ends the git processes that it started.
func (u *Undoer) Close() {
	if u.opened != nil {
		u.opened.Close()
	}
}
