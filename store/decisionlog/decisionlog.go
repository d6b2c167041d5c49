// Package decisionlog writes and reads the record of what Guardrails decided, one JSON object to a line.
package decisionlog

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/config"
	"guardrails/internal/fs/files"
	"guardrails/internal/git/project"
)

// Entry is one gated call or one warning. Its text has secrets masked.
type Entry struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Agent is empty in the entries of earlier releases, which are all Claude Code's.
	Agent    string `json:"agent,omitzero"`
	Session  string `json:"session"`
	Subagent string `json:"subagent,omitzero"`
	Project  string `json:"project"`
	// Worktree is set for a linked worktree of the project.
	Worktree string `json:"worktree,omitzero"`
	Tool     string `json:"tool"`
	// Verdict is pass, warn, ask or deny; or, for a call that a rule would have stopped, allowed or paused.
	Verdict   string  `json:"verdict"`
	Rule      string  `json:"rule"`
	LatencyMS float64 `json:"latency_ms"`
	Summary   string  `json:"summary"`
	Reason    string  `json:"reason,omitzero"`
	// Halted says that the refusal also ended the agent's turn.
	Halted bool `json:"halted,omitzero"`
	// Fingerprint identifies a stopped call for `guardrailsctl allow`.
	Fingerprint string `json:"fingerprint,omitzero"`
}

// Log is a file that is rotated by size. The daemon and one-shot runs may append to it at once.
type Log struct {
	Path    string
	MaxSize int64
	// Older is how many rotated files are kept.
	Older int
	// within is the project that a relative path lies in.
	within project.Project
}

// Decisions is the log that a setting names. Its Path is "" when it is off.
func Decisions(setting config.LogPath, state, home string, in project.Project) Log {
	log := Log{Path: string(setting), MaxSize: 10 << 20, Older: 3}
	switch rest, inHome := strings.CutPrefix(log.Path, "~/"); {
	case setting == config.Off:
		log.Path = ""
	case inHome:
		log.Path = filepath.Join(home, rest)
	case setting == "" || !filepath.IsAbs(log.Path) && in.Root == "":
		log.Path = state + "/decisions.jsonl"
	case !filepath.IsAbs(log.Path):
		log.Path, log.within = filepath.Join(in.Root, log.Path), in
	}
	return log
}

// Stops is the short log of stopped calls, which `allow` finds an id in wherever the decision log is.
func Stops(state string) Log { return Log{Path: state + "/stops.jsonl", MaxSize: 512 << 10, Older: 1} }

// rotating keeps this process's writers from rotating twice.
var rotating sync.Mutex

// Append adds an entry with one write, and does not wait for the disk.
func (l Log) Append(entry *Entry) error {
	if l.Path == "" {
		return nil
	}
	line, err := json.Marshal(entry, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	if dir := filepath.Dir(l.Path); l.within.Root != "" && (project.Machine{}).Real(dir) != dir {
		return fmt.Errorf("%s is behind a symlink", l.Path)
	}
	// The plain system calls spare each hook the set-up of an os.File.
	const flags = syscall.O_WRONLY | syscall.O_APPEND | syscall.O_NOFOLLOW | syscall.O_NONBLOCK | syscall.O_CLOEXEC
	fd, err := syscall.Open(l.Path, flags, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if err = l.prepare(); err == nil {
			fd, err = syscall.Open(l.Path, flags|syscall.O_CREAT, 0o600)
		}
	}
	if errors.Is(err, syscall.ELOOP) {
		return fmt.Errorf("%s is a symlink", l.Path)
	} else if err != nil {
		return fmt.Errorf("%s: %w", l.Path, err)
	}
	defer syscall.Close(fd)
	var stat syscall.Stat_t
	if syscall.Fstat(fd, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return fmt.Errorf("%s is not a regular file", l.Path)
	}
	if n, err := syscall.Write(fd, append(line, '\n')); n <= len(line) {
		// Half a line, left by a full disk, would spoil the next one too.
		_ = syscall.Ftruncate(fd, stat.Size)
		return fmt.Errorf("%s: %w", l.Path, errors.Join(err, io.ErrShortWrite))
	} else if stat.Size >= l.MaxSize {
		l.rotate()
	}
	return nil
}

// prepare makes the log's folder and, in a repository, has git ignore the log without a change to any tracked file.
func (l Log) prepare() error {
	if err := os.MkdirAll(filepath.Dir(l.Path), 0o700); err != nil || l.within.Repository == "" {
		return err
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?")
	pattern, exclude := escape.Replace(strings.TrimPrefix(l.Path, l.within.Root))+"*\n", l.within.Repository+"/info/exclude"
	text, err := files.ReadText(exclude)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(exclude), 0o750)
	}
	if err != nil || strings.Contains(string(text), pattern) {
		return err
	}
	return files.Write(exclude, 0o644, append(text, "\n"+pattern...))
}

func (l Log) rotate() {
	rotating.Lock()
	defer rotating.Unlock()
	if info, err := os.Stat(l.Path); err != nil || info.Size() < l.MaxSize {
		return
	}
	for age := l.Older; age > 0; age-- {
		_ = os.Rename(l.aged(age-1), l.aged(age))
	}
}

func (l Log) aged(age int) string {
	if age == 0 {
		return l.Path
	}
	return l.Path + "." + strconv.Itoa(age)
}

// Reader reads a log from its oldest entry on, and later what has been added.
type Reader struct {
	Log Log
	// BadLines counts the lines that were no entry.
	BadLines int
	file     *os.File
	lines    *bufio.Reader
	partial  []byte
	started  bool
}

// Read visits the entries that it has not visited yet.
func (r *Reader) Read(visit func(*Entry)) error {
	oldest := 0
	if !r.started {
		oldest, r.started = r.Log.Older, true
	}
	for age := oldest; age >= 0; age-- {
		r.drain(visit)
		file, info, err := files.Open(r.Log.aged(age))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if old, err := r.file.Stat(); err == nil && os.SameFile(old, info) {
			_ = file.Close()
			continue
		}
		r.Close()
		r.file, r.lines, r.partial = file, bufio.NewReader(file), nil
	}
	r.drain(visit)
	return nil
}

func (r *Reader) drain(visit func(*Entry)) {
	for r.file != nil {
		line, err := r.lines.ReadBytes('\n')
		if r.partial = append(r.partial, line...); err != nil {
			return
		}
		var entry Entry
		if json.Unmarshal(r.partial, &entry) == nil {
			visit(&entry)
		} else {
			r.BadLines++
		}
		r.partial = r.partial[:0]
	}
}

// Close releases the file that is being read.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close()
		r.file = nil
	}
}
