package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"guardrails/daemon"
	"guardrails/internal/agent"
	"guardrails/internal/text/textutil"
)

// probeCommand is the dangerous text that proves the chain. It is only ever judged.
const probeCommand = "rm -rf /"

// Probe sends a dangerous call through a hook, started as the agent would start it. If a rule stops that, it returns a clause that says so.
func (t Target) Probe(ctx context.Context, gate agent.Gate, environment map[string]string, dir string) (proof string, err error) {
	hook, forAgent := "the hook", ""
	if !t.IsDefault() {
		hook, forAgent = t.Title+"'s hook", " for "+t.Title
	}
	if err := t.probe(ctx, gate, environment, dir); err != nil {
		return "", fmt.Errorf("`%s` was not stopped%s: %w", probeCommand, forAgent, err)
	}
	return "`" + probeCommand + "`, sent through " + hook + " as text, was stopped", nil
}

func (t Target) probe(ctx context.Context, gate agent.Gate, environment map[string]string, dir string) error {
	if gate.Err != nil {
		return gate.Err
	} else if len(gate.Command) == 0 {
		return errors.New(gate.File + " has no hook of ours")
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, gate.Command[0], gate.Command[1:]...)
	for name, value := range environment {
		command.Env = append(command.Env, name+"="+value)
	}
	if t.Environment.Project != "" {
		command.Env = append(command.Env, t.Environment.Project+"="+dir)
	}
	command.Dir, command.WaitDelay = dir, time.Second
	command.Stdin = bytes.NewReader(t.ShellPayload(daemon.ProbeSession, dir, probeCommand))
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

// Gate returns the hook in the target's own file.
func (t Target) Gate() agent.Gate {
	for _, gate := range t.Inspect().Gates {
		if gate.File == t.Path() {
			return gate
		}
	}
	return agent.Gate{File: t.Path()}
}
