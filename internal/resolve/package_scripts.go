package resolve

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/resolve/tasks"
	"guardrails/internal/text/textutil"
)

const (
	packageManagerOptions = `C,dir,cwd,prefix= F,filter-prod,workspace,filter= r,workspaces,recursive ignore-scripts e,eval=
		p,package= c,call= loglevel= registry= reporter= userconfig= cache= script-shell= workspace-concurrency= env-file= h,help
		parallel sequential`
	// In npm -w names a workspace. In pnpm it stands for the top one, and -c takes no value.
	npmOptions       = packageManagerOptions + " w,filter= -ws,recursive"
	otherNodeOptions = packageManagerOptions + " w,workspace-root c,shell-mode"
)

var (
	installScripts = []string{"install", "prepare"}
	// lifecycles are the scripts that a package manager's own commands run, each with its pre and post script.
	lifecycles = map[string][]string{
		"install": installScripts, "i": installScripts, "ci": installScripts, "clean-install": installScripts,
		"pack": {"pack", "prepare"}, "publish": {"prepublishOnly", "pack", "prepare", "publish"}, "version": {"version"},
	}
	// npmShortcuts are the scripts that npm runs without "run".
	npmShortcuts = map[string]string{"test": "test", "t": "test", "tst": "test", "start": "start", "stop": "stop", "restart": "restart"}
	runVerbs     = textutil.Set("run run-script rum urn")
	// ownCommands are those of pnpm, Yarn and Bun that start no program of the same name.
	ownCommands = textutil.Set(`add audit bin cache config create deploy import info init link list ls login logout
		outdated patch pm rebuild remove rm store uninstall unlink up update upgrade why`)
	// builtIns win over a script of the same name, in every version of the manager.
	builtIns = map[string]map[string]bool{
		"pnpm": textutil.Set(`add audit bin cache ci config create dlx exec i import info init install link list ls login logout
			outdated pack patch publish remove rm store uninstall unlink up update upgrade version why`),
		"yarn": textutil.Set(`add bin cache config exec info init install link node pack publish remove unlink version why`),
		"bun": textutil.Set(`a add audit build ci create exec i info init install link outdated patch pm publish remove rm test uninstall
			unlink update upgrade why x`),
	}
	// reinstalls are the commands after which Yarn and Bun, unlike npm and pnpm, run the project's own install scripts.
	reinstalls = map[string]map[string]bool{
		"yarn": textutil.Set(`add remove upgrade up`), "bun": textutil.Set(`a add remove rm uninstall update install i`),
	}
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
	options, isNPM := otherNodeOptions, name == "npm"
	if isNPM {
		options = npmOptions
	}
	a := programs.Parse(options, words, true)
	switch verb := a.Operand(0); {
	case isNPM && (verb == "exec" || verb == "x"), !isNPM && runVerbs[verb]:
		rest := programs.Parse(options, a.From(1), true)
		a.Options, a.Operands = append(a.Options, rest.Options...), append([]string{verb}, rest.Operands...)
	case isNPM, lifecycles[verb] != nil, reinstalls[name][verb] && builtIns[name][verb]:
		return programs.Parse(options, words, false)
	}
	return a
}

// selectPackages carries out the command in each package that it is meant for.
func (c *call) selectPackages() string {
	filters, isMany := c.Values("filter"), c.Has("filter", "recursive")
	switch {
	case c.name == "yarn" && c.Operand(0) == "workspace":
		filters, isMany = []string{c.Operand(1)}, true
		c.Arguments = nodeArguments(c.name, c.From(2))
	case c.name == "yarn" && c.Operand(0) == "workspaces" && c.Operand(1) == "foreach":
		each := programs.Parse("include,from= exclude= j,jobs=", c.From(2), true)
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
		in := *c
		in.shell = c.in(w.dir)
		if !runVerbs[c.Operand(0)] || len(selected) == 1 || len(in.scriptsMatching(c.From(1)...)) > 0 {
			out += in.packageCommand()
		}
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
	case runVerbs[verb]:
		words = c.From(1)
	case builtIns[c.name] != nil && !builtIns[c.name][verb] && len(c.scriptsMatching(verb)) > 0:
	case reinstalls[c.name][verb] && !slices.Contains(c.words, "-g") && !slices.Contains(c.words, "--global"):
		c.Operands = nil
		return c.lifecycle("install")
	case lifecycles[verb] != nil:
		return c.lifecycle(verb)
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
	names, args := c.scriptsMatching(words[0]), withoutDashes(words[1:])
	if c.name == "bun" && c.Has("parallel", "sequential") {
		names, args = c.scriptsMatching(words...), nil
	}
	var out string
	for _, name := range names {
		all := withPreAndPost(name)
		if c.Has("ignore-scripts") {
			all = []string{name}
		}
		out += c.runScripts(e, name, all, args)
	}
	if len(names) > 0 {
		return out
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

// scriptsMatching lists the nearest package's scripts that some words name. pnpm also takes /regexp/, and Bun a glob.
func (c *call) scriptsMatching(words ...string) []string {
	var tests []func(string) bool
	for _, word := range words {
		fits := func(name string) bool { return name == word }
		if c.name == "pnpm" && len(word) > 2 && word[0] == '/' && strings.HasSuffix(word, "/") {
			// One that Go can't run may pick any script.
			expression, err := regexp.Compile(word[1 : len(word)-1])
			fits = func(name string) bool { return err != nil || expression.MatchString(name) }
		} else if c.name == "bun" && strings.Contains(word, "*") {
			fits = func(name string) bool { return doublestar.MatchUnvalidated(word, name) }
		}
		tests = append(tests, fits)
	}
	return c.scriptsWhere(func(name string) bool {
		return slices.ContainsFunc(tests, func(fits func(string) bool) bool { return fits(name) })
	})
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
	case c.name != "npm" && !ownCommands[words[0]] && (packageTools[words[0]] || handlerOf(words[0]) == nil || len(words) > 2):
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
	if e.Text == "" {
		return ""
	}
	child := sh.fork()
	child.dir = path.Dir(e.Name)
	return child.runTasks(tasks.PackageScripts(names).Read, []scripts.Entry{e}, main, args)
}

// runScript is "npm run" for the nearest package.
func (sh *shell) runScript(name string, args []string) string {
	e, _ := sh.nearestManifest()
	if _, exists := tasks.ManifestOf(e.Text).Scripts[name]; !exists {
		return ""
	}
	return sh.runScripts(e, name, withPreAndPost(name), args)
}
