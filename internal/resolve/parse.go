package resolve

import (
	"errors"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
)

// parsers are reused, as each has large buffers.
var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

// parse tries bash, then zsh, which is what macOS users' commands run in.
func parse(text string) (*syntax.File, error) {
	bash, _ := parsers.Get().(*syntax.Parser)
	defer parsers.Put(bash)
	file, err := bash.Parse(strings.NewReader(text), "")
	if err != nil {
		if file, err := syntax.NewParser(syntax.Variant(syntax.LangZsh)).Parse(strings.NewReader(text), ""); err == nil {
			return file, nil
		}
	}
	return file, err
}

// Script runs code to its end in this shell, traps included, and returns its output.
func (sh *shell) Script(text, stdin string) string { return sh.eval(text, stdin) + sh.runTraps() }

// runTraps runs what a shell does as it exits.
func (sh *shell) runTraps() string {
	traps := sh.traps
	sh.traps = nil
	return outputOfEach(traps, func(trap string) string {
		sh.stopped = scripts.Running
		return sh.eval(trap, "")
	})
}

// eval runs code in this shell.
func (sh *shell) eval(text, stdin string) string {
	return outputOfEach(sh.Variants(text), func(variant string) string { return sh.run(scripts.Code{Text: variant}, stdin) })
}

func (sh *shell) run(source scripts.Code, stdin string) string {
	sh.Descend()
	sh.Steps += len(source.Text) >> 6
	outer := sh.source
	sh.source = source
	file, err := parse(source.Text)
	if parseErr, ok := errors.AsType[syntax.ParseError](err); ok && strings.Contains(parseErr.Text, "nest") &&
		len(source.Text) > 10*holes.MaxDepth {
		panic(holes.Limit("it is nested too deeply"))
	} else if err != nil && strings.Contains(source.Text, "((") {
		// Where (( starts no arithmetic, bash reads two subshells; the parser doesn't look back.
		spaced := strings.ReplaceAll(strings.ReplaceAll(source.Text, "((", "( ("), "((", "( (")
		if file, err = parse(spaced); err == nil {
			sh.source.Text = spaced
		}
	}
	var out string
	if err == nil {
		out = sh.statements(file.Stmts, stdin)
	} else {
		out = sh.salvage(source)
	}
	sh.source = outer
	sh.Depth--
	return out
}

// salvage looks at code that doesn't parse. A shell runs the statements before the fault, and
// one that reads more than our parser does runs the rest too, so each piece is tried by itself.
func (sh *shell) salvage(source scripts.Code) string {
	var out string
	rest := source.Text
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(source.Text)) {
		if err != nil {
			break
		}
		out += sh.statement(stmt, "")
		rest = source.Text[min(int(stmt.End().Offset()), len(source.Text)):]
	}
	for line := range strings.Lines(rest) {
		if shown, ok := sh.attempt(line); ok {
			out += shown
			continue
		}
		for _, piece := range strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(";&()`\n", c) }) {
			shown, _ := sh.attempt(piece)
			out += shown
		}
	}
	return out
}

// attempt runs a piece of broken code, if it parses without its keyword or with its quote closed.
func (sh *shell) attempt(piece string) (out string, ok bool) {
	piece = strings.Trim(piece, " \t\r\n|")
	for _, keyword := range []string{"if ", "then ", "else ", "elif ", "while ", "until ", "do ", "{ "} {
		piece = strings.TrimPrefix(piece, keyword)
	}
	for _, closer := range []string{"", `"`, "'"} {
		sh.Bounded(piece)
		if file, err := parse(piece + closer); err == nil {
			outer := sh.source
			sh.source = scripts.Code{Text: piece + closer}
			out = sh.statements(file.Stmts, "")
			sh.source = outer
			return out, true
		}
	}
	return "", false
}

// textOf is the source of a node.
func (r *resolver) textOf(node syntax.Node) string {
	text := r.source.Text
	end := min(int(node.End().Offset()), len(text))
	return text[min(int(node.Pos().Offset()), end):end]
}
