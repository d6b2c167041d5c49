package hookwire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

func TestTheOpeningIsThatOfReleasedShims(t *testing.T) {
	const released = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" +
		"\x00\x00\x06\x04\x00\x00\x00\x00\x00\x00\x04\x40\x00\x00\x00" +
		"\x00\x00\x04\x08\x00\x00\x00\x00\x00\x40\x00\x00\x00" +
		"\x00\x00\x8b\x01\x04\x00\x00\x00\x01\x00\x07:method\x04POST\x00\x07:scheme\x04http" +
		"\x00\x05:path\x25/guardrails.v1.GuardrailsService/Hook\x00\x0a:authority\x09localhost" +
		"\x00\x0ccontent-type\x10application/grpc\x00\x02te\x08trailers"
	if got := string(AppendOpening(nil)); got != released {
		t.Errorf("got %q", got)
	}
}

// callWith is a shim's first write, with its data in frames of the largest size.
func callWith(data []byte) []byte {
	out := AppendOpening(nil)
	for ; len(data) > MaxFrameSize; data = data[MaxFrameSize:] {
		out = Frame{Kind: Data, Stream: CallStream, Body: data[:MaxFrameSize]}.AppendTo(out)
	}
	return Frame{Kind: Data, Flags: EndStream, Stream: CallStream, Body: data}.AppendTo(out)
}

func TestOnlyAWholeCallIsTaken(t *testing.T) {
	for _, size := range []int{0, 1, MaxFrameSize, DefaultWindow - prefixSize} {
		want := bytes.Repeat([]byte{'x'}, size)
		call := callWith(append(AppendPrefix(nil, size), want...))
		if got, whole := WholeCall(call); !whole || !bytes.Equal(got, want) || len(call) > MaxFirstWrite {
			t.Errorf("a message of %d bytes in a write of %d: got %d, %v", size, len(call), len(got), whole)
		}
		for end := len(call) - 1; end >= 0; end -= 1 + size/100 {
			if _, whole := WholeCall(call[:end]); whole {
				t.Fatalf("took %d bytes of %d for a whole call", end, len(call))
			}
		}
	}
	message := append(AppendPrefix(nil, 2), "{}"...)
	for name, call := range map[string][]byte{
		"another method": bytes.Replace(callWith(message), []byte("/Hook"), []byte("/Look"), 1),
		"compressed":     callWith(append([]byte{1}, message[1:]...)),
		"two messages":   callWith(slices.Concat(message, message)),
		"another stream": Frame{Kind: Data, Flags: EndStream, Stream: 3, Body: message}.AppendTo(AppendOpening(nil)),
		"padded":         Frame{Kind: Data, Flags: EndStream | Padded, Stream: CallStream, Body: message}.AppendTo(AppendOpening(nil)),
	} {
		if _, whole := WholeCall(call); whole {
			t.Errorf("%s: taken", name)
		}
	}
}

func stockReader(data []byte) *http2.Framer {
	framer := http2.NewFramer(nil, bytes.NewReader(data))
	framer.SetMaxReadFrameSize(MaxFrameSize)
	framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	return framer
}

func TestTheStockFramerReadsAnAnswer(t *testing.T) {
	for _, size := range []int{0, MaxFrameSize - prefixSize, 5 * MaxFrameSize} {
		want := bytes.Repeat([]byte{'x'}, size)
		framer := stockReader(slices.Concat(Greeting(), Answer(want)))
		var headers []string
		var data []byte
		ended := false
		for {
			frame, err := framer.ReadFrame()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil || ended {
				t.Fatalf("got %v, %v", frame, err)
			}
			switch frame := frame.(type) {
			case *http2.MetaHeadersFrame:
				ended = frame.StreamEnded()
				for _, field := range frame.Fields {
					headers = append(headers, field.Name+"="+field.Value)
				}
			case *http2.DataFrame:
				data = append(data, frame.Data()...)
			}
		}
		if got, whole := Message(data); !whole || !bytes.Equal(got, want) || !ended {
			t.Errorf("got %d bytes of %d; ended: %v", len(got), size, ended)
		}
		if !slices.Equal(headers, []string{":status=200", "content-type=application/grpc", "grpc-status=0"}) {
			t.Errorf("got %v", headers)
		}
	}
}

func TestTheStockFramerReadsAFailure(t *testing.T) {
	frame, err := stockReader(Failure()).ReadFrame()
	if reset, ok := frame.(*http2.RSTStreamFrame); !ok || reset.ErrCode != http2.ErrCodeInternal {
		t.Errorf("got %v, %v", frame, err)
	}
}

func TestAnotherProtocolIsNoFrame(t *testing.T) {
	if _, _, err := CutFrame([]byte("HTTP/1.1 400 Bad Request\r\n")); !errors.Is(err, ErrFrameTooLarge) {
		t.Errorf("got %v", err)
	}
}
