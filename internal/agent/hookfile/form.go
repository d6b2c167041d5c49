package hookfile

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/agent"
)

// Form wires an agent whose hooks are shell commands in such a file. It is an agent.Form.
type Form struct {
	Events agent.Events
	// Timeout is in the agent's own unit.
	Timeout float64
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

// ShellWords reads back what ShellCommand wrote.
func ShellWords(command string) ([]string, error) {
	return shell.Fields(command, func(string) string { return "" })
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

// Unwire is part of agent.Form.
func (f Form) Unwire(text []byte) ([]byte, error) {
	edit, err := Begin(text)
	if err != nil {
		return nil, err
	}
	unedited := edit.Bytes()
	edit.Unwire()
	switch after := edit.Bytes(); {
	case bytes.Equal(after, unedited):
		return text, nil
	case string(after) == "{}\n":
		return nil, nil
	default:
		return after, nil
	}
}

// Read is part of agent.Form.
func (f Form) Read(text []byte) (agent.Wired, error) {
	var wired agent.Wired
	hooks, err := Parse(text)
	if err != nil {
		return wired, err
	}
	for _, event := range f.Events {
		if len(hooks.Ours(event.Name)) == 0 {
			wired.Missing = append(wired.Missing, event.Name)
		}
	}
	if gates := hooks.Ours(f.Events.Gate()); len(gates) > 0 {
		wired.Shim, err = ShellWords(gates[0].Command)
	}
	return wired, err
}

// Describe lists our hooks in a file's text, for agent.Guarded.
func (f Form) Describe(text string) []string {
	hooks, _ := Parse([]byte(text))
	var described []string
	for _, event := range f.Events {
		for _, hook := range hooks.Ours(event.Name) {
			described = append(described, fmt.Sprint(event.Name, hook))
		}
	}
	return described
}
