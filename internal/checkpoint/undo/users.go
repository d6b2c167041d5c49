package undo

import (
	"context"
	"fmt"
	"syscall"

	"guardrails/internal/checkpoint"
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

// holdOpenFiles leaves alone what a process is writing to. It would go on writing to the file that was replaced,
// and in a database that corrupts the new one. Force overrides this for other files only.
func (p *planner) holdOpenFiles() {
	changing := map[checkpoint.Name]bool{}
	for _, step := range p.steps {
		// A database that a process is using is often newer too, and the process is the thing to tell of.
		if step.database && (step.changes() || step.Action == Newer) {
			changing[step.unit] = true
		}
	}
	var names []string
	for name, step := range p.steps {
		if step.found.Kind == checkpoint.File && (changing[step.unit] || step.changes() && !p.Force) {
			names = append(names, name)
		}
	}
	inUse := map[checkpoint.Name]process{}
	for name, user := range usersOf(p.ctx, names) {
		step := p.steps[name]
		step.hold(Blocked, user.reason())
		if step.database {
			inUse[step.unit] = user
		}
	}
	for _, step := range p.steps {
		if user, ok := inUse[step.unit]; ok && (step.changes() || step.Action == Newer) {
			step.hold(Blocked, user.reason())
		}
	}
}
