package checkpoint

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/restic/chunker"
)

// A file larger than smallFile is cut where its content says so. An append or an insertion then changes only the pieces near it.
// Each piece is stored like an object, under its SHA-256. The file's own object lists them.
const (
	smallFile = 1 << 20
	minPiece  = 256 << 10
	// pieceBits makes a piece 2^18 bytes longer than minPiece, on average.
	pieceBits = 18
	// polynomial is irreducible. Another would cut files elsewhere, and so share no pieces with those that are stored.
	polynomial chunker.Pol = 0x3DA3358B4DC173
)

func (s *Store) piecePaths(list []byte) []string {
	var paths []string
	for sum := range slices.Chunk(list, sha256.Size) {
		paths = append(paths, s.pathIn(piecesDir, hex.EncodeToString(sum)))
	}
	return paths
}

// objectWriter stores what is written to it. Finish makes that an object.
type objectWriter struct {
	store  *Store
	source string
	// pending is all of a small file, or the start of a large file's next piece.
	pending []byte
	// cutter is nil while the file is small.
	cutter *chunker.BaseChunker
	list   []byte
}

func (s *Store) newObject(source string, expectedSize int64) *objectWriter {
	return &objectWriter{store: s, source: source, pending: make([]byte, 0, min(expectedSize, smallFile))}
}

func (w *objectWriter) Write(data []byte) (int, error) {
	length := len(data)
	if w.cutter == nil {
		w.pending = append(w.pending, data...)
		if len(w.pending) <= smallFile {
			return length, nil
		}
		w.cutter = chunker.NewBase(polynomial, chunker.WithBaseBoundaries(minPiece, smallFile), chunker.WithBaseAverageBits(pieceBits))
		data, w.pending = w.pending, nil
	}
	for {
		cut := w.cutter.NextSplitPoint(data)
		if cut < 0 {
			w.pending = append(w.pending, data...)
			return length, nil
		}
		w.pending, data = append(w.pending, data[:cut]...), data[cut:]
		if err := w.endPiece(); err != nil {
			return 0, err
		}
	}
}

func (w *objectWriter) endPiece() error {
	piece := w.pending
	sum := sha256.Sum256(piece)
	w.list, w.pending = append(w.list, sum[:]...), piece[:0]
	return w.store.putObject(w.store.piecePaths(sum[:])[0], w.source, holdsContent, piece)
}

// finish leaves a sound object with some id in the store.
func (w *objectWriter) finish(id string) error {
	if w.cutter == nil {
		return w.store.putObject(w.store.objectPath(id), w.source, holdsContent, w.pending)
	}
	if len(w.pending) > 0 {
		if err := w.endPiece(); err != nil {
			return err
		}
	}
	return w.store.putObject(w.store.objectPath(id), w.source, holdsPieces, w.list)
}
