// Package pathutil compares paths and walks folders, through a file system that tests can replace.
package pathutil

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"guardrails/internal/text/textutil"
)

// FS is the part of a file system that is needed to look at paths. Paths are absolute.
type FS interface {
	Lstat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
}

// OS is the real file system.
type OS struct{}

// Lstat is os.Lstat.
func (OS) Lstat(path string) (fs.FileInfo, error) { return os.Lstat(path) }

// ReadDir is os.ReadDir.
func (OS) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

// NoLimit lets Walk visit any number of entries.
const NoLimit = math.MaxInt

// ErrTooMany means that Walk has ended at its limit.
var ErrTooMany = errors.New("it has too many files")

// Walk visits up to limit entries below a folder, the nearest first, following no symlink. The visitor returns whether to enter one.
// The walk goes on past a folder that can't be read. An error says that something was missed.
func Walk(ctx context.Context, disk FS, dir string, limit int, visit func(name string, entry fs.DirEntry) bool) (missed error) {
	for pending := []string{dir}; len(pending) > 0; pending = pending[1:] {
		if err := ctx.Err(); err != nil {
			return err
		}
		entries, err := disk.ReadDir(pending[0])
		if !errors.Is(err, fs.ErrNotExist) {
			missed = cmp.Or(missed, err)
		}
		for _, entry := range entries {
			if limit--; limit < 0 {
				return ErrTooMany
			}
			if name := path.Join(pending[0], entry.Name()); visit(name, entry) && entry.IsDir() {
				pending = append(pending, name)
			}
		}
	}
	return missed
}

// Stamp changes when a file is written or replaced.
func Stamp(info fs.FileInfo) uint64 {
	size, modified := strconv.FormatInt(info.Size(), 36), strconv.FormatInt(info.ModTime().UnixNano(), 36)
	return textutil.Digest(size, modified, strconv.FormatUint(Inode(info), 36))
}

// Inode tells a file from another that takes its name.
func Inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

// IsHardLinked reports whether a file has other names, under which a write to it shows too.
func IsHardLinked(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.Mode().IsRegular() && stat.Nlink > 1
}

// WorkTree is the top of the git work tree that holds a path, or "".
func WorkTree(disk FS, name string) string {
	for ; len(name) > 1; name = path.Dir(name) {
		if _, err := disk.Lstat(name + "/.git"); err == nil {
			return name
		}
	}
	return ""
}

// Inside reports whether a clean path is a folder or lies below it.
func Inside(name, dir string) bool {
	return dir != "" && len(name) >= len(dir) && name[:len(dir)] == dir && (len(name) == len(dir) || name[len(dir)] == '/' || dir == "/")
}

// Absolute joins a relative name to a folder, and returns an absolute one as it is.
func Absolute(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(dir, name)
}

// WithHome writes out the ~/ that a path starts with.
func WithHome(home, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return path.Join(home, rest)
	}
	return name
}

// Relative writes a path as briefly as it can be understood from a folder.
func Relative(name, dir, home string) string {
	if rest, ok := strings.CutPrefix(name, dir+"/"); ok && dir != home && dir != "" {
		return rest
	} else if home != "" && Inside(name, home) {
		return "~" + name[len(home):]
	}
	return name
}

// IsProse reports whether a file's extension is that of a document.
func IsProse(name string) bool {
	return slices.Contains([]string{".md", ".markdown", ".mdx", ".mdc", ".txt", ".rst", ".adoc", ".org"}, strings.ToLower(path.Ext(name)))
}

// InsideAny reports whether a clean path is one of some folders or lies below one.
func InsideAny(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Inside(name, dir) })
}

// TrueCase returns a path as it is spelled on the disk, which may ignore case as macOS's does. Git does not.
func TrueCase(disk FS, name string) string {
	existing := name
	for len(existing) > 1 && !Exists(disk, existing) {
		existing = path.Dir(existing)
	}
	if !ignoresCase(disk, existing) {
		return name
	}
	spelled := "/"
	for part := range strings.SplitSeq(existing[1:], "/") {
		spelled = path.Join(spelled, spellingIn(disk, spelled, part))
	}
	return spelled + name[len(existing):]
}

// ignoresCase reports whether an existing path also answers to its last letter in the other case.
func ignoresCase(disk FS, name string) bool {
	at := strings.LastIndexFunc(name, func(c rune) bool { return c < utf8.RuneSelf && unicode.IsLetter(c) })
	if at < 0 {
		return false
	}
	const caseBit = 'a' - 'A'
	return Exists(disk, name[:at]+string(name[at]^caseBit)+name[at+1:])
}

func spellingIn(disk FS, dir, part string) string {
	spelling := part
	entries, _ := disk.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() == part {
			return part
		} else if strings.EqualFold(norm.NFC.String(entry.Name()), norm.NFC.String(part)) {
			spelling = entry.Name()
		}
	}
	return spelling
}
