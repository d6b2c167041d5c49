package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/fs/files"
	"guardrails/internal/git/project"
	"guardrails/internal/socket"
)

// Plan is the wiring of one agent.
type Plan struct {
	Target
	agent.Plan
	Change *Change
}

// Wire plans to add the hooks, for the programs in a folder.
func (t Target) Wire(ctx context.Context, bin string, statusLine bool) (plan Plan, err error) {
	plan = Plan{Target: t, Plan: agent.Plan{Form: t.Setup.Form}}
	if t.Setup.Prepare != nil {
		plan.Plan = t.Setup.Prepare(ctx, t.Site, bin, statusLine)
	}
	shim := []string{filepath.Join(bin, hookfile.ShimName)}
	if !t.IsDefault() {
		shim = append(shim, socket.AgentFlag, t.Name)
	}
	shim = append(shim, socket.Dirs{State: t.Site.State, Config: t.Site.Config}.Args()...)
	plan.Change, err = t.change(func(text []byte) ([]byte, error) { return plan.Form.Wire(text, shim) })
	return plan, err
}

// Unwire plans to take out all that Wire added.
func (t Target) Unwire() (*Change, error) {
	c, err := t.change(t.Setup.Form.Unwire)
	if err != nil || !c.IsNeeded() {
		return c, err
	}
	original, err := files.Read(c.backup, hookfile.MaxSize)
	if errors.Is(err, fs.ErrNotExist) && string(c.After) == "{}\n" {
		// Install made the file.
		c.After = nil
	} else if err == nil && !t.hasHooks(original) {
		// If nothing else has changed since the install, the backup also has the empty lists and spacing that were there.
		then, thenErr := t.withoutHooks(original)
		now, nowErr := t.withoutHooks(c.After)
		if thenErr == nil && nowErr == nil && bytes.Equal(then, now) {
			c.After = original
		}
	}
	return c, nil
}

// withoutHooks is a text as an install and an uninstall would leave it.
func (t Target) withoutHooks(text []byte) ([]byte, error) {
	wired, err := t.Setup.Form.Wire(text, []string{hookfile.ShimName})
	if err != nil {
		return nil, err
	}
	return t.Setup.Form.Unwire(wired)
}

// change reads the file. The user's backup lies beside it; a project's lies in the state folder, where git doesn't see it.
func (t Target) change(edit func([]byte) ([]byte, error)) (c *Change, err error) {
	c = &Change{Path: t.Path(), backup: t.Path() + ".guardrails-backup"}
	if t.Site.Level != agent.User {
		c.backup = filepath.Join(t.Site.State, "backups", c.Path)
	}
	if c.Before, err = files.Read(c.Path, hookfile.MaxSize); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if c.After, err = edit(c.Before); err != nil {
		return nil, fmt.Errorf("%s: %w. Nothing was changed", c.Path, err)
	}
	c.wasWired = t.hasHooks(c.Before)
	return c, nil
}

// hasHooks counts even a hook of ours that is filtered.
func (t Target) hasHooks(text []byte) bool {
	unwired, _ := t.Setup.Form.Unwire(text)
	return hookfile.NamesShim(text) && !bytes.Equal(unwired, text)
}

// Change is a settings file with what it is to become.
type Change struct {
	Path string
	// Before is nil for a file that isn't there, and After for one that is to go.
	Before, After []byte
	backup        string
	wasWired      bool
}

// IsNeeded reports whether the file would change.
func (c *Change) IsNeeded() bool {
	return !bytes.Equal(c.Before, c.After) || (c.Before == nil) != (c.After == nil)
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
	if now, _ := files.Read(path, hookfile.MaxSize); !bytes.Equal(now, c.Before) {
		return "", fmt.Errorf("%s changed while it was being edited; try again", c.Path)
	}
	// The backup is of the file without our hooks, so a second install or an uninstall leaves it alone.
	if c.Before == nil {
		_ = os.Remove(c.backup)
	} else if !c.wasWired {
		backup = c.backup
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
