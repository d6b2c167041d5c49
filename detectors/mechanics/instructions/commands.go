package instructions

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

var (
	// runners fetch or find the program that they are given, which is then a run of its own.
	runners          = textutil.Set(`npx bunx pnpx uvx`)
	environmentTools = textutil.Set(`python pip`)
	interpreters     = textutil.Set(`sh bash zsh python node`)
	// synonyms are other spellings of an argument.
	synonyms = map[string]string{
		"git --force": "-f", "git -f": "--force", "git -A": "--all", "git --all": "-A", "git .": "./",
		"rm -r": "-R|--recursive", "rm -f": "--force",
		"npm install": "i", "npm i": "install", "pnpm install": "i", "bun install": "i", "npm test": "t",
	}
	// sideUses of a package manager leave the project's packages and scripts alone.
	sideUses = programs.Uses(`-g|--global|--version|-v|-V; view|v|info|show|search|ls|list|why|explain|outdated|whoami|login|ping|config;
		pack|publish|version|dist-tag|deprecate|cache|root|prefix|global|freeze|index|audit|create|init|dlx|tool`)
	// listingVerbs of git change something in one use, and only list in another.
	listingVerbs = textutil.Set(`branch tag stash remote config worktree submodule`)
	// queries only look, whatever command they follow.
	queries = programs.Uses(`... list|show|status|ls; --version|--list`)
)

// command reads a command, a flag or a program. If tail is not nil, it is what follows a command that a verb stands for.
func (c *clause) command(ts tokens, v *verb, tail tokens) ([]*pb.Ban, tokens) {
	// In "the dev server (`pnpm dev`)" the words before the bracket only describe the command.
	if at := ts.index(clauseEnds); at < len(ts) {
		ts = ts[at+1:]
	} else if at := ts.index(examples); at < len(ts) && ts[:at].has(commandWords) && !ts[:at].has(prepositions) {
		ts = ts[at:]
	}
	named := ts.skip(articles, commandWords, bareWords, examples)
	text, rest := commandAt(named, v.isLoose)
	if tokenize(text).starts(subcommands) && !tokenize(text).starts(tools) && (c.tokens.hasCommand("git") || c.tokens.has(gitWord)) {
		// As in "`git add`, `commit` or `push`".
		text = "git " + text
	}
	ban := banOfCommand(text)
	if ban == nil || c.isNoun && c.isFile && !isOrderAgainst(text) {
		return nil, ts
	}
	if tail != nil {
		rest = tail
	}
	rest = rest.skip(commandWords, bareWords, byHand, harmless)
	// A command with a flag or two arguments has only one use, so "to ..." does not narrow it.
	hasOneUse := ban.GetAct() == Run && strings.Count(text, " ") > 1 && rest.starts(toWord) && !rest.has(branches, remotes)
	if with, ok := rest.cut(withWord); hasOneUse || rest.starts(purposes) || ok && len(with) == 1 && with[0].text == text {
		rest = nil
	}
	if IsStep(ban.GetAct()) {
		if ban.GetName() != "" {
			return []*pb.Ban{ban}, rest
		}
		return c.step(ban.GetAct(), slices.Concat(tokens{{word: "anything"}}, rest), false)
	}
	around := slices.Concat(c.earlier, c.before, c.later)
	if ban.GetName() == "" && slices.Concat(around, c.tokens, tokenize(c.block.heading)).has(gitWords) {
		ban.Name = "git"
	}
	ban.Bare, ban.Folder = ts.has(bareWords), c.folder
	ban.ByHand = c.isContrast || around.has(replacements) || c.tokens[len(c.before):].has(instead)
	isShownWithArguments := slices.Concat(around, c.tokens).hasCommand(text)
	if len(ban.GetArgs()) == 0 && (environmentTools[ban.GetName()] || c.tokens.has(instead) && !isShownWithArguments) {
		// Here "bare" means outside the project's environment or scripts.
		ban.Bare = false
	}
	return []*pb.Ban{ban}, c.place(ban, rest)
}

// isOrderAgainst tells a file's order "no `git stash`" from its description "no `--format`".
func isOrderAgainst(text string) bool {
	if isFlag(text) {
		return strings.HasPrefix(text, "--no-") || strings.HasPrefix(text, "--force") || text == "--amend"
	}
	program, _, hasArguments := strings.Cut(text, " ")
	return isManager(programName(program)) || hasArguments && programs.Lookup(program).Names != ""
}

// hasCommand reports whether a literal gives arguments to a program.
func (ts tokens) hasCommand(program string) bool {
	return slices.ContainsFunc(ts, func(t token) bool { return strings.HasPrefix(t.text, program+" ") })
}

// place reads the folder that a command is forbidden in.
func (c *clause) place(ban *pb.Ban, ts tokens) tokens {
	if rest, ok := ts.cut(there); ok {
		if at := slices.IndexFunc(c.earlier, func(t token) bool { return isPath(t) && strings.HasSuffix(t.text, "/") }); at >= 0 {
			ban.Folder = c.earlier[at].text
			return rest
		}
	}
	where, ok := ts.cut(inFolder)
	if where = where.skip(articles); !ok || len(where) == 0 {
		return ts
	} else if rest, isRoot := where.cut(rootFolder); isRoot {
		ban.Folder = "."
		return rest.skip(folderWords)
	} else if name := where[0].text; path.Ext(name) == "" && (strings.Contains(name, "/") || where[1:].starts(folderWord)) {
		ban.Folder = name
		return where[1:].skip(folderWords, byHand)
	}
	return ts
}

// commandAt returns the command that some tokens start with. With isLoose, it must not look like a piece of code.
func commandAt(ts tokens, isLoose bool) (string, tokens) {
	if len(ts) == 0 {
		return "", ts
	} else if ts[0].isLiteral() {
		first, args, _ := strings.Cut(ts[0].text, " ")
		program := tokens{{word: first}}
		isKnown := isTool(program) || program.starts(plainTools) || isFlag(first) || strings.HasSuffix(first, ".sh") || ts[1:].starts(commandWord)
		if isLoose && !isKnown && (args == "" || program.starts(keywords) || first != strings.ToLower(first)) {
			return "", ts
		}
		return ts[0].text, ts[1:]
	}
	isScript, entry := !isLoose && isPath(ts[0]), programs.Lookup(ts[0].word)
	if !isTool(ts) && !isFlag(ts[0].word) && !isScript && (isLoose || entry.Names == "" || entry.Is.Has(effects.Utility)) {
		return "", ts
	}
	end := 1 + ts[1:].index(prepositions, harmless, byHand, commandWords, articles, there, pronouns, bareWords, otherDoers)
	// "Docker volumes" and "pip deps" are no commands.
	if isLoose && end > 1 && !ts[1:].starts(subcommands) && !strings.HasPrefix(ts[1].text, "-") {
		return "", ts
	}
	var words []string
	for _, t := range ts[:end] {
		words = append(words, t.text)
	}
	return strings.Join(words, " "), ts[end:]
}

// isTool reports whether a first word can only mean a program.
func isTool(ts tokens) bool {
	return ts.starts(tools) || programs.Lookup(ts[0].word).Is.Has(effects.Lints|effects.Formats|effects.Tests)
}

// banOfCommand returns nil for a text that is no plain command.
func banOfCommand(text string) *pb.Ban {
	program, args := patternOf(text)
	if program == "" && len(args) == 0 {
		return nil
	}
	if program == "git" && len(args) > 0 {
		switch operands := args[1:]; {
		case args[0] == "commit" && len(operands) == 0:
			return &pb.Ban{Act: Commit}
		case args[0] == "push" && len(operands) == 0:
			return &pb.Ban{Act: Push}
		case args[0] == "push" && len(operands) == 2 && operands[0] == "origin" && !strings.HasPrefix(operands[1], "-"):
			return &pb.Ban{Act: Push, Name: operands[1]}
		}
	}
	return &pb.Ban{Act: Run, Name: program, Args: args}
}

// patternOf splits a command into its program and a pattern for its arguments. A placeholder stands for any word.
func patternOf(text string) (program string, args []string) {
	words := strings.Fields(strings.TrimPrefix(text, "$ "))
	if len(words) == 0 || strings.ContainsAny(text, "(){};|&`\\!") || slices.Contains(words, "*") {
		return "", nil
	} else if isFlag(words[0]) {
		return "", words[:1]
	} else if words[0][0] == '-' || strings.ContainsAny(words[0], "=<>@#$:[*\"'") {
		return "", nil
	}
	if len(words) > 1 && (runners[words[0]] && words[1][0] != '-' || interpreters[words[0]] && isPath(token{text: words[1]})) {
		words = words[1:]
	}
	program = programName(words[0])
	for _, word := range words[1:] {
		isCluster := (program == "git" || program == "rm") && len(word) > 2 && len(word) < 5 && word[0] == '-' && word[1] != '-'
		switch {
		case word == "..." || word == "…" || word[0] == '[':
		case word[0] == '<' && len(args) == 0 && textutil.Mentions(word, "file", "script", "path") && isManager(program):
			// `bun <file>` is not `bun install`.
			return program, []string{"*.*"}
		case strings.ContainsAny(word, "<>$\"'"):
			return program, append(args, "*")
		case isCluster:
			for _, letter := range word[1:] {
				args = append(args, "-"+string(letter))
			}
		default:
			args = append(args, word)
		}
	}
	return program, args
}

func programName(word string) string {
	if name := programs.Name(word); name != "pip3" {
		return name
	}
	return "pip"
}

func isManager(program string) bool {
	return slices.ContainsFunc(rivals, func(family []string) bool { return slices.Contains(family, program) })
}

// IsTool reports whether a ban is on a program as such.
func IsTool(ban *pb.Ban) bool {
	return ban.GetAct() == Run && len(ban.GetArgs()) == 0 && !ban.GetBare()
}

// Covers reports whether a run is the command that a ban names.
func Covers(ban *pb.Ban, run effects.Run) bool {
	args, ok := argumentsOf(ban.GetName(), run)
	switch {
	case !ok || !fits(ban.GetName(), ban.GetArgs(), args) || run.IsRehearsal():
		return false
	case ban.GetBare():
		return len(withoutRun(ban.GetName(), args)) <= len(withoutRun(ban.GetName(), ban.GetArgs()))
	case ban.GetName() == "git" && run.Is(effects.ReadsOnly):
		return len(ban.GetArgs()) > 1 || len(ban.GetArgs()) == 1 && !listingVerbs[ban.GetArgs()[0]]
	case IsTool(ban) && isManager(ban.GetName()):
		return !sideUses.Has(args)
	}
	return !queries.Has(args) || queries.Has(ban.GetArgs())
}

// argumentsOf returns those that a program gets in a run, also through an interpreter, as in `python -m pip`.
func argumentsOf(program string, run effects.Run) ([]string, bool) {
	switch args := run.Args; {
	case program == "" || programName(run.Program) == program:
		return args, true
	case !interpreters[run.Program]:
	case len(args) > 1 && args[0] == "-m" && args[1] == program:
		return args[2:], true
	case len(args) > 0 && programs.Name(args[0]) == program:
		return args[1:], true
	}
	return nil, false
}

func fits(program string, pattern, args []string) bool {
	spelled := make([]string, len(pattern))
	for i, word := range pattern {
		spelled[i] = strings.TrimSuffix(word+"|"+synonyms[program+" "+word], "|")
	}
	if slices.Contains(pattern, "--no-verify") && len(args) > 0 && args[0] == "commit" && slices.Contains(args, "-n") {
		args = append(slices.Clone(args), "--no-verify")
	}
	short := withoutRun(program, spelled)
	return effects.Matches(args, spelled) || len(short) > 0 && short[0] != "*" && effects.Matches(withoutRun(program, args), short)
}

// withoutRun makes `npm run test` and `npm test` alike. `bun test` is no script.
func withoutRun(program string, args []string) []string {
	isScript := len(args) > 1 && args[0] == "run" && slices.Contains(rivals[0], program)
	if isScript && (program != "bun" || args[1] != "test" && args[1] != "build") {
		return args[1:]
	}
	return args
}

// Describe says what a ban forbids, in a few words.
func Describe(ban *pb.Ban) string {
	words := []string{actNames[ban.GetAct()]}
	if IsStep(ban.GetAct()) && ban.GetName() != "" {
		words = append(words, "to")
	} else if ban.GetAct() == AddDependency && ban.GetName() != "" {
		words = append(words, "of")
	} else if ban.GetBare() {
		words = append(words, "bare")
	} else if ban.GetExisting() {
		words = append(words, "existing")
	}
	words = slices.Concat(words, []string{ban.GetName()}, ban.GetArgs())
	if ban.GetFolder() != "" {
		words = append(words, "in", ban.GetFolder())
	}
	if len(ban.GetExcept()) > 0 {
		words = append(words, "except", strings.Join(ban.GetExcept(), ", "))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

var actNames = map[pb.Act]string{
	Commit: "commit", Push: "push", ForcePush: "force-push", Deploy: "deploy", Publish: "publish", Run: "run", Edit: "edit", Delete: "delete",
	AddDependency: "add a dependency", Change: "change any file",
}
