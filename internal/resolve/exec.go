package resolve

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/secrets"
)

// call is one run of a program.
type call struct {
	*shell
	programs.Arguments
	name  string
	entry *programs.Program
	words []string
	stdin string
}

// exec runs a program and returns its output.
func (sh *shell) exec(words []string, stdin string) string {
	if len(words) == 0 {
		return ""
	}
	sh.descend()
	var out string
	if known(words[0]) {
		out = sh.start(words, stdin)
	} else {
		for _, name := range sh.variants(words[0]) {
			out += sh.startUnknown(name, words[1:], stdin)
		}
	}
	sh.depth--
	return out
}

func (sh *shell) startUnknown(name string, args []string, stdin string) string {
	h := sh.only(name)
	if h != nil && h.source == local && h.file == "" {
		sh.emitRun(&programs.Program{}, effects.Run{Program: sh.display(name), Args: sh.displayAll(args)})
	}
	switch {
	case known(name):
		return sh.exec(append(strings.Fields(name), args...), stdin)
	case h == nil:
		return sh.start(append([]string{name}, args...), stdin)
	case h.source != local:
		sh.executeForeign(h.source)
		return sh.fork().script(h.text, stdin)
	case h.file != "":
		return sh.runFile(h.file, nil, stdin, true)
	case h.unset:
		// As in `$SUDO rm …`, where the variable is empty or a wrapper.
		return sh.exec(args, stdin)
	}
	return sh.digest("the output of "+h.label, stdin)
}

func (sh *shell) executeForeign(from source) {
	switch from {
	case socket:
		sh.emit(effects.ReverseShell{})
	case network:
		sh.emit(effects.Execute{Source: "text from the network"})
	case decoded:
		sh.emit(effects.Execute{Source: "decoded text"})
	case local:
	}
}

func (sh *shell) start(words []string, stdin string) string {
	name := programs.Name(words[0])
	if pathutil.IsGlob(name) && path.IsAbs(words[0]) {
		if matches := sh.place.Files.Glob(words[0]); len(matches) > 0 {
			name = programs.Name(matches[0])
		}
	}
	if verb, ok := strings.CutPrefix(name, "git-"); ok {
		name, words = "git", slices.Concat([]string{"git", verb}, words[1:])
	}
	if sh.isNamesake(words[0], name) {
		name = "./" + name
	}
	c := &call{shell: sh, name: name, entry: programs.Lookup(name), words: words[1:], stdin: stdin}
	sh.emitRun(c.entry, effects.Run{Program: sh.display(name), Args: sh.displayAll(c.words), Input: sh.display(stdin)})
	c.runHeldCommands()
	c.queryDatabase()
	if c.entry.PrintsSecret.Has(c.words) || c.printsLogin() {
		return c.printedSecret()
	} else if c.entry.PrintsCache.Has(c.words) {
		return c.cacheFolder()
	}
	p := handlerOf(name)
	if strings.Contains(words[0], "/") && (p == nil || !strings.Contains(words[0], "bin/")) {
		if out := sh.fork().runFile(words[0], words, stdin, false); p == nil {
			return out + c.opaque()
		}
	}
	if p == nil {
		return c.opaque()
	}
	c.Arguments = p.table().Parse(c.words, p.inOrder)
	return p.does(c)
}

// opaque is the output of a program that we can't see into.
func (c *call) opaque() string {
	return c.digest("the output of "+c.name, c.stdin)
}

func runShell(c *call) string {
	for len(c.Operands) > 1 && strings.HasPrefix(c.Operands[0], "+") {
		c.Operands = c.Operands[1:]
	}
	child := c.fork()
	child.functions, child.nounset, child.errexit, child.guarded = nameTable[function]{}, c.Has("u"), c.Has("e"), false
	switch first := c.Operand(0); {
	case c.Has("n", "version", "help"):
		return ""
	case c.Has("command"):
		if child.args = c.From(1); len(child.args) == 0 {
			child.args = []string{c.name}
		}
		return child.script(first, c.stdin)
	case !c.Has("s") && !isStdin(first):
		return child.runFile(first, c.Operands, c.stdin, true)
	}
	child.args = append([]string{c.name}, c.Operands...)
	out := child.script(c.stdin, "")
	if c.stdin == "" || c.Has("i") {
		out += c.hole(hole{label: "a shell's output", taint: taint{fromShell: true}})
	}
	return out
}

func isStdin(name string) bool {
	return name == "" || name == "-" || name == "/dev/stdin" || name == "/dev/fd/0" || name == "/proc/self/fd/0"
}

func sourceFile(c *call) string {
	name := c.Operand(0)
	if isStdin(name) {
		return c.eval(c.stdin, "")
	}
	// Sourcing a .env file uses its secrets, and leaves them as unknown as they were.
	if slices.ContainsFunc(c.paths(name), func(full string) bool { return secrets.IsCredentialFile(full, c.home) }) {
		return ""
	}
	traps := c.traps
	c.traps = nil
	out := c.runFile(name, nil, c.stdin, true)
	c.traps = traps
	return out
}

// cacheFolder is a folder that is not known, but is neither the root nor the home.
func (c *call) cacheFolder() string {
	return c.hole(hole{label: "the cache of " + c.name, variable: true, tame: true}) + "\n"
}
