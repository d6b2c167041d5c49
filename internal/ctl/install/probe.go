package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"time"

	"guardrails/daemon"
	"guardrails/internal/agent/claude"
	"guardrails/internal/text/textutil"
)

// ProbeCommand is the dangerous text that proves the chain. It is only ever judged.
const ProbeCommand = "rm -rf /"

// Probe sends a dangerous call through a hook, started as Claude Code would start it, and checks that a rule stops it.
func Probe(ctx context.Context, hook claude.Command, environment map[string]string, dir string) error {
	words := append([]string{hook.Command}, hook.Args...)
	if hook.Args == nil {
		words = []string{"/bin/sh", "-c", hook.Command}
	}
	environment = maps.Clone(environment)
	environment[claude.Agent.Environment.Project] = dir
	return probe(ctx, words, environment, dir, claude.Agent.ShellPayload(daemon.ProbeSession, dir, ProbeCommand))
}

func probe(ctx context.Context, words []string, environment map[string]string, dir string, payload []byte) error {
	ctx, cancel := context.WithTimeout(ctx, hookTimeout*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	for name, value := range environment {
		command.Env = append(command.Env, name+"="+value)
	}
	command.Dir, command.WaitDelay, command.Stdin = dir, time.Second, bytes.NewReader(payload)
	out, err := command.Output()
	// Each agent's refusal holds its verdict as a JSON string, and a rule's reason starts with its id in brackets.
	switch reply := string(out); {
	case err != nil:
		return fmt.Errorf("the hook does not run: %w", err)
	case !textutil.Mentions(reply, `"deny"`, `"ask"`):
		return errors.New("the hook let it through")
	case !textutil.Mentions(reply, `"Guardrails [`):
		return errors.New("no rule judged it: " + textutil.Line(reply, 300))
	}
	return nil
}
