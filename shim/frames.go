package shim

import (
	"encoding/binary"
	"errors"
)

// This file has the part of gRPC over HTTP/2 (RFC 9113) that a hook needs: one unary call on a new connection.

// Kinds of frame.
const (
	dataFrame         = 0
	headersFrame      = 1
	resetFrame        = 3
	settingsFrame     = 4
	pingFrame         = 6
	goAwayFrame       = 7
	windowUpdateFrame = 8
)

// flags of frames.
const (
	endStream  = 1
	ack        = 1
	endHeaders = 4
	padded     = 8
)

const (
	// callStream is the stream of a connection's first call.
	callStream = 1
	// maxFrameSize is the largest body of a frame.
	maxFrameSize = 16 << 10
	// defaultWindow is how much data may be sent before the other side has spoken.
	defaultWindow = 1<<16 - 1
	// settingInitialWindow is the id of the setting that changes a stream's window.
	settingInitialWindow = 4

	// receiveWindow is larger than any reply, so it never has to be topped up.
	receiveWindow = 1 << 30
	// prefixSize covers a gRPC message's compression flag and length.
	prefixSize = 5

	frameHeaderSize = 9
	preface         = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	hookMethod      = "/guardrails.v1.GuardrailsService/Hook"
)

// The errors of cutFrame.
var (
	errPartialFrame  = errors.New("the rest of the frame has not arrived")
	errFrameTooLarge = errors.New("the frame is larger than HTTP/2 allows")
)

// frame is one HTTP/2 frame.
type frame struct {
	kind, flags byte
	stream      uint32
	body        []byte
}

func (f frame) has(flag byte) bool { return f.flags&flag != 0 }

func (f frame) appendTo(out []byte) []byte {
	size := len(f.body)
	out = append(out, byte(size>>16), byte(size>>8), byte(size), f.kind, f.flags)
	out = binary.BigEndian.AppendUint32(out, f.stream)
	return append(out, f.body...)
}

// cutFrame decodes the first frame of some data, whose memory the frame shares.
func cutFrame(data []byte) (first frame, rest []byte, err error) {
	if len(data) < frameHeaderSize {
		return first, data, errPartialFrame
	}
	size := int(binary.BigEndian.Uint32(data) >> 8)
	if size > maxFrameSize {
		return first, data, errFrameTooLarge
	}
	end := frameHeaderSize + size
	if len(data) < end {
		return first, data, errPartialFrame
	}
	first = frame{kind: data[3], flags: data[4], stream: binary.BigEndian.Uint32(data[5:]), body: data[frameHeaderSize:end]}
	return first, data[end:], nil
}

// appendOpening adds all that comes before the request's message.
func appendOpening(out []byte) []byte {
	setting := [6]byte{0, settingInitialWindow}
	window := setting[2:]
	binary.BigEndian.PutUint32(window, receiveWindow)
	out = append(out, preface...)
	out = frame{kind: settingsFrame, body: setting[:]}.appendTo(out)
	out = frame{kind: windowUpdateFrame, body: window}.appendTo(out)

	// The headers are HPACK literals (RFC 7541, 6.2.2), which need no table and no Huffman code.
	block := make([]byte, 0, 256)
	for _, header := range [...]struct{ name, value string }{
		{":method", "POST"}, {":scheme", "http"}, {":path", hookMethod}, {":authority", "localhost"},
		{"content-type", "application/grpc"}, {"te", "trailers"},
	} {
		block = append(block, 0, byte(len(header.name)))
		block = append(block, header.name...)
		block = append(block, byte(len(header.value)))
		block = append(block, header.value...)
	}
	return frame{kind: headersFrame, flags: endHeaders, stream: callStream, body: block}.appendTo(out)
}

// appendPrefix adds what gRPC puts before an uncompressed message.
func appendPrefix(out []byte, messageSize int) []byte {
	return binary.BigEndian.AppendUint32(append(out, 0), uint32(messageSize))
}

// cutPrefix takes the prefix off a stream's data, if that is exactly one uncompressed message.
func cutPrefix(data []byte) (message []byte, whole bool) {
	if len(data) < prefixSize || data[0] != 0 {
		return nil, false
	}
	message = data[prefixSize:]
	return message, len(message) == int(binary.BigEndian.Uint32(data[1:]))
}
