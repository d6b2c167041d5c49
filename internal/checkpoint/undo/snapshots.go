package undo

import (
	"archive/tar"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/store/migrate/snapshot"
)

func entryOf(manifest *snapshot.Manifest) *checkpoint.Entry {
	entry := &checkpoint.Entry{
		Format: manifest.Format, ID: manifest.ID, Time: manifest.Time, Cause: FromSnapshot,
		Project: checkpoint.Name(manifest.Project), Command: manifest.Command, Promised: true,
	}
	for i, path := range manifest.Paths {
		change := checkpoint.Change{Path: checkpoint.Name(path), Before: checkpoint.Version{Kind: checkpoint.File}, Harm: checkpoint.Reverted}
		if i == 0 {
			// A manifest has only the total.
			change.Before.Size = manifest.Bytes
		}
		entry.Changes = append(entry.Changes, change)
	}
	for tree, commit := range manifest.Heads {
		entry.Heads = append(entry.Heads, checkpoint.Head{Tree: checkpoint.Name(tree), Commit: commit})
	}
	return entry
}

// readSnapshot fills in an entry from its snapshot, all of which is read, so that a damaged one changes nothing.
func (u *Undoer) readSnapshot(entry *checkpoint.Entry) error {
	entry.Changes = nil
	return u.snapshots.Each(entry.ID, func(_ *snapshot.Manifest, path string, header *tar.Header, content []byte) error {
		version := checkpoint.Version{Kind: checkpoint.File, Mode: header.FileInfo().Mode().Perm()}
		switch header.Typeflag {
		case tar.TypeDir:
			// It lists every folder up to the root, and those that exist are not its business.
			if pathutil.Exists(pathutil.OS{}, path) {
				return nil
			}
			version.Kind = checkpoint.Folder
		case tar.TypeSymlink:
			version = checkpoint.Version{Kind: checkpoint.Link, Target: checkpoint.Name(header.Linkname)}
		default:
			version.ID, version.Size = git.BlobID("", content), int64(len(content))
			u.old[version.ID] = content
		}
		entry.Changes = append(entry.Changes, checkpoint.Change{Path: checkpoint.Name(path), Before: version, Harm: checkpoint.Reverted, Named: true})
		return nil
	})
}
