package mechanics

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
)

// PolicyFile is the content of policy.toml, or of a project's .guardrails.toml.
type PolicyFile struct {
	// Rules gives built-in rules another verdict: deny, ask or off.
	Rules map[string]string `toml:"rules"`
	Paths struct {
		Protected []string `toml:"protected"`
		ReadOnly  []string `toml:"read_only"`
		Exempt    []string `toml:"exempt"`
	} `toml:"paths"`
	Branches BranchPolicy `toml:"branches"`
	Custom   []CustomRule `toml:"custom"`
	// Checkpoints counts only in the user's own file.
	Checkpoints *CheckpointPolicy `toml:"checkpoints"`
}

// BranchPolicy is the [branches] part of a policy.
type BranchPolicy struct {
	// Protected are names or globs.
	Protected []string `toml:"protected"`
}

// Policy is the person's changes to the rules. The zero Policy changes nothing.
type Policy struct {
	verdicts                    map[string]detectors.Verdict
	protected, readOnly, exempt []string
	branches                    []string
	custom                      []*Rule
	checkpoints                 CheckpointPolicy
}

// PolicyError is a fault in a policy, with a text to find its line by.
type PolicyError struct {
	Near string
	Err  error
}

func (e *PolicyError) Error() string { return e.Err.Error() }

func faultNear(near, format string, args ...any) error {
	return &PolicyError{near, fmt.Errorf(format, args...)}
}

var verdictNames = map[string]detectors.Verdict{"deny": detectors.Deny, "ask": detectors.Ask, "off": detectors.Silent}

// With returns p changed by a file. With onlyTighter, what would loosen it is left out.
func (p *Policy) With(file *PolicyFile, onlyTighter bool) (*Policy, error) {
	next := &Policy{
		verdicts: map[string]detectors.Verdict{}, protected: slices.Concat(p.protected, file.Paths.Protected),
		exempt: slices.Clone(p.exempt), custom: slices.Clone(p.custom), checkpoints: p.checkpoints,
		readOnly: slices.Concat(p.readOnly, file.Paths.ReadOnly), branches: slices.Concat(p.branches, file.Branches.Protected),
	}
	maps.Copy(next.verdicts, p.verdicts)
	for _, id := range slices.Sorted(maps.Keys(file.Rules)) {
		verdict, ok := verdictNames[strings.ToLower(strings.TrimSpace(file.Rules[id]))]
		if rule := builtIn(id); rule == nil {
			return nil, faultNear(id, "there is no rule %q; guardrailsctl rules lists them", id)
		} else if !ok {
			return nil, faultNear(id, "%s is %q, but must be deny, ask or off", id, file.Rules[id])
		} else if !onlyTighter || verdict > p.VerdictOf(rule) {
			next.verdicts[id] = verdict
		}
	}
	if err := checkPatterns(slices.Concat(file.Paths.Protected, file.Paths.ReadOnly, file.Paths.Exempt)); err != nil {
		return nil, err
	}
	if err := checkBranches(file.Branches.Protected); err != nil {
		return nil, err
	}
	if !onlyTighter {
		next.exempt = append(next.exempt, file.Paths.Exempt...)
	}
	if file.Checkpoints != nil && !onlyTighter {
		if err := file.Checkpoints.check(); err != nil {
			return nil, err
		}
		next.checkpoints = *file.Checkpoints
	}
	for _, custom := range file.Custom {
		if err := custom.CanFire(); err != nil {
			return nil, err
		}
		rule, err := custom.compile()
		if err != nil {
			return nil, faultNear(custom.ID, "rule %q: %w", custom.ID, err)
		}
		next.custom = append(next.custom, rule)
	}
	return next, nil
}

func checkPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if strings.TrimSpace(pattern) == "" || !doublestar.ValidatePattern(pattern) {
			return faultNear(pattern, "%q is not a path or a glob", pattern)
		}
	}
	return nil
}

func checkBranches(patterns []string) error {
	for _, pattern := range patterns {
		name := branchPattern(pattern)
		if name == "" || strings.ContainsAny(name, " ~:") || !doublestar.ValidatePattern(name) {
			return faultNear(pattern, "%q is not the name of a branch, or a glob for some", pattern)
		}
	}
	return nil
}

// VerdictOf is what a rule does under this policy.
func (p *Policy) VerdictOf(rule *Rule) detectors.Verdict {
	if verdict, ok := p.verdicts[rule.ID]; ok && !rule.isCustom {
		return verdict
	}
	return rule.Verdict
}

// Rules lists the built-in rules and the user's own.
func (p *Policy) Rules() []*Rule { return slices.Concat(Rules(), p.custom) }

// patterns anchors some of the policy's patterns in this home and project.
func (t *evaluation) patterns(texts []string) pathutil.Patterns {
	if len(texts) == 0 {
		return nil
	}
	if t.anchored == nil {
		t.anchored = map[*string]pathutil.Patterns{}
	}
	if t.anchored[&texts[0]] == nil {
		t.anchored[&texts[0]] = pathutil.NewPatterns(texts, t.home(), t.root(), t.World.Real)
	}
	return t.anchored[&texts[0]]
}

func (t *evaluation) covers(patterns []string, name string) bool {
	return t.patterns(patterns).Covers(name)
}

func (p *Policy) exempts(name string, t *evaluation) bool { return t.covers(p.exempt, name) }

func (t *evaluation) exempt(e *effects.Effect) bool {
	return len(t.Policy.exempt) > 0 && e.Path != "" && !e.Remote && t.Policy.exempts(t.target(e), t)
}
