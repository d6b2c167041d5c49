package project

import (
	"errors"

	"golang.org/x/sys/unix"
)

// surelyHasNoLink has the kernel look for a symlink in as much of an absolute path as exists, in one call.
// O_PATH does not really open the file, so it is safe for a device, a pipe and a file that we have locked.
func surelyHasNoLink(path string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return errors.Is(err, unix.ENOENT)
	}
	_ = unix.Close(fd)
	return true
}
