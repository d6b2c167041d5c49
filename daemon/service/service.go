// Package service runs the daemon under systemd or launchd.
package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"guardrails/internal/fs/files"
	"guardrails/internal/socket"
	"guardrails/internal/text/textutil"
)

const (
	unitName = "guardrailsd.service"
	label    = "dev.guardrails.guardrailsd"
	// bootoutTime is how long launchd may take to let go of a job, during which it refuses to load it again.
	bootoutTime = 6 * time.Second
)

// Service is the daemon's unit with a service manager. It is recorded at install, as a daemon that the
// shim starts has none of the session's variables to find the manager by.
type Service struct {
	// Manager is the absolute path of systemctl or launchctl.
	Manager string `json:"manager"`
	Unit    string `json:"unit"`
	// Environment is what the manager's client needs to reach it.
	Environment []string `json:"environment"`
}

func recordOf(dirs socket.Dirs) string { return dirs.State + "/service.json" }

// Detect finds this user's service manager, or says why there is none.
func Detect(ctx context.Context, dirs socket.Dirs) (*Service, error) {
	s := &Service{}
	for _, name := range []string{"HOME", "PATH", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
		if value, set := os.LookupEnv(name); set {
			s.Environment = append(s.Environment, name+"="+value)
		}
	}
	var err error
	if s.Manager, err = exec.LookPath("launchctl"); err == nil {
		s.Unit = filepath.Join(dirs.Home, "Library/LaunchAgents", label+".plist")
		return s, s.run(ctx, "print", domain())
	} else if s.Manager, err = exec.LookPath("systemctl"); err == nil {
		s.Unit = filepath.Join(filepath.Dir(dirs.Config), "systemd/user", unitName)
		return s, s.run(ctx, "--user", "show-environment")
	}
	return nil, errors.New("neither systemctl nor launchctl is on the PATH")
}

// Installed returns the service that install set up, or nil.
func Installed(dirs socket.Dirs) *Service {
	var s Service
	if text, err := files.ReadText(recordOf(dirs)); err != nil || json.Unmarshal(text, &s) != nil {
		return nil
	} else if _, err := os.Stat(s.Unit); err != nil {
		return nil
	}
	return &s
}

func domain() string { return "gui/" + strconv.Itoa(os.Getuid()) }

func (s *Service) isLaunchd() bool { return filepath.Base(s.Manager) == "launchctl" }

func (s *Service) run(ctx context.Context, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, s.Manager, args...)
	command.Env, command.WaitDelay = s.Environment, 100*time.Millisecond
	if out, err := command.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("%s %s: %w: %s", filepath.Base(s.Manager), strings.Join(args, " "), err, textutil.Line(string(out), 200))
	}
	return nil
}

// Install writes the unit and starts it, in the place of any daemon that is running.
func (s *Service) Install(ctx context.Context, dirs socket.Dirs, program string) error {
	command := append([]string{program, "--service"}, dirs.Args()...)
	path := searchPath(dirs.Home)
	text := systemdUnit(command, path)
	if s.isLaunchd() {
		text = launchdAgent(command, path, dirs.StartLog())
	}
	record, _ := json.Marshal(s)
	if err := errors.Join(dirs.MakeState(), os.MkdirAll(filepath.Dir(s.Unit), 0o750)); err != nil {
		return err
	} else if err := errors.Join(files.Write(s.Unit, 0o644, []byte(text)), files.Write(recordOf(dirs), 0o600, record)); err != nil {
		return err
	}
	if !s.isLaunchd() {
		// The manager may not have this shell's XDG_CONFIG_HOME. Given a path, it links the unit into its own folder.
		enabled := s.Unit
		if s.Unit == filepath.Join(dirs.Home, ".config/systemd/user", unitName) {
			enabled = unitName
		}
		for _, args := range [][]string{{"daemon-reload"}, {"enable", enabled}, {"restart", unitName}} {
			if err := s.run(ctx, append([]string{"--user"}, args...)...); err != nil {
				return err
			}
		}
		return nil
	}
	// It fails when the job isn't loaded, as at a first install.
	_ = s.run(ctx, "bootout", domain()+"/"+label)
	// A job that was once disabled can't be loaded, even from a new file. If this fails, bootstrap says so.
	_ = s.run(ctx, "enable", domain()+"/"+label)
	for start := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		if err := s.run(ctx, "bootstrap", domain(), s.Unit); err == nil || time.Since(start) > bootoutTime {
			return err
		}
	}
}

// Start has the manager start the daemon.
func (s *Service) Start(ctx context.Context) error {
	if s.isLaunchd() {
		return s.run(ctx, "kickstart", domain()+"/"+label)
	}
	return s.run(ctx, "--user", "start", unitName)
}

// Restart is Start for a daemon that has just been stopped, which the manager may still take to be running.
func (s *Service) Restart(ctx context.Context) error {
	if s.isLaunchd() {
		return s.run(ctx, "kickstart", "-k", domain()+"/"+label)
	}
	return s.run(ctx, "--user", "restart", unitName)
}

// Remove stops the service and deletes its unit. A manager that can't be reached has nothing running to stop.
func (s *Service) Remove(ctx context.Context, dirs socket.Dirs) error {
	if s.isLaunchd() {
		_ = s.run(ctx, "bootout", domain()+"/"+label)
	} else {
		_ = s.run(ctx, "--user", "disable", "--now", unitName)
		defer s.run(ctx, "--user", "daemon-reload") //nolint:errcheck // As above.
	}
	for _, path := range []string{s.Unit, recordOf(dirs)} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
