package resolve

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
)

// wrapper runs the command that follows its options and some operands of its own.
func wrapper(c *call) string {
	child := c.shell
	if c.name != "builtin" {
		child = c.in(c.Value("chdir"))
	}
	words := child.assignments(c.From(c.entry.Wraps - 1))
	if len(words) == 0 && c.Has("shell", "login") {
		words = []string{"sh"}
	}
	return child.Exec(words, c.stdin)
}

// in is a child shell in another folder, or with "" in this one.
func (sh *shell) in(dir string) *shell {
	child := sh.fork()
	if dir == "" {
		return child
	}
	if dirs := sh.paths(dir); len(dirs) > 0 {
		child.dir = sh.Either(dirs...)
	}
	return child
}

func env(c *call) string {
	child := c.in(c.Value("chdir"))
	words := slices.Concat(strings.Fields(c.Value("split-string")), c.Operands)
	if len(words) > 0 && words[0] == "-" {
		words = words[1:]
	}
	if c.Has("split-string") && strings.ContainsAny(c.Value("split-string"), `"'$~`) {
		return child.Script(c.Value("split-string")+" "+strings.Join(c.Operands, " "), c.stdin)
	}
	if words = child.assignments(words); len(words) == 0 && !c.Has("ignore-environment", "help", "version") {
		return c.WholeEnvironment()
	}
	return child.Exec(words, c.stdin)
}

func commandBuiltin(c *call) string {
	if c.Has("v", "V") {
		return which(c)
	}
	return c.Exec(c.Operands, c.stdin)
}

func flock(c *call) string {
	if flag := c.Operand(1); flag == "-c" || flag == "--command" {
		return c.fork().Script(c.Operand(2), c.stdin)
	}
	return c.fork().Exec(c.From(1), c.stdin)
}

// commandOption runs the shell code in -c, or else the command after --.
func commandOption(c *call) string {
	if !c.Has("command") && c.Dashes >= 0 {
		return c.fork().Exec(c.From(c.Dashes), c.stdin)
	}
	return c.fork().Script(cmp.Or(c.Value("command"), c.stdin), c.stdin)
}

// shellWords joins its operands into shell code.
func shellWords(c *call) string {
	return c.fork().Script(strings.Join(c.Operands, " "), c.stdin)
}

// eachScript takes every operand as shell code of its own.
func eachScript(c *call) string {
	return outputOfEach(slices.Concat(c.Values("script"), c.Operands), func(script string) string { return c.fork().Script(script, "") })
}

// multiplexer runs what tmux or screen is asked to start or to type. Its output stays in the pane.
func multiplexer(c *call) {
	if c.name == "screen" {
		c.fork().Exec(programs.Parse("S= c= t=", c.words, true).Operands, "")
		return
	}
	outer := programs.Parse("L= S= f=", c.words, true)
	inner := programs.Parse("s= t= n= c= e= x= y= F=", outer.From(1), true)
	switch outer.Operand(0) {
	case "send-keys", "send":
		keys := slices.DeleteFunc(slices.Clone(inner.Operands), func(key string) bool { return key == "Enter" || key == "C-m" })
		// The pane may be anywhere, so its paths are not judged as ours.
		c.elsewhere(effects.Elsewhere).Script(strings.Join(keys, " "), "")
	case "new-session", "new", "new-window", "neww", "split-window", "splitw", "run-shell", "run":
		c.in(inner.Value("c")).execOrScript(inner.Operands, "")
	}
}

// execOrScript takes one word as shell code, and several as a program with its arguments.
func (sh *shell) execOrScript(words []string, stdin string) string {
	if len(words) == 1 {
		return sh.Script(words[0], stdin)
	}
	return sh.Exec(words, stdin)
}

func xargs(c *call) string {
	input := c.stdin
	if c.Has("arg-file") {
		input = c.Read(c.Value("arg-file"))
	}
	words := orDefault(c.Operands, "echo")
	if c.Has("J", "replace") {
		return c.forEach(words, cmp.Or(c.Value("J", "replace"), "{}"), strings.FieldsFunc(input, isLineEnd))
	}
	items := strings.FieldsFunc(input, func(r rune) bool { return isLineEnd(r) || r == ' ' || r == '\t' })
	for i, item := range items {
		items[i] = strings.Trim(item, `"'`)
	}
	c.Origin.InLoop = true
	return c.fork().Exec(slices.Concat(words, items), "")
}

// forEach runs a command with a placeholder standing for any of the items.
func (sh *shell) forEach(words []string, placeholder string, items []string) string {
	if len(items) == 0 {
		items = []string{sh.NewHole(holes.Hole{Label: placeholder, Harmless: true})}
	}
	item := sh.Either(items...)
	filled := make([]string, len(words))
	for i, word := range words {
		filled[i] = sh.ReplaceAll(word, placeholder, item)
	}
	sh.Origin.InLoop = true
	return sh.fork().Exec(filled, "")
}

func parallel(c *call) string {
	words, items := c.Operands, strings.FieldsFunc(c.stdin, isLineEnd)
	if at := slices.Index(words, ":::"); at >= 0 {
		words, items = words[:at], slices.Clone(words[at+1:])
	}
	line := strings.Join(words, " ")
	if !strings.Contains(line, "{}") {
		line += " {}"
	}
	return c.forEach([]string{"eval", line}, "{}", items)
}
