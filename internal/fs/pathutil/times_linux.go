package pathutil

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// birthTime is zero if it can't be read. On a file system that keeps none it is the time of the last write, and not exact.
func birthTime(name string) (born time.Time, exact bool) {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME|unix.STATX_MTIME, &stat) != nil {
		return time.Time{}, false
	}
	if stat.Mask&unix.STATX_BTIME == 0 {
		return time.Unix(stat.Mtime.Sec, int64(stat.Mtime.Nsec)), false
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)), true
}

func changeTime(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Ctim.Unix()) }

func isDataless(*syscall.Stat_t) bool { return false }
