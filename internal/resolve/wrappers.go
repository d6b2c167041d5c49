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

// remoteHolders are the options and keys whose command runs on the other host.
var remoteHolders = []string{"rsync-path", "remotecommand"}

// runHeldCommands follows the commands that a call holds in its options and variables. Their output goes to the program.
func (c *call) runHeldCommands() {
	for _, h := range c.entry.Holds {
		if !effects.Matches(c.words, strings.Fields(h.Use)) {
			continue
		}
		for name := range strings.FieldsSeq(h.Variables) {
			c.runHeld(h, name, strings.Join(c.ValuesOf(name), " "))
		}
		given := programs.Parse(h.Commands+" "+h.Settings+" "+h.Others, c.words, false)
		// What git config stores is run by the next call of git, where it can't be seen.
		if last := len(given.Operands) - 1; c.name == "git" && h.Keys != "" && last >= 2 && slices.Contains(given.Operands[:last-1], "config") {
			c.runSetting(h, given.Operands[last-1]+"="+given.Operands[last])
		}
		for _, o := range given.Options {
			if _, isCommand := programs.ReadOptions(h.Commands)[o.Name]; isCommand {
				c.runHeld(h, o.Name, o.Value)
			} else if _, isSetting := programs.ReadOptions(h.Settings)[o.Name]; isSetting {
				c.runSetting(h, o.Value)
			}
		}
	}
}

// runSetting takes KEY=VALUE or, as ssh also does, KEY VALUE.
func (c *call) runSetting(h programs.Holder, setting string) {
	setting = strings.TrimSpace(setting)
	end := strings.IndexAny(setting, "= \t")
	if end < 0 {
		return
	}
	if key := strings.ToLower(setting[:end]); effects.MatchesWord(h.Keys, key) {
		c.runHeld(h, key, strings.TrimLeft(setting[end:], "= \t"))
	}
}

func (c *call) runHeld(h programs.Holder, place, command string) {
	// A credential helper of git starts with !, and a filter of less with |.
	command = strings.TrimLeft(command, "!|")
	if command == "" {
		return
	}
	child := c.fork()
	if slices.Contains(remoteHolders, place) {
		child = c.elsewhere(remoteHome)
	}
	// The command may be this program again, which must not start it once more.
	for name := range strings.FieldsSeq(h.Variables) {
		child.vars.put(name, nil)
	}
	input := ""
	if place == "to-command" {
		input = c.stdin
	}
	child.Script(command, input)
}

// packagePrograms are the programs that packages and container images start, where a rule cares.
var packagePrograms = map[string]string{
	"aws-cdk": "cdk", "cdktf-cli": "cdktf", "firebase-tools": "firebase", "aws-cli": "aws", "awscli": "aws",
	"terraform": "terraform", "opentofu": "tofu", "kubectl": "kubectl", "helm": "helm",
	"netlify-cli": "netlify", "eas-cli": "eas", "@go-task/cli": "task", "@railway/cli": "railway", "@shopify/cli": "shopify",
	"opencode-ai": "opencode", "@google/gemini-cli": "gemini",
}

// runPackage runs a package's program, as npx does.
func runPackage(c *call) string {
	if c.Has("call") {
		return c.fork().Script(c.Value("call"), c.stdin)
	}
	return c.fork().Exec(withoutVersion(c.Operands), c.stdin)
}

func withoutVersion(words []string) []string {
	if len(words) == 0 {
		return nil
	}
	unscoped, hasScope := strings.CutPrefix(words[0], "@")
	name, _, _ := strings.Cut(unscoped, "@")
	if hasScope {
		name = "@" + name
	}
	return slices.Concat([]string{cmp.Or(packagePrograms[name], name)}, words[1:])
}

const runnerOptions = "p,package= c,call= with= python= n,name= project= group= extra= env-file= F,filter= from= cwd,directory="

// runner is an environment manager, which runs a command after a word such as "exec".
func runner(c *call) string {
	if c.entry.LogsIn.Has(c.words) {
		return remoteLogin(c)
	}
	child := c.in(c.Value("directory"))
	verb := c.Operand(0)
	if at := slices.Index(c.words, "--"); at >= 0 && !slices.Contains([]string{"uv", "poetry", "pipenv"}, c.name) {
		return child.Exec(c.words[at+1:], c.stdin)
	}
	if at := slices.IndexFunc(c.words, func(word string) bool { return word == "-c" || word == "--command" }); c.name == "nix" && at >= 0 {
		return child.Exec(c.words[at+1:], c.stdin)
	}
	switch {
	case c.name == "direnv" && verb == "exec":
		return child.Exec(c.From(2), c.stdin)
	case verb == "run" || isExecVerb(verb):
		c.shell = child
		return c.runInEnvironment(c.From(1))
	case c.name == "dotenv" && verb != "list" && verb != "get" && verb != "set" && verb != "unset":
		return child.Exec(c.Operands, c.stdin)
	}
	return c.opaque()
}

// runInEnvironment runs the words that follow "exec" or "run": options, and then a program or a file of code.
func (c *call) runInEnvironment(words []string) string {
	inner := call{Arguments: programs.Parse(runnerOptions+" "+c.entry.Options, words, true), stdin: c.stdin}
	inner.shell = c.in(inner.Value("directory"))
	if c.name == "uv" && inner.Has("m", "module") {
		inner.Operands = slices.Concat([]string{"python", "-m"}, inner.Operands)
	} else if programs.IsCodeFile(inner.Operand(0)) && c.name == "bun" {
		inner.Operands = slices.Concat([]string{"node"}, inner.Operands)
	} else if programs.IsCodeFile(inner.Operand(0)) {
		inner.Operands = slices.Concat([]string{"python"}, inner.Operands)
	}
	return runPackage(&inner)
}
