package dirwatch

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

const zfsMagic = 0x2fc12fc1

// localSystems are the file systems that only this kernel changes. On a network or shared folder, inotify misses what others do.
var localSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, zfsMagic,
	unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC,
}

// Watch is a set of folders. It is not safe for concurrent use.
type Watch struct {
	// fd is no os.File, as the runtime's poller would wake at every change.
	fd     int
	events []byte
}

// New returns an empty Watch. The garbage collector closes it, which takes the kernel several milliseconds.
func New() (*Watch, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	w := &Watch{fd: fd, events: make([]byte, 4<<10)}
	runtime.AddCleanup(w, func(fd int) { _ = unix.Close(fd) }, fd)
	return w, nil
}

// Add watches a folder from now on, without those below it. Adding one twice does no harm.
func (w *Watch) Add(dir string) error {
	defer runtime.KeepAlive(w)
	if err := checkLocal(dir); err != nil {
		return err
	}
	_, err := unix.InotifyAddWatch(w.fd, dir, unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE|unix.IN_ONLYDIR)
	return err
}

// Changed reports whether a change that matters may have happened since it was last called.
func (w *Watch) Changed(matters Filter) bool {
	defer runtime.KeepAlive(w)
	changed := false
	for {
		n, err := unix.Read(w.fd, w.events)
		if err != nil {
			return changed || !errors.Is(err, unix.EAGAIN)
		}
		eachEvent(w.events[:n], func(_ int32, mask uint32, name []byte) {
			// An event with no name says that the queue overflowed, or that a watched folder is gone.
			changed = changed || len(name) == 0 || matters(string(name), mask&unix.IN_ISDIR != 0)
		})
	}
}

func checkLocal(dir string) error {
	var system unix.Statfs_t
	if err := unix.Statfs(dir, &system); err != nil {
		return err
	}
	if !slices.Contains(localSystems, uint32(system.Type)) {
		return fmt.Errorf("%s is not on a local file system: %w", dir, errors.ErrUnsupported)
	}
	return nil
}
