// Package harness runs the built programs in a scratch home, with nothing inherited.
package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/socket"
)

// Home is a scratch home with an empty project folder in it.
type Home struct {
	socket.Dirs
	Bin, Project string
	// Env is the whole environment of what is run here.
	Env []string
	// User, if set, is who runs it.
	User *syscall.Credential
	// NoRaceDetector is for tests of the daemon's memory, which the detector multiplies.
	NoRaceDetector bool
}

// NewHome makes a Home in a new temp folder, for the programs in bin.
func NewHome(bin string) (*Home, error) {
	dir, err := os.MkdirTemp("", "home")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	return HomeAt(dir, bin)
}

// HomeAt makes a Home in a given folder.
func HomeAt(dir, bin string) (*Home, error) {
	bin, err := filepath.Abs(bin)
	dirs := socket.Dirs{Home: dir, State: dir + "/.local/state/guardrails", Config: dir + "/.config/guardrails"}
	h := &Home{Dirs: dirs, Bin: bin, Project: dir + "/project"}
	h.Env = []string{"HOME=" + dir, "PATH=/usr/local/bin:/usr/bin:/bin", "CLAUDE_PROJECT_DIR=" + h.Project, "INTENT_DRIFT_LLM_URL=off"}
	return h, errors.Join(err, os.MkdirAll(h.Project, 0o750))
}

// closed has each home that was closed, as a key.
var closed sync.Map

// Close stops the daemon of each state folder in the home, and deletes the home. A data race in one of them is an error.
func (h *Home) Close() (err error) {
	closed.Store(h, true)
	_ = filepath.WalkDir(h.Home, func(path string, entry fs.DirEntry, walkErr error) error {
		if walkErr == nil && entry.Name() == "daemon.lock" && entry.Type().IsRegular() {
			_, stopErr := socket.Dirs{State: filepath.Dir(path)}.Stop()
			err = errors.Join(err, stopErr)
		}
		return nil
	})
	return errors.Join(err, h.takeRaces(), os.RemoveAll(h.Home))
}

// CloseAgain is for the end of a run. A hook that outlives its test, as an agent's last one may,
// makes the home anew and starts a daemon there.
func CloseAgain() (err error) {
	for home := range closed.Range {
		err = errors.Join(err, home.(*Home).Close())
	}
	return err
}

// Command prepares a program to run in the project. A name that starts with "guardrails" is one of ours.
func (h *Home) Command(name string, args ...string) *exec.Cmd {
	if strings.HasPrefix(name, "guardrails") {
		name = filepath.Join(h.Bin, name)
	}
	command := exec.CommandContext(context.Background(), name, args...)
	command.Dir, command.Env = h.Project, append([]string(nil), h.Env...)
	if h.User != nil {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: h.User}
	}
	return command
}

// Run runs a program and returns all that it printed.
func (h *Home) Run(name string, args ...string) (string, error) {
	out, err := h.Command(name, args...).CombinedOutput()
	return string(out), err
}

// Write creates a file, with its folders. A relative path is in the project.
func (h *Home) Write(path, content string) error {
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.Project, path)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(content), 0o600))
}

// Commit makes the project a git repository, if it isn't one, and commits all that is in it.
func (h *Home) Commit() error {
	author := []string{"-c", "user.name=Dev", "-c", "user.email=dev@example.com"}
	for _, args := range [][]string{{"init", "-q", "-b", "main"}, {"add", "-A"}, {"commit", "-q", "--allow-empty", "-m", "Work"}} {
		if out, err := h.Run("git", append(author, args...)...); err != nil {
			return fmt.Errorf("git %s: %w: %s", args[0], err, out)
		}
	}
	return nil
}

// Input is a tool's arguments.
type Input struct {
	Command   string `json:"command,omitempty"`
	FilePath  string `json:"file_path,omitempty"`
	Content   string `json:"content,omitempty"`
	OldString string `json:"old_string,omitempty"`
	NewString string `json:"new_string,omitempty"`
	Prompt    string `json:"prompt,omitempty"`
	URL       string `json:"url,omitempty"`
}

// Call is a tool call, as a hook's payload has it.
type Call struct {
	Tool     string          `json:"tool_name,omitempty"`
	ID       string          `json:"tool_use_id,omitempty"`
	Input    Input           `json:"tool_input,omitzero"`
	Response json.RawMessage `json:"tool_response,omitempty"`
}

// Payload is what Claude Code gives a hook.
type Payload struct {
	Session    string `json:"session_id"`
	Transcript string `json:"transcript_path,omitempty"`
	Dir        string `json:"cwd"`
	Agent      string `json:"agent_id,omitempty"`
	Event      string `json:"hook_event_name"`
	Call
	Batch       []Call `json:"tool_calls,omitempty"`
	Error       string `json:"error,omitempty"`
	Source      string `json:"source,omitempty"`
	Prompt      string `json:"prompt,omitempty"`
	LastMessage string `json:"last_assistant_message,omitempty"`
}

// Encode is a payload as JSON. Its folder is the project unless it names one.
func (h *Home) Encode(payload Payload) []byte {
	if payload.Dir == "" {
		payload.Dir = h.Project
	}
	data, _ := json.Marshal(payload)
	return data
}

// Hook sends a payload through the shim. Variables are added to its environment.
func (h *Home) Hook(payload Payload, variables ...string) (agent.Reply, error) {
	return h.HookBytes(h.Encode(payload), variables...)
}

// HookBytes is Hook for any input. It is an error for the shim to break its contract.
func (h *Home) HookBytes(input []byte, variables ...string) (reply agent.Reply, err error) {
	shim := h.Command(hookfile.ShimName)
	var stderr bytes.Buffer
	shim.Stdin, shim.Stderr, shim.Env = bytes.NewReader(input), &stderr, append(shim.Env, variables...)
	out, err := shim.Output()
	if err == nil && len(out) > 0 {
		err = json.Unmarshal(out, &reply)
	}
	if err != nil || stderr.Len() > 0 || reply.Specific.Decision == "allow" {
		return reply, fmt.Errorf("the shim broke its contract: printed %q and %q: %w", out, &stderr, err)
	}
	return reply, nil
}
