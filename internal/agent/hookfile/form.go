package hookfile

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/agent"
	"guardrails/internal/fs/files"
)

// Form wires an agent whose hooks are shell commands in such a file. It is an agent.Form.
type Form struct {
	Events agent.Events
	// Timeout is in the agent's own Unit.
	Timeout float64
	Unit    time.Duration
}

// ShellCommand quotes words for a shell.
func ShellCommand(words []string) (string, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		var err error
		if quoted[i], err = syntax.Quote(word, syntax.LangPOSIX); err != nil {
			return "", fmt.Errorf("%q can't be put in a hook's command: %w", word, err)
		}
	}
	return strings.Join(quoted, " "), nil
}

// Wire is part of agent.Form.
func (f Form) Wire(text []byte, shim []string) ([]byte, error) {
	command, err := ShellCommand(shim)
	if err != nil {
		return nil, err
	}
	edit, err := Begin(text)
	if err != nil {
		return nil, err
	}
	for _, event := range f.Events {
		edit.Wire(event.Name, Command{Type: "command", Command: command, Timeout: cmp.Or(event.MaxTimeout, f.Timeout)})
	}
	return edit.Bytes(), nil
}

// Unwire is part of agent.Form. A file that doesn't name the shim is left alone, even if it is broken.
func (f Form) Unwire(text []byte) ([]byte, error) {
	if !NamesShim(text) {
		return text, nil
	}
	edit, err := Begin(text)
	if err != nil {
		return nil, err
	}
	edit.Unwire()
	return edit.Bytes(), nil
}

// Read says how far a file's text has our hooks.
func (f Form) Read(text []byte) (Wired, error) {
	hooks, err := Parse(text)
	wired := Wired{Missing: hooks.Missing(f.Events), Timeout: hooks.Timeout(f.Events, f.Unit)}
	if gates := hooks.Ours(f.Events.Gate()); len(gates) > 0 {
		wired.Shim, err = shell.Fields(gates[0].Command, func(string) string { return "" })
	}
	return wired, err
}

// Describe lists our hooks in a file's text, for agent.Guarded.
func (f Form) Describe(text string) []string {
	hooks, _ := Parse([]byte(text))
	return hooks.Describe(f.Events)
}

// Wired is how far a file has our hooks.
type Wired struct {
	// Shim is the command that runs before a call, as words. It is nil if there is none.
	Shim []string
	// Missing are the events with no hook of ours.
	Missing []string
	// Timeout is that of agent.Wiring.
	Timeout float64
}

// NamesShim reports whether a file's text may have a hook of ours.
func NamesShim(text []byte) bool { return bytes.Contains(text, []byte(ShimName)) }

// Inspector returns the Setup's Inspect for an agent whose hooks are in one file, below its own folder.
// Read says how far that file's text has our hooks.
func Inspector(file string, read func([]byte) (Wired, error), obstacles func(agent.Site) agent.Obstacles) func(agent.Site) agent.Wiring {
	return func(site agent.Site) agent.Wiring {
		entries, _ := os.ReadDir(site.Dir)
		path := filepath.Join(site.Dir, file)
		text, _ := files.Read(path, MaxSize)
		wiring := agent.Wiring{Found: len(entries) > 0, Expected: NamesShim(text)}
		if !wiring.Expected {
			return wiring
		}
		wired, err := read(text)
		gate := agent.Gate{File: path, Command: wired.Shim}
		if err != nil {
			gate.Err = fmt.Errorf("%s: %w", path, err)
			wiring.Obstacles.Add(gate.Err.Error(), "Mend the file.")
		} else if len(wired.Missing) > 0 || len(wired.Shim) == 0 {
			wiring.Obstacles.Add("no Guardrails hook runs for every "+strings.Join(wired.Missing, ", "), "")
		} else if _, err := exec.LookPath(wired.Shim[0]); err != nil {
			wiring.Obstacles.Add(wired.Shim[0]+", which its hooks name, is missing or not executable", "")
		}
		if err == nil {
			wiring.Obstacles = append(wiring.Obstacles, obstacles(site)...)
		}
		wiring.Timeout, wiring.Gates = wired.Timeout, []agent.Gate{gate}
		return wiring
	}
}
