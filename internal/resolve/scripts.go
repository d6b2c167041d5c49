package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
)

// maxSparedSteps bounds the steps that all the scripts of a command get beyond its own.
const maxSparedSteps = holes.MaxSteps

// entryRunner runs an entry. It is called more than once, so it must keep nothing between calls.
type entryRunner func(*shell, scripts.Entry) string

// enter runs a script, and settles which of its effects the project is the author of.
//
// Those are the effects that it has without the agent: as it was committed, and with no arguments or
// variables known. So it is run that way first, and the two runs are compared.
func (sh *shell) enter(e scripts.Entry, run entryRunner) string {
	key := e.File + "\x00" + e.Name
	if e.File != "" && slices.Contains(sh.calling, key) {
		return ""
	}
	isSupplied := e.Trusted && !sh.Origin.Trusted && sh.suppliesValues(e.Args)
	var own []effects.Effect
	if isSupplied || !e.Trusted && e.Committed != "" {
		own = sh.withoutAgent(e, key, run)
	}
	start := len(sh.found)
	out := sh.runEntry(e, key, run)
	if own != nil {
		assignTrust(sh.found[start:], own, !sh.Origin.Trusted && sh.aimsAtLiveSystem())
		sh.trustSecrets(out, sh.found[start:])
	}
	return out
}

func (sh *shell) runEntry(e scripts.Entry, key string, run entryRunner) (out string) {
	// A script has limits of its own, so that a long one which is trusted uses up little of the command's.
	steps, origin, inTest := sh.Steps, sh.Origin, sh.inTest
	sh.inTest = e.Trusted && (inTest || isTestName(e.Name) || isTestName(strings.TrimPrefix(e.File, sh.place.Root)))
	sh.guard(func() {
		if e.File != "" {
			sh.Origin.File, sh.Origin.Line, sh.Origin.Trusted = e.File, 1, e.Trusted
		}
		sh.calling = append(sh.calling, key)
		out = run(sh, e)
		sh.calling = sh.calling[:len(sh.calling)-1]
	})
	spared := min((sh.Steps-steps)*3/4, maxSparedSteps-sh.sparedSteps)
	sh.Steps -= spared
	sh.sparedSteps += spared
	sh.Origin, sh.inTest = origin, inTest
	return out
}

// RunStep runs a package script or a recipe's line in a new shell.
func (sh *shell) RunStep(source scripts.Code, args []string) string {
	child := sh.newProcess()
	child.args = append([]string{"sh"}, args...)
	child.taskInput = ""
	return child.run(source, sh.taskInput) + child.runTraps()
}

// OutputOf is what a command gives in the place of a value, as in make's $(shell …).
func (sh *shell) OutputOf(source scripts.Code) string { return sh.asValue(sh.RunStep(source, nil), "") }

// inEach runs something in each folder that a name may stand for. "" is the working folder.
func (sh *shell) inEach(name string, run func(*shell) string) string {
	return outputOfEach(sh.paths(cmp.Or(sh.Tilde(name), ".")), func(dir string) string {
		child := sh.fork()
		child.dir = dir
		return run(child)
	})
}

// runFile runs a file in this shell. Unless it is known to be shell code, its first line decides how.
// With nil for args it keeps the shell's own.
func (sh *shell) runFile(name string, args []string, stdin string, isShell bool) string {
	var out string
	for _, full := range sh.paths(name) {
		e, ok := sh.EntryAt(full)
		if !ok {
			continue
		}
		if len(args) > 0 {
			e.Args = args[1:]
		}
		language := scripts.InterpreterOf(e.Text)
		if !isShell && language != "sh" {
			out += sh.runProgramFile(language, e, stdin)
			continue
		}
		out += sh.enter(e, func(sh *shell, e scripts.Entry) string {
			if args != nil {
				sh.args = slices.Concat(args[:1], e.Args)
			}
			return sh.runToEnd(e, stdin)
		})
	}
	return out + sh.runTraps()
}

func (sh *shell) runToEnd(e scripts.Entry, stdin string) string {
	// Before CRLF a backslash does not continue the line, though its author meant it to. Both readings are judged.
	if e.CRLF && strings.Contains(e.Text, "\\\n") {
		sh.Show(sh.fork().run(e.Code(strings.ReplaceAll(e.Text, "\\\n", "\n"), 1), stdin))
	}
	out := sh.run(e.Code(e.Text, 1), stdin)
	if e.File != "" {
		out += sh.runTraps()
	}
	sh.stopped = scripts.Running
	return out
}

// EntryAt returns a file that is about to be run, and records it if it is foreign.
func (sh *shell) EntryAt(full string) (scripts.Entry, bool) {
	if text, written := sh.files[full]; written && text != moved && !sh.remote {
		if h := sh.Only(text); h != nil && h.Text == "" && h.File == "" {
			sh.ExecuteForeign(h.Source)
			return scripts.Entry{}, false
		}
		return scripts.Entry{Script: Script{Text: text}, Name: full}, !slices.Contains(sh.calling, "\x00"+full)
	}
	if full = sh.unalias(full, true); sh.remote || !holes.Known(full) {
		return scripts.Entry{}, false
	}
	sh.Steps += holes.StepsPerFile
	script := sh.place.Files.Script(full)
	if script.Downloaded {
		sh.Emit(effects.Execute{Source: sh.short(full) + ", which an earlier call downloaded"})
	} else if script.TooLarge {
		sh.Emit(effects.Unchecked{Limit: sh.short(full) + " is over 1 MiB"})
	}
	script.Text = holes.Plain(script.Text)
	return scripts.Entry{Script: script, File: full}, script.Text != ""
}

// findUpwards returns the nearest file with one of some names, in the working folder or above it in the project.
func (sh *shell) findUpwards(names ...string) string {
	for dir := sh.dir; ; dir = path.Dir(dir) {
		if found := sh.FindIn(dir, names...); found != "" {
			return found
		} else if dir == sh.place.Root || dir == sh.home || dir == path.Dir(dir) {
			return ""
		}
	}
}

func (sh *shell) FindIn(dir string, names ...string) string {
	for _, name := range names {
		full := path.Join(dir, name)
		if _, written := sh.files[full]; !sh.remote && holes.Known(dir) && (written || sh.place.Files.Exists(full)) {
			return full
		}
	}
	return ""
}
