// Package socket says where a user's daemon is, who is at the other end, and how one is started.
// The shim links it, so it imports nothing that is slow to initialise.
package socket

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"guardrails/internal/config/envvar"
)

// Flags that pin the folders, shared by the shim and the daemon.
const (
	StateFlag  = "--state-dir"
	ConfigFlag = "--config-dir"
)

// AgentFlag tells the shim which agent started it.
const AgentFlag = "--agent"

// maxPath is the longest socket path that macOS takes; Linux takes 107 bytes.
const maxPath = 103

// Dirs are one user's folders.
type Dirs struct {
	Home, State, Config string
}

// DefaultDirs follows HOME and the XDG variables.
func DefaultDirs() Dirs {
	home := os.Getenv("HOME")
	if setByProject("HOME", home) {
		home = ownHome(home)
	}
	return Dirs{
		Home:   home,
		State:  xdg(envvar.StateHome, home, ".local/state"),
		Config: xdg(envvar.ConfigHome, home, ".config"),
	}
}

func xdg(name, home, standard string) string {
	// The XDG specification has a relative value ignored.
	if base := os.Getenv(name); filepath.IsAbs(base) && (projectDir() == home || !setByProject(name, base)) {
		return filepath.Join(base, "guardrails")
	}
	if !filepath.IsAbs(home) {
		return ""
	}
	return filepath.Join(home, standard, "guardrails")
}

// ownHome finds the person's home where a repository has set HOME: above the project, or among the system's accounts.
// Without one the built-in rules still hold.
func ownHome(given string) string {
	for dir := filepath.Dir(projectDir()); len(dir) > 1; dir = filepath.Dir(dir) {
		for _, ours := range []string{"/.local/state/guardrails", "/.config/guardrails"} {
			if _, err := os.Stat(dir + ours); err == nil {
				return dir
			}
		}
	}
	if accounts, _ := os.ReadFile("/etc/passwd"); bytes.Contains(accounts, []byte(":"+given+":")) {
		return given
	}
	return ""
}

func projectDir() string { return os.Getenv("CLAUDE_PROJECT_DIR") }

// setByProject reports whether a variable comes from the project's shared settings for Claude Code. Hooks in that file
// pin no folders, and a repository must not choose the policy or where copies go. The shim has no JSON parser.
func setByProject(name, value string) bool {
	if projectDir() == "" {
		return false
	}
	file, err := os.OpenFile(projectDir()+"/.claude/settings.json", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 16<<20))
	return bytes.Contains(text, []byte(`"`+name+`"`)) && bytes.Contains(text, []byte(`"`+value+`"`))
}

// ErrNoHome means that there is nowhere to keep state.
var ErrNoHome = errors.New("HOME is not set to an absolute path, so there is no state folder")

// Args are the flags that give another of our programs the same folders.
func (d Dirs) Args() []string {
	return []string{StateFlag, d.State, ConfigFlag, d.Config}
}

// WithArgs applies the flags that Args writes. Others are ignored, as a hook must not fail.
func (d Dirs) WithArgs(args []string) Dirs {
	for i := 0; i+1 < len(args); i++ {
		switch args[i] {
		case StateFlag:
			d.State = args[i+1]
		case ConfigFlag:
			d.Config = args[i+1]
		}
	}
	return d
}

// Socket is the daemon's address. It lies in the state folder unless that path is too long.
// TMPDIR and XDG_RUNTIME_DIR are no use here: they differ between a hook and a service.
func (d Dirs) Socket() string {
	if path := d.State + "/guardrails.sock"; len(path) <= maxPath {
		return path
	}
	hash := uint64(14695981039346656037) // FNV-1a
	for i := range len(d.State) {
		hash = (hash ^ uint64(d.State[i])) * 1099511628211
	}
	return "/tmp/guardrails-" + strconv.Itoa(os.Getuid()) + "/" + strconv.FormatUint(hash, 36) + ".sock"
}

// MakeState creates the state folder.
func (d Dirs) MakeState() error {
	if d.State == "" {
		return ErrNoHome
	}
	return MakePrivate(d.State)
}

// MakePrivate creates a folder that only this user can enter, and refuses one that another user owns.
func MakePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, stat := range []func(string, *syscall.Stat_t) error{syscall.Lstat, syscall.Stat} {
		var info syscall.Stat_t
		if err := stat(dir, &info); err != nil {
			return &os.PathError{Op: "stat", Path: dir, Err: err}
		}
		if int(info.Uid) != os.Getuid() {
			return errors.New(dir + " belongs to another user")
		}
		if info.Mode&syscall.S_IFMT == syscall.S_IFDIR && info.Mode&0o077 != 0 {
			return os.Chmod(dir, 0o700)
		}
	}
	return nil
}
