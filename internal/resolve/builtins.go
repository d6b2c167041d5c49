package resolve

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/phrase"
)

func changeDirectory(c *call) {
	target := c.home
	if len(c.Operands) > 0 {
		target = cmp.Or(c.Operands[0], ".")
	}
	if target == "-" {
		target = c.Variable("OLDPWD")[0]
	}
	if c.name == "pushd" {
		c.pushed = append(c.pushed, c.dir)
	}
	dirs := c.paths(target)
	if len(dirs) == 0 {
		return
	}
	// After a cd that fails, the next command runs where the last one did.
	if !c.guarded && !c.errexit && c.isMissing(dirs[0]) {
		dirs = append(dirs, c.dir)
	}
	c.Set("OLDPWD", c.dir)
	c.dir = c.Either(dirs...)
}

// isMissing reports whether a folder is known not to exist at this point of the command.
func (sh *shell) isMissing(dir string) bool {
	if sh.remote || !holes.Known(dir) || sh.isGlob(dir) || sh.written(dir) || sh.place.Files.Exists(dir) {
		return false
	}
	// Some programs may have made it unseen.
	return !sh.hasDone(func(e effects.Effect) bool {
		run, ok := e.What.(effects.Run)
		return ok && (handlerOf(run.Program) == nil || run.Program == "tar" || run.Program == "git")
	})
}

func popDirectory(c *call) {
	if last := len(c.pushed) - 1; last >= 0 {
		c.dir, c.pushed = c.pushed[last], c.pushed[:last]
	}
}

func echo(c *call) string {
	words, flags := c.words, ""
	for len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-' && strings.Trim(words[0][1:], "neE") == "" {
		words, flags = words[1:], flags+words[0]
	}
	text := strings.Join(words, " ")
	if strings.Contains(flags, "e") {
		text = escapes(text)
	}
	if strings.Contains(flags, "n") {
		return text
	}
	return text + "\n"
}

// printfDirective fits one such as %-8.3s.
var printfDirective = phrase.Lazy(`(?s)%[-+ #\d.]*.`)

// printf treats every directive as %s, which is near enough to follow text.
func printf(c *call) string {
	format, args := escapes(c.Operand(0)), c.From(1)
	fill := func(directive string) string {
		if directive == "%%" {
			return "%"
		} else if len(args) == 0 {
			return ""
		}
		arg := args[0]
		args = args[1:]
		return c.formatted(directive, arg)
	}
	var out strings.Builder
	// The format is used again for as long as it takes up arguments.
	for more := true; more; {
		left := len(args)
		out.WriteString(printfDirective().ReplaceAllStringFunc(c.Bounded(format), fill))
		more = len(args) > 0 && len(args) < left
	}
	if c.Has("v") {
		c.export(c.Value("v"), out.String())
		return ""
	}
	return out.String()
}

func (c *call) formatted(directive, arg string) string {
	_, precision, _ := strings.Cut(directive[:len(directive)-1], ".")
	if n, err := strconv.Atoi(precision); err == nil && n <= maxHarmlessPrefix && !holes.Known(arg) {
		return c.Digest("…", arg)
	} else if strings.HasSuffix(directive, "b") {
		return escapes(arg)
	}
	return arg
}

// readInput gives each variable any line of the input.
func readInput(c *call) {
	value := c.Derive("a line of input", c.stdin)
	if lines := strings.FieldsFunc(c.stdin, isLineEnd); len(lines) > 0 && len(lines) <= holes.MaxVariants && len(c.Operands) <= 1 {
		value = c.Either(lines...)
	}
	for _, name := range append(c.Values("a"), c.Operands...) {
		c.Set(name, value)
	}
	c.Set("REPLY", value)
}

func isLineEnd(c rune) bool { return c == '\n' || c == 0 }

func setOptions(c *call) string {
	if len(c.words) == 0 {
		return c.WholeEnvironment()
	}
	c.switchOptions(c.words)
	if c.Dashes >= 0 {
		c.args = append([]string{"sh"}, c.From(c.Dashes)...)
	}
	return ""
}

// switchOptions follows the leading options of set or of a new shell, which - turns on and + turns off.
// It returns the words with the latter left out.
func (sh *shell) switchOptions(words []string) (rest []string) {
	for len(words) > 0 && len(words[0]) > 1 && strings.ContainsAny(words[0][:1], "-+") && words[0] != "--" {
		option, length, name := words[0], 1, ""
		isOn, isLong := option[0] == '-', option[1] == '-'
		if !isLong && strings.ContainsAny(option, "oO") && len(words) > 1 {
			length, name = 2, words[1]
		}
		if !isLong && strings.Contains(option, "u") || name == "nounset" {
			sh.nounset = isOn
		}
		if !isLong && strings.Contains(option, "e") || name == "errexit" {
			sh.errexit = isOn
		}
		if isOn {
			rest = append(rest, words[:length]...)
		}
		words = words[length:]
	}
	return append(rest, words...)
}

func shift(c *call) {
	count, err := strconv.Atoi(c.Operand(0))
	if err != nil {
		count = 1
	}
	if count >= 0 && count < len(c.args) {
		c.args = slices.Concat(c.args[:1], c.args[1+count:])
	}
}

func unset(c *call) {
	for _, name := range c.Operands {
		if c.Has("f") {
			c.functions.put(name, nil)
		} else {
			c.Set(name, c.NewHole(holes.Hole{Label: "$" + name, Variable: true, Unset: true}))
		}
	}
}

// assignments sets the NAME=value words at the start, and returns the rest.
func (sh *shell) assignments(words []string) []string {
	for ; len(words) > 0; words = words[1:] {
		name, value, ok := strings.Cut(words[0], "=")
		if !ok || !syntax.ValidName(name) {
			break
		}
		sh.export(name, value)
	}
	return words
}

func evalWords(c *call) string {
	return c.eval(strings.Join(withoutDashes(c.words), " "), c.stdin)
}

func trap(c *call) {
	if len(c.Operands) > 1 && c.Operands[0] != "-" {
		c.traps = append(c.traps, c.Operands[0])
	}
}

func alias(c *call) {
	for _, definition := range c.Operands {
		name, body, _ := strings.Cut(definition, "=")
		source := scripts.Code{Text: c.Bounded(body) + ` "$@"`}
		if file, err := parse(source.Text); err == nil && len(file.Stmts) > 0 && !strings.HasPrefix(body, name+" ") {
			c.functions.put(name, &function{&syntax.Stmt{Cmd: &syntax.Block{Stmts: file.Stmts}}, source})
		}
	}
}

func freshName(c *call) string { return c.NewHole(holes.Hole{Label: "…", Harmless: true}) + "\n" }

func machineFact(c *call) string {
	return c.NewHole(holes.Hole{Label: "…", Harmless: true, AboutMachine: true}) + "\n"
}

func mktemp(c *call) string { return c.TempFile() + "\n" }

// TempFile is taken to be in /tmp: wherever it lies, nobody's work is in it.
func (sh *shell) TempFile() string {
	name := "/tmp/tmp." + sh.NewHole(holes.Hole{Label: "XXXX", Harmless: true})
	sh.files[name] = ""
	return name
}

func pathPart(c *call) string {
	name := c.Operand(0)
	switch {
	case c.Only(name) != nil && c.name == "basename":
		return freshName(c)
	case c.Only(name) != nil:
		return c.opaque()
	case c.name == "dirname":
		return path.Dir(path.Clean(name)) + "\n"
	}
	return strings.TrimSuffix(path.Base(name), c.Operand(1)) + "\n"
}

func realPath(c *call) string {
	if full := c.Absolute(c.Operand(0)); holes.Known(full) && !c.remote {
		return c.place.Files.Real(full) + "\n"
	}
	return c.Operand(0) + "\n"
}

func which(c *call) string { return "/usr/bin/" + c.Operand(0) + "\n" }

func printVariables(c *call) string {
	if len(c.Operands) == 0 {
		return c.WholeEnvironment()
	}
	return outputOfEach(c.Operands, func(name string) string { return c.Variable(name)[0] + "\n" })
}
