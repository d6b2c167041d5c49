package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"

	"guardrails/daemon"
	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/fs/files"
	"guardrails/internal/socket"
)

// Other is an agent other than Claude Code, on this machine.
type Other struct {
	*agent.Agent
	Site agent.Site
	// Path is the file that holds our hooks.
	Path string
}

// Others lists them all, whether they are installed or not.
func Others(environment map[string]string, dirs socket.Dirs, root string) []Other {
	var others []Other
	for _, known := range agents.All() {
		if known.Setup != nil {
			site := agent.Site{Home: dirs.Home, Dir: known.Dir(environment, dirs.Home), Root: root, State: dirs.State, Environment: environment}
			others = append(others, Other{Agent: known, Site: site, Path: known.Setup.File(site)})
		}
	}
	return others
}

// IsOnPath reports whether the agent's program can be run by name.
func (o Other) IsOnPath() bool {
	_, err := exec.LookPath(o.Setup.Program)
	return err == nil
}

// IsFound reports whether the agent seems to be in use here.
func (o Other) IsFound() bool {
	entries, _ := os.ReadDir(o.Site.Dir)
	return len(entries) > 0 || o.IsOnPath()
}

// text is nil if there is no file.
func (o Other) text() ([]byte, error) {
	text, err := files.Read(o.Path, maxSettings)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

// Read says how far the agent is wired.
func (o Other) Read() (agent.Wired, error) {
	text, err := o.text()
	if !namesShim(text) {
		return agent.Wired{}, err
	}
	wired, err := o.Setup.Form.Read(text)
	if err != nil {
		return wired, fmt.Errorf("%s: %w", o.Path, err)
	}
	return wired, nil
}

// IsWired reports whether the agent's file has a hook of ours, even a faulty one.
func (o Other) IsWired() bool {
	text, _ := o.text()
	return namesShim(text)
}

func namesShim(text []byte) bool { return bytes.Contains(text, []byte(hookfile.ShimName)) }

// Obstacles are what keeps the agent from running its hooks here.
func (o Other) Obstacles() []agent.Obstacle {
	if o.Setup.Obstacles == nil {
		return nil
	}
	return o.Setup.Obstacles(o.Site)
}

func (o Other) change(edit func([]byte) ([]byte, error)) (*Change, error) {
	c := &Change{Path: o.Path, backups: o.Path + backupSuffix, wasWired: o.IsWired()}
	var err error
	if c.Before, err = o.text(); err != nil {
		return nil, err
	}
	if c.After, err = edit(c.Before); err != nil {
		return nil, fmt.Errorf("%s: %w. Nothing was changed", o.Path, err)
	}
	return c, nil
}

// Wire plans to add the hooks.
func (o Other) Wire(shim string, dirs socket.Dirs) (*Change, error) {
	words := slices.Concat([]string{shim, socket.AgentFlag, o.Name}, dirs.Args())
	return o.change(func(text []byte) ([]byte, error) { return o.Setup.Form.Wire(text, words) })
}

// Unwire plans to take them out.
func (o Other) Unwire() (*Change, error) {
	if !o.IsWired() {
		return &Change{Path: o.Path}, nil
	}
	c, err := o.change(o.Setup.Form.Unwire)
	if err != nil {
		return nil, err
	}
	// If nothing else has changed since the install, the backup also has the empty lists and spacing that were there.
	if original, err := files.Read(c.backups, maxSettings); err == nil {
		wired, wireErr := o.Setup.Form.Wire(original, []string{hookfile.ShimName})
		unwired, unwireErr := o.Setup.Form.Unwire(wired)
		if wireErr == nil && unwireErr == nil && bytes.Equal(unwired, c.After) {
			c.After = original
		}
	}
	return c, nil
}

// Probe sends a dangerous call through the agent's hook, and checks that a rule stops it.
func (o Other) Probe(ctx context.Context, dir string) error {
	wired, err := o.Read()
	if err != nil {
		return err
	} else if wired.Shim == nil {
		return errors.New(o.Path + " has no hook of ours")
	}
	return probe(ctx, wired.Shim, o.Site.Environment, dir, o.ShellPayload(daemon.ProbeSession, dir, ProbeCommand))
}
