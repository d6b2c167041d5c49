package process

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Parent is 0 if it can't be read.
func Parent(pid int) int {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return int(info.Eproc.Ppid)
}

// Words returns a process's program and arguments, as far as they can be read. Its variables follow them.
func Words(pid int) []string {
	// A count, the program's path, then its arguments and its variables, with NULs between.
	const countSize = 4
	raw, _ := unix.SysctlRaw("kern.procargs2", pid)
	all := strings.FieldsFunc(string(raw[min(countSize, len(raw)):]), func(c rune) bool { return c == 0 })
	return all[min(1, len(all)):]
}

// Variables returns the environment that a process started with, after its Words.
func Variables(pid int) []string { return Words(pid) }

// startOf takes a zombie, or a process on its way to being one, for one that does not exist.
func startOf(pid int) (uint64, error) {
	const zombie, exiting = 5, 0x2000 // SZOMB and P_WEXIT in sys/proc.h
	found, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return 0, err
	} else if len(found) == 0 || found[0].Proc.P_stat == zombie || found[0].Proc.P_flag&exiting != 0 {
		return 0, os.ErrNotExist
	}
	return uint64(found[0].Proc.P_starttime.Nano()), nil
}

// spaceName leaves out the host's name, which changes with the network.
func spaceName() string { return "macOS" }

func awaitExit(id ID) {
	queue, err := unix.Kqueue()
	if err != nil {
		return
	}
	defer unix.Close(queue)
	unix.CloseOnExec(queue)
	exit := []unix.Kevent_t{{Ident: uint64(id.PID), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
	for err = unix.EINTR; errors.Is(err, unix.EINTR) && !id.IsGone(); {
		_, err = unix.Kevent(queue, exit, make([]unix.Kevent_t, 1), nil)
	}
}

func childrenOf(parent int) (children []int) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		if int(all[i].Eproc.Ppid) == parent {
			children = append(children, int(all[i].Proc.P_pid))
		}
	}
	return children
}
