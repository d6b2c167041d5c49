package programs

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

// Short names for the tables.
const (
	utility     = effects.Utility
	transparent = utility | effects.Transparent
	reader      = transparent | effects.ReadsOnly
	inspector   = reader | effects.Inspects
	searcher    = inspector | effects.Searches
	launcher    = effects.Launches
	tester      = effects.Tests
	builder     = effects.Builds
	linter      = effects.Lints
	formatter   = effects.Formats
)

// taskTraits are what the usual names of tasks and subcommands mean.
var taskTraits = map[string]effects.Traits{
	"test": tester, "tests": tester, "unittest": tester, "nextest": tester,
	"build": builder, "compile": builder, "typecheck": builder | linter,
	"lint": linter, "vet": linter, "clippy": linter, "credo": linter, "type-check": linter, "check-types": linter,
	"fmt": formatter, "format": formatter,
	"install": effects.Installs, "add": effects.Installs, "tidy": effects.Installs,
}

var (
	interpreters   = textutil.Set(`sh bash zsh python node ruby php perl bun tsx`)
	takesManyTasks = textutil.Set(`make just task`)
	// testWords, in a script's name, say that it runs tests.
	testWords = textutil.Set(`test tests runtests runtest selftest specs`)
	// statusWords, as a subcommand or in a script's name, ask how a job is getting on.
	statusWords = textutil.Set(`status poll wait progress logs logcat ping`)
)

// Describe returns a run of p with its Traits, Changes and Settings.
func (p *Program) Describe(run effects.Run) effects.Run {
	inner := p.Innermost(run)
	run.Traits = p.fileTraits(run.Args) | p.checkTraits(run) | p.firstTask(run) | inner.traits()
	if p.Polls.Has(run.Args) || !p.isLocal() && asksForStatus(run) {
		run.Traits |= effects.Polls
	}
	run.Changes, run.Settings = inner.changes(), inner.settings()
	return run
}

// fileTraits are those that say what a use does to files.
func (p *Program) fileTraits(args []string) effects.Traits {
	traits := p.Is &^ (tester | builder)
	if p.Wraps > 0 {
		traits |= launcher
	}
	switch {
	case p.WritesUnnamed.Has(args):
		return traits &^ (effects.Transparent | effects.ReadsOnly)
	case p.Writes.Has(args):
		return traits &^ effects.ReadsOnly
	case p.Reads.Has(args):
		return traits | reader
	}
	return traits
}

// traits are those that a tool also has when an interpreter starts it.
func (t Tool) traits() effects.Traits {
	p := t.Entry
	traits := p.Is & (linter | formatter)
	add := func(trait effects.Traits, applies bool) {
		if applies {
			traits |= trait
		}
	}
	add(linter, p.Lints.Has(t.Args))
	add(formatter, p.Formats.Has(t.Args))
	add(effects.Deploys, t.deploys())
	add(effects.Unpacks, p.Unpacks.Has(t.Args))
	add(effects.PrunesHistory, p.PrunesHistory.Has(t.Args))
	add(effects.RunsHooks, p.RunsHooks.Has(t.Args))
	add(effects.Installs, p.Installs != nil && (p.Installs.Adds.Has(t.Args) || p.Installs.Syncs.Has(t.Args)))
	return traits
}

// checkTraits says whether a run is a test run or a build. It is never both.
func (p *Program) checkTraits(run effects.Run) effects.Traits {
	isSetup := func(arg string) bool {
		return arg == "--version" || arg == "--help" || arg == "install" || arg == "add"
	}
	switch {
	case slices.ContainsFunc(run.Args, isSetup):
		return 0
	case p.Is.Has(tester), p.Tests.Has(run.Args), isTestScript(run):
		return tester
	case p.Is.Has(builder), p.Builds.Has(run.Args), run.Program == "make" && !slices.ContainsFunc(run.Args, namesGoal):
		return builder
	case p.RunsTasks:
		for _, arg := range run.Args {
			if traits := traitsOfTask(strings.TrimPrefix(arg, "--")) & (tester | builder); traits != 0 {
				return traits
			}
		}
	}
	return 0
}

// namesGoal is false for those of make's arguments that only say how many jobs to run, or to be silent.
func namesGoal(arg string) bool {
	return !strings.HasPrefix(arg, "-j") && arg != "-s" && strings.Trim(arg, "0123456789") != ""
}

// traitsOfTask says what a task does by its name, such as "test:unit", "lint" or "jest".
func traitsOfTask(name string) effects.Traits {
	name, _, _ = strings.Cut(name, ":")
	if strings.HasPrefix(name, "test-") || strings.HasPrefix(name, "test_") {
		return tester
	}
	return taskTraits[name] | Lookup(name).Is&(tester|builder|linter|formatter)
}

// IsStaticTask reports whether a word names a task or a linter that checks, builds or installs code without testing it.
func IsStaticTask(name string) bool {
	name, _, _ = strings.Cut(name, ":")
	return taskTraits[name]&^tester != 0 || Lookup(name).Is.Has(linter)
}

// firstTask says whether a launcher's task, or a script of the project, lints or formats by its name.
func (p *Program) firstTask(run effects.Run) effects.Traits {
	if !p.Is.Has(launcher) && !p.RunsTasks {
		return taskTraits[run.Program] & (linter | formatter)
	}
	tasks := slices.DeleteFunc(operandsOf(run.Args), func(arg string) bool { return arg == "run" || arg == "exec" })
	if len(tasks) == 0 || takesManyTasks[run.Program] && len(tasks) > 1 {
		return 0
	}
	words := wordsIn(tasks[0])
	if p.Is.Has(launcher) && slices.Contains(words, "lint") && (slices.Contains(words, "fix") || slices.Contains(run.Args, "--fix")) {
		return linter | formatter
	}
	return traitsOfTask(tasks[0]) & (linter | formatter)
}

// isTestScript spots a project's own test script, such as ./run_tests or tests/run.py.
func isTestScript(run effects.Run) bool {
	script := run.Program
	if interpreters[script] && len(run.Args) > 0 && isScriptFile(run.Args[0]) {
		script = path.Join(path.Base(path.Dir(run.Args[0])), path.Base(run.Args[0]))
	} else if script == "test" {
		return false
	}
	return slices.ContainsFunc(wordsIn(script), func(word string) bool { return testWords[word] })
}

func isScriptFile(name string) bool {
	isInstalled := strings.Contains(name, "/node_modules/")
	return !isInstalled && (IsCodeFile(name) || effects.MatchesWord("*.sh|*.bash|*.rb|*.bats|*.php|*.pl", name))
}

// isLocal reports whether a program knows only of this machine's files, or takes any word as an operand.
func (p *Program) isLocal() bool { return p.IsVersionControl || p.Is.Has(effects.Transparent) }

// asksForStatus spots ./jobctl status 7, python jobs.py status and ./check_status.sh.
func asksForStatus(run effects.Run) bool {
	const maxSubcommandDepth = 3
	words, operands := wordsIn(run.Program), operandsOf(run.Args)
	for i, operand := range operands[:min(len(operands), maxSubcommandDepth)] {
		if wrapped := Lookup(operand); wrapped.IsVersionControl || wrapped.Is == transparent {
			return false
		}
		words = append(words, strings.ToLower(operand))
		if i == 0 && (run.Program == "sh" || run.Program == "bash" || run.Program == "python") {
			words = append(words, wordsIn(path.Base(operand))...)
		}
	}
	return slices.ContainsFunc(words, func(word string) bool { return statusWords[word] })
}

func operandsOf(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

func wordsIn(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
}
