package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/ctl/install"
	"guardrails/internal/fs/files"
	"guardrails/internal/git/project"
	"guardrails/internal/health"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Standing is whether one agent is guarded. Every command that says so goes by it.
type Standing struct {
	install.Target
	agent.Wiring
	// ofProgram counts the last Obstacles, which the agent's own program reported.
	ofProgram int
}

// Standings lists the agents. If none is wired, the default one is expected to be.
func (in *Installation) Standings(ctx context.Context) []Standing {
	var all []Standing
	for _, target := range install.Targets(in.Environment, in.Dirs, in.Root) {
		all = append(all, in.StandingOf(ctx, target))
	}
	if !slices.ContainsFunc(all, func(s Standing) bool { return s.Expected }) {
		all[0].Expected = true
	}
	return all
}

// StandingOf looks at one agent.
func (in *Installation) StandingOf(ctx context.Context, target install.Target) Standing {
	s := Standing{Target: target, Wiring: target.Inspect()}
	s.Found, s.Site.UseCache = s.Found || s.IsOnPath(), !in.isExamining
	if budget := float64(in.Config.Budget); s.Timeout > 0 && s.Timeout <= budget {
		const format = "the hook's timeout of %g s is not above the budget of %g s, and a hook that times out lets the call through"
		s.Obstacles.Add(fmt.Sprintf(format, s.Timeout, budget), "")
	}
	for _, gate := range s.Gates {
		if len(gate.Command) > 0 && filepath.IsAbs(gate.Command[0]) && filepath.Base(gate.Command[0]) == hookfile.ShimName {
			if err := install.CheckBeside(project.Machine{}.Real(gate.Command[0]), "guardrailsd"); err != nil && files.Exists(gate.Command[0]) {
				s.Obstacles.Add(err.Error(), "")
			}
		}
	}
	if s.Setup.Consult != nil && len(s.Gates) > 0 {
		answers := s.Setup.Consult(ctx, s.Site)
		s.Obstacles, s.ofProgram = append(s.Obstacles, answers...), len(answers)
	}
	return s
}

// Problems are the obstacles of an expected agent. They name it, unless it is the default one.
func (s *Standing) Problems() (problems []*pb.Problem) {
	if !s.Expected {
		return nil
	}
	for _, o := range s.Obstacles {
		o.Step = cmp.Or(o.Step, "Run "+s.InstallCommand()+".")
		if !s.IsDefault() {
			o.Cause = s.Title + " is not protected: " + o.Cause
			if !s.IsOnPath() {
				o.Step += " If you don't use " + s.Title + ", run guardrailsctl uninstall --agent " + s.Name + "."
			}
		}
		problems = append(problems, agent.Obstacle{Cause: textutil.Line(o.Cause, 540), Step: textutil.Line(o.Step, 800)}.Problem())
	}
	return problems
}

func (in *Installation) wiring(ctx context.Context, s *Standing) {
	name, problems := strings.ToLower(s.Title), s.Problems()
	ofFiles := len(problems) - s.ofProgram
	for _, problem := range problems[ofFiles:] {
		in.problem(name, problem)
	}
	switch {
	case s.Expected && s.IsDefault():
		in.report("hooks", problems[:ofFiles], "wired in "+strings.Join(s.Files(), " and "))
	case s.Expected:
		in.report(name, problems[:ofFiles], s.Title+" is wired, and nothing is seen to keep it from running its hooks")
	case s.Found:
		in.Note(name, s.Title+" is here, and is not guarded", "Run "+s.InstallCommand()+".")
	}
	if s.Expected && s.Setup.Examine != nil {
		s.Setup.Examine(ctx, s.Site, in)
	}
}

func (in *Installation) chain(ctx context.Context, s *Standing) {
	cure := "Run " + s.InstallCommand() + ", and see that the policy leaves delete-system on."
	for _, gate := range s.Gates {
		if gate.Foreign {
			in.Note("chain", "the hook in "+gate.File+" is not one that install wrote, so it was not run", "")
		} else if proof, err := s.Probe(ctx, gate, s.HookEnvironment(), in.Dir); err != nil {
			// The probe can't tell a broken chain from a rule that the person has switched off.
			isBroken := !slices.Contains(in.Config.Policy.SwitchedOff(), "delete-system")
			in.problem("chain", &pb.Problem{Code: health.NotWired.Code, Text: err.Error(), Cure: cure, Unprotected: isBroken})
		} else {
			in.OK("chain", proof)
		}
	}
}
