package undo

import (
	"context"
	"fmt"
	"syscall"

	"guardrails/internal/fs/files"
)

// process is one that uses a file. Its id is not known if it runs in a container or on another machine.
type process struct {
	id   int
	name string
}

func (p process) reason() string {
	who := "another process"
	if p.name != "" {
		who = fmt.Sprintf("%s (process %d)", p.name, p.id)
	} else if p.id > 0 {
		who = fmt.Sprint("process ", p.id)
	}
	return who + " has it open; stop that, and undo again"
}

// usersOf finds the processes that have some files open for writing, or hold a lock on them.
// The lock shows another user's process too. An idle SQLite connection holds one only in WAL mode.
func usersOf(ctx context.Context, names []string) map[string]process {
	if len(names) == 0 {
		return nil
	}
	users := writersOf(ctx, names)
	for _, name := range names {
		if _, known := users[name]; known {
			continue
		}
		if holder, locked := lockHolder(name); locked {
			users[name] = holder
		}
	}
	return users
}

func lockHolder(name string) (holder process, locked bool) {
	file, _, err := files.Open(name)
	if err != nil {
		return process{}, false
	}
	defer file.Close()
	// A write lock on the whole file conflicts with any other.
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	err = syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock)
	return process{id: int(lock.Pid)}, err == nil && lock.Type != syscall.F_UNLCK
}
