package checkpoint

import (
	"context"
	"time"
)

// Unsaved is a version that can't be brought back. It is a change's Before, or a ref's Pack.
type Unsaved struct {
	Change *Change
	Ref    *RefChange
	Gap    Gap
}

// maxPinTime bounds the copying of blobs that git still has. Those that are left are only checked.
const maxPinTime = 500 * time.Millisecond

// Pin checks all that an undo of an entry needs, and returns what is missing. On the way it keeps each copy from being
// evicted before the entry is written, copies the blobs that only git had, and makes a damaged copy again from its file.
func (s *Store) Pin(ctx context.Context, entry *Entry, limits Limits) []Unsaved {
	reader := s.Reader(ctx)
	defer reader.Close()
	var unsaved []Unsaved
	// Committed files must not crowd out the work that has no other copy.
	budget, deadline := min(limits.Project, limits.Store)/10, time.Now().Add(maxPinTime)
	for i := range entry.Changes {
		change := &entry.Changes[i]
		path, version := string(change.Path), change.Before
		if version.Kind != File {
			continue
		}
		if version.Gap == "" && !s.reuse(s.objectPath(version.ID)) {
			if version.Repository != "" && version.Size <= min(budget, limits.File) && time.Now().Before(deadline) {
				budget -= onDisk(version.Size)
				reader.copyIntoStore(path, version)
			}
			if reader.Gap(version) != "" && HasContent(path, version.ID) {
				_, _ = s.copyFile(ctx, path, version.Size, Committed{ID: version.ID})
			}
		}
		gap := reader.Gap(version)
		if gap == "" && change.Staged && version.Size > limits.File {
			// Git has it now, but prunes it once it has left the index.
			gap = TooLarge
		}
		if gap != "" {
			unsaved = append(unsaved, Unsaved{Change: change, Gap: gap})
		}
	}
	for i := range entry.Refs {
		ref := &entry.Refs[i]
		if ref.Pack.InStore() {
			s.reuse(s.objectPath(ref.Pack.ID))
		}
		if gap := reader.Gap(ref.Pack); gap != "" {
			unsaved = append(unsaved, Unsaved{Ref: ref, Gap: gap})
		}
	}
	return unsaved
}

// copyIntoStore leaves it to Gap to tell whether it worked.
func (r *Reader) copyIntoStore(source string, version Version) {
	if object := r.store.newObject(source, version.Size); r.Copy(object, version) == nil {
		_ = object.finish(version.ID)
	}
}
