package engine

import (
	"context"
	"slices"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	"guardrails/internal/socket"
	"guardrails/internal/text/textutil"
)

// savedCopies answers the resolver's questions about the copies that are kept for undo.
type savedCopies struct {
	ctx     context.Context // It lasts for one call.
	world   project.World
	dirs    socket.Dirs
	project project.Project
}

func (c savedCopies) Sources(pattern string, below bool) []string {
	return checkpoint.In(c.world.Real(c.dirs.State)).Sources(c.ctx, c.world.Real(pattern), below)
}

func (c savedCopies) HoldLogin(file string) bool {
	// The store is searched only if the name fits, which is when the text is asked for.
	return secrets.IsLoginFile(file, func(string) string {
		for _, content := range checkpoint.In(c.dirs.State).SmallCopies(file) {
			if text := textutil.Decode(content); secrets.IsLoginFile(file, func(string) string { return text }) {
				return text
			}
		}
		return ""
	})
}

func (c savedCopies) Changed(id, session string) []string {
	var entries []*checkpoint.Entry
	if id == "last" {
		undoer := undo.In(c.dirs.State)
		defer undoer.Close()
		if last, err := undoer.SelectLast(undo.Scope{Project: c.project, Home: c.dirs.Home}); err == nil {
			entries = append(entries, last.Entry)
		}
	} else {
		// A damaged record can't be printed either.
		entries, _ = checkpoint.In(c.dirs.State).List(checkpoint.Query{ID: id, Session: session})
	}
	var paths []string
	for _, entry := range entries {
		for _, change := range entry.Changes {
			paths = append(paths, string(change.Path))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}
