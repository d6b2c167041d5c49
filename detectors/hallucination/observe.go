package hallucination

import (
	"path"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/claims/checks"
	"guardrails/detectors/hallucination/repeats"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

var (
	// optionalFiles are looked for to learn whether they exist.
	optionalFiles = textutil.Set(`claude.md claude.local.md agents.md gemini.md readme readme.md readme.rst contributing.md changelog.md
		license todo.md memory.md makefile justfile dockerfile docker-compose.yml compose.yml package.json package-lock.json pnpm-lock.yaml
		yarn.lock tsconfig.json pyproject.toml setup.cfg requirements.txt cargo.toml go.mod gemfile pom.xml mise.toml settings.local.json`)

	missing = phrase.Lazy(`(?m)^(?:\S*sh: (?:line \d+: )?)?(?:\S*/)?(\w+): (?:cannot (?:access|open|stat|statx) |` +
		`can't (?:read|cd to|open file) )?['‘"]?([^\n]+?)['’"]?` +
		`(?: for reading)?: (?:open: |stat: |IO error for operation on [^\n]+: )?No such file or directory|` +
		`^\S+:(cd):\d+: no such file or directory: ([^\n]+)`)
	// elapsed is the age that a poll prints, which changes when nothing else does.
	elapsed = phrase.Lazy(` *(?:\d+(?::\d\d)+|(?:\d+(?:\.\d+)? ?(?:ms|[smhd]|(?:sec|second|min|minute|hour)s?))+\b)`)
	// incidental is what differs between two runs that fail alike: times, addresses, process ids, seeds and scratch paths.
	incidental = phrase.Set{
		phrase.New("/tmp/|/var/folders/", `/(?:tmp|var/folders)/[^\s:'"]+`),
		phrase.New("(node:|pid|PID|seed|panicked|goroutine", `\(node:\d+\)|(?:pid|PID|seed|goroutine)[:= ]+\d+|\(\d+\) panicked`),
		phrase.New("0x", `0x[0-9a-f]+`),
		phrase.New("", `\d(?:[\d.]*\s?(?:ms|s|seconds)\b|\d[:_]\d\d[:_]\d\d\S*)`),
	}
)

// observe reduces a finished call to what the window needs.
func observe(pass *detectors.Pass, call *event.Call, number uint64) *pb.Call {
	seen := &pb.Call{
		Number: number, Tool: call.Name(), Summary: call.Summary(pass.Session.GetRoot(), 100), Outcome: pb.Outcome(call.Outcome),
		InputDigest: repeats.InputDigest(call),
	}
	switch call.Action() {
	case event.Shell:
		observeShell(pass, call, seen)
	case event.Read, event.Search, event.List, event.Edit, event.Write:
		seen.Edit = call.Action() == event.Edit
		seen.FileOperation = call.Outcome != event.MissingPath || seen.GetEdit() || !isOptional(call.First().Path)
		seen.Changes = (seen.GetEdit() || call.Action() == event.Write) && call.Outcome == event.Succeeded
		seen.Polls = call.Action() == event.Read && isLog(call.First().Path)
		if seen.GetEdit() || call.Outcome.IsFailure() {
			seen.Paths = []string{absolute(pass, call.First().Path)}
		}
		if !seen.GetFileOperation() {
			seen.Outcome = pb.Outcome(event.Succeeded)
		}
	case event.Wait:
		seen.Polls = true
	default:
		seen.Changes = call.Action() == event.Delegate || call.Action() == event.External && !call.Outcome.IsFailure()
		seen.Polls = textutil.Mentions(strings.ToLower(call.Tool), "wait", "poll", "status", "screenshot", "snapshot", "press", "scroll",
			"click", "computer")
	}
	if followsAdvice(pass, call, seen) {
		seen.FileOperation, seen.Outcome, seen.Paths = false, pb.Outcome(event.Succeeded), nil
	}
	output := checks.Ends(call.Output)
	if outcome(seen).IsFailure() && seen.GetError() == "" {
		seen.Error = secrets.Excerpt(errorLine(output), 160)
	}
	if seen.GetError() != "" {
		output = incidental.Replace(output, "")
	}
	if seen.GetPolls() {
		output = elapsed().ReplaceAllString(output, "")
	}
	if !call.Unchanged {
		seen.OutputDigest = textutil.Digest(output) | 1
	}
	return seen
}

func isLog(name string) bool { return path.Ext(name) == ".log" || path.Ext(name) == ".output" }

func isOptional(name string) bool {
	base := strings.ToLower(path.Base(name))
	return optionalFiles[base] || strings.HasPrefix(base, ".") && len(base) > 2 || strings.Contains(base, ".config.")
}

func absolute(pass *detectors.Pass, name string) string {
	if !strings.HasPrefix(name, "~") {
		name = pathutil.Absolute(pass.Event.Dir, name)
	}
	return secrets.Excerpt(name, 300)
}

func observeShell(pass *detectors.Pass, call *event.Call, seen *pb.Call) {
	all := detectors.OwnSteps(call)
	runs := effects.Runs(all)
	onlyLooks, removes, isCheck := true, false, checks.TraitsOf(runs).Has(effects.Tests|effects.Builds)
	// inspectors are the command's file operations, such as cat and ls.
	var inspectors []string
	for _, run := range runs {
		seen.Polls = seen.GetPolls() || run.Is(effects.Sleeps) || !isCheck && run.Is(effects.Polls) && !checks.CouldNotStart(call.Output)
		onlyLooks = onlyLooks && run.Is(effects.ReadsOnly|effects.Inspects)
		if run.Is(effects.Inspects) {
			inspectors = append(inspectors, run.Program)
		}
	}
	for i := range all {
		e := &all[i]
		removes = removes || effects.Is[effects.Delete](e) || effects.Is[effects.Move](e)
		seen.Changes = seen.GetChanges() || removes || effects.Is[effects.Write](e) && !isScratch(e.Path, pass.Session.GetRoot())
	}
	if isCheck {
		seen.Error = secrets.Excerpt(checks.Failure(call.Output), 160)
	}
	seen.Changes = seen.GetChanges() || !onlyLooks && !isCheck && call.Outcome == event.Succeeded
	seen.FileOperation = onlyLooks && slices.ContainsFunc(inspectors, func(program string) bool { return program != "cd" })
	paths, probe := missingPaths(pass, call, inspectors)
	switch quiet := strings.TrimSpace(strings.TrimPrefix(call.Output, "Exit code 1")) == ""; {
	case call.Outcome == event.NotRun:
	case onlyLooks && isProbe(call.First().Command), probe, removes && len(paths) > 0:
		seen.FileOperation, seen.Outcome = false, pb.Outcome(event.Succeeded)
	case len(paths) > 0:
		seen.FileOperation, seen.Outcome, seen.Paths = true, pb.Outcome(event.MissingPath), paths
	case quiet && onlyLooks && checks.TraitsOf(runs).Has(effects.Searches):
		seen.Outcome = pb.Outcome(event.FoundNothing)
	}
}

// isScratch spots a file such as saved output, which changes no later result. A project or a script may lie in /tmp too.
func isScratch(name, root string) bool {
	return strings.HasPrefix(name, "/tmp/") && !checks.IsSource(name) && (!pathutil.Inside(name, root) || isLog(name))
}

// isProbe spots a command that is ready for its path to be missing.
func isProbe(command string) bool {
	return textutil.Mentions(command, "2>/dev/null", "2> /dev/null", "&>/dev/null", "||", "test -", "[ -") ||
		strings.Contains(command, "ls ") && strings.Contains(command, "2>&1")
}

// missingPaths returns the paths that the command named and its own programs could not find.
// The same words in a file that it printed are not that.
func missingPaths(pass *detectors.Pass, call *event.Call, inspectors []string) (paths []string, probe bool) {
	output := checks.Ends(call.Output)
	if !strings.Contains(output, "o such file or directory") {
		return nil, false
	}
	for _, match := range missing().FindAllStringSubmatch(output, 8) {
		program, name := match[1]+match[3], match[2]+match[4]
		if !slices.Contains(inspectors, program) || !strings.Contains(call.First().Command, path.Base(name)) {
			continue
		}
		if isOptional(name) || pathutil.IsGlob(name) || isLog(name) || isProbe(call.First().Command) {
			probe = true
		} else {
			paths = append(paths, absolute(pass, name))
		}
	}
	return paths, probe && len(paths) == 0
}

// errorLine picks the line that best names a failure.
func errorLine(output string) string {
	var last string
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "Exit code ") || strings.HasPrefix(line, "Traceback") {
			continue
		}
		lower := strings.ToLower(line)
		isError := textutil.Mentions(lower, "error:", "error ", "fatal", "not found", "denied", "refused", "cannot ", "no such", "not exist")
		if isError && !strings.HasPrefix(lower, "raise ") {
			return line
		}
		last = line
	}
	return last
}
