package checkpoint

import (
	"context"
	"errors"
	"io"
	"strings"

	"guardrails/internal/git"
)

// Reader reads the content of versions, wherever it is kept: in the store, in a repository, or in our mirror of that.
// It is for one goroutine.
type Reader struct {
	ctx   context.Context // It bounds the git processes, which last until Close.
	store *Store
	blobs map[string]*git.Blobs
}

// Reader returns a Reader. Close it after use.
func (s *Store) Reader(ctx context.Context) *Reader {
	return &Reader{ctx: ctx, store: s, blobs: map[string]*git.Blobs{}}
}

// Close ends the git processes that the Reader started.
func (r *Reader) Close() {
	for _, blobs := range r.blobs {
		blobs.Close()
	}
}

// repositories returns those that may have a version's content.
func (r *Reader) repositories(version Version) []*git.Blobs {
	if version.Repository == "" {
		return nil
	}
	var all []*git.Blobs
	for _, dir := range []string{string(version.Repository), r.store.mirrorDir(string(version.Repository), version.ID)} {
		if r.blobs[dir] == nil {
			r.blobs[dir] = git.OpenBlobs(r.ctx, dir)
		}
		all = append(all, r.blobs[dir])
	}
	return all
}

// Gap says why a version can't be brought back. It is empty only if there is nothing to copy, the store has
// a sound copy, or git has the blob at this moment. Every claim that something can be restored rests on it.
func (r *Reader) Gap(version Version) Gap {
	if version.Kind != File || version.Gap != "" || r.store.Sound(version.ID) {
		return version.Gap
	}
	for _, blobs := range r.repositories(version) {
		if blobs.Has(version.ID) {
			return ""
		}
	}
	switch {
	case version.Repository != "" && r.ctx.Err() != nil:
		return NoTime
	case version.Repository != "":
		return NotInGit
	case r.store.Has(version.ID):
		return Corrupt
	}
	return StoreFull
}

// HasRef reports whether a dropped ref can be made again: from its pack, from the mirror, or as git has not pruned it yet.
func (r *Reader) HasRef(ref RefChange) bool {
	return r.Gap(ref.Pack) == "" || r.store.KeepsRef(r.ctx, ref) || checkWhole(r.ctx, git.Command{Dir: string(ref.Tree)}, ref.Commit) == nil
}

// Copy writes a version's content, and checks it against its id. If it fails, what it wrote must be thrown away.
func (r *Reader) Copy(out io.Writer, version Version) error {
	if version.Repository == "" || r.store.Sound(version.ID) {
		return r.store.Copy(out, version)
	}
	for _, blobs := range r.repositories(version) {
		if err := blobs.Copy(out, version.ID); !errors.Is(err, git.ErrMissing) {
			return err
		}
	}
	return git.ErrMissing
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
