package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/ctl/install"
	"guardrails/internal/socket"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Standing is whether one agent is guarded. status shows it too.
type Standing struct {
	install.Target
	agent.Wiring
	// Problems say why an expected agent would not run our hooks.
	Problems []*pb.Problem
}

// Standings lists the agents. If none is wired, the default one is expected to be.
func Standings(environment map[string]string, dirs socket.Dirs, root string) []Standing {
	var all []Standing
	for _, target := range install.Targets(environment, dirs, root) {
		all = append(all, Standing{Target: target, Wiring: target.Inspect()})
	}
	if !slices.ContainsFunc(all, func(s Standing) bool { return s.Expected }) {
		all[0].Expected = true
	}
	for i := range all {
		s := &all[i]
		s.Found = s.Found || s.IsOnPath()
		if s.Expected {
			for _, obstacle := range slices.Concat(s.Faults, s.Obstacles) {
				s.Problems = append(s.Problems, s.problem(obstacle))
			}
		}
	}
	return all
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
	switch name := strings.ToLower(s.Title); {
	case s.Expected && s.IsDefault():
		in.report("hooks", s.Problems, "wired in "+strings.Join(s.Files(), " and "))
	case s.Expected:
		in.report(name, s.Problems, s.Title+" is wired, and nothing is seen to keep it from running its hooks")
	case s.Found:
		in.Note(name, s.Title+" is here, and is not guarded", "Run "+s.InstallCommand()+".")
	}
	if s.Expected && s.Setup.Examine != nil {
		s.Setup.Examine(ctx, s.Site, float64(in.Config.Budget), in)
	}
}

func (in *Installation) chain(ctx context.Context, s *Standing) {
	cure := "Run " + s.InstallCommand() + ", and see that the policy leaves delete-system on."
	for _, gate := range s.Gates {
		if proof, err := s.Probe(ctx, gate, s.HookEnvironment(), in.Dir); err != nil {
			in.Fault("chain", err.Error(), cure)
		} else {
			in.OK("chain", proof)
		}
	}
}
