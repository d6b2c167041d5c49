package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// LockMode says who else may hold a lock at the same time.
type LockMode int

// The modes of a lock.
const (
	Shared    LockMode = syscall.LOCK_SH
	Exclusive LockMode = syscall.LOCK_EX
)

// Lock locks a file or a folder against other processes and goroutines. The holder may be a suspended process,
// so the wait ends with the context. A file system that has no such locks grants them all.
func Lock(ctx context.Context, path string, mode LockMode) (unlock func(), err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		err := syscall.Flock(int(file.Fd()), int(mode)|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return func() {
				// A child that is being started may hold the descriptor for a moment after it is closed.
				_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
				_ = file.Close()
			}, nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			_ = file.Close()
			return nil, fmt.Errorf("another process holds the lock on %s: %w", path, ctx.Err())
		}
	}
}
