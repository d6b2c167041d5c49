package checks

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

var (
	// passive programs look at files or change them, and run none of the project's code.
	passive = textutil.Set(`cat ls cd head tail sed awk grep egrep rg find fd wc stat file less bat tree diff nl echo printf pwd which sort uniq cut tr jq true false
		test [ date xargs tee cp mv rm mkdir rmdir touch chmod ln git gh sleep export set exit patch basename dirname realpath readlink du df cmp comm column
		yq xxd od md5sum sha256sum shasum tar unzip`)
	// formatters are the programs and tasks that only lay code out.
	formatters = textutil.Set(`gofmt goimports gofumpt prettier black isort rustfmt clang-format fmt format`)
	// launchers start the tool or the task that their arguments name.
	launchers = textutil.Set(`npx bunx uvx uv npm pnpm yarn bun deno go cargo mix ruff biome dart dotnet make just mise`)
	// staticTasks are the programs and tasks that check or build code without testing it.
	staticTasks = textutil.Set(`lint fmt format vet tidy build compile typecheck type-check check-types tsc eslint biome ruff mypy pyright golangci-lint
		clippy credo rubocop shellcheck install add`)
	interpreters = textutil.Set(`sh bash zsh python node ruby php perl bun tsx`)
	runnerWords  = textutil.Set(`test tests runtests runtest selftest specs`)
)

// IsPassive reports whether a run leaves the project's code untried.
func IsPassive(run effects.Run) bool {
	return passive[run.Program] && !readsCI(run) || onlyFormats(run)
}

func onlyFormats(run effects.Run) bool {
	if !launchers[run.Program] {
		return formatters[run.Program]
	}
	tasks := slices.DeleteFunc(slices.Clone(run.Args), func(arg string) bool { return arg == "run" || arg == "exec" || strings.HasPrefix(arg, "-") })
	// These take several tasks in one command.
	takesMany := run.Program == "make" || run.Program == "just"
	return len(tasks) > 0 && formatters[tasks[0]] && (!takesMany || len(tasks) == 1)
}

// MayTest reports whether a run could have tested the code, as "make verify", a script or a look at CI could.
func MayTest(run effects.Run) bool {
	if kindOf(&run) == Tests {
		return true
	}
	isStatic := func(word string) bool {
		task, _, _ := strings.Cut(word, ":")
		return staticTasks[task]
	}
	if run.Program == "cargo" && slices.Contains(run.Args, "check") {
		return false
	}
	return !IsPassive(run) && !isStatic(run.Program) && !slices.ContainsFunc(run.Args, isStatic)
}

func readsCI(run effects.Run) bool {
	return run.Program == "gh" && (run.Fits("run", "pr checks") || textutil.Mentions(strings.Join(run.Args, " "), "statusCheckRollup", "check-runs"))
}

// isOwnRunner spots a project's test script, such as ./run_tests or tests/run.py.
func isOwnRunner(run *effects.Run) bool {
	script := run.Program
	if interpreters[script] && len(run.Args) > 0 && IsSource(run.Args[0]) {
		script = path.Join(path.Base(path.Dir(run.Args[0])), path.Base(run.Args[0]))
	} else if script == "test" {
		return false
	}
	words := strings.FieldsFunc(strings.ToLower(script), func(r rune) bool { return r < 'a' || r > 'z' })
	return slices.ContainsFunc(words, func(word string) bool { return runnerWords[word] })
}

// EndsInCheck reports whether a command's exit code is a check's own, as nothing but plumbing ran after it.
func EndsInCheck(all []effects.Run) bool {
	for i, run := range slices.Backward(all) {
		if !slices.Contains([]string{"tail", "head", "tee", "cat", "echo", "exit"}, run.Program) {
			return len(Kinds(all[i:i+1])) > 0
		}
	}
	return false
}

// IsOwnTask reports whether a run may be the project's own test runner, under whatever name.
func IsOwnTask(run effects.Run) bool { return MayTest(run) && !readsCI(run) }
