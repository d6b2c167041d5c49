package hookwire

import (
	"bytes"
	"encoding/binary"
)

const (
	preface    = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	hookMethod = "/guardrails.v1.GuardrailsService/Hook"
	// receiveWindow is larger than any reply, so it never has to be topped up.
	receiveWindow = 1 << 30
	// prefixSize covers a gRPC message's compression flag and length.
	prefixSize = 5
	// internalError is HTTP/2's code, which a gRPC client reports as Internal.
	internalError = 2
	// headerRoom is enough for the frames and headers around a message, in either direction.
	headerRoom = 256
)

// MaxFirstWrite is the most that a client can send before the server's greeting.
const MaxFirstWrite = headerRoom + DefaultWindow + 8*frameHeaderSize

// AppendOpening adds all that comes before the request's message. These bytes are the same in every release,
// which is how the daemon knows a shim.
func AppendOpening(out []byte) []byte {
	setting := [6]byte{0, SettingInitialWindow}
	window := setting[2:]
	binary.BigEndian.PutUint32(window, receiveWindow)
	out = append(out, preface...)
	out = Frame{Kind: Settings, Body: setting[:]}.AppendTo(out)
	out = Frame{Kind: WindowUpdate, Body: window}.AppendTo(out)
	return appendHeaders(out, 0,
		header{":method", "POST"}, header{":scheme", "http"}, header{":path", hookMethod}, header{":authority", "localhost"},
		contentType, header{"te", "trailers"},
	)
}

type header struct{ name, value string }

var contentType = header{"content-type", "application/grpc"}

// appendHeaders writes HPACK literals (RFC 7541, 6.2.2), which need no table and no Huffman code.
func appendHeaders(out []byte, flags byte, headers ...header) []byte {
	block := make([]byte, 0, headerRoom)
	for _, h := range headers {
		block = append(block, 0, byte(len(h.name)))
		block = append(block, h.name...)
		block = append(block, byte(len(h.value)))
		block = append(block, h.value...)
	}
	return Frame{Kind: Headers, Flags: flags | EndHeaders, Stream: CallStream, Body: block}.AppendTo(out)
}

// AppendPrefix adds what gRPC puts before an uncompressed message.
func AppendPrefix(out []byte, messageSize int) []byte {
	return binary.BigEndian.AppendUint32(append(out, 0), uint32(messageSize))
}

// Message takes the prefix off a stream's data, if that is exactly one uncompressed message.
func Message(data []byte) (message []byte, whole bool) {
	if len(data) < prefixSize || data[0] != 0 {
		return nil, false
	}
	message = data[prefixSize:]
	return message, len(message) == int(binary.BigEndian.Uint32(data[1:]))
}

// WholeCall returns a copy of the request's message, if the data is a shim's opening and all of its request.
func WholeCall(data []byte) (message []byte, whole bool) {
	rest, fromShim := bytes.CutPrefix(data, AppendOpening(make([]byte, 0, headerRoom)))
	if !fromShim {
		return nil, false
	}
	stream := make([]byte, 0, len(rest))
	for {
		frame, next, err := CutFrame(rest)
		if err != nil || frame.Kind != Data || frame.Stream != CallStream || frame.Has(Padded) {
			return nil, false
		}
		stream = append(stream, frame.Body...)
		if frame.Has(EndStream) {
			return Message(stream)
		}
		rest = next
	}
}

// Greeting is a server's first words: its settings, and that it has taken the client's.
func Greeting() []byte {
	out := Frame{Kind: Settings}.AppendTo(make([]byte, 0, 2*frameHeaderSize))
	return Frame{Kind: Settings, Flags: Ack}.AppendTo(out)
}

// Answer ends a call with a response's message.
func Answer(message []byte) []byte {
	out := make([]byte, 0, headerRoom+len(message))
	out = appendHeaders(out, 0, header{":status", "200"}, contentType)
	for unsent := append(AppendPrefix(nil, len(message)), message...); len(unsent) > 0; {
		size := min(len(unsent), MaxFrameSize)
		out = Frame{Kind: Data, Stream: CallStream, Body: unsent[:size]}.AppendTo(out)
		unsent = unsent[size:]
	}
	return appendHeaders(out, EndStream, header{"grpc-status", "0"})
}

// Failure ends a call with no response.
func Failure() []byte {
	return Frame{Kind: Reset, Stream: CallStream, Body: binary.BigEndian.AppendUint32(nil, internalError)}.AppendTo(nil)
}
