package shim

import (
	"encoding/binary"
	"errors"
	"time"
)

const writeBatch = 256 << 10

var errNoVerdict = errors.New("the daemon ended the call without an answer")

// exchange is one unary gRPC call. The response's headers are never decoded:
// a whole message is success, and anything else is not.
type exchange struct {
	fd                 int
	out, in, response  []byte
	unsent             [2][]byte
	connWindow, window int
	initialWindow      int
	greeted            bool
	budget             *deadline
}

// call sends the request without waiting for the server's greeting, which saves a round trip.
func call(fd int, m message, greetBy time.Time, budget *deadline) ([]byte, error) {
	head := appendPrefix(make([]byte, 0, firstBuffer), len(m.head)+len(m.payload))
	x := exchange{
		fd: fd, budget: budget, unsent: [2][]byte{append(head, m.head...), m.payload},
		connWindow: defaultWindow, window: defaultWindow, initialWindow: defaultWindow,
	}
	x.out = appendOpening(make([]byte, 0, max(firstBuffer, 1024+min(len(m.payload), writeBatch))))
	for {
		limit := budget.less(fallbackReserve)
		if !x.greeted {
			limit = greetBy
		}
		if err := x.send(limit); err != nil {
			return nil, err
		}
		err := x.receive(limit)
		if response, whole := cutPrefix(x.response); whole {
			return response, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func (x *exchange) queue(f frame) { x.out = f.appendTo(x.out) }

// send writes as much of the request as flow control allows. Acknowledgements go out only
// with data: once the request is sent they would wake the server for nothing.
func (x *exchange) send(deadline time.Time) error {
	queued := false
	for i := range x.unsent {
		for len(x.unsent[i]) > 0 && min(x.connWindow, x.window) > 0 {
			n := min(len(x.unsent[i]), x.connWindow, x.window, maxFrameSize)
			f := frame{kind: dataFrame, stream: callStream, body: x.unsent[i][:n]}
			if n == len(x.unsent[0])+len(x.unsent[1]) {
				f.flags = endStream
			}
			x.queue(f)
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
		f, rest, err := cutFrame(unread)
		if errors.Is(err, errPartialFrame) {
			x.in = in[:copy(in, rest)]
			return nil
		} else if err != nil {
			return err
		}
		if err := x.handle(f); err != nil {
			return err
		}
		unread = rest
	}
}

func (x *exchange) handle(f frame) error {
	kind, body := f.kind, f.body
	switch {
	case kind == settingsFrame && !f.has(ack):
		x.greeted = true
		for ; len(body) >= 6; body = body[6:] {
			if binary.BigEndian.Uint16(body) == settingInitialWindow {
				initial := int(binary.BigEndian.Uint32(body[2:]))
				x.window, x.initialWindow = x.window+initial-x.initialWindow, initial
			}
		}
		x.queue(frame{kind: settingsFrame, flags: ack})
	case kind == pingFrame && !f.has(ack):
		x.queue(frame{kind: pingFrame, flags: ack, body: body})
	case kind == windowUpdateFrame && len(body) == 4 && f.stream == 0:
		x.connWindow += int(binary.BigEndian.Uint32(body))
	case kind == windowUpdateFrame && len(body) == 4:
		x.window += int(binary.BigEndian.Uint32(body))
	case kind == dataFrame && !f.has(padded):
		x.response = append(x.response, body...)
	case kind == headersFrame && !f.has(endStream):
		x.budget.extend()
	case kind == goAwayFrame && len(body) >= 4 && binary.BigEndian.Uint32(body) > 0:
		// A daemon that is stopping still finishes the streams that it names.
	case kind == dataFrame, kind == resetFrame, kind == goAwayFrame, kind == headersFrame && f.has(endStream):
		return errNoVerdict
	}
	return nil
}
