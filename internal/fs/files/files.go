// Package files reads and writes files with the care that a long-lived guard needs.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

// maxText bounds a settings file.
const maxText = 4 << 20

// Disk is a file system that can be looked at and read. Tests and replay bring their own. Paths are absolute.
type Disk interface {
	pathutil.FS
	// ReadFile reads a regular file. Past limit bytes it returns that many and one more.
	ReadFile(path string, limit int) ([]byte, error)
}

// Open opens a regular file for reading. A FIFO or a device is refused without blocking on it.
func Open(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// Read reads a regular file. Past limit bytes it returns that many and one more.
func Read(path string, limit int) ([]byte, error) {
	file, info, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := bytes.NewBuffer(make([]byte, 0, min(info.Size(), int64(limit))+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(file, int64(limit)+1))
	return content.Bytes(), err
}

// ReadText reads a file that a person may have saved, in the encoding that its byte order mark names.
func ReadText(path string) ([]byte, error) {
	data, err := Read(path, maxText)
	if err != nil {
		return nil, err
	} else if len(data) > maxText {
		return nil, fmt.Errorf("%s is over 4 MiB", path)
	}
	return textutil.Decode(data), nil
}

// Replace gives a file new content in one step. With durable, it is on the disk when Replace returns.
func Replace(path string, mode fs.FileMode, durable bool, content io.Reader) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".guardrails-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = io.Copy(temp, content)
	err = errors.Join(err, temp.Chmod(mode))
	if err == nil && durable {
		err = temp.Sync()
	}
	if err = errors.Join(err, temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil || !durable {
		return err
	}
	return Sync(filepath.Dir(path))
}

// Sync waits until a file, or the names in a folder, would outlast a power cut.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// Write is a durable Replace with content that is at hand.
func Write(path string, mode fs.FileMode, content []byte) error {
	return Replace(path, mode, true, bytes.NewReader(content))
}

// Keep saves what can be done without, so it waits for no flush and reports no error.
// It makes the file's own folder, but none above: that would bring back a state folder that was purged.
func Keep(path string, content []byte) {
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	_ = Replace(path, 0o600, false, bytes.NewReader(content))
}

// Version differs after a file has been written, replaced, created or deleted.
type Version struct{ signature uint64 }

// VersionOf is the zero Version for a file that is not there.
func VersionOf(path string) Version {
	info, err := os.Stat(path)
	if err != nil {
		return Version{}
	}
	return Version{pathutil.Signature(info)}
}

// Exists is pathutil.Exists for the real disk.
func Exists(path string) bool { return pathutil.Exists(pathutil.OS{}, path) }
