package secrets

import (
	"iter"
	"slices"
	"strings"
)

const (
	// maxWindow is the most bytes that a finder hashes at one position.
	maxWindow = 4
	hashBits  = 19
)

// finder looks for many literal texts in one pass. It hashes a window of bytes at every stride-th position,
// and the stride is short enough for one window to fall wholly within each literal.
type finder struct {
	stride int
	// windowMask keeps the bytes of the window, out of the four that are read.
	windowMask uint32
	// filter has a bit for each hash, and rules out nearly every position faster than the map could.
	filter  [1 << hashBits / 64]uint64
	needles map[uint32][]needle
}

// needle is a literal, filed under one of its windows.
type needle struct {
	text string
	// owner is the index of the pattern or value that it belongs to.
	owner int
	// partial says that one more base64 digit follows, which holds a value's last bits.
	partial bool
	// lead is how far into the text the window lies.
	lead int
}

// newFinder returns a finder for literals of at least minLength bytes. The longer they are, the faster it is.
func newFinder(minLength int) *finder {
	window := min(minLength, maxWindow)
	return &finder{stride: minLength - window + 1, windowMask: 1<<(8*window) - 1, needles: map[uint32][]needle{}}
}

// hash digests the window that a text of at least four bytes starts with.
func (f *finder) hash(text string) uint32 {
	_ = text[maxWindow-1]
	bytes := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	return (bytes & f.windowMask) * 2654435761 >> (32 - hashBits)
}

func (f *finder) add(n needle) {
	for n.lead = 0; n.lead < f.stride; n.lead++ {
		key := f.hash(n.text[n.lead:min(n.lead+maxWindow, len(n.text))] + "\x00")
		if !slices.ContainsFunc(f.needles[key], func(other needle) bool { return other.text == n.text && other.lead == n.lead }) {
			f.filter[key/64] |= 1 << (key % 64)
			f.needles[key] = append(f.needles[key], n)
		}
	}
}

// all yields each literal in a text, with its start. With a stride of one they come by their start, and then as they were added.
func (f *finder) all(text string) iter.Seq2[int, needle] {
	return func(yield func(int, needle) bool) {
		for i := f.next(text, 0); i < len(text); i = f.next(text, i+f.stride) {
			for _, n := range f.needles[f.hash(text[i:])] {
				start := i - n.lead
				if start >= 0 && strings.HasPrefix(text[start:], n.text) && !yield(start, n) {
					return
				}
			}
		}
	}
}

// next returns the first position from i on that passes the filter, or the text's length.
func (f *finder) next(text string, i int) int {
	for ; i+maxWindow <= len(text); i += f.stride {
		if key := f.hash(text[i : i+maxWindow]); f.filter[key/64]&(1<<(key%64)) != 0 {
			return i
		}
	}
	return len(text)
}
