package project

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// Closing an ordinary descriptor of a file drops the process's record locks on it, and an agent can name the daemon's lock file.
func TestRealKeepsARecordLock(t *testing.T) {
	file, err := os.Create(followLinks(t.TempDir()) + "/daemon.lock")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		t.Fatal(err)
	}
	Machine{}.Real(file.Name())
	// This kind of lock conflicts with the process's own record locks.
	conflict := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &conflict); err != nil || conflict.Type == unix.F_UNLCK {
		t.Errorf("the lock is gone: %v", err)
	}
}
