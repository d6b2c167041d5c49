package project

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// World is a view of this machine. Paths are absolute.
type World interface {
	// Real follows the symlinks in as much of a path as exists.
	Real(path string) string
	files.Disk
	git.Runner
}

// Machine is this machine's files and git.
type Machine struct {
	pathutil.OS
	git.Local
}

// Real follows the symlinks in as much of a path as exists, and a last one that leads nowhere.
func (Machine) Real(path string) string {
	if filepath.IsAbs(path) && surelyHasNoLink(path) {
		return filepath.Clean(path)
	}
	return followLinks(path)
}

func followLinks(path string) string {
	const maxLinks = 40
	real, pending := "", path
	for links := 0; pending != ""; {
		var name string
		name, pending, _ = strings.Cut(pending, "/")
		if name == "" || name == "." {
			continue
		} else if name == ".." {
			real = real[:max(strings.LastIndexByte(real, '/'), 0)]
			continue
		}
		target, err := os.Readlink(real + "/" + name)
		switch {
		case errors.Is(err, syscall.EINVAL):
			real += "/" + name
		case err != nil || links == maxLinks:
			return filepath.Clean(real + "/" + name + "/" + pending)
		default:
			links++
			pending = target + "/" + pending
			if filepath.IsAbs(target) {
				real = ""
			}
		}
	}
	return filepath.Clean("/" + real)
}

// ReadFile is files.Read.
func (Machine) ReadFile(path string, limit int) ([]byte, error) { return files.Read(path, limit) }
