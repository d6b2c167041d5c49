package programs

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

// gnuTools are installed on macOS with a g before their names.
var gnuTools = textutil.Set(`awk base32 base64 basename cat chgrp chmod chown chroot cp cut date dd dirname echo egrep env fgrep find grep
	head install ln ls mkdir mktemp mv nice nl nohup od printenv printf pwd readlink realpath rm sed seq shred shuf sort split stdbuf tac
	tail tar tee time timeout touch tr truncate uniq unlink xargs kill`)

// Name is the name that a program goes by: no folder, version or capitals, as macOS ignores case.
func Name(word string) string {
	name := strings.ToLower(strings.TrimPrefix(word[strings.LastIndexByte(word, '/')+1:], "="))
	if strings.HasPrefix(name, "mkfs.") {
		return "mkfs"
	}
	if tool, ok := strings.CutPrefix(name, "g"); ok && gnuTools[tool] {
		return tool
	}
	for _, versioned := range []string{"python", "pypy", "perl", "ruby", "php", "lua"} {
		if rest, ok := strings.CutPrefix(name, versioned); ok && strings.Trim(rest, "0123456789.") == "" {
			return versioned
		}
	}
	return name
}

// IsJavaScriptFile also takes TypeScript.
func IsJavaScriptFile(name string) bool {
	switch path.Ext(name) {
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return true
	}
	return false
}

// IsCodeFile reports whether an operand names a Python or JavaScript program, or standard input.
func IsCodeFile(word string) bool {
	return word == "-" || path.Ext(word) == ".py" || IsJavaScriptFile(word)
}

// frameworkScripts are the entry points that an interpreter is given.
var frameworkScripts = textutil.Set(`manage.py setup.py artisan console ace ace.js rails rake yii phinx`)

// Tool is a run with its program's entry.
type Tool struct {
	effects.Run
	Entry *Program
}

// Innermost returns the tool that a run of p starts, as in `python -m alembic` or `php artisan`, or else the run itself.
func (p *Program) Innermost(run effects.Run) Tool {
	at := -1
	switch {
	case run.Program == "python" && slices.Contains(run.Args, "-m") && !slices.ContainsFunc(run.Args, IsCodeFile):
		at = slices.Index(run.Args, "-m") + 1
	case run.Program == "python" || run.Program == "php" || run.Program == "node" || run.Program == "ruby":
		at = slices.IndexFunc(run.Args, func(arg string) bool { return frameworkScripts[path.Base(arg)] })
	case p.Forwards == always && !p.Destroys.Has(run.Args):
		at = 0
	case p.Forwards != "" && p.Forwards != always && len(run.Args) > 1 && p.Forwards.Has(run.Args[:1]):
		at = 1
		for at < len(run.Args) && strings.HasPrefix(run.Args[at], "-") {
			if slices.Contains([]string{"-a", "--app", "-r", "--remote", "-s", "--service", "-e", "--environment"}, run.Args[at]) {
				at++
			}
			at++
		}
	}
	if at < 0 || at >= len(run.Args) {
		return Tool{run, p}
	}
	run.Program, run.Args = Name(run.Args[at]), run.Args[at+1:]
	return Lookup(run.Program).Innermost(run)
}

// maxNameLength bounds the bytes of a name that are read.
const maxNameLength = 256

// SplitName returns the words of a name in snake, kebab, dotted or camel case, in lower case.
func SplitName(name string) []string {
	letters := []rune(name[:min(len(name), maxNameLength)])
	var spaced strings.Builder
	for i, letter := range letters {
		beforeLower := i+1 < len(letters) && unicode.IsLower(letters[i+1])
		if i > 0 && unicode.IsUpper(letter) && (unicode.IsLower(letters[i-1]) || beforeLower) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(letter))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
