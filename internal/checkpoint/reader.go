package checkpoint

import (
	"context"
	"io"
	"strings"

	"guardrails/internal/git"
)

// Reader reads the content of versions, wherever it is kept. It is for one goroutine.
type Reader struct {
	ctx   context.Context // It bounds the git processes, which last until Close.
	store *Store
	// blobs has a process for each repository that content has been asked of. A nil one could not be started.
	blobs map[Name]*git.Blobs
}

// Reader returns a Reader. Close it after use.
func (s *Store) Reader(ctx context.Context) *Reader {
	return &Reader{ctx: ctx, store: s, blobs: map[Name]*git.Blobs{}}
}

// Close ends the git processes that the Reader started.
func (r *Reader) Close() {
	for _, blobs := range r.blobs {
		if blobs != nil {
			blobs.Close()
		}
	}
	clear(r.blobs)
}

// Copy writes a version's content. If it fails, what it wrote must be thrown away.
func (r *Reader) Copy(out io.Writer, version Version) error {
	if version.Repository == "" || r.store.Has(version.ID) {
		return r.store.Copy(out, version)
	}
	blobs, started := r.blobs[version.Repository]
	if !started {
		blobs, _ = git.OpenBlobs(r.ctx, string(version.Repository))
		r.blobs[version.Repository] = blobs
	}
	if blobs == nil {
		return git.ErrMissing
	}
	return blobs.Copy(out, version.ID)
}

// Gap says why a version can't be brought back.
func (r *Reader) Gap(version Version) Gap {
	if version.InStore() && !r.store.Has(version.ID) {
		return StoreFull
	}
	return version.Gap
}

// Text returns a version's content, which is empty for what is no file. It is false for a file that is binary,
// over the limit or not kept.
func (r *Reader) Text(version Version, limit int64) (string, bool) {
	if version.Kind != File {
		return "", true
	}
	var text strings.Builder
	if version.Size > limit || version.Gap != "" || r.Copy(&text, version) != nil {
		return "", false
	}
	return text.String(), !strings.Contains(text.String(), "\x00")
}
