package socket

import (
	"errors"
	"os"
	"syscall"
)

// ErrOtherUser means that the other end of a connection is not this user.
var ErrOtherUser = errors.New("the other end of the socket belongs to another user")

// CheckPeer asks the kernel who is at the other end of a connected socket.
func CheckPeer(fd int) error {
	uid, err := peerUID(fd)
	if err == nil && uid != os.Getuid() {
		return ErrOtherUser
	}
	return err
}

// CheckConn is CheckPeer for a connection of package net.
func CheckConn(conn syscall.Conn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peerErr error
	if err := raw.Control(func(fd uintptr) { peerErr = CheckPeer(int(fd)) }); err != nil {
		return err
	}
	return peerErr
}

// PeerPID is the process at the other end of a connection, or 0.
func PeerPID(conn syscall.Conn) (pid int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { pid = peerPID(int(fd)) })
	}
	return pid
}
