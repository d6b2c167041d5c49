// Package reminders remembers which instructions each session has been reminded of.
// It uses a file for each, as the one-shot run must know that too, and has no database.
package reminders

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"guardrails/internal/fs/files"
	"guardrails/internal/text/textutil"
)

// maxAge is longer than a session is kept.
const maxAge = 30 * 24 * time.Hour

// Folder holds the marks.
type Folder string

// In returns the one in a state folder.
func In(state string) Folder { return Folder(filepath.Join(state, "reminded")) }

// Claim reports whether a call is the first of its session to meet a key. It is so each time that this call asks.
func (f Folder) Claim(session string, key uint64, call string) (isFirst bool, err error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return false, err
	}
	name := filepath.Join(string(f), fmt.Sprintf("%016x-%016x", textutil.Digest(session), key))
	owner := fmt.Sprintf("%016x", textutil.Digest(call))
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		content, _ := files.Read(name, len(owner))
		return call != "" && string(content) == owner, nil
	} else if err != nil {
		return false, err
	}
	// On a full disk the empty file is mark enough.
	_, _ = file.WriteString(owner)
	_ = file.Close()
	f.sweep()
	return true, nil
}

func (f Folder) sweep() {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxAge {
			_ = os.Remove(filepath.Join(string(f), entry.Name()))
		}
	}
}
