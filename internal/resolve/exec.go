package resolve

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// call is one run of a program.
type call struct {
	*shell
	programs.Arguments
	name  string
	entry *programs.Program
	// options are what the Arguments were read by.
	options string
	words   []string
	stdin   string
}

// Exec runs a program and returns its output.
func (sh *shell) Exec(words []string, stdin string) string {
	if len(words) == 0 {
		return ""
	}
	sh.Descend()
	var out string
	if holes.Known(words[0]) {
		out = sh.start(words, stdin)
	} else {
		out = outputOfEach(sh.Variants(words[0]), func(name string) string { return sh.startUnknown(name, words[1:], stdin) })
	}
	sh.Depth--
	return out
}

func (sh *shell) startUnknown(name string, args []string, stdin string) string {
	h := sh.Only(name)
	if h != nil && h.Source == holes.Local && h.File == "" {
		sh.emitRun(&programs.Program{}, args, effects.Run{Program: sh.Display(name), Args: sh.DisplayAll(args)})
	}
	switch {
	case holes.Known(name):
		return sh.Exec(append(strings.Fields(name), args...), stdin)
	case h == nil:
		return sh.start(append([]string{name}, args...), stdin)
	case h.Source != holes.Local:
		sh.ExecuteForeign(h.Source)
		return sh.fork().Script(h.Text, stdin)
	case h.File != "":
		return sh.runFile(h.File, nil, stdin, true)
	case h.Unset:
		// As in `$SUDO rm …`, where the variable is empty or a wrapper.
		return sh.Exec(args, stdin)
	}
	return sh.Digest("the output of "+h.Label, stdin)
}

func (sh *shell) ExecuteForeign(from holes.Source) {
	switch from {
	case holes.Socket:
		sh.Emit(effects.ReverseShell{})
	case holes.Network:
		sh.Emit(effects.Execute{Source: "text from the network"})
	case holes.Decoded:
		sh.Emit(effects.Execute{Source: "decoded text"})
	case holes.Local:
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
	sh.emitRun(c.entry, c.words, effects.Run{
		Program: sh.Display(name), Args: sh.DisplayAll(c.words), Unknown: sh.unknownParts(c.words), Input: sh.Display(stdin),
	})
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
	if c.entry.RunsTasks && stdin != "" {
		c.shell = sh.fork()
		c.taskInput = stdin
	}
	c.options = p.options
	c.Arguments = programs.Parse(c.options, c.words, p.inOrder)
	return p.does(c)
}

// unknownParts leaves out those that choose no target, such as a date.
func (sh *shell) unknownParts(words []string) (labels []string) {
	for _, word := range words {
		for _, h := range sh.HolesIn(word) {
			if !h.Harmless && h.Choices == nil {
				labels = append(labels, h.Label)
			}
		}
	}
	return labels
}

// opaque is the output of a program that we can't see into.
func (c *call) opaque() string {
	return c.Digest("the output of "+c.name, c.stdin)
}

func runShell(c *call) string {
	child := c.newProcess()
	c.Arguments = programs.Parse(c.options, child.switchOptions(c.words), true)
	switch first := c.Operand(0); {
	case c.Has("n", "version", "help"):
		return ""
	case c.Has("command"):
		child.args = orDefault(c.From(1), c.name)
		return child.Script(first, c.stdin)
	case !c.Has("s") && !isStdin(first):
		return child.runFile(first, c.Operands, c.stdin, true)
	}
	child.args = append([]string{c.name}, c.Operands...)
	out := child.Script(c.stdin, "")
	if c.stdin == "" || c.Has("i") {
		out += c.NewHole(holes.Hole{Label: "a shell's output", Taint: holes.Taint{FromShell: true}})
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
		c.Read(name)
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
	return c.NewHole(holes.Hole{Label: "the cache of " + c.name, Variable: true, Harmless: true}) + "\n"
}

// everydayNames are programs and builtins whose names projects also give to unrelated scripts.
// A script that is named after a tool, such as ./terraform, is not among them: it mostly wraps that tool.
var everydayNames = textutil.Set(`env printenv set export install link unlink truncate shred pass security at batch watch script
	mail host fetch shutdown reboot halt poweroff init kill killall service passwd`)

// isNamesake reports whether a word names a script that can be read, and that only shares its name with a program.
func (sh *shell) isNamesake(word, program string) bool {
	if !everydayNames[program] || !strings.Contains(word, "/") || sh.remote {
		return false
	}
	full := sh.Absolute(word)
	return holes.Known(full) && sh.place.Files.Script(full).Text != ""
}
