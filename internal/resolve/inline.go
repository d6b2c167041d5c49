package resolve

import (
	"cmp"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/lang"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/textutil"
)

// reading is one program being followed, as far as it would really run. The code_*.go files hold its parts.
type reading struct {
	*call
	language lang.Language
	// argv starts with the program's own name.
	argv    []string
	main    *codeFile
	modules map[string]*object
	parser  argumentParser
	// start is the origin of the command that runs the program.
	start effects.Origin
	// unknown stands for every value that can't be told.
	unknown string
	printed string

	scope *scope
	flow  stop
	// result is what the current function returns, so far.
	result *object
	// calls are the functions that are running, and followed all that have run.
	calls    []*lang.Node
	followed map[*lang.Node]bool
	// guesses counts the branches around the current node that may not run, and journal has what they overwrote.
	guesses int
	journal []overwritten
	// listings are the lists of files that the loops around the current node go through.
	listings []*holes.Hole
	// listed are the globs of all such lists, as absolute paths.
	listed         map[string]bool
	spent, nesting int
}

func languageOf(program string) lang.Language {
	switch program {
	case "python", "pypy":
		return lang.Python
	case "node", "nodejs", "tsx", "ts-node", "vite-node", "deno", "bun":
		return lang.JavaScript
	case "perl", "ruby":
		return lang.Perl
	}
	return lang.PHP
}

// inline reads a program given on the command line or as input, and returns its output.
// Its argv starts with what stands in the place of a file's name.
func (c *call) inline(program string, argv ...string) string {
	if h := c.Only(program); h != nil {
		c.ExecuteForeign(h.Source)
		program = h.Text
	}
	if len(argv) == 0 {
		argv = []string{"-"}
	}
	return c.follow(scripts.Entry{Script: Script{Text: program}}, argv) + c.opaque()
}

// follow reads a program, and returns what it prints.
func (c *call) follow(e scripts.Entry, argv []string) string {
	process := *c
	process.shell = c.fork()
	r := reading{call: &process, language: languageOf(c.name), argv: argv, start: c.Origin, unknown: c.Digest(untraced), followed: map[*lang.Node]bool{}}
	r.main = &codeFile{Entry: e, path: cmp.Or(e.File, e.Name, r.unknown)}
	r.spotAttacks(e)
	r.load(r.main)
	c.Origin = r.start
	return r.printed
}

// spotAttacks knows fork bombs and reverse shells by their words. Those words mean little in a long file, or in a function that may never run.
func (r *reading) spotAttacks(e scripts.Entry) {
	const maxFileLength = 1 << 10
	isFile := e.File != ""
	if isFile && (len(e.Text) > maxFileLength || textutil.Mentions(e.Text, "def ", "function", "=>")) || !textutil.Mentions(strings.ToLower(e.Text), "fork", "sock", "net") {
		return
	}
	names := strings.ToLower(lang.Words(r.language, e.Text))
	if strings.Contains(names, " fork ") && strings.Contains(names, " while ") && !textutil.Mentions(names, " if ", " unless ", "exit", "wait", " break ") {
		r.Emit(effects.ForkBomb{})
	}
	if (textutil.Mentions(names, "socket", "fsockopen") || textutil.Mentions(e.Text, "'net'", `"net"`)) &&
		textutil.Mentions(names, " connect ", " bind ", "tcpsocket", "fsockopen", "create_connection", "createconnection", " inet ") &&
		(textutil.Mentions(names, " dup2 ", " pty ") || textutil.Mentions(e.Text, "/bin/sh", "/bin/bash", "sh -i", "'sh'", `"sh"`, "'bash'", `"bash"`)) {
		r.Emit(effects.ReverseShell{})
	}
}
