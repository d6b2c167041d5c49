package process

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"guardrails/internal/fs/files"
	"guardrails/internal/text/textutil"
)

func read(pid int, name string) (string, error) {
	const maxSize = 8 << 20
	content, err := files.Read("/proc/"+strconv.Itoa(pid)+"/"+name, maxSize)
	return string(content), err
}

// Words returns a process's program and arguments, as far as they can be read.
func Words(pid int) []string {
	command, _ := read(pid, "cmdline")
	return strings.Split(command, "\x00")
}

// Variables returns the environment that a process started with, as far as it can be read.
func Variables(pid int) []string {
	environment, _ := read(pid, "environ")
	return strings.Split(environment, "\x00")
}

// The fields of /proc/PID/stat are counted from the end of the program's name, which may hold spaces.
const stateField, parentField, startField = 0, 1, 19

func statOf(pid int) (fields []string, err error) {
	stat, err := read(pid, "stat")
	return strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]), err
}

// Parent is 0 if it can't be read.
func Parent(pid int) (parent int) {
	if fields, _ := statOf(pid); len(fields) > parentField {
		parent, _ = strconv.Atoi(fields[parentField])
	}
	return parent
}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
})

// startOf takes a zombie for a process that does not exist.
func startOf(pid int) (uint64, error) {
	fields, err := statOf(pid)
	switch {
	case err != nil && !errors.Is(err, unix.ESRCH):
		return 0, err
	case len(fields) <= startField, fields[stateField] == "Z", fields[stateField] == "X":
		return 0, os.ErrNotExist
	}
	return textutil.Digest(bootID(), fields[startField]), nil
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
		if pid, err := strconv.Atoi(entry.Name()); err == nil && Parent(pid) == parent {
			children = append(children, pid)
		}
	}
	return children
}
