package socket

import (
	"time"

	"golang.org/x/sys/unix"
)

// replaceWait is how long an old daemon has to save its state and exit, and a new one to open its socket.
const replaceWait = time.Second

// Outdated reports whether our guardrailsd was installed after the daemon opened its socket.
//
// Comparing these two times needs no help from the daemon, so it works with every release. It also can't loop:
// after one restart the socket is newer than every installed program, whichever of them was started.
func (d Dirs) Outdated() bool {
	program, err := DaemonProgram()
	var info unix.Stat_t
	if err != nil || unix.Stat(program, &info) != nil {
		return false
	}
	// Archives and package managers keep a file's modification time, but can't keep its change time.
	installed := time.Unix(info.Ctim.Unix())
	opened, exists := d.openedAt()
	// After the clock was set back, a restart would not make the socket the newer one.
	return exists && opened.Before(installed) && installed.Before(time.Now())
}

func (d Dirs) openedAt() (opened time.Time, exists bool) {
	var info unix.Stat_t
	err := unix.Lstat(d.Socket(), &info)
	return time.Unix(info.Mtim.Unix()), err == nil
}

// ReplaceDaemon starts our guardrailsd in the place of an outdated daemon, and waits a moment for its socket.
// The new program ends the old daemon, so one that can't run, or is only half copied, leaves it serving.
func (d Dirs) ReplaceDaemon(deadline time.Time) {
	// The daemon may be gone, or out of reach, as from inside a container.
	if d.DaemonPID() == 0 {
		return
	}
	readyBy := d.StartOnce(time.Now()).Add(replaceWait)
	for time.Now().Before(readyBy) && time.Now().Before(deadline) {
		if _, exists := d.openedAt(); exists && !d.Outdated() {
			return
		}
		time.Sleep(2 * time.Millisecond)
	}
}
