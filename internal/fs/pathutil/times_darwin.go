package pathutil

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func birthTime(name string) (born time.Time, exact bool) {
	var stat unix.Stat_t
	if unix.Lstat(name, &stat) != nil {
		return time.Time{}, false
	}
	return time.Unix(stat.Btim.Unix()), true
}

func changeTime(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Ctimespec.Unix()) }

func isDataless(stat *syscall.Stat_t) bool { return stat.Flags&unix.SF_DATALESS != 0 }
