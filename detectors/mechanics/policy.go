package mechanics

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/checkpoint"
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
	Branches     BranchPolicy `toml:"branches"`
	Custom       []CustomRule `toml:"custom"`
	Instructions struct {
		// Files, if false, has only the prompts read.
		Files *bool `toml:"files"`
	} `toml:"instructions"`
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
	checkpoints                 *checkpoint.Settings
	skipsInstructionFiles       bool
}

var verdictNames = map[string]detectors.Verdict{"deny": detectors.Deny, "ask": detectors.Ask, "off": detectors.Silent}

// ErrLoosens means that a project's file has an entry which only the person's own may have.
var ErrLoosens = errors.New("a project's policy can only tighten the rules")

// Add applies a file to a policy that is not yet in use, and stops at the first fault. With onlyTighter, to loosen is a fault.
func (p *Policy) Add(file *PolicyFile, onlyTighter bool) error {
	if onlyTighter && (len(file.Paths.Exempt) > 0 || file.Checkpoints != nil) {
		return ErrLoosens
	}
	if reads := file.Instructions.Files; reads != nil && !*reads && onlyTighter {
		return ErrLoosens
	} else if reads != nil {
		p.skipsInstructionFiles = !*reads
	}
	for id, name := range file.Rules {
		if err := p.setVerdict(id, name, onlyTighter); err != nil {
			return err
		}
	}
	if err := checkPaths(slices.Concat(file.Paths.Protected, file.Paths.ReadOnly, file.Paths.Exempt)); err != nil {
		return err
	} else if err := checkBranches(file.Branches.Protected); err != nil {
		return err
	}
	if onlyTighter {
		p.protected = append(p.protected, fromProjectRoot(file.Paths.Protected)...)
		p.readOnly = append(p.readOnly, fromProjectRoot(file.Paths.ReadOnly)...)
	}
	p.protected = append(p.protected, file.Paths.Protected...)
	p.readOnly = append(p.readOnly, file.Paths.ReadOnly...)
	p.exempt = append(p.exempt, file.Paths.Exempt...)
	p.branches = append(p.branches, file.Branches.Protected...)
	for _, custom := range file.Custom {
		rule, err := custom.compile()
		if err != nil {
			return fmt.Errorf("rule %q: %w", custom.ID, err)
		}
		p.custom = append(p.custom, rule)
	}
	if file.Checkpoints != nil {
		return p.addCheckpoints(file.Checkpoints)
	}
	return nil
}

func (p *Policy) setVerdict(id, name string, onlyTighter bool) error {
	verdict, isVerdict := verdictNames[strings.ToLower(strings.TrimSpace(name))]
	switch rule := builtIn(id); {
	case rule == nil:
		return fmt.Errorf("there is no rule %q; guardrailsctl rules lists them", id)
	case !isVerdict:
		return fmt.Errorf("%s is %q, but must be deny, ask or off", id, name)
	case onlyTighter && verdict < rule.Verdict && verdict < p.VerdictOf(rule):
		return ErrLoosens
	case onlyTighter && verdict < p.VerdictOf(rule):
		// The person's own verdict is stricter, which is no fault of the project's.
		return nil
	}
	if p.verdicts == nil {
		p.verdicts = map[string]detectors.Verdict{}
	}
	p.verdicts[id] = verdict
	return nil
}

// fromProjectRoot reads the patterns that start with a slash as a .gitignore would.
func fromProjectRoot(patterns []string) []string {
	var anchored []string
	for _, pattern := range patterns {
		if pattern = strings.TrimSpace(pattern); strings.HasPrefix(pattern, "/") {
			anchored = append(anchored, "."+pattern)
		}
	}
	return anchored
}

// mistake is a way to write an entry so that it never matches.
type mistake struct {
	find  func(text string) []string
	cause string
}

var (
	negation     = mistake{agent.Finder(`^!`), "an entry can't be negated"}
	pathMistakes = []mistake{
		negation,
		{agent.Finder(`^\^|[\w*)]\$$`), "entries are globs, not regular expressions"},
		{agent.Finder(`^~[\w.-]+/`, `\$\{|(^|/)\$[A-Z_]{2,}(/|$)`, `^%\w+%`), "only ~ and $HOME are expanded, and only at the start"},
		{agent.Finder(`\\\w`, `^[A-Za-z]:/`, `^\w+://`), "write a path of this system, with / between its folders"},
	}
	branchMistakes = []mistake{
		negation,
		{agent.Finder(`^\^|\$$|(^|/)\.|\.\+|\\|^\(.*\)$`), "entries are globs, not regular expressions"},
		{agent.Finder(`^[^{]*,`), "give each branch as an entry of its own"},
		{agent.Finder(`^(HEAD|@)$|/HEAD$|^refs/tags/|^/|//`), "write the name of a branch"},
	}
)

func checkMistakes(entry, text string, mistakes []mistake) error {
	for _, m := range mistakes {
		if m.find(text) != nil {
			return fmt.Errorf("%q can never match: %s", entry, m.cause)
		}
	}
	return nil
}

func checkPaths(patterns []string) error {
	for _, pattern := range patterns {
		text := strings.TrimSpace(pattern)
		belowHome := strings.TrimPrefix(strings.TrimPrefix(text, "$HOME"), "${HOME}")
		if err := checkMistakes(pattern, belowHome, pathMistakes); err != nil {
			return err
		} else if text == "" || !doublestar.ValidatePattern(text) {
			return fmt.Errorf("%q is not a path or a glob", pattern)
		}
	}
	return nil
}

func checkBranches(patterns []string) error {
	for _, pattern := range patterns {
		name := branchPattern(pattern)
		if err := checkMistakes(pattern, strings.TrimSpace(pattern), branchMistakes); err != nil {
			return err
		} else if name == "" || strings.ContainsAny(name, " ~:") || !doublestar.ValidatePattern(name) {
			return fmt.Errorf("%q is not the name of a branch, or a glob for some", pattern)
		}
	}
	return nil
}

// SwitchedOff lists the ids of the rules that the policy switches off.
func (p *Policy) SwitchedOff() []string {
	var ids []string
	for _, rule := range Rules() {
		if p.VerdictOf(rule) == detectors.Silent {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}

// VerdictOf is what a rule does under this policy.
func (p *Policy) VerdictOf(rule *Rule) detectors.Verdict {
	if verdict, ok := p.verdicts[rule.ID]; ok && !rule.isCustom {
		return verdict
	}
	return rule.Verdict
}

// HoldsToInstructions reports whether the rule instruction is on.
func (p *Policy) HoldsToInstructions() bool { return p.VerdictOf(instructionRule) != detectors.Silent }

// ReadsInstructionFiles reports whether that rule reads AGENTS.md and its kin.
func (p *Policy) ReadsInstructionFiles() bool {
	return p.HoldsToInstructions() && !p.skipsInstructionFiles
}

// Rules lists the built-in rules and the user's own.
func (p *Policy) Rules() []*Rule { return slices.Concat(Rules(), p.custom) }

// patterns anchors some paths and globs in this home and project.
func (t *evaluation) patterns(texts ...string) pathutil.Patterns {
	return pathutil.NewPatterns(texts, t.home(), t.root(), t.World.Real)
}

func (t *evaluation) exempt(e *effects.Effect) bool {
	return len(t.exempted) > 0 && e.Path != "" && !e.Remote && t.exempted.Covers(t.target(e))
}

// CheckpointPolicy is the [checkpoints] part of the user's policy. What is left out keeps its default.
type CheckpointPolicy struct {
	Enabled      *bool    `toml:"enabled"`
	Watch        *bool    `toml:"watch"`
	Exclude      []string `toml:"exclude"`
	MaxFileMB    *int64   `toml:"max_file_mb"`
	MaxProjectMB *int64   `toml:"max_project_mb"`
	MaxStoreMB   *int64   `toml:"max_store_mb"`
	MaxAgeDays   *int64   `toml:"max_age_days"`
}

// addCheckpoints takes over what a file sets, unless that has a fault.
func (p *Policy) addCheckpoints(c *CheckpointPolicy) error {
	const maxMB, maxDays = 10_000_000, 36_500
	settings := p.Checkpoints()
	if c.Enabled != nil {
		settings.Off = !*c.Enabled
	}
	if c.Watch != nil {
		settings.NoWatcher = !*c.Watch
	}
	settings.Exclude = append(settings.Exclude, c.Exclude...)
	err := cmp.Or(
		setLimit(&settings.File, 1<<20, "max_file_mb", c.MaxFileMB, maxMB),
		setLimit(&settings.Project, 1<<20, "max_project_mb", c.MaxProjectMB, maxMB),
		setLimit(&settings.Store, 1<<20, "max_store_mb", c.MaxStoreMB, maxMB),
		setLimit(&settings.Age, 24*time.Hour, "max_age_days", c.MaxAgeDays, maxDays),
		checkPaths(c.Exclude),
	)
	if err == nil {
		p.checkpoints = &settings
	}
	return err
}

func setLimit[T ~int64](limit *T, unit T, key string, value *int64, highest int64) error {
	if value == nil {
		return nil
	} else if *value < 1 || *value > highest {
		return fmt.Errorf("%s must be from 1 to %d", key, highest)
	}
	*limit = T(*value) * unit
	return nil
}

// Checkpoints returns what the policy says of them.
func (p *Policy) Checkpoints() checkpoint.Settings {
	return *cmp.Or(p.checkpoints, &checkpoint.Settings{Limits: checkpoint.DefaultLimits})
}
