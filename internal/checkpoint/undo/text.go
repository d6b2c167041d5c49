package undo

import (
	"context"

	"guardrails/internal/checkpoint"
)

// Text returns a version's content, which is empty for what is no file. It is false for a file that is binary,
// too large to compare or not kept.
func (u *Undoer) Text(ctx context.Context, version checkpoint.Version) (string, bool) {
	return u.reader(ctx).Text(version, maxShownLength)
}
