package undo

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func renameExclusive(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// writersOf goes through the descriptors of the processes that we may look at.
func writersOf(_ context.Context, names []string) map[string]process {
	// A process in a container knows a file by another path, so only the last part is compared, and then the inode.
	byBase := map[string][]string{}
	for _, name := range names {
		byBase[path.Base(name)] = append(byBase[path.Base(name)], name)
	}
	writers := map[string]process{}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		for _, name := range byBase[path.Base(target)] {
			if writesTo(descriptor, name) {
				folder := path.Dir(path.Dir(descriptor))
				id, _ := strconv.Atoi(path.Base(folder))
				program, _ := os.ReadFile(folder + "/comm")
				writers[name] = process{id, strings.TrimSpace(string(program))}
			}
		}
	}
	return writers
}

func writesTo(descriptor, name string) bool {
	// The link's own mode says how the file was opened.
	link, err := os.Lstat(descriptor)
	if err != nil || link.Mode()&0o200 == 0 {
		return false
	}
	opened, openedErr := os.Stat(descriptor)
	file, fileErr := os.Lstat(name)
	return openedErr == nil && fileErr == nil && os.SameFile(opened, file)
}
