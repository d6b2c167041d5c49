package undo

import (
	"context"
	"strings"

	"guardrails/internal/checkpoint"
)

// Text returns a version's content, which is empty for what is no file. It is false for a file that is binary,
// too large to compare or not kept.
func (u *Undoer) Text(ctx context.Context, version checkpoint.Version) (string, bool) {
	if version.Kind != checkpoint.File {
		return "", true
	}
	var text strings.Builder
	if version.Size > maxShownLength || version.Gap != "" || u.copy(ctx, &text, version) != nil {
		return "", false
	}
	return text.String(), !strings.Contains(text.String(), "\x00")
}
