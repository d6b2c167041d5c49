package shim

import (
	"encoding/binary"
	"errors"
	"time"
)

// The two protobuf messages are written by hand: protowire's package reads the
// program's own file when it initialises. Tests hold this to the generated code.

const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

var (
	errBadResponse  = errors.New("malformed response")
	errJudgeLocally = errors.New("the daemon can't see the project")
)

// message is an encoded HookRequest, in two parts so that a large payload isn't copied.
type message struct{ head, payload []byte }

func (r *request) encode(deadline time.Time) message {
	head := make([]byte, 0, firstBuffer)
	for _, variable := range r.environment {
		head = binary.AppendUvarint(append(head, 2<<3|wireBytes), uint64(len(variable)))
		head = append(head, variable...)
	}
	head = binary.AppendUvarint(append(head, 3<<3|wireVarint), uint64(deadline.UnixNano()))
	head = binary.AppendUvarint(append(head, 4<<3|wireVarint), r.cut)
	head = binary.AppendUvarint(append(head, 5<<3|wireBytes), uint64(len(r.agent)))
	head = append(head, r.agent...)
	head = binary.AppendUvarint(append(head, 1<<3|wireBytes), uint64(len(r.payload)))
	return message{head, r.payload}
}

// decodeResponse takes the reply out of a HookResponse, passing over fields that a newer daemon may add.
func decodeResponse(data []byte) (reply []byte, err error) {
	for len(data) > 0 {
		tag, n := binary.Uvarint(data)
		if n <= 0 {
			return nil, errBadResponse
		}
		data = data[n:]
		var value, size uint64
		switch tag & 7 {
		case wireVarint, wireBytes:
			if value, n = binary.Uvarint(data); n <= 0 {
				return nil, errBadResponse
			}
			if data = data[n:]; tag&7 == wireBytes {
				size = value
			}
		case wireFixed64:
			size = 8
		case wireFixed32:
			size = 4
		default:
			return nil, errBadResponse
		}
		switch {
		case size > uint64(len(data)):
			return nil, errBadResponse
		case tag == 1<<3|wireBytes:
			reply = data[:size]
		case tag == 2<<3|wireVarint && value != 0:
			return nil, errJudgeLocally
		}
		data = data[size:]
	}
	return reply, nil
}
