package process

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"guardrails/internal/text/textutil"
)

func read(pid int, name string) (string, error) {
	content, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return string(content), err
}

// Describe returns what can be read of a process. Its parent is 0 if nothing can.
func Describe(pid int) (parent int, words, variables []string) {
	command, _ := read(pid, "cmdline")
	environment, _ := read(pid, "environ")
	return parentOf(pid), strings.Split(command, "\x00"), strings.Split(environment, "\x00")
}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
})

// startOf takes a zombie for a process that does not exist.
func startOf(pid int) (uint64, error) {
	stat, err := read(pid, "stat")
	// The fields are counted from the end of the program's name, which may hold spaces.
	const state, startTicks = 0, 19
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	switch {
	case err != nil && !errors.Is(err, unix.ESRCH):
		return 0, err
	case len(fields) <= startTicks, fields[state] == "Z", fields[state] == "X":
		return 0, os.ErrNotExist
	}
	return textutil.Digest(bootID(), fields[startTicks]), nil
}

// spaceName has the host's name, as several machines may share a home.
func spaceName() string {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return host + " " + namespace
}

// awaitExit returns at once before Linux 5.3.
func awaitExit(id ID) {
	fd, err := unix.PidfdOpen(id.PID, 0)
	if err != nil {
		return
	}
	_ = unix.SetNonblock(fd, true)
	exit := os.NewFile(uintptr(fd), "pidfd")
	defer exit.Close()
	if raw, err := exit.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool { return id.IsGone() })
	}
}

// childrenOf reads every process, as not all kernels have /proc/PID/task/TID/children.
func childrenOf(parent int) (children []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && parentOf(pid) == parent {
			children = append(children, pid)
		}
	}
	return children
}

func parentOf(pid int) int {
	status, _ := read(pid, "status")
	_, rest, _ := strings.Cut(status, "\nPPid:\t")
	number, _, _ := strings.Cut(rest, "\n")
	parent, _ := strconv.Atoi(number)
	return parent
}
