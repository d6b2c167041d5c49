package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/text/textutil"
)

// An object is a zstd file named by its content's id. A skippable frame at its start, the label, holds the path that
// it was first copied from, so that Forget finds copies which no entry names. The label's number says what follows.
const (
	holdsContent = 0
	// holdsPieces is a list of the pieces that make up a large file; see pieces.go.
	holdsPieces = 3
)

const maxLabelLength = 8 << 10

var encoders = sync.Pool{New: func() any {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(smallFile), zstd.WithLowerEncoderMem(true))
	return encoder
}}

var decoders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(8*smallFile))
	return decoder
}}

func (s *Store) pathIn(folder, id string) string {
	id = filepath.Base(id)
	split := min(len(id), 2)
	return filepath.Join(s.dir, folder, id[:split], id[split:])
}

func (s *Store) objectPath(id string) string { return s.pathIn(objectsDir, id) }

// idAt is the inverse of pathIn.
func idAt(path string) string { return filepath.Base(filepath.Dir(path)) + filepath.Base(path) }

// putObject leaves a sound object or piece at a path. It replaces one that is damaged.
func (s *Store) putObject(path, source string, holds int, content []byte) error {
	if s.reuse(path) {
		return nil
	}
	label := zstd.Header{Skippable: true, SkippableID: holds, SkippableSize: uint32(len(source))}
	header, _ := label.AppendTo(nil)
	encoder, _ := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(encoder)
	err := s.WriteFile(path, encoder.EncodeAll(content, append(header, source...)))
	if err == nil && holds == holdsContent {
		s.verified.add(path, signatureOf(path))
	}
	return err
}

// readObject returns the path that an object or a piece was first copied from, and the paths of its pieces.
// One that has none holds its content itself, which is written to out unless that is nil.
func (s *Store) readObject(out io.Writer, path string) (source string, pieces []string, err error) {
	file, _, err := files.Open(path)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	in := bufio.NewReaderSize(file, maxLabelLength)
	start, _ := in.Peek(maxLabelLength)
	var label zstd.Header
	after, err := label.DecodeAndStrip(start)
	if err != nil || !label.Skippable || int(label.SkippableSize) > len(after) {
		return "", nil, Corrupt
	}
	source = string(after[:label.SkippableSize])
	_, _ = in.Discard(label.HeaderSize + len(source))
	switch {
	case label.SkippableID == holdsPieces:
		var list bytes.Buffer
		if err = decode(&list, in, idAt(path)); err == nil {
			pieces = s.piecePaths(list.Bytes())
		}
	case label.SkippableID != holdsContent:
		err = Corrupt
	case out != nil:
		err = decode(out, in, idAt(path))
	}
	return source, pieces, err
}

// decode writes what follows an object's label, and checks it against zstd's checksum.
func decode(out io.Writer, in *bufio.Reader, id string) error {
	// The decoder would take a file that was cut off here for an empty one.
	if _, err := in.Peek(1); err != nil && id != git.BlobID(id, nil) {
		return Corrupt
	}
	decoder, _ := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decoder)
	written := &watchedWriter{Writer: out, room: math.MaxInt64}
	err := decoder.Reset(in)
	if err == nil {
		_, err = decoder.WriteTo(written)
	}
	if err != nil {
		return cmp.Or(written.err, error(Corrupt))
	}
	return nil
}

// describe returns the path that an object was first copied from, and its pieces, as far as they can be read.
func (s *Store) describe(path string) (source string, pieces []string) {
	source, pieces, _ = s.readObject(nil, path)
	return source, pieces
}

// readWhole writes an object's content, from its pieces if it has any.
func (s *Store) readWhole(out io.Writer, path string) error {
	_, pieces, err := s.readObject(out, path)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("its copy was " + StoreFull.Reason())
	}
	for i := 0; i < len(pieces) && err == nil; i++ {
		err = s.readWhole(out, pieces[i])
	}
	return err
}

// Copy writes a version's content from the store. If it fails, what it wrote must be thrown away.
func (s *Store) Copy(out io.Writer, version Version) error {
	digest := git.NewBlobHash(version.ID, version.Size)
	if err := s.readWhole(io.MultiWriter(out, digest), s.objectPath(version.ID)); err != nil {
		return err
	} else if hex.EncodeToString(digest.Sum(nil)) != version.ID {
		return Corrupt
	}
	return nil
}

// Has reports whether the store has an object, without reading it. A power cut can leave an empty one, which holds nothing.
func (s *Store) Has(id string) bool {
	info, err := os.Lstat(s.objectPath(id))
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// Sound reports whether the store has a copy that reads back whole. A file is read again only if it has changed.
func (s *Store) Sound(id string) bool { return s.isSound(s.objectPath(id)) }

func (s *Store) isSound(path string) bool {
	signature := signatureOf(path)
	if signature == 0 || s.verified.has(path, signature) {
		return signature != 0
	}
	_, pieces, err := s.readObject(io.Discard, path)
	if err == nil && pieces == nil {
		s.verified.add(path, signature)
	}
	return err == nil && !slices.ContainsFunc(pieces, func(piece string) bool { return !s.isSound(piece) })
}

// reuse reports whether an object or a piece is sound, and keeps it from being evicted before an entry names it.
func (s *Store) reuse(path string) bool {
	signature := signatureOf(path)
	if signature == 0 {
		return false
	}
	wasVerified := s.verified.has(path, signature)
	// If a suspended process holds the lock, going on without it is the smaller risk.
	if unlock, err := s.lockObjects(files.Shared); err == nil {
		defer unlock()
	}
	if os.Chtimes(path, time.Time{}, time.Now()) == nil && wasVerified {
		s.verified.add(path, signatureOf(path))
	}
	return s.isSound(path)
}

// lockObjects keeps reuse from coming between Tidy's last look at a file and its deletion.
func (s *Store) lockObjects(mode files.LockMode) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	return files.Lock(ctx, s.dir, mode)
}

// signatureOf is zero for a file that is not there.
func signatureOf(path string) uint64 {
	info, err := os.Lstat(path)
	if err != nil {
		return 0
	}
	return pathutil.Signature(info)
}

// verified remembers the signatures that files had when they were known to be sound.
type verified struct {
	mu     sync.Mutex
	byPath map[uint64]uint64
}

func (v *verified) add(path string, signature uint64) {
	const maxRemembered = 200_000
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.byPath == nil || len(v.byPath) >= maxRemembered {
		v.byPath = map[uint64]uint64{}
	}
	v.byPath[textutil.Digest(path)] = signature
}

func (v *verified) has(path string, signature uint64) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.byPath[textutil.Digest(path)] == signature
}
