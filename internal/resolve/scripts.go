package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/bounded"
	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
)

const (
	// stepsPerFile is what a look at the disk counts towards maxSteps.
	stepsPerFile = 100
	// maxSparedSteps bounds the steps that all the scripts of a command get beyond its own.
	maxSparedSteps = maxSteps
)

// Script is a file of code.
type Script struct {
	Text string
	// Trusted says that it is the project's own. If it is not, Committed may have the version that is.
	Trusted   bool
	Committed string
	// Downloaded and TooLarge scripts have no Text.
	Downloaded, TooLarge bool
}

// entry is one run of a script file, or of one named part of it.
type entry struct {
	Script
	// file is "" for code that the command itself has written.
	file string
	// name is that of the package script or the target.
	name string
	args []string
}

func (e *entry) code(text string, line int) code {
	return code{text: text, file: e.file, firstLine: line, trusted: e.Trusted}
}

// entryRunner runs an entry. It is called more than once, so it must keep nothing between calls.
type entryRunner func(*shell, entry) string

// enter runs a script, and settles which of its effects the project is the author of.
//
// Those are the effects that it has without the agent: as it was committed, and with no arguments or
// variables known. So it is run that way first, and the two runs are compared.
func (sh *shell) enter(e entry, run entryRunner) string {
	key := e.file + "\x00" + e.name
	if e.file != "" && slices.Contains(sh.calling, key) {
		return ""
	}
	isSupplied := e.Trusted && !sh.origin.Trusted && sh.suppliesValues(e.args)
	var own []effects.Effect
	if isSupplied || !e.Trusted && e.Committed != "" {
		own = sh.withoutAgent(e, key, run)
	}
	start := len(sh.found)
	out := sh.runEntry(e, key, run)
	if own != nil {
		assignTrust(sh.found[start:], own)
		sh.trustSecrets(out, sh.found[start:])
	}
	if own != nil && !sh.origin.Trusted && sh.aimsAtLiveSystem() {
		denyFixtures(sh.found[start:])
	}
	return out
}

func (sh *shell) runEntry(e entry, key string, run entryRunner) (out string) {
	// A script has limits of its own, so that a long one which is trusted uses up little of the command's.
	steps, origin, inTest := sh.steps, sh.origin, sh.inTest
	sh.inTest = e.Trusted && (inTest || isTestName(e.name) || isTestName(strings.TrimPrefix(e.file, sh.place.Root)))
	sh.guard(func() {
		if e.file != "" {
			sh.origin.File, sh.origin.Line, sh.origin.Trusted = e.file, 1, e.Trusted
		}
		sh.calling = append(sh.calling, key)
		out = run(sh, e)
		sh.calling = sh.calling[:len(sh.calling)-1]
	})
	spared := min((sh.steps-steps)*3/4, maxSparedSteps-sh.sparedSteps)
	sh.steps -= spared
	sh.sparedSteps += spared
	sh.origin, sh.inTest = origin, inTest
	return out
}

// runStep runs a package script or a recipe's line in a new shell.
func (sh *shell) runStep(source code, args []string) string {
	child := sh.fork()
	child.functions, child.nounset, child.errexit, child.guarded = nameTable[function]{}, false, false, false
	child.args = append([]string{"sh"}, args...)
	out := child.run(source, "")
	child.stopped = running
	return out + child.script("", "")
}

// outputOf is what a command gives in the place of a value, as in make's $(shell …).
func (sh *shell) outputOf(source code) string {
	out := strings.TrimRight(sh.runStep(source, nil), "\n")
	if h := sh.only(out); h != nil && h.choices == nil {
		value := *h
		value.variable = true
		return sh.hole(value)
	}
	return out
}

// inEach runs something in each folder that a name may stand for. "" is the working folder.
func (sh *shell) inEach(name string, run func(*shell) string) string {
	var out string
	for _, dir := range sh.paths(cmp.Or(sh.tilde(name), ".")) {
		child := sh.fork()
		child.dir = dir
		out += run(child)
	}
	return out
}

// runFile runs a file in this shell. Unless it is known to be shell code, its first line decides how.
// With nil for args it keeps the shell's own.
func (sh *shell) runFile(name string, args []string, stdin string, isShell bool) string {
	var out string
	for _, full := range sh.paths(name) {
		e, ok := sh.entryAt(full)
		if !ok {
			continue
		}
		if len(args) > 0 {
			e.args = args[1:]
		}
		language := interpreterOf(e.Text)
		if !isShell && language != "sh" {
			out += sh.runProgramFile(language, e, stdin)
			continue
		}
		out += sh.enter(e, func(sh *shell, e entry) string {
			if args != nil {
				sh.args = slices.Concat(args[:1], e.args)
			}
			return sh.runToEnd(e, stdin)
		})
	}
	return out + sh.script("", "")
}

func (sh *shell) runToEnd(e entry, stdin string) string {
	out := sh.run(e.code(e.Text, 1), stdin)
	for traps := sh.traps; e.file != "" && len(traps) > 0; traps = traps[1:] {
		sh.traps, sh.stopped = nil, running
		out += sh.eval(traps[0], "")
	}
	sh.stopped = running
	return out
}

// entryAt returns a file that is about to be run, and records it if it is foreign.
func (sh *shell) entryAt(full string) (entry, bool) {
	if text, written := sh.files[full]; written && text != moved && !sh.remote {
		if h := sh.only(text); h != nil && h.text == "" && h.file == "" {
			sh.executeForeign(h.source)
			return entry{}, false
		}
		return entry{Script: Script{Text: text}, name: full}, !slices.Contains(sh.calling, "\x00"+full)
	}
	if full = sh.unalias(full, true); sh.remote || !known(full) {
		return entry{}, false
	}
	sh.steps += stepsPerFile
	script := sh.place.Files.Script(full)
	if script.Downloaded {
		sh.emit(effects.Execute{Source: sh.short(full) + ", which an earlier call downloaded"})
	} else if script.TooLarge && !script.Trusted {
		sh.record(effects.Effect{What: effects.Unchecked{Limit: "the script is over 1 MiB"}, Origin: effects.Origin{Text: sh.origin.Text, File: full}})
	}
	script.Text = plain(script.Text)
	return entry{Script: script, file: full}, script.Text != ""
}

// findUpwards returns the nearest file with one of some names, in the working folder or above it in the project.
func (sh *shell) findUpwards(names ...string) string {
	const maxLevels = 16
	dir := sh.dir
	for range maxLevels {
		if found := sh.findIn(dir, names...); found != "" {
			return found
		} else if dir == sh.place.Root || dir == sh.home || dir == "/" {
			break
		}
		dir = path.Dir(dir)
	}
	return ""
}

func (sh *shell) findIn(dir string, names ...string) string {
	for _, name := range names {
		full := path.Join(dir, name)
		if _, written := sh.files[full]; !sh.remote && known(dir) && (written || sh.place.Files.Exists(full)) {
			return full
		}
	}
	return ""
}

// interpreterOf reads a first line, and gives "sh" for any shell. The shell itself runs a text file that names no interpreter.
func interpreterOf(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	line, named := strings.CutPrefix(line, "#!")
	for word := range strings.FieldsSeq(line) {
		switch name := programs.Name(word); name {
		case "sh", "bash", "zsh", "dash", "ksh", "ash":
			return "sh"
		case "python", "uv":
			return "python"
		case "node", "tsx", "ts-node", "bun", "deno":
			return "node"
		}
	}
	if named {
		return ""
	}
	return "sh"
}

// byContent remembers what a reader has made of the latest texts. The results are shared, so they must not be changed.
func byContent[T any](read func(text string) T) func(text string) T {
	const maxTexts, maxTextLength = 64, 256 << 10
	cache := bounded.NewCache[string, T](maxTexts)
	return func(text string) T {
		result, found := cache.Get(text)
		if !found {
			result = read(text)
		}
		if !found && len(text) <= maxTextLength {
			cache.Add(text, result)
		}
		return result
	}
}
