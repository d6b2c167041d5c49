package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"guardrails/internal/git"
)

// Committed is a file's content in a repository.
type Committed struct {
	// ID also chooses between SHA-1 and SHA-256. For that, any id of the repository will do.
	ID string
	// Repository is empty if it can't be relied on to keep the content.
	Repository Name
}

// Save completes what Glance said of a file. It copies the content, unless that is the committed one.
// If there is no copy the version has a Gap, and the error is set where the store is at fault.
func (s *Store) Save(ctx context.Context, path string, version Version, committed Committed) (Version, error) {
	if version.Kind != File || version.Gap == Placeholder {
		return version, nil
	}
	id, err := s.copyFile(ctx, path, version.Size, committed)
	if id != "" {
		version.ID, version.Stamp = id, 0
	}
	if err == nil && committed.has(id) {
		// The two ids share their memory.
		version.ID, version.Repository = committed.ID, committed.Repository
	}
	version.Gap = gapFor(err)
	if version.Gap != Unwritable {
		err = nil
	}
	return version, err
}

func (c Committed) has(id string) bool { return id == c.ID && c.Repository != "" }

func (s *Store) copyFile(ctx context.Context, path string, size int64, committed Committed) (id string, err error) {
	// The pieces of a large file are written as it is read, so first see whether git has it.
	if size > smallFile && committed.Repository != "" {
		if id, err := IDOf(ctx, path, committed.ID); err != nil || committed.has(id) {
			return id, err
		}
	}
	object := s.newObject(path, size)
	if id, err = readFile(ctx, path, committed.ID, object); err != nil || committed.has(id) {
		return id, err
	}
	return id, object.finish(id)
}

func gapFor(err error) Gap {
	gap, isGap := errors.AsType[Gap](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return NoTime
	case err == nil, isGap:
		return gap
	}
	return Unwritable
}

// watchedWriter takes only so many bytes. It remembers its error, to tell it from that of whatever is read.
type watchedWriter struct {
	io.Writer
	room int64
	err  error
}

func (w *watchedWriter) Write(data []byte) (n int, err error) {
	w.room -= int64(len(data))
	if w.room < 0 {
		err = TooLarge
	} else {
		n, err = w.Writer.Write(data)
	}
	w.err = cmp.Or(w.err, err)
	return n, err
}

// spool fills a file with what a function writes, up to a limit, and closes it.
func spool(ctx context.Context, file *os.File, limit int64, write func(io.Writer) error) (size int64, err error) {
	out := &watchedWriter{Writer: file, room: limit}
	if err = write(out); err != nil {
		// A program whose output is refused fails too, but is not at fault.
		err = cmp.Or(out.err, ctx.Err(), errors.Join(Unreadable, err))
	}
	return limit - out.room, cmp.Or(err, out.err, file.Close())
}

// SaveText stores a text as a version of the file at source. Its id is of the same algorithm as the id like.
func (s *Store) SaveText(source, like, text string) (Version, error) {
	version := Version{Kind: File, Size: int64(len(text)), ID: git.BlobID(like, []byte(text))}
	object := s.newObject(source, version.Size)
	if _, err := io.WriteString(object, text); err != nil {
		return version, err
	}
	return version, object.finish(version.ID)
}

// SaveOutput stores what a function writes, up to a limit, as a version of the file at source.
func (s *Store) SaveOutput(ctx context.Context, source string, limit int64, write func(io.Writer) error) Version {
	version := Version{Kind: File, Mode: 0o600, Gap: Unwritable}
	// An id starts with the size, which is not known yet.
	temp, err := s.newTemp()
	if err != nil {
		return version
	}
	defer os.Remove(temp.Name())
	size, err := spool(ctx, temp, limit, write)
	if err == nil {
		object := s.newObject(source, size)
		version.Size = size
		if version.ID, err = readFile(ctx, temp.Name(), "", object); err == nil {
			err = object.finish(version.ID)
		}
	}
	version.Gap = gapFor(err)
	return version
}
