package socket

import (
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// SearchPath is the PATH of a daemon that we start, unless install recorded one. The session's own is not used:
// a repository can set it, and would so choose which git runs.
const SearchPath = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin"

// SearchPathFile holds the PATH that finds the user's git, as install saw it.
func (d Dirs) SearchPathFile() string { return d.State + "/search-path" }

func (d Dirs) searchPath() string {
	if recorded, _ := os.ReadFile(d.SearchPathFile()); len(recorded) > 0 && d.State != "" {
		return string(recorded)
	}
	return SearchPath
}

// startBackoff lies between two starts of a daemon that never became ready.
const startBackoff = 10 * time.Second

// DaemonProgram finds guardrailsd beside the real path of the running program.
func DaemonProgram() (string, error) {
	self, err := os.Executable()
	// Linux gives the real path already, and each hook asks.
	if err == nil && runtime.GOOS != "linux" {
		self, err = filepath.EvalSymlinks(self)
	}
	return filepath.Join(filepath.Dir(self), "guardrailsd"), err
}

// Spawn runs guardrailsd in a session of its own, in /, with none of the caller's variables.
func (d Dirs) Spawn(mode string, stdin, stdout, stderr *os.File) (*os.Process, error) {
	program, err := DaemonProgram()
	if err != nil {
		return nil, err
	}
	return os.StartProcess(program, append([]string{program, mode}, d.Args()...), &os.ProcAttr{
		Dir:   "/",
		Env:   []string{"HOME=" + d.Home, "PATH=" + d.searchPath()},
		Files: []*os.File{stdin, stdout, stderr},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
}

// StartLog receives what a detached daemon writes to standard error: why it could not start, or crashed.
func (d Dirs) StartLog() string { return d.State + "/start.log" }

// Start launches a detached daemon, which hands over to the service manager if our unit is installed.
func (d Dirs) Start() (*os.Process, error) {
	if err := d.MakeState(); err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	// The last run's words are kept for one more run, as they may explain a crash.
	_ = os.Rename(d.StartLog(), d.StartLog()+".1")
	log, err := os.OpenFile(d.StartLog(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// A pipe or a lock that we inherited would be held for as long as the daemon lives.
	for fd := 3; fd < 256; fd++ {
		syscall.CloseOnExec(fd)
	}
	return d.Spawn("--on-demand", null, null, log)
}

func (d Dirs) startClaim() string { return d.State + "/starting" }

// StartOnce starts a daemon unless another caller has just done so, and says when that start was.
// The zero time means that none is coming.
func (d Dirs) StartOnce(now time.Time) time.Time {
	if d.MakeState() != nil {
		return time.Time{}
	}
	if info, err := os.Stat(d.startClaim()); err == nil {
		// Abs, as the clock may have been set back.
		if now.Sub(info.ModTime()).Abs() < startBackoff {
			return info.ModTime()
		}
		_ = os.Remove(d.startClaim())
	}
	claim, err := os.OpenFile(d.startClaim(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if os.IsExist(err) {
		return now
	} else if err != nil {
		return time.Time{}
	}
	_ = claim.Close()
	if _, err := d.Start(); err != nil {
		return time.Time{}
	}
	return now
}

// Started ends the backoff, so that a daemon which dies later is replaced at once.
func (d Dirs) Started() { _ = os.Remove(d.startClaim()) }

// NoStartFlag keeps the shim from starting a daemon. It must be the last argument.
const NoStartFlag = "--no-start"
