package doctor

import (
	"context"
	"os/exec"
	"slices"
	"strings"

	"guardrails/internal/agent/claude"
	"guardrails/internal/ctl/install"
	"guardrails/internal/health"
	"guardrails/internal/socket"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Standing is whether one agent is guarded. status shows it too.
type Standing struct {
	Name, Title string
	// Expected says that the person means it to be guarded: it is wired, or it is Claude Code and nothing is.
	Expected bool
	// Found says that it seems to be in use here.
	Found bool
	// Problems say why an expected agent would not run our hooks.
	Problems []*pb.Problem
}

// Standings lists the agents, Claude Code first.
func Standings(environment map[string]string, dirs socket.Dirs, root string) []Standing {
	var others []Standing
	for _, other := range install.Others(environment, dirs, root) {
		standing := Standing{Name: other.Name, Title: other.Title, Expected: other.IsWired(), Found: other.IsFound()}
		if standing.Expected {
			standing.Problems = otherProblems(other)
		}
		others = append(others, standing)
	}
	files := claude.Files(environment, dirs.Home, root)
	_, missing := exec.LookPath("claude")
	first := Standing{Name: claude.Agent.Name, Title: claude.Agent.Title, Found: missing == nil || len(files) > 0}
	isAlone := !slices.ContainsFunc(others, func(other Standing) bool { return other.Expected })
	hasFault := slices.ContainsFunc(files, func(file claude.File) bool { return file.Fault != nil })
	wiring := claude.StateOf(files, environment)
	first.Expected = isAlone || hasFault || wiring.HasHooks()
	if first.Expected {
		first.Problems = claudeProblems(wiring)
	}
	return append([]Standing{first}, others...)
}

func otherProblems(other install.Other) []*pb.Problem {
	var problems []*pb.Problem
	add := func(cause, step string) {
		if !other.IsOnPath() {
			step += " If you don't use " + other.Title + ", run guardrailsctl uninstall --agent " + other.Name + "."
		}
		problem := health.HooksOff.With("%s is not protected: %s", other.Title, textutil.Line(cause, 500))
		problem.Cure = textutil.Line(step, 800)
		problems = append(problems, problem)
	}
	reinstall := "Run guardrailsctl install --agent " + other.Name + "."
	wired, err := other.Read()
	if err != nil {
		add(err.Error(), "Mend the file.")
		return problems
	} else if len(wired.Missing) > 0 || wired.Shim == nil {
		add("no Guardrails hook runs for every "+strings.Join(wired.Missing, ", "), reinstall)
	} else if _, err := exec.LookPath(wired.Shim[0]); err != nil {
		add(wired.Shim[0]+", which its hooks name, is missing or not executable", reinstall)
	}
	for _, obstacle := range other.Obstacles() {
		add(obstacle.Cause, obstacle.Step)
	}
	return problems
}

func (p *Patient) agents(standings []Standing) {
	for i, standing := range standings {
		name := strings.ToLower(standing.Title)
		if standing.Found && !standing.Expected {
			p.add(name, Note, standing.Title+" is here, and is not guarded", "Run guardrailsctl install --agent "+standing.Name+".")
		} else if standing.Expected && i > 0 {
			p.report(name, standing.Problems, standing.Title+" is wired, and nothing is seen to keep it from running its hooks")
		}
	}
}

func (p *Patient) otherChains(ctx context.Context) {
	for _, other := range install.Others(p.Environment, p.Dirs, p.Root) {
		if !other.IsWired() {
			continue
		}
		if err := other.Probe(ctx, p.Dir); err != nil {
			p.add("chain", Fault, "`"+install.ProbeCommand+"` was not stopped for "+other.Title+": "+err.Error(), "Run guardrailsctl install --agent "+other.Name+".")
		} else {
			p.add("chain", OK, "`"+install.ProbeCommand+"`, sent through "+other.Title+"'s hook as text, was stopped", "")
		}
	}
}
