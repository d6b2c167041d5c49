package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"guardrails/internal/fs/files"
	"guardrails/internal/git"
)

// An object is a zstd file named by its content's id. A skippable frame at its start holds the path that
// it was first copied from, so that Forget finds copies which no entry names.

// smallFile is as large as a file is read into memory. A larger one is read twice: for its id, and to copy it.
const smallFile = 1 << 20

var encoders = sync.Pool{New: func() any {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(smallFile), zstd.WithLowerEncoderMem(true))
	return encoder
}}

func (s *Store) objectPath(id string) string {
	id = filepath.Base(id)
	split := min(len(id), 2)
	return filepath.Join(s.dir, objectsDir, id[:split], id[split:])
}

// Has reports whether the store holds some content. A power cut can leave an empty object, which holds nothing.
func (s *Store) Has(id string) bool {
	info, err := os.Lstat(s.objectPath(id))
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// reuse is Has, and also keeps the object from being pruned as unused before an entry names it.
func (s *Store) reuse(id string) bool {
	return s.Has(id) && os.Chtimes(s.objectPath(id), time.Time{}, time.Now()) == nil
}

// Committed is a file's content in a repository.
type Committed struct {
	ID string
	// Repository is empty if it can't be relied on to keep the content.
	Repository Name
}

// Save completes what Glance said of a file. It copies the content, unless that is the committed one.
// If there is no copy the version has a Gap, and the error is set where the store is at fault.
func (s *Store) Save(ctx context.Context, path string, version Version, committed Committed) (Version, error) {
	if version.Kind != File {
		return version, nil
	}
	var content bytes.Buffer
	kept := io.Discard
	if version.Size <= smallFile {
		content.Grow(int(version.Size))
		kept = &content
	}
	id, err := readFile(ctx, path, committed.ID, kept)
	if err == nil {
		version.ID, version.Stamp = id, 0
	}
	switch {
	case err != nil:
	case id == committed.ID && committed.Repository != "":
		// The two ids share their memory.
		version.ID, version.Repository = committed.ID, committed.Repository
	case s.reuse(id):
	case kept != io.Discard:
		err = s.putObject(path, func(out io.Writer) (string, error) {
			_, err := content.WriteTo(out)
			return id, err
		})
	default:
		err = s.putObject(path, func(out io.Writer) (string, error) {
			again, err := readFile(ctx, path, id, out)
			if err == nil && again != id {
				err = errChanging
			}
			return id, err
		})
	}
	version.Gap = gapFor(err)
	if version.Gap != Unwritable {
		err = nil
	}
	return version, err
}

func gapFor(err error) Gap {
	_, ofSource := errors.AsType[sourceError](err)
	switch {
	case err == nil:
		return ""
	case errors.Is(err, errChanging):
		return Changing
	case errors.Is(err, errTooLarge):
		return TooLarge
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return NoTime
	case ofSource:
		return Unreadable
	}
	return Unwritable
}

func (s *Store) putObject(source string, write func(io.Writer) (id string, err error)) error {
	return s.put(func(file io.Writer) (string, error) {
		out := bufio.NewWriter(file)
		label := zstd.Header{Skippable: true, SkippableSize: uint32(len(source))}
		header, _ := label.AppendTo(nil)
		_, _ = out.Write(append(header, source...))
		encoder, _ := encoders.Get().(*zstd.Encoder)
		defer encoders.Put(encoder)
		encoder.Reset(out)
		id, err := write(encoder)
		return s.objectPath(id), cmp.Or(err, encoder.Close(), out.Flush())
	})
}

var errTooLarge = errors.New("it is over the size limit")

type limitedWriter struct {
	io.Writer
	left int64
}

func (w *limitedWriter) Write(data []byte) (int, error) {
	w.left -= int64(len(data))
	if w.left < 0 {
		return 0, errTooLarge
	}
	return w.Writer.Write(data)
}

// SaveOutput stores what a function writes, up to a limit, as a version of the file at source.
func (s *Store) SaveOutput(ctx context.Context, source string, limit int64, write func(io.Writer) error) Version {
	version := Version{Kind: File, Mode: 0o600, Gap: Unwritable}
	temp, err := s.newTemp()
	if err != nil {
		return version
	}
	defer os.Remove(temp.Name())
	out := &limitedWriter{temp, limit}
	if err := cmp.Or(write(out), temp.Close()); out.left < 0 {
		version.Gap = TooLarge
	} else if err != nil {
		version.Gap = gapFor(cmp.Or(ctx.Err(), error(sourceError{err})))
	} else {
		version.Size = limit - out.left
		version.Gap = gapFor(s.putObject(source, func(object io.Writer) (string, error) {
			version.ID, err = readFile(ctx, temp.Name(), "", object)
			return version.ID, err
		}))
	}
	return version
}

// Copy writes a version's content from the store. If it fails, what it wrote must be thrown away.
func (s *Store) Copy(out io.Writer, version Version) error {
	file, err := os.Open(s.objectPath(version.ID))
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("its copy was " + StoreFull.Reason())
	} else if err != nil {
		return err
	}
	defer file.Close()
	decoder, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	if err != nil {
		return err
	}
	defer decoder.Close()
	digest := git.NewBlobHash(version.ID, version.Size)
	if _, err := decoder.WriteTo(io.MultiWriter(out, digest)); err != nil {
		return fmt.Errorf("its copy can't be read or written: %w", err)
	} else if hex.EncodeToString(digest.Sum(nil)) != version.ID {
		return errors.New("its copy is damaged")
	}
	return nil
}

// sourceOf reads the path that an object was first copied from.
func sourceOf(objectPath string) string {
	const maxLabelLength = 8 << 10
	start, _ := files.Read(objectPath, maxLabelLength)
	var header zstd.Header
	rest, err := header.DecodeAndStrip(start)
	if err != nil || !header.Skippable || int(header.SkippableSize) > len(rest) {
		return ""
	}
	return string(rest[:header.SkippableSize])
}
