package pathutil

import (
	"io/fs"
	"math/bits"
	"syscall"
	"time"
)

// ClockSlack is how far a file's times can lag the clock, as the kernel reads it only once a tick.
const ClockSlack = 20 * time.Millisecond

// BornBefore reports whether a file is known to have existed at some time, under any name.
func BornBefore(name string, when time.Time) bool {
	born, _ := birthTime(name)
	return !born.IsZero() && born.Before(when.Add(-ClockSlack))
}

// BornSince reports whether a file is known to have been created since some time.
func BornSince(name string, when time.Time) bool {
	born, exact := birthTime(name)
	return exact && !born.Before(when.Add(-ClockSlack))
}

// Signature changes with any write, replacement or change of mode, even one that sets the file's time back.
// It is never zero. A folder's does not follow what is in it.
func Signature(info fs.FileInfo) uint64 {
	parts := []uint64{uint64(info.Mode())}
	if !info.IsDir() {
		parts = []uint64{parts[0], Inode(info), uint64(info.Size()), uint64(info.ModTime().UnixNano()), uint64(ChangeTime(info).UnixNano())}
	}
	var sum uint64
	for _, part := range parts {
		sum = bits.RotateLeft64((sum^part)*0x9E3779B97F4A7C15, 29)
	}
	return sum | 1
}

// ChangeTime is when a file was last written, renamed or given another mode.
func ChangeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return changeTime(stat)
	}
	return info.ModTime()
}

// IsPlaceholder reports whether a file's content is in a cloud, so that reading it would start a download.
func IsPlaceholder(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && isDataless(stat)
}
