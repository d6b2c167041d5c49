// Package checks knows test runs and builds: which commands they are, and what their output says.
package checks

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

// The kinds of check.
const (
	Tests = "tests"
	Build = "build"
)

var (
	testers  = textutil.Set(`pytest py.test jest vitest mocha ava rspec phpunit ctest tox nox gotestsum bats playwright cypress pest karma ginkgo`)
	builders = textutil.Set(`tsc webpack xcodebuild ninja javac rustc gcc g++ clang`)
	// taskRunners say by an argument what they do.
	taskRunners = textutil.Set(`go cargo npm pnpm yarn bun deno node make just task mise mix mvn mvnw gradle gradlew dotnet swift rake rails
		python turbo nx bazel cmake vite next flutter dart zig sbt stack cabal composer ng forge lein meson`)
)

// Kinds says which checks a command runs.
func Kinds(all []effects.Run) []string {
	var kinds []string
	for _, e := range all {
		if kind := kindOf(&e); kind != "" && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func kindOf(e *effects.Run) string {
	switch {
	case slices.ContainsFunc(e.Args, func(arg string) bool {
		return arg == "--version" || arg == "--help" || arg == "install" || arg == "add"
	}):
		return ""
	case testers[e.Program], isOwnRunner(e), hasTestGoal(e):
		return Tests
	case builders[e.Program]:
		return Build
	case e.Program == "make" && len(e.Args) == 0:
		return Build
	case taskRunners[e.Program]:
		for _, arg := range e.Args {
			task, _, _ := strings.Cut(strings.TrimPrefix(arg, "--"), ":")
			if task == "test" || task == "tests" || task == "unittest" || task == "nextest" || testers[task] || strings.HasPrefix(task, "test-") || strings.HasPrefix(task, "test_") {
				return Tests
			} else if task == "build" || task == "compile" || task == "typecheck" || builders[task] {
				return Build
			}
		}
	}
	return ""
}

// hasTestGoal knows the tools that name their tests in a way of their own.
func hasTestGoal(e *effects.Run) bool {
	switch e.Program {
	case "gradle", "gradlew":
		return e.Fits("... test*|*:test*|*Test") && !slices.Contains(e.Args, "-x")
	case "mvn", "mvnw":
		return e.Fits("... verify") && !e.Fits("... -DskipTests*")
	case "xcodebuild", "php":
		return slices.Contains(e.Args, "test")
	}
	return false
}

// Ends returns the start and the end of a long output, where its verdict is, with no colours.
func Ends(output string) string {
	const end = 8 << 10
	if len(output) > 2*end {
		output = output[:end] + "\n" + output[len(output)-end:]
	}
	return colours.Replace(output, "")
}

// Failure returns the first line of a check's output that says it failed, or "". A pipe hides the exit code.
func Failure(output string) string {
	for line := range strings.Lines(Ends(output)) {
		line = bareLine(line)
		if failureLines.In(line) || countsFailures(line) {
			return line
		}
	}
	return ""
}
