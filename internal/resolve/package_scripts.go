package resolve

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/resolve/tasks"
	"guardrails/internal/text/textutil"
)

const packageManagerOptions = `C,dir,cwd,prefix= F,filter-prod,workspace,filter= r,workspaces,recursive ignore-scripts e,eval=
	p,package= c,call= loglevel= registry= reporter= userconfig= cache= script-shell= workspace-concurrency= env-file= h,help`

var (
	// In npm -w names a workspace. In pnpm it stands for the top one, and -c takes no value.
	npmOptions        = programs.ReadOptions(packageManagerOptions + " w,filter=")
	otherNodeOptions  = programs.ReadOptions(packageManagerOptions + " w,workspace-root c,shell-mode")
	yarnForeachOption = programs.ReadOptions("include,from= exclude= j,jobs=")

	installScripts = []string{"install", "prepare"}
	// lifecycles are the scripts that a package manager's own commands run, each with its pre and post script.
	lifecycles = map[string][]string{
		"install": installScripts, "i": installScripts, "ci": installScripts, "clean-install": installScripts,
		"pack": {"pack", "prepare"}, "publish": {"prepublishOnly", "pack", "prepare", "publish"}, "version": {"version"},
	}
	// npmShortcuts are the scripts that npm runs without "run".
	npmShortcuts = map[string]string{"test": "test", "t": "test", "tst": "test", "start": "start", "stop": "stop", "restart": "restart"}
	runVerbs     = textutil.Set("run run-script rum urn")
	// ownCommands are those of pnpm, Yarn and Bun that win over a script of the same name.
	ownCommands = textutil.Set(`add audit bin cache config create import info init link list ls login logout outdated patch pm rebuild
		remove rm store uninstall unlink up update upgrade why`)
	// packageTools are taken for programs even where the package.json can't be seen.
	packageTools = textutil.Set("rimraf del-cli shx cross-env dotenv node tsx ts-node concurrently turbo lerna nx run-s run-p npm-run-all")
)

// nodeManager is npm, pnpm, Yarn or Bun.
func nodeManager(c *call) string {
	c.Arguments = nodeArguments(c.name, c.words)
	if c.name == "bun" && c.Has("eval") {
		return c.inline(c.Value("eval"))
	} else if c.Has("help") {
		return c.opaque()
	}
	return c.inEach(c.Value("prefix"), func(sh *shell) string {
		in := *c
		in.shell = sh
		return in.selectPackages()
	}) + c.opaque()
}

// nodeArguments finds a manager's own options. npm takes them anywhere before "--", and the others up to the script's name.
func nodeArguments(name string, words []string) programs.Arguments {
	if name == "npm" {
		words = slices.Clone(words)
		if at := slices.Index(words, "-ws"); at >= 0 {
			words[at] = "--workspaces"
		}
		if first := npmOptions.Parse(words, true); first.Operand(0) == "exec" || first.Operand(0) == "x" {
			return afterVerb(npmOptions, first)
		}
		return npmOptions.Parse(words, false)
	}
	first := otherNodeOptions.Parse(words, true)
	if runVerbs[first.Operand(0)] {
		return afterVerb(otherNodeOptions, first)
	} else if lifecycles[first.Operand(0)] != nil {
		return otherNodeOptions.Parse(words, false)
	}
	return first
}

// afterVerb adds the options that follow the first operand.
func afterVerb(table programs.OptionTable, first programs.Arguments) programs.Arguments {
	rest := table.Parse(first.From(1), true)
	operands := slices.Concat(first.Operands[:1], rest.Operands)
	return programs.Arguments{Options: slices.Concat(first.Options, rest.Options), Operands: operands, Dashes: -1}
}

// selectPackages carries out the command in each package that it is meant for.
func (c *call) selectPackages() string {
	filters, isMany := c.Values("filter"), c.Has("filter", "recursive")
	switch {
	case c.name == "yarn" && c.Operand(0) == "workspace":
		filters, isMany = []string{c.Operand(1)}, true
		c.Arguments = nodeArguments(c.name, c.From(2))
	case c.name == "yarn" && c.Operand(0) == "workspaces" && c.Operand(1) == "foreach":
		each := yarnForeachOption.Parse(c.From(2), true)
		filters, isMany = slices.Concat(each.Values("from"), negated(each.Values("exclude"))), true
		c.Arguments = nodeArguments(c.name, each.Operands)
	case c.name == "yarn" && c.Operand(0) == "workspaces" && c.Operand(1) == "run":
		isMany, c.Operands = true, c.From(1)
	case c.Has("workspace-root"):
		root, _ := c.workspaceRoot()
		c.shell = c.in(root)
	}
	if !isMany {
		return c.packageCommand()
	}
	var out string
	selected := c.workspaces(filters)
	for _, w := range selected {
		if _, has := w.Scripts[c.Operand(1)]; !has && runVerbs[c.Operand(0)] && len(selected) > 1 {
			continue
		}
		in := *c
		in.shell = c.in(w.dir)
		out += in.packageCommand()
	}
	if len(selected) == 0 && !runVerbs[c.Operand(0)] {
		// The package was not found, but a program that the command names still counts.
		return c.packageProgram(c.Operands)
	}
	return out
}

func negated(filters []string) []string {
	for i := range filters {
		filters[i] = "!" + filters[i]
	}
	return filters
}

func (c *call) packageCommand() string {
	verb, words := c.Operand(0), c.Operands
	if verb == "" && c.name == "yarn" && len(c.words) == len(c.Options) && !c.Has("v", "version") {
		verb = "install"
	}
	switch {
	case lifecycles[verb] != nil:
		return c.lifecycle(verb)
	case runVerbs[verb]:
		words = c.From(1)
	case c.name == "bun" && (verb == "test" || verb == "build"), ownCommands[verb]:
		return ""
	case npmShortcuts[verb] != "":
		words = slices.Concat([]string{npmShortcuts[verb]}, c.From(1))
	case c.name == "npm" || isExecVerb(verb):
		return c.packageProgram(words)
	}
	if len(words) == 0 {
		return ""
	}
	e, found := c.nearestManifest()
	c.setConfigVariables(e.Text)
	if _, isScript := tasks.ManifestOf(e.Text).Scripts[words[0]]; isScript {
		names := withPreAndPost(words[0])
		if c.Has("ignore-scripts") {
			names = words[:1]
		}
		return c.runScripts(e, words[0], names, withoutDashes(words[1:]))
	}
	switch {
	case words[0] == "restart" && c.name != "yarn":
		return c.runScript("stop", nil) + c.runScript("start", nil)
	case c.name == "npm" || c.name == "pnpm" && runVerbs[verb] || npmShortcuts[words[0]] != "":
		return ""
	case found && !programs.IsCodeFile(words[0]) && words[0] != "env":
		return c.fork().Exec(words, c.stdin)
	}
	return c.packageProgram(words)
}

// setConfigVariables hands --name=value to the scripts that read it, as $npm_config_name.
func (c *call) setConfigVariables(manifest string) {
	for _, word := range c.words {
		option, isOption := strings.CutPrefix(word, "--")
		name, value, hasValue := strings.Cut(option, "=")
		if !isOption || !hasValue {
			continue
		}
		if variable := "npm_config_" + strings.ReplaceAll(name, "-", "_"); strings.Contains(manifest, variable) {
			c.shell = c.fork()
			c.Set(variable, value)
		}
	}
}

func isExecVerb(verb string) bool { return verb == "exec" || verb == "dlx" || verb == "x" }

// packageProgram runs the program that a manager is given in the place of a script.
func (c *call) packageProgram(words []string) string {
	switch {
	case len(words) == 0:
		return ""
	case isExecVerb(words[0]) && c.Has("call"):
		return c.fork().Script(c.Value("call"), c.stdin)
	case isExecVerb(words[0]) && c.Has("shell-mode"):
		return c.fork().Script(strings.Join(words[1:], " "), c.stdin)
	case isExecVerb(words[0]):
		return c.runInEnvironment(words[1:])
	case c.name == "bun" && programs.IsCodeFile(words[0]):
		return c.fork().Exec(slices.Concat([]string{"node"}, words), c.stdin)
	case c.name != "npm" && (packageTools[words[0]] || handlerOf(words[0]) == nil || len(words) > 2 && !ownCommands[words[0]]):
		return c.fork().Exec(words, c.stdin)
	}
	return ""
}

func (c *call) lifecycle(verb string) string {
	name := lifecycles[verb][0]
	addsPackages := name == "install" && len(c.Operands) > 1
	onlyShows := name == "version" && len(c.words) == 1 && c.name != "yarn"
	if c.Has("ignore-scripts") || addsPackages || onlyShows {
		return ""
	}
	var names []string
	for _, script := range lifecycles[verb] {
		names = append(names, withPreAndPost(script)...)
	}
	e, _ := c.nearestManifest()
	return c.runScripts(e, name+" lifecycle", names, nil)
}

func withPreAndPost(name string) []string { return []string{"pre" + name, name, "post" + name} }

func withoutDashes(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		return args[1:]
	}
	return args
}

// nearestManifest returns the package.json that governs the working folder. Its name is the file's path.
func (sh *shell) nearestManifest() (scripts.Entry, bool) {
	file := sh.findUpwards("package.json")
	if file == "" {
		return scripts.Entry{}, false
	}
	e, found := sh.EntryAt(file)
	e.Name = file
	return e, found
}

// runScripts runs those of some scripts that a package has. The main one gets the arguments.
func (sh *shell) runScripts(e scripts.Entry, main string, names, args []string) string {
	var out string
	declared, dir := tasks.ManifestOf(e.Text).Scripts, path.Dir(e.Name)
	for _, name := range names {
		if declared[name].Text == "" {
			continue
		}
		e.Name, e.Args = main, nil
		if name == main {
			e.Args = args
		}
		child := sh.fork()
		child.dir = dir
		out += child.enter(e, func(sh *shell, e scripts.Entry) string {
			script := tasks.ManifestOf(e.Text).Scripts[name]
			if script.Text != "" && len(e.Args) > 0 {
				script.Text += ` "$@"`
			}
			return sh.RunStep(e.Code(script.Text, script.Line), e.Args)
		})
	}
	return out
}

// runScript is "npm run" for the nearest package.
func (sh *shell) runScript(name string, args []string) string {
	e, _ := sh.nearestManifest()
	if _, exists := tasks.ManifestOf(e.Text).Scripts[name]; !exists {
		return ""
	}
	return sh.runScripts(e, name, withPreAndPost(name), args)
}

// runScriptAlone is "node --run", which leaves out the pre and post scripts.
func (sh *shell) runScriptAlone(name string, args []string) string {
	e, _ := sh.nearestManifest()
	return sh.runScripts(e, name, []string{name}, args)
}
