// Package hookwire is the part of gRPC over HTTP/2 (RFC 9113) that a hook needs: one unary call on a fresh connection.
// The shim links it, so it imports nothing that is slow to initialise.
package hookwire

import (
	"encoding/binary"
	"errors"
)

// Kinds of frame.
const (
	Data         = 0
	Headers      = 1
	Reset        = 3
	Settings     = 4
	Ping         = 6
	GoAway       = 7
	WindowUpdate = 8
)

// Flags of frames.
const (
	EndStream  = 1
	Ack        = 1
	EndHeaders = 4
	Padded     = 8
)

const (
	// CallStream is the stream of a connection's first call.
	CallStream = 1
	// MaxFrameSize is the largest body of a frame.
	MaxFrameSize = 16 << 10
	// DefaultWindow is how much data may be sent before the other side has spoken.
	DefaultWindow = 1<<16 - 1
	// SettingInitialWindow is the id of the setting that changes a stream's window.
	SettingInitialWindow = 4

	frameHeaderSize = 9
)

// The errors of CutFrame.
var (
	ErrPartialFrame  = errors.New("the rest of the frame has not arrived")
	ErrFrameTooLarge = errors.New("the frame is larger than HTTP/2 allows")
)

// Frame is one HTTP/2 frame.
type Frame struct {
	Kind, Flags byte
	Stream      uint32
	Body        []byte
}

// Has reports whether a flag is set.
func (f Frame) Has(flag byte) bool { return f.Flags&flag != 0 }

// AppendTo encodes the frame.
func (f Frame) AppendTo(out []byte) []byte {
	size := len(f.Body)
	out = append(out, byte(size>>16), byte(size>>8), byte(size), f.Kind, f.Flags)
	out = binary.BigEndian.AppendUint32(out, f.Stream)
	return append(out, f.Body...)
}

// CutFrame decodes the first frame of some data, whose memory the frame shares.
func CutFrame(data []byte) (frame Frame, rest []byte, err error) {
	if len(data) < frameHeaderSize {
		return frame, data, ErrPartialFrame
	}
	size := int(binary.BigEndian.Uint32(data) >> 8)
	if size > MaxFrameSize {
		return frame, data, ErrFrameTooLarge
	}
	end := frameHeaderSize + size
	if len(data) < end {
		return frame, data, ErrPartialFrame
	}
	frame = Frame{Kind: data[3], Flags: data[4], Stream: binary.BigEndian.Uint32(data[5:]), Body: data[frameHeaderSize:end]}
	return frame, data[end:], nil
}
