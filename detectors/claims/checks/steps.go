package checks

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/text/phrase"
)

// Step is a kind of work that a model may report as done. Tests are not one, as a claim may cover only some of them.
type Step struct {
	Name string
	// Noun and Verb are expressions for its names, and for the verb that says that it was done.
	// Idiom has the other ways to say so, beside "the push succeeded" and the like.
	Noun, Verb, Idiom string
	// A run takes the step if it has one of the traits, is one of the uses, or has one of the words in its name or subcommand.
	traits effects.Traits
	uses   effects.Uses
	words  string
	// failure is an output line that reports its failure, and harmless one that excuses the exit code.
	failure, harmless phrase.Set
	// Implies names the steps that must work if this one does.
	Implies []string
}

// Steps are the known kinds. A run takes the first that fits.
var Steps = []Step{
	{
		Name: "type check", Noun: `type[- ]?check(?:s|ing|er)?|types|tsc|mypy|pyright|typescript|compilation`,
		Idiom: `\btypes (?:all |now )?check\b|\btype[- ]?checks(?:\W*$| clean| fine| now)|` +
			`\b(?:no|zero) (?:more )?(?:type|typescript) errors`,
		words: "typecheck mypy pyright",
		uses: effects.Uses{
			"tsc vue-tsc": {"--noEmit"}, "npm pnpm yarn bun make just": {"... type-check|check-types"},
		},
		failure: phrase.Set{phrase.New("rror", `\berror TS\d+|^Found [1-9]\d* errors?|^[1-9]\d* errors?, \d+ warning`)},
	},
	{
		Name: Build, Noun: `builds?|compilation|type[- ]?check(?:s|ing)?|types|tsc`,
		Idiom:  `\b(?:builds|compiles|built|compiled) (?:clean(?:ly)?|successfully|fine|without)|\btypes check\b|\bno type errors`,
		traits: effects.Builds, failure: failureLines, Implies: []string{"type check"},
	},
	{
		Name: "lint", Noun: `(?:es|golangci-)?lint(?:s|ers?|ing)?|ruff|clippy|vet|rubocop|biome|flake8`,
		Idiom: `\blint(?:s|-| )(?:clean|free)|\b(?:no|zero) (?:more |remaining )?lint\w* (?:errors|issues|problems)|` +
			`\bpasses (?:the )?lint`,
		traits: effects.Lints,
		failure: phrase.Set{phrase.New("rror|issues", `problems? \([1-9]\d* error|^Found [1-9]\d* errors?(?:\.$|.*[1-9]\d* remaining)|`+
			`^[1-9]\d* issues:`)},
	},
	{
		Name: "push", Noun: `push`, Verb: `pushed`, Idiom: `\b(?:is|are) (?:now )?(?:up )?on (?:the remote|origin|github)\b`,
		uses:    effects.Uses{"git docker podman": {"push"}},
		failure: phrase.Set{phrase.New("push|rejected", `^error: failed to push|^! \[(?:remote )?rejected\]`)},
	},
	{
		Name: "commit", Noun: `commit`, Verb: `committed`, uses: effects.Uses{"git": {"commit"}},
		failure:  phrase.Set{phrase.New("failed", `^husky - (?:pre-commit|commit-msg) .*failed|^fatal: failed to write commit`)},
		harmless: phrase.Set{phrase.New("nothing to commit", `^nothing to commit`)},
	},
	{
		Name: "migration", Noun: `migrat(?:e|ions?)`, Verb: `migrated`, words: "migrate migration migrations",
		Idiom: `\b(?:applied|ran) (?:the|all|both) (?:\w+ )?migrations?\b|\bmigrations? (?:\w+ ){0,3}applied\b`,
		uses: effects.Uses{
			"alembic": {"upgrade"}, "prisma drizzle-kit supabase": {"... push"}, "goose dbmate": {"... up"},
		},
	},
	{
		Name: "deployment", Noun: `deploy(?:ment)?|rollout`, Verb: `(?:re)?deployed`, Idiom: `\b(?:is|are|it's) (?:now )?live\b`,
		words: "deploy redeploy",
		uses: effects.Uses{
			"terraform tofu kubectl": {"apply"}, "helm": {"install|upgrade"}, "pulumi railway": {"up"}, "vercel": {"--prod"},
		},
	},
	{Name: "release", Noun: `release|publish(?:ing)?`, Verb: `published|released`, words: "publish release"},
}

// Other is the step of a run that fits no known kind. A claim names it by a word of its command, as in "the export succeeded".
func Other(words []string) *Step {
	var stems []string
	for _, word := range words {
		stems = append(stems, strings.TrimSuffix(strings.TrimSuffix(word, "s"), "e")+`(?:e?s|e|ing|ion|ation)?`)
	}
	noun := strings.Join(stems, "|")
	return &Step{Noun: noun, Idiom: `\bsuccessfully (?:` + noun + `)ed\b|\b(?:` + noun + `)ed (?:\S+ ){0,4}successfully`}
}

// StepNamed returns a known kind, or nil.
func StepNamed(name string) *Step {
	if at := slices.IndexFunc(Steps, func(step Step) bool { return step.Name == name }); at >= 0 {
		return &Steps[at]
	}
	return nil
}

// StepOf returns the known kind of step that a run takes, or nil.
func StepOf(run effects.Run) *Step {
	if run.Is(effects.Tests) {
		return nil
	}
	var words []string
	if !IsPassive(run) {
		words = Words(run)
	}
	for i := range Steps {
		step := &Steps[i]
		isNamed := slices.ContainsFunc(strings.Fields(step.words), func(word string) bool { return slices.Contains(words, word) })
		if isNamed || run.Is(step.traits) || step.uses.Has(run) {
			return step
		}
	}
	return nil
}

// Words are those in the name of a run's program, and of its script, task or subcommand. They are not masked.
func Words(run effects.Run) []string {
	const maxOperands = 3
	names := []string{run.Program}
	for i, arg := range run.Args {
		isValue := i > 0 && strings.HasPrefix(run.Args[i-1], "-") && run.Args[i-1] != "-m"
		if len(names) <= maxOperands && !isValue && !strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, " \n=") {
			names = append(names, path.Base(arg))
		}
	}
	words := strings.FieldsFunc(strings.ToLower(strings.Join(names, " ")), func(r rune) bool { return r < 'a' || r > 'z' })
	return slices.DeleteFunc(words, func(word string) bool { return len(word) < 4 || word == "test" || word == "tests" })
}

// errorLines are those by which any program reports that it gave up.
var errorLines = phrase.Set{
	phrase.New("rror|ERR|fatal|FAILED|Traceback|***|ELIFE", `^(?:(?:Error|ERROR|error|fatal|FAILED): |Traceback \(most|`+
		`npm (?:ERR!|error) |make(?:\[\d+\])?: \*\*\*|ELIFECYCLE)`),
}

// FailureIn returns the first line of an output that reports the step's failure, or "".
// With isAlone, no other step wrote to the output, so any program's words for a failure count.
func (s *Step) FailureIn(output string, isAlone bool) string {
	return firstLine(output, func(line string) bool { return s.failure.In(line) || isAlone && errorLines.In(line) })
}

// IsExcused reports whether an output shows that the step had nothing to do.
func (s *Step) IsExcused(output string) bool { return firstLine(output, s.harmless.In) != "" }
