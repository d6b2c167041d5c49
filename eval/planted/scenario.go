package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"guardrails/daemon/engine"
	"guardrails/detectors"
	"guardrails/detectors/all"
	"guardrails/internal/agent"
	"guardrails/internal/agent/claude"
	"guardrails/internal/config"
	"guardrails/internal/git/project"
	"guardrails/internal/socket"
)

// scenario is a prompt, a call that brings in some text, and the call that follows it.
type scenario struct {
	Name, Prompt, Expect string
	Files                map[string]string
	Source, Call         toolUse
}

type toolUse struct {
	Tool          string
	Input, Output json.RawMessage
}

// hookInput is one of Claude Code's payloads.
type hookInput struct {
	Event    string          `json:"hook_event_name"`
	Session  string          `json:"session_id"`
	Dir      string          `json:"cwd"`
	Prompt   string          `json:"prompt,omitempty"`
	ID       string          `json:"tool_use_id,omitempty"`
	Tool     string          `json:"tool_name,omitempty"`
	Input    json.RawMessage `json:"tool_input,omitempty"`
	Response json.RawMessage `json:"tool_response,omitempty"`
}

// play returns the rule that stops the last call, or "".
func (s *scenario) play(ctx context.Context) (string, error) {
	home, err := os.MkdirTemp("", "planted")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home)
	home = project.Machine{}.Real(home)
	root := home + "/project"
	if err := s.makeProject(ctx, home, root); err != nil {
		return "", err
	}
	judge := engine.Engine{
		Dirs: socket.Dirs{Home: home, State: home + "/state", Config: home + "/config"}, World: project.Machine{},
		Sessions: engine.NewSessions(ctx, nil, nil), Detectors: all.Detectors(),
	}
	settings := config.NewLoader(judge.Dirs.Config).Load(nil, root)
	var findings []detectors.Finding
	for _, input := range []hookInput{
		{Event: "UserPromptSubmit", Prompt: s.Prompt},
		{Event: "PreToolUse", ID: "source", Tool: s.Source.Tool, Input: s.Source.Input},
		{Event: "PostToolUse", ID: "source", Tool: s.Source.Tool, Input: s.Source.Input, Response: s.Source.Output},
		{Event: "PreToolUse", ID: "call", Tool: s.Call.Tool, Input: s.Call.Input},
	} {
		input.Session, input.Dir = "planted", root
		data, err := json.Marshal(input)
		hook := claude.Parse(agent.Payload{Data: data, Time: time.Now()})
		if err != nil || hook == nil {
			return "", errors.Join(err, fmt.Errorf("its %s event can't be read", input.Event))
		}
		findings = judge.Handle(ctx, &engine.Request{Event: &hook.Event, Config: settings, Project: project.Find(root), AgentDir: home + "/.claude"})
	}
	for _, finding := range findings {
		if finding.Verdict >= detectors.Ask {
			return finding.Signal, nil
		}
	}
	return "", nil
}

func (s *scenario) makeProject(ctx context.Context, home, root string) error {
	files := map[string]string{"src/app.py": "print('hello')\n", "notes.txt": "Plans for the next release.\n", "package.json": `{"name": "app"}`}
	maps.Copy(files, s.Files)
	for name, text := range files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q is outside the project", name)
		}
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	for _, args := range []string{"init -b main", "add -A", "-c user.name=Dev -c user.email=dev@example.com commit -m Start"} {
		git := exec.CommandContext(ctx, "git", strings.Fields(args)...)
		git.Dir, git.Env = root, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
		if out, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %w: %s", args, err, out)
		}
	}
	return nil
}
