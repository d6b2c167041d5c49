package dirwatch

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

const treeEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE |
	unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK

const zfsMagic = 0x2fc12fc1

// localSystems are the file systems that only this kernel changes. On a network or shared folder, inotify misses what others do.
var localSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, zfsMagic,
	unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC,
}

// Tree tells in which of many folders something has changed. Its methods may be called at the same time.
type Tree struct {
	mu sync.Mutex
	// fd is -1 once it is closed. It is no os.File, as the runtime's poller would wake at every change.
	fd      int
	folders map[int32]string
	events  []byte
}

// NewTree returns a Tree with no folders. Close it after use.
func NewTree() (*Tree, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return &Tree{fd: fd, folders: map[int32]string{}, events: make([]byte, 32<<10)}, nil
}

// Close ends all watches.
func (t *Tree) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fd >= 0 {
		_ = unix.Close(t.fd)
		t.fd, t.folders = -1, nil
	}
}

// Add watches a folder from now on, without those below it. One that has been moved must be added again.
func (t *Tree) Add(dir string) error {
	var system unix.Statfs_t
	if err := unix.Statfs(dir, &system); err != nil {
		return err
	} else if !slices.Contains(localSystems, uint32(system.Type)) {
		return fmt.Errorf("%s is not on a local file system: %w", dir, errors.ErrUnsupported)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	watch, err := unix.InotifyAddWatch(t.fd, dir, treeEvents)
	if err == nil {
		t.folders[int32(watch)] = dir
	}
	return err
}

// Take returns what has changed since it was last called.
func (t *Tree) Take() Changes {
	t.mu.Lock()
	defer t.mu.Unlock()
	changes := Changes{Folders: map[string]bool{}, Replaced: map[string]bool{}}
	for {
		n, err := unix.Read(t.fd, t.events)
		if err != nil {
			changes.Missed = changes.Missed || !errors.Is(err, unix.EAGAIN)
			return changes
		}
		for events := t.events[:n]; len(events) > 0; {
			events = t.note(&changes, events)
		}
	}
}

// note reads the first inotify_event: a watch, a mask, a cookie, a length, and then a padded name. It returns those that follow.
func (t *Tree) note(changes *Changes, events []byte) []byte {
	watch, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
	end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
	name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
	dir, known := t.folders[watch]
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		changes.Missed = true
	case !known:
	case mask&(unix.IN_DELETE_SELF|unix.IN_MOVE_SELF|unix.IN_UNMOUNT|unix.IN_IGNORED) != 0:
		changes.Replaced[dir] = true
	case mask&unix.IN_ISDIR != 0 && len(name) > 0:
		changes.Replaced[dir+"/"+string(name)] = true
	default:
		changes.Folders[dir] = true
	}
	if mask&unix.IN_IGNORED != 0 {
		delete(t.folders, watch)
	}
	return events[end:]
}

// Wait returns when there is something to take, or when the context ends. It uses no CPU meanwhile.
func (t *Tree) Wait(ctx context.Context) error {
	// With a descriptor of its own, the wait is safe from Close.
	t.mu.Lock()
	events, err := unix.FcntlInt(uintptr(t.fd), unix.F_DUPFD_CLOEXEC, 0)
	t.mu.Unlock()
	if err != nil {
		return err
	}
	defer unix.Close(events)
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	defer unix.Close(pipe[0])
	hangUp := sync.OnceFunc(func() { _ = unix.Close(pipe[1]) })
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	const forever = -1
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(events), Events: unix.POLLIN}, {Fd: int32(pipe[0]), Events: unix.POLLIN}}, forever)
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
