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
	"os"
	"path/filepath"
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

func (s *Store) putObject(path, source string, holds int, content []byte) error {
	err := s.put(func(file io.Writer) (string, error) {
		out := bufio.NewWriter(file)
		label := zstd.Header{Skippable: true, SkippableID: holds, SkippableSize: uint32(len(source))}
		header, _ := label.AppendTo(nil)
		_, _ = out.Write(append(header, source...))
		encoder, _ := encoders.Get().(*zstd.Encoder)
		defer encoders.Put(encoder)
		encoder.Reset(out)
		_, err := encoder.Write(content)
		return path, cmp.Or(err, encoder.Close(), out.Flush())
	})
	if err == nil && holds == holdsContent {
		s.verified.add(path, signatureOf(path))
	}
	return err
}

var errCorrupt = errors.New(Corrupt.Reason())

// objectFile is an object or a piece, open for reading what follows its label.
type objectFile struct {
	file   *os.File
	rest   *bufio.Reader
	source string
	holds  int
}

func openObject(path string) (*objectFile, error) {
	file, _, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	o := &objectFile{file: file, rest: bufio.NewReaderSize(file, maxLabelLength)}
	start, _ := o.rest.Peek(maxLabelLength)
	var label zstd.Header
	after, err := label.DecodeAndStrip(start)
	if err != nil || !label.Skippable || int(label.SkippableSize) > len(after) {
		_ = file.Close()
		return nil, errCorrupt
	}
	o.source, o.holds = string(after[:label.SkippableSize]), label.SkippableID
	_, _ = o.rest.Discard(label.HeaderSize + len(o.source))
	return o, nil
}

// decode writes what follows the label, and checks it against zstd's checksum.
func (o *objectFile) decode(out io.Writer) error {
	// The decoder would take a file that was cut off here for an empty one.
	if _, err := o.rest.Peek(1); err != nil && idAt(o.file.Name()) != git.BlobID(idAt(o.file.Name()), nil) {
		return errCorrupt
	}
	decoder, _ := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decoder)
	written := &watchedWriter{Writer: out}
	err := decoder.Reset(o.rest)
	if err == nil {
		_, err = decoder.WriteTo(written)
	}
	if err != nil {
		return cmp.Or(written.err, errCorrupt)
	}
	return nil
}

// watchedWriter remembers its error, to tell it from that of whatever is read.
type watchedWriter struct {
	io.Writer
	err error
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// pieces returns the paths of an object's pieces. One that holds its content itself has none.
func (s *Store) pieces(o *objectFile) ([]string, error) {
	switch o.holds {
	case holdsContent:
		return nil, nil
	case holdsPieces:
		var list bytes.Buffer
		if err := o.decode(&list); err != nil {
			return nil, err
		}
		return s.piecePaths(list.Bytes()), nil
	}
	return nil, errCorrupt
}

// describe returns the path that an object was first copied from, and its pieces, as far as they can be read.
func (s *Store) describe(path string) (source string, pieces []string) {
	o, err := openObject(path)
	if err != nil {
		return "", nil
	}
	defer o.file.Close()
	pieces, _ = s.pieces(o)
	return o.source, pieces
}

func (s *Store) readObject(out io.Writer, path string) error {
	o, err := openObject(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("its copy was " + StoreFull.Reason())
	} else if err != nil {
		return err
	}
	defer o.file.Close()
	if o.holds == holdsContent {
		return o.decode(out)
	}
	pieces, err := s.pieces(o)
	for i := 0; i < len(pieces) && err == nil; i++ {
		err = s.readObject(out, pieces[i])
	}
	return err
}

// Copy writes a version's content from the store. If it fails, what it wrote must be thrown away.
func (s *Store) Copy(out io.Writer, version Version) error {
	digest := git.NewBlobHash(version.ID, version.Size)
	if err := s.readObject(io.MultiWriter(out, digest), s.objectPath(version.ID)); err != nil {
		return err
	} else if hex.EncodeToString(digest.Sum(nil)) != version.ID {
		return errCorrupt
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
	o, err := openObject(path)
	if err != nil {
		return false
	}
	defer o.file.Close()
	if o.holds == holdsContent {
		if o.decode(io.Discard) != nil {
			return false
		}
		s.verified.add(path, signature)
		return true
	}
	pieces, err := s.pieces(o)
	for _, piece := range pieces {
		if !s.isSound(piece) {
			return false
		}
	}
	return err == nil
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
