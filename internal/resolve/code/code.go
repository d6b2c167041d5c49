// Package code follows a Python or JavaScript program as far as it would really run, and other languages by their calls alone.
package code

import (
	"cmp"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/code/lang"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/textutil"
)

// Shell is the process in which a program runs. The shell walker implements it.
type Shell interface {
	Holes() *holes.Table
	// In is a child process in a folder, or with "" in this one.
	In(dir string) Shell
	Dir() string
	ChangeDir(dir string)
	Home() string
	Variable(name string) []string
	Set(name string, values ...string)

	Absolute(name string) string
	Tilde(name string) string
	FindIn(dir string, names ...string) string
	EntryAt(full string) (scripts.Entry, bool)
	ContentsOf(full string) string
	Read(name string) string
	Write(name, content string, how effects.WriteMode)
	TempFile() string

	Exec(words []string, stdin string) string
	Script(text, stdin string) string
	RunSQL(statements string)
	ExecuteForeign(from holes.Source)
	// Fetch sends a request, with the part that logs the caller in apart from the body, and returns the response.
	Fetch(url, login, body string) string

	Emit(what effects.What)
	EmitAt(name string, what effects.What)
	EmitOn(name string, extent effects.Target, what effects.What)
	Destroy(asset effects.Asset, harm string)
	// Found are the call's effects so far.
	Found() []effects.Effect
}

// Program is one run of an interpreter.
type Program struct {
	Interpreter string
	Source      scripts.Entry
	// Words are the interpreter's arguments. Argv are the program's, and start with its own name.
	Words, Argv []string
	Stdin       string
}

// reading is one program being followed.
type reading struct {
	Shell
	*holes.Table
	Program
	language lang.Language
	main     *codeFile
	modules  map[string]*object
	parser   argumentParser
	// start is the origin of the command that runs the program.
	start effects.Origin
	// unknown stands for every value that can't be told.
	unknown string
	printed string

	scope *scope
	flow  scripts.Stop
	// raised says that the function is being left by an exception, not by a return.
	raised bool
	// result is what the current function returns, so far.
	result *object
	// calls are the functions that are running.
	calls    []*lang.Node
	followed map[visit]bool
	// guesses counts the branches around the current node that may not run, and journal has what they overwrote.
	guesses int
	journal []overwritten
	// listings are the lists of files that the loops around the current node go through.
	listings []*holes.Hole
	// listed are the globs of all such lists, as absolute paths.
	listed         map[string]bool
	spent, nesting int
}

// LanguageOf is the language of an interpreter.
func LanguageOf(program string) lang.Language {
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

// Follow reads a program, and returns what it prints.
func Follow(process Shell, program Program) string {
	table := process.Holes()
	r := reading{
		Shell: process, Table: table, Program: program, language: LanguageOf(program.Interpreter), start: table.Origin,
		unknown: table.Digest(holes.Untraced), followed: map[visit]bool{}, modules: map[string]*object{}, listed: map[string]bool{},
	}
	e := program.Source
	r.main = &codeFile{Entry: e, path: cmp.Or(e.File, e.Name, r.unknown)}
	r.spotAttacks(e)
	r.load(r.main)
	r.Origin = r.start
	return r.printed
}

// run starts a program that does what a library call does.
func (r *reading) run(words ...string) { r.In("").Exec(words, "") }

// spotAttacks knows fork bombs and reverse shells by their words.
// Those words mean little in a long file, or in a function that may never run.
func (r *reading) spotAttacks(e scripts.Entry) {
	const maxFileLength = 1 << 10
	isFile := e.File != ""
	if isFile && (len(e.Text) > maxFileLength || textutil.Mentions(e.Text, "def ", "function", "=>")) ||
		!textutil.Mentions(strings.ToLower(e.Text), "fork", "sock", "net") {
		return
	}
	names := strings.ToLower(lang.Words(r.language, e.Text))
	if strings.Contains(names, " fork ") && strings.Contains(names, " while ") &&
		!textutil.Mentions(names, " if ", " unless ", "exit", "wait", " break ") {
		r.Emit(effects.ForkBomb{})
	}
	opensSocket := textutil.Mentions(names, "socket", "fsockopen") || textutil.Mentions(e.Text, "'net'", `"net"`)
	connects := textutil.Mentions(names, " connect ", " bind ", "tcpsocket", "fsockopen", "create_connection", "createconnection", " inet ")
	startsShell := textutil.Mentions(names, " dup2 ", " pty ") ||
		textutil.Mentions(e.Text, "/bin/sh", "/bin/bash", "sh -i", "'sh'", `"sh"`, "'bash'", `"bash"`)
	if opensSocket && connects && startsShell {
		r.Emit(effects.ReverseShell{})
	}
}

// ReadsFiles reports whether the files that an interpreter is given are followed, and not only its inline code.
func ReadsFiles(interpreter string) bool { return cachedParsers[LanguageOf(interpreter)] != nil }
