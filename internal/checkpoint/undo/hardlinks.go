package undo

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
)

// hardLink is the same for all names of one file, as it was at one time.
type hardLink struct {
	inode uint64
	id    string
	mode  fs.FileMode
}

func hardLinkOf(version checkpoint.Version) (hardLink, bool) {
	if version.Metadata == nil || version.Metadata.Links == 0 {
		return hardLink{}, false
	}
	return hardLink{version.Metadata.Inode, version.ID, version.Mode}, true
}

// relink makes a swap's new file as another name of a file that comes back too, or that is still in the project.
func (t *transaction) relink(ctx context.Context, s *swap) bool {
	key, isLinked := hardLinkOf(s.Target)
	if !isLinked {
		return false
	} else if first := t.written[key]; first != nil {
		s.Target.Mode, s.lacks = first.Target.Mode, slices.Clone(first.lacks)
		return os.Link(first.newFile(), s.newFile()) == nil
	}
	if t.survivors == nil {
		t.survivors = t.findSurvivors(ctx)
	}
	survivor := t.survivors[key.inode]
	return survivor != "" && checkpoint.Holds(survivor, s.Target) && os.Link(survivor, s.newFile()) == nil
}

// findSurvivors looks in the project for the inodes of the hard-linked files that come back.
func (t *transaction) findSurvivors(ctx context.Context) map[uint64]string {
	const maxEntries = 250_000
	survivors := map[uint64]string{}
	for _, s := range t.swaps {
		if key, isLinked := hardLinkOf(s.Target); isLinked {
			survivors[key.inode] = ""
		}
	}
	// Without it the file comes back by itself.
	_ = pathutil.Walk(ctx, pathutil.OS{}, t.searched, maxEntries, func(name string, entry fs.DirEntry) bool {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			if _, isWanted := survivors[pathutil.Inode(info)]; isWanted {
				survivors[pathutil.Inode(info)] = name
			}
		}
		return !impact.IsGenerated(entry.Name()) && !strings.HasPrefix(entry.Name(), checkpoint.WorkPrefix)
	})
	return survivors
}
