package tasks

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/textutil"
)

const (
	// maxPatternUses bounds how often the rule that compiles a source file is followed, as it does the same for each.
	maxPatternUses = 16
	// makeOverrides is the variable in which the command line's assignments reach a make that a recipe starts.
	makeOverrides = "MAKEOVERRIDES"
)

// Make is one run of make.
type Make struct {
	// FirstGoal is the first goal on the command line.
	FirstGoal string
	DryRun    bool
}

// Read is the Reader of makefiles, which count as one in their order.
func (m Make) Read(sh Shell, call Call) []Step {
	b := &build{made: map[string]bool{}, uses: map[*makeRule]int{}}
	b.makefile = newMakefile(sh, pathOf(call.Files[0]), m.FirstGoal, call.Args)
	// This is how a dry run reaches a make that a recipe starts.
	if b.dryRun = m.DryRun || slices.Equal(sh.ValuesOf("MAKEFLAGS"), []string{"n"}); b.dryRun {
		sh.Set("MAKEFLAGS", "n")
	}
	for _, e := range call.Files {
		b.read(e.Code(e.Text, 1))
	}
	b.at = call.Files[0].Code("", 1)
	if b.exportsAll || b.rules[".EXPORT_ALL_VARIABLES"] != nil {
		b.exported = slices.Sorted(maps.Keys(b.variables))
	}
	b.exportAll(b.exported)
	return []Step{b.target(cmp.Or(call.Name, b.settled(b.value(".DEFAULT_GOAL")), b.firstGoal), b.variables)}
}

func newMakefile(sh Shell, file, goal string, args []string) *makefile {
	m := &makefile{Shell: sh, Table: sh.Holes(), variables: map[string]makeVariable{}, rules: map[string]*makeRule{}}
	args = slices.Concat(sh.ValuesOf(makeOverrides), args)
	var overrides []string
	for _, arg := range args {
		if name, _, value, ok := cutAssignment(arg); ok {
			m.variables[name] = makeVariable{text: value, fixed: true}
			m.exported, overrides = append(m.exported, name), append(overrides, arg)
		} else {
			goal += " " + arg
		}
	}
	sh.Set(makeOverrides, overrides...)
	builtIn := map[string]string{
		"MAKE": "make", "RM": "rm -f", "CC": "cc", "CXX": "c++", "CURDIR": sh.Dir(), "MAKEFILE_LIST": file, "MAKECMDGOALS": goal,
	}
	for name, value := range builtIn {
		if !m.variables[name].fixed {
			m.variables[name] = makeVariable{text: value, expanded: true}
		}
	}
	return m
}

// build is the making of one goal.
type build struct {
	*makefile
	dryRun bool
	made   map[string]bool
	uses   map[*makeRule]int
}

func (b *build) exportAll(names []string) {
	for _, name := range names {
		if _, isSet := b.variables[name]; isSet {
			b.Set(name, b.value(name))
		}
	}
}

// target is the step that makes a name, with the variables of the target that needs it.
func (b *build) target(name string, variables map[string]makeVariable) Step {
	return Step{Task: func() *Task {
		if b.made[name] {
			return nil
		}
		b.made[name], b.variables = true, variables
		if rule := b.withPattern(name, b.rules[strings.TrimPrefix(name, "./")]); rule != nil {
			return b.task(name, rule)
		}
		return nil
	}}
}

func (b *build) task(name string, rule *makeRule) *Task {
	if len(rule.settings) > 0 {
		b.Steps += len(b.variables) / 16
		b.variables = maps.Clone(b.variables)
	}
	for _, setting := range rule.settings {
		b.at = setting
		variable, operator, value, _ := cutAssignment(setting.Text)
		b.assign(variable, operator, value)
		if exported, ok := strings.CutPrefix(variable, "export "); ok {
			b.exportAll([]string{exported})
		}
	}
	task := &Task{Name: name, Trusted: rule.trusted, Shell: b.Shell}
	for _, needed := range rule.prerequisites {
		task.Steps = append(task.Steps, b.target(needed, b.variables))
	}
	all := strings.Join(rule.prerequisites, " ")
	first, _, _ := strings.Cut(all, " ")
	b.with(map[string]string{"@": name, "*": rule.stem, "<": first, "^": all, "+": all, "?": all}, func() string {
		task.Steps = append(task.Steps, b.recipe(rule.recipe)...)
		return ""
	})
	return task
}

// withPattern completes a rule that has no recipe from the pattern rule with the shortest stem.
func (b *build) withPattern(name string, rule *makeRule) *makeRule {
	if rule != nil && len(rule.recipe) > 0 {
		return rule
	}
	b.Steps += len(b.patterns) / 16
	var best *makeRule
	var bestStem string
	for _, pattern := range b.patterns {
		stem, fits := stemOf(pattern.target, name)
		// A rule for any name is there for goals, not for source files.
		isWanted := pattern.target != "%" || rule == nil && len(b.made) == 1
		if fits && isWanted && len(pattern.recipe)+len(pattern.prerequisites) > 0 && (best == nil || len(stem) < len(bestStem)) {
			best, bestStem = pattern, stem
		}
	}
	if b.uses[best]++; best == nil || b.uses[best] > maxPatternUses && slices.Contains([]string{".o", ".lo", ".obj"}, path.Ext(name)) {
		return rule
	}
	completed := makeRule{stem: bestStem, recipe: best.recipe, trusted: best.trusted}
	for _, needed := range best.prerequisites {
		completed.prerequisites = append(completed.prerequisites, b.Bounded(strings.Replace(needed, "%", bestStem, 1)))
	}
	if rule != nil {
		completed.prerequisites, completed.settings = append(completed.prerequisites, rule.prerequisites...), rule.settings
	}
	return &completed
}

// recipe gives each line a shell of its own, unless the makefile asks for one shell.
func (b *build) recipe(lines []scripts.Code) []Step {
	var steps []Step
	for _, line := range lines {
		b.at = line
		// Even a dry run runs all of a line that starts another make, or has a + before it.
		startsMake := textutil.Mentions(line.Text, "$(MAKE)", "${MAKE}")
		text := b.expand(line.Text)
		line.Trusted = b.at.Trusted
		for _, command := range readMakeLines(text) {
			line.Text = strings.TrimLeft(command.text, "@-+ \t")
			if !b.dryRun || startsMake || strings.Contains(strings.TrimSuffix(command.text, line.Text), "+") {
				steps = append(steps, Step{Line: line})
			}
		}
	}
	if b.rules[".ONESHELL"] != nil {
		return oneScript(steps)
	}
	return steps
}
