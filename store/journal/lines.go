package journal

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"sync"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/fs/files"
	"guardrails/internal/text/textutil"
)

// maxLine is the longest line that is read. A longer one counts as damaged.
const maxLine = 1 << 20

var errFull = errors.New("the file is full")

// lineFile is a file of JSON lines. The daemon and one-shot runs may append to it at once.
type lineFile struct {
	path string
	// At maxSize bytes the file is rotated, keeping this many older files. With none, it takes no more lines.
	maxSize int64
	older   int
}

// appendLocks keep this process's writers of one file apart, so that it is rotated once.
var appendLocks [32]sync.Mutex

// append adds a line with one write, and does not wait for the disk. It calls prepare before it creates the file.
func (f lineFile) append(value any, prepare func() error) error {
	line, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	lock := &appendLocks[textutil.Digest(f.path)%uint64(len(appendLocks))]
	lock.Lock()
	defer lock.Unlock()

	// Plain system calls spare each hook the set-up of an os.File.
	const flags = syscall.O_RDWR | syscall.O_APPEND | syscall.O_NOFOLLOW | syscall.O_NONBLOCK | syscall.O_NOCTTY | syscall.O_CLOEXEC
	fd, err := syscall.Open(f.path, flags, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if err = prepare(); err == nil {
			fd, err = syscall.Open(f.path, flags|syscall.O_CREAT, 0o600)
		}
	}
	if errors.Is(err, syscall.ELOOP) {
		return fmt.Errorf("%s is a symlink", f.path)
	} else if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	defer syscall.Close(fd)

	var stat syscall.Stat_t
	if syscall.Fstat(fd, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return fmt.Errorf("%s is not a regular file", f.path)
	}
	isFull := stat.Size >= f.maxSize
	if isFull && f.older == 0 {
		return fmt.Errorf("%s: %w", f.path, errFull)
	}
	if err := writeLine(fd, stat.Size, line); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	if isFull {
		f.rotate()
	}
	return nil
}

// writeLine keeps half a line from spoiling the next: it ends one that a crash left, and takes back its own on a full disk.
func writeLine(fd int, size int64, line []byte) error {
	last := []byte{'\n'}
	if size > 0 {
		_, _ = syscall.Pread(fd, last, size-1)
	}
	if last[0] != '\n' {
		line = append([]byte{'\n'}, line...)
	}
	written, err := syscall.Write(fd, append(line, '\n'))
	if written > len(line) {
		return nil
	}
	if written > 0 {
		_ = syscall.Ftruncate(fd, size)
	}
	return errors.Join(err, io.ErrShortWrite)
}

func (f lineFile) rotate() {
	// Another process may have rotated it already.
	if info, err := os.Stat(f.path); err != nil || info.Size() < f.maxSize {
		return
	}
	for age := f.older; age > 0; age-- {
		_ = os.Rename(f.aged(age-1), f.aged(age))
	}
}

func (f lineFile) aged(age int) string {
	if age == 0 {
		return f.path
	}
	return f.path + "." + strconv.Itoa(age)
}

// Reader reads a file of JSON lines from its oldest rotated part on, and later what has been added.
type Reader[Line any] struct {
	// BadLines counts the lines that could not be decoded.
	BadLines int

	source lineFile
	// wanted, if set, picks the lines that are decoded.
	wanted  func([]byte) bool
	file    *os.File
	buffer  *bufio.Reader
	partial []byte
	started bool
}

// Read visits the whole lines that it has not visited yet.
func (r *Reader[Line]) Read(visit func(*Line)) error {
	oldest := 0
	if !r.started {
		oldest, r.started = r.source.older, true
	}
	for age := oldest; age >= 0; age-- {
		if err := errors.Join(r.drain(visit), r.open(r.source.aged(age))); err != nil {
			return err
		}
	}
	return r.drain(visit)
}

// open moves on to a file, unless it is missing or is the one that is being read.
func (r *Reader[Line]) open(path string) error {
	file, info, err := files.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if current, err := r.file.Stat(); err == nil && os.SameFile(current, info) {
		return file.Close()
	}
	r.Close()
	r.file, r.buffer, r.partial = file, bufio.NewReaderSize(file, 32<<10), nil
	return nil
}

func (r *Reader[Line]) drain(visit func(*Line)) error {
	for r.file != nil {
		chunk, err := r.buffer.ReadSlice('\n')
		if len(r.partial) < maxLine {
			r.partial = append(r.partial, chunk...)
		}
		switch {
		case err == nil:
			r.decode(visit)
		case errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
	return nil
}

// decode takes what has been read since the last newline for a whole line.
func (r *Reader[Line]) decode(visit func(*Line)) {
	text := r.partial
	r.partial = r.partial[:0]
	if len(text) == 0 || text[0] == '\n' || r.wanted != nil && !r.wanted(text) {
		return
	}
	var line Line
	if json.Unmarshal(text, &line) != nil {
		r.BadLines++
		return
	}
	visit(&line)
}

// Close releases the file that is being read. A Read that is under way returns after the current line.
func (r *Reader[Line]) Close() {
	if r.file != nil {
		_ = r.file.Close()
		r.file = nil
	}
}
