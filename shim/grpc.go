package shim

import (
	"encoding/binary"
	"errors"
	"time"

	"guardrails/shim/hookwire"
)

const writeBatch = 256 << 10

var errNoVerdict = errors.New("the daemon ended the call without an answer")

// exchange is one unary gRPC call. The response's headers are never decoded: a whole message is success, and anything else is not.
type exchange struct {
	fd                 int
	out, in, response  []byte
	unsent             [2][]byte
	connWindow, window int
	initialWindow      int
	greeted            bool
}

// call sends the request without waiting for the server's greeting, which saves a round trip.
func call(fd int, m message, greetBy, deadline time.Time) ([]byte, error) {
	head := hookwire.AppendPrefix(make([]byte, 0, firstBuffer), len(m.head)+len(m.payload))
	x := exchange{
		fd: fd, unsent: [2][]byte{append(head, m.head...), m.payload},
		connWindow: hookwire.DefaultWindow, window: hookwire.DefaultWindow, initialWindow: hookwire.DefaultWindow,
	}
	x.out = hookwire.AppendOpening(make([]byte, 0, max(firstBuffer, 1024+min(len(m.payload), writeBatch))))
	for {
		limit := deadline
		if !x.greeted {
			limit = greetBy
		}
		if err := x.send(limit); err != nil {
			return nil, err
		}
		err := x.receive(limit)
		if response, whole := hookwire.Message(x.response); whole {
			return response, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func (x *exchange) queue(frame hookwire.Frame) { x.out = frame.AppendTo(x.out) }

// send writes as much of the request as flow control allows. Acknowledgements go out only
// with data: once the request is sent they would wake the server for nothing.
func (x *exchange) send(deadline time.Time) error {
	queued := false
	for i := range x.unsent {
		for len(x.unsent[i]) > 0 && min(x.connWindow, x.window) > 0 {
			n := min(len(x.unsent[i]), x.connWindow, x.window, hookwire.MaxFrameSize)
			frame := hookwire.Frame{Kind: hookwire.Data, Stream: hookwire.CallStream, Body: x.unsent[i][:n]}
			if n == len(x.unsent[0])+len(x.unsent[1]) {
				frame.Flags = hookwire.EndStream
			}
			x.queue(frame)
			queued = true
			x.unsent[i], x.connWindow, x.window = x.unsent[i][n:], x.connWindow-n, x.window-n
			if len(x.out) >= writeBatch {
				if err := x.flush(deadline); err != nil {
					return err
				}
			}
		}
	}
	if !queued {
		return nil
	}
	return x.flush(deadline)
}

func (x *exchange) flush(deadline time.Time) error {
	err := writeAll(x.fd, x.out, deadline)
	x.out = x.out[:0]
	return err
}

// receive reads once, and handles every whole frame.
func (x *exchange) receive(deadline time.Time) error {
	in, ended, err := readMore(x.fd, x.in, deadline)
	if err != nil {
		return err
	} else if ended {
		return errNoVerdict
	}
	for unread := in; ; {
		frame, rest, err := hookwire.CutFrame(unread)
		if errors.Is(err, hookwire.ErrPartialFrame) {
			x.in = in[:copy(in, rest)]
			return nil
		} else if err != nil {
			return err
		}
		if err := x.handle(frame); err != nil {
			return err
		}
		unread = rest
	}
}

func (x *exchange) handle(frame hookwire.Frame) error {
	kind, body := frame.Kind, frame.Body
	switch {
	case kind == hookwire.Settings && !frame.Has(hookwire.Ack):
		x.greeted = true
		for ; len(body) >= 6; body = body[6:] {
			if binary.BigEndian.Uint16(body) == hookwire.SettingInitialWindow {
				initial := int(binary.BigEndian.Uint32(body[2:]))
				x.window, x.initialWindow = x.window+initial-x.initialWindow, initial
			}
		}
		x.queue(hookwire.Frame{Kind: hookwire.Settings, Flags: hookwire.Ack})
	case kind == hookwire.Ping && !frame.Has(hookwire.Ack):
		x.queue(hookwire.Frame{Kind: hookwire.Ping, Flags: hookwire.Ack, Body: body})
	case kind == hookwire.WindowUpdate && len(body) == 4 && frame.Stream == 0:
		x.connWindow += int(binary.BigEndian.Uint32(body))
	case kind == hookwire.WindowUpdate && len(body) == 4:
		x.window += int(binary.BigEndian.Uint32(body))
	case kind == hookwire.Data && !frame.Has(hookwire.Padded):
		x.response = append(x.response, body...)
	case kind == hookwire.GoAway && len(body) >= 4 && binary.BigEndian.Uint32(body) > 0:
		// A daemon that is stopping still finishes the streams that it names.
	case kind == hookwire.Data, kind == hookwire.Reset, kind == hookwire.GoAway, kind == hookwire.Headers && frame.Has(hookwire.EndStream):
		return errNoVerdict
	}
	return nil
}
