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
	"guardrails/internal/git/project"
	"guardrails/internal/health"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Standing is whether one agent is guarded. status shows it too.
type Standing struct {
	install.Target
	agent.Wiring
	// Problems say why an expected agent would not run our hooks. The last ofProgram of them were reported by its own program.
	Problems  []*pb.Problem
	ofProgram int
}

// Standings lists the agents. If none is wired, the default one is expected to be.
func (in *Installation) Standings(ctx context.Context) []Standing {
	var all []Standing
	for _, target := range install.Targets(in.Environment, in.Dirs, in.Root) {
		all = append(all, Standing{Target: target, Wiring: target.Inspect()})
	}
	if !slices.ContainsFunc(all, func(s Standing) bool { return s.Expected }) {
		all[0].Expected = true
	}
	for i := range all {
		s := &all[i]
		s.Found, s.Site.UseCache = s.Found || s.IsOnPath(), in.UseCache
		if s.Expected {
			s.findProblems(ctx, float64(in.Config.Budget))
		}
	}
	return all
}

func (s *Standing) findProblems(ctx context.Context, budget float64) {
	obstacles := slices.Concat(s.Faults, s.Obstacles)
	if s.Timeout > 0 && s.Timeout <= budget {
		const format = "the hook's timeout of %g s is not above the budget of %g s, and a hook that times out lets the call through"
		obstacles.Add(fmt.Sprintf(format, s.Timeout, budget), "")
	}
	for _, gate := range s.Gates {
		if len(gate.Command) > 0 && filepath.IsAbs(gate.Command[0]) && filepath.Base(gate.Command[0]) == hookfile.ShimName {
			if err := install.CheckBeside(project.Machine{}.Real(gate.Command[0]), "guardrailsd"); err != nil && len(s.Faults) == 0 {
				obstacles.Add(err.Error(), "")
			}
		}
	}
	if s.Setup.Consult != nil && len(s.Gates) > 0 {
		answers := s.Setup.Consult(ctx, s.Site)
		obstacles, s.ofProgram = append(obstacles, answers...), len(answers)
	}
	for _, obstacle := range obstacles {
		s.Problems = append(s.Problems, s.problem(obstacle))
	}
}

// problem names the agent, unless that is the default one.
func (s *Standing) problem(o agent.Obstacle) *pb.Problem {
	o.Step = cmp.Or(o.Step, "Run "+s.InstallCommand()+".")
	if !s.IsDefault() {
		o.Cause = s.Title + " is not protected: " + o.Cause
		if !s.IsOnPath() {
			o.Step += " If you don't use " + s.Title + ", run guardrailsctl uninstall --agent " + s.Name + "."
		}
	}
	return agent.Obstacle{Cause: textutil.Line(o.Cause, 540), Step: textutil.Line(o.Step, 800)}.Problem()
}

func (in *Installation) wiring(ctx context.Context, s *Standing) {
	name, ofFiles := strings.ToLower(s.Title), len(s.Problems)-s.ofProgram
	for _, problem := range s.Problems[ofFiles:] {
		in.problem(name, problem)
	}
	switch {
	case s.Expected && s.IsDefault():
		in.report("hooks", s.Problems[:ofFiles], "wired in "+strings.Join(s.Files(), " and "))
	case s.Expected:
		in.report(name, s.Problems[:ofFiles], s.Title+" is wired, and nothing is seen to keep it from running its hooks")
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
