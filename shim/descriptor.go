package shim

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"guardrails/internal/socket"
)

// firstBuffer is the size that every buffer starts at. Buffers of one size share their pages, and each new page costs a fault.
const firstBuffer = 2 << 10

// dial connects to the daemon, and refuses a socket that another user planted.
func dial(path string) (int, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return -1, err
	}
	if err = unix.SetNonblock(fd, true); err == nil {
		err = unix.Connect(fd, &unix.SockaddrUnix{Name: path})
	}
	if err == nil {
		err = socket.CheckPeer(fd)
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// await blocks until the descriptor is ready for one of the events.
func await(fd int, events int16, deadline time.Time) error {
	for {
		left := time.Until(deadline)
		if left <= 0 {
			return os.ErrDeadlineExceeded
		}
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, int(left/time.Millisecond)+1)
		if ready > 0 || err != nil && !transient(err) {
			return err
		}
	}
}

// readSome returns 0 at the end of the input.
func readSome(fd int, buffer []byte, deadline time.Time) (int, error) {
	for {
		if err := await(fd, unix.POLLIN, deadline); err != nil {
			return 0, err
		}
		if n, err := unix.Read(fd, buffer); !transient(err) {
			return max(n, 0), err
		}
	}
}

// readMore appends what arrives next, and reports whether the input has ended.
func readMore(fd int, data []byte, deadline time.Time) (grown []byte, ended bool, err error) {
	if len(data) == cap(data) {
		// Untouched pages cost nothing, so few large steps beat many copies.
		data = append(make([]byte, 0, min(max(16*len(data), firstBuffer), len(data)+maxPayload)), data...)
	}
	n, err := readSome(fd, data[len(data):cap(data)], deadline)
	return data[:len(data)+n], n == 0, err
}

func writeAll(fd int, data []byte, deadline time.Time) error {
	for len(data) > 0 {
		n, err := unix.Write(fd, data)
		if transient(err) {
			err = await(fd, unix.POLLOUT, deadline)
		}
		if err != nil {
			return err
		}
		data = data[max(n, 0):]
	}
	return nil
}

func transient(err error) bool {
	return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR)
}
