package undo

import (
	"strings"

	"golang.org/x/sys/unix"
)

// copyMetadata gives a new file the owner and the extended attributes, such as ACLs, of the one that it replaces, as far as we may.
func copyMetadata(from, to string) {
	var stat unix.Stat_t
	if unix.Lstat(from, &stat) == nil && unix.Lchown(to, int(stat.Uid), int(stat.Gid)) != nil {
		_ = unix.Lchown(to, -1, int(stat.Gid))
	}
	size, _ := unix.Llistxattr(from, nil)
	if size <= 0 {
		return
	}
	const maxSize = 64 << 10
	buffer := make([]byte, maxSize)
	size, _ = unix.Llistxattr(from, buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		// A program's privileges must not pass to other content.
		if size, err := unix.Lgetxattr(from, name, buffer); err == nil && name != "security.capability" {
			_ = unix.Lsetxattr(to, name, buffer[:size], 0)
		}
	}
}
