package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"guardrails/internal/agent/claude"
	"guardrails/internal/fs/files"
	"guardrails/internal/git/project"
	"guardrails/internal/socket"
)

const (
	maxSettings  = claude.MaxSettings
	backupSuffix = ".guardrails-backup"
	// hookTimeout, in seconds, is above the largest budget: Claude Code lets a call go ahead when its hook times out.
	hookTimeout = 30
)

// ReplacedScripts are script hooks whose work Guardrails does, from the same variables.
var ReplacedScripts = []string{"hallucination_detector.py", "context_window_monitor.py", "intent_drift_detector.py", "axiom_guard_hook.py"}

// Replaced lists those that a file wires in.
func Replaced(f claude.File) []string {
	var commands string
	for _, groups := range f.Hooks {
		for _, group := range groups {
			for _, hook := range group.Hooks {
				commands += hook.Command + " " + strings.Join(hook.Args, " ") + "\n"
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(ReplacedScripts), func(script string) bool { return !strings.Contains(commands, script) })
}

// hookFor is the entry for one event. A shared file can hold no path of this machine, so its entry looks for the shim.
func hookFor(event string, level Level, shim string, dirs socket.Dirs) claude.Command {
	hook := claude.Command{Type: "command", Command: shim, Args: dirs.Args(), Timeout: hookTimeout}
	start := "exec " + claude.ShimName
	// An uninstall changes the settings too, and open sessions must not bring the daemon back.
	if event == claude.ConfigEvent {
		hook.Args = append(hook.Args, socket.NoStartFlag)
		start += " " + socket.NoStartFlag
	}
	if level != Project {
		return hook
	}
	otherwise := "cat >/dev/null"
	if event == "SessionStart" {
		otherwise += `; echo '{"systemMessage": "This project uses Guardrails, which is not installed here, so this session is not guarded."}'`
	}
	hook.Args, hook.Command = nil, `PATH="$PATH:$HOME/.local/bin"; command -v `+claude.ShimName+` >/dev/null && `+start+`; `+otherwise
	return hook
}

// Change is a settings file with what it is to become.
type Change struct {
	Path string
	// Before is nil for a file that isn't there, and After for one that is to go.
	Before, After []byte
	backups       string
	wasWired      bool
}

// IsNeeded reports whether the file would change.
func (c *Change) IsNeeded() bool {
	return !bytes.Equal(c.Before, c.After) || (c.Before == nil) != (c.After == nil)
}

// begin reads a file. The user's backup lies beside the file; a project's lies in the state folder, where git doesn't see it.
func begin(path string, level Level, dirs socket.Dirs) (*Change, *claude.SettingsEdit, error) {
	c := &Change{Path: path, backups: path + backupSuffix}
	if level != User {
		c.backups = filepath.Join(dirs.State, "backups", path)
	}
	var err error
	if c.Before, err = files.Read(path, maxSettings); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	edit, err := claude.EditSettings(c.Before)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w. Nothing was changed", path, err)
	}
	before, _ := claude.ParseSettings(c.Before)
	c.wasWired = len(before.Ours("PreToolUse")) > 0
	return c, edit, nil
}

// Wire plans to add the hooks for some events, and a status line unless that is "" or the file has the user's own.
func Wire(path string, level Level, events []string, shim, statusLine string, dirs socket.Dirs) (*Change, error) {
	c, edit, err := begin(path, level, dirs)
	if err != nil {
		return nil, err
	}
	for _, event := range events {
		edit.Wire(event, hookFor(event, level, shim, dirs))
	}
	if statusLine != "" {
		edit.OfferStatusLine(statusLine)
	}
	c.After = edit.Bytes()
	return c, nil
}

// Unwire plans to take out all that Wire added.
func Unwire(path string, level Level, dirs socket.Dirs) (*Change, error) {
	c, edit, err := begin(path, level, dirs)
	if err != nil {
		return nil, err
	}
	unedited := edit.Bytes()
	if edit.Unwire(); bytes.Equal(edit.Bytes(), unedited) {
		c.After = c.Before
		return c, nil
	}
	c.After = edit.Bytes()
	// If nothing else has changed since the install, the backup also has the empty lists and spacing that were there.
	original, err := files.Read(c.backups, maxSettings)
	if errors.Is(err, fs.ErrNotExist) && string(c.After) == "{}\n" {
		c.After = nil
	} else if again, parseErr := claude.EditSettings(original); err == nil && parseErr == nil {
		installed, _ := claude.ParseSettings(c.Before)
		for _, event := range claude.HookEvents {
			if !claude.IsOptional(event) || len(installed.Ours(event)) > 0 {
				again.Wire(event, claude.Command{Type: "command", Command: claude.ShimName})
			}
		}
		if again.Unwire(); bytes.Equal(again.Bytes(), c.After) {
			c.After = original
		}
	}
	return c, nil
}

// Apply makes the change in one step, keeping the file's mode and any symlink to it. It returns the backup's path, if it made one.
func (c *Change) Apply() (backup string, err error) {
	if !c.IsNeeded() {
		return "", nil
	}
	path, mode := project.Machine{}.Real(c.Path), fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if now, _ := files.Read(path, maxSettings); !bytes.Equal(now, c.Before) {
		return "", fmt.Errorf("%s changed while it was being edited; try again", c.Path)
	}
	// The backup is of the file without our hooks, so a second install or an uninstall leaves it alone.
	if c.Before == nil {
		_ = os.Remove(c.backups)
	} else if !c.wasWired {
		backup = c.backups
		if err := errors.Join(os.MkdirAll(filepath.Dir(backup), 0o700), files.Write(backup, 0o600, c.Before)); err != nil {
			return "", fmt.Errorf("no backup could be made, so nothing was changed: %w", err)
		}
	}
	if c.After == nil {
		return backup, os.Remove(path)
	} else if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return "", err
	}
	return backup, files.Write(path, mode, c.After)
}
