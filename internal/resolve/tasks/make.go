package tasks

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"guardrails/internal/resolve/scripts"
)

const (
	// maxPatternUses bounds how often the rule that compiles a source file is followed, as it does the same for each.
	maxPatternUses = 16
	// makeOverrides is the variable in which the command line's assignments reach a make that a recipe starts.
	makeOverrides = "MAKEOVERRIDES"
)

// Make is one run of make.
type Make struct {
	// File is the makefile's path, and FirstGoal the first goal on the command line.
	File, FirstGoal string
	DryRun          bool
}

// Run makes the goal that the entry names, as if nothing were up to date, and returns the output.
func (m Make) Run(sh Shell, e scripts.Entry) string {
	b := build{makefile: newMakefile(sh, m.File, m.FirstGoal, e.Args), dryRun: m.DryRun}
	return b.run(e)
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
	out    strings.Builder
}

func (b *build) run(e scripts.Entry) string {
	b.made, b.uses = map[string]bool{}, map[*makeRule]int{}
	b.read(e.Code(e.Text, 1))
	b.at = e.Code("", 1)
	b.exportAll(b.exported)
	goal := cmp.Or(e.Name, b.settled(b.value(".DEFAULT_GOAL")), b.firstGoal)
	b.target(goal, b.rules[strings.TrimPrefix(goal, "./")])
	return b.out.String()
}

func (b *build) exportAll(names []string) {
	for _, name := range names {
		if _, isSet := b.variables[name]; isSet {
			b.Set(name, b.value(name))
		}
	}
}

// target makes the prerequisites and then runs the recipe. The rule is nil if none names the target.
func (b *build) target(name string, rule *makeRule) {
	if b.Step(); b.made[name] {
		return
	}
	b.made[name] = true
	if rule = b.withPattern(name, rule); rule == nil {
		return
	}
	b.Descend()
	leave, variables := b.EnterTask(name, rule.trusted), b.variables
	if len(rule.settings) > 0 {
		b.Steps += len(variables) / 16
		b.variables = maps.Clone(variables)
	}
	for _, setting := range rule.settings {
		b.at = setting
		variable, operator, value, _ := cutAssignment(setting.Text)
		b.assign(variable, operator, value)
		if exported, ok := strings.CutPrefix(variable, "export "); ok {
			b.exportAll([]string{exported})
		}
	}
	for _, needed := range rule.prerequisites {
		b.target(needed, b.rules[strings.TrimPrefix(needed, "./")])
	}
	all := strings.Join(rule.prerequisites, " ")
	first, _, _ := strings.Cut(all, " ")
	automatic := map[string]string{"@": name, "*": rule.stem, "<": first, "^": all, "+": all, "?": all}
	b.out.WriteString(b.with(automatic, func() string { return b.recipe(rule.recipe) }))
	b.variables = variables
	leave()
	b.Depth--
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
func (b *build) recipe(lines []scripts.Code) string {
	var steps []scripts.Code
	for _, line := range lines {
		b.at = line
		text := b.expand(line.Text)
		line.Trusted = b.at.Trusted
		for _, command := range readMakeLines(text) {
			line.Text = strings.TrimLeft(command.text, "@-+ \t")
			prefix := command.text[:len(command.text)-len(line.Text)]
			if !b.dryRun || strings.Contains(prefix, "+") && !strings.Contains(line.Text, "make") {
				steps = append(steps, line)
			}
		}
	}
	if b.rules[".ONESHELL"] != nil && len(steps) > 0 {
		steps = []scripts.Code{joinSteps(steps)}
	}
	var out string
	for _, step := range steps {
		out += b.RunStep(step, nil)
	}
	return out
}

// joinSteps makes one script of some lines, in which each keeps its number if it can.
func joinSteps(steps []scripts.Code) scripts.Code {
	joined := steps[0]
	var text strings.Builder
	line := joined.FirstLine
	for _, step := range steps {
		for ; line < step.FirstLine; line++ {
			text.WriteByte('\n')
		}
		text.WriteString(step.Text + "\n")
		line += 1 + strings.Count(step.Text, "\n")
		joined.Trusted = joined.Trusted && step.Trusted
	}
	joined.Text = text.String()
	return joined
}
