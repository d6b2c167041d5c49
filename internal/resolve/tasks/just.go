package tasks

import (
	"cmp"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
)

// Just is one run of just.
type Just struct {
	// CalledFrom is the folder that just was started in.
	CalledFrom        string
	SkipsDependencies bool
	// Overrides is how many of the call's first arguments set a variable.
	Overrides int
}

// JustModule returns the source of a module that a justfile declares, which is "" for the default one.
func JustModule(text, name string) (source string, isModule bool) {
	source, isModule = justfileOf(text).modules[name]
	return source, isModule
}

// Read is the Reader of justfiles.
func (just Just) Read(sh Shell, call Call) []Step {
	j := &justRun{Just: just, Shell: sh, Table: sh.Holes(), file: pathOf(call.Files[0]), values: map[string]string{}}
	j.load(call.Files[0])
	for _, word := range call.Args[:just.Overrides] {
		variable, value, _ := strings.Cut(word, "=")
		j.values[variable] = value
	}
	return j.invoke(call.Name, call.Args[just.Overrides:])
}

type justRun struct {
	Just
	Shell
	*holes.Table
	file    string
	sources []justSource
	// values are those of the variables that have been worked out, and of the running recipe's parameters.
	values map[string]string
	// at is the place of the expression being worked out.
	at scripts.Code
}

// justSource is the justfile, or one that it imports.
type justSource struct {
	*justfile
	entry scripts.Entry
}

func (j *justRun) load(e scripts.Entry) {
	parsed := justfileOf(e.Text)
	j.sources = append(j.sources, justSource{parsed, e})
	for _, name := range parsed.imports {
		if j.Step(); len(j.sources) > maxIncludes {
			panic(tooManyIncludes)
		}
		full := j.In(path.Dir(pathOf(e))).Absolute(j.Tilde(name))
		if slices.ContainsFunc(j.sources, func(source justSource) bool { return pathOf(source.entry) == full }) {
			continue
		}
		if imported, ok := j.EntryAt(full); ok {
			j.load(imported)
		}
	}
}

func (j *justRun) setting(name string) []string { return j.sources[0].settings[name] }

// find returns the last recipe of a name that is meant for this system. For "" that is the one marked as the default, or else the first.
func (j *justRun) find(name string) (found *justRecipe, in justSource) {
	for _, source := range j.sources {
		j.Steps += len(source.recipes) / 16
		for _, r := range source.recipes {
			isDefault := name == "" && (found == nil || slices.Contains(r.attributes, "default"))
			if (isDefault || r.name == cmp.Or(source.aliases[name], name)) && runsHere(r.attributes) {
				found, in = r, source
			}
		}
		if found != nil {
			break
		}
	}
	return found, in
}

var justSystems = map[string][]string{"linux": {"linux", "unix"}, "darwin": {"macos", "unix"}}

func runsHere(attributes []string) bool {
	has := func(systems ...string) bool {
		return slices.ContainsFunc(attributes, func(attribute string) bool { return slices.Contains(systems, attribute) })
	}
	return has(justSystems[runtime.GOOS]...) || !has("linux", "macos", "windows", "openbsd", "freebsd", "netbsd", "dragonfly", "android")
}

// invoke gives a recipe as many words as it takes. The word after those names the next recipe.
func (j *justRun) invoke(name string, words []string) []Step {
	if dir := j.setting("working-directory"); dir != nil {
		j.Shell = j.In(justString(dir[len(dir)-1]))
	}
	for _, source := range j.sources {
		for _, variable := range source.assignments {
			if value := j.named(variable); source.variables[variable].exported || j.setting("export") != nil {
				j.Set(variable, value)
			}
		}
	}
	var steps []Step
	for values := j.values; ; {
		recipe, _ := j.find(name)
		if recipe == nil {
			return steps
		}
		taken := min(len(recipe.parameters), len(words))
		if slices.ContainsFunc(recipe.parameters, func(p justParameter) bool { return p.variadic }) {
			taken = len(words)
		}
		if len(steps) > 0 {
			// The first recipe's name does not make the others part of a test.
			steps = append(steps, Step{Task: func() *Task { j.LeaveTest(); return nil }})
		}
		steps = append(steps, j.step(recipe.name, words[:taken], values))
		if taken == len(words) {
			return steps
		}
		name, words = words[taken], words[taken+1:]
		if h := j.Only(name); h != nil {
			name = cmp.Or(h.Withheld, name)
		}
	}
}

// step runs a recipe, if there is one of that name, with the values of the justfile's variables.
func (j *justRun) step(name string, args []string, values map[string]string) Step {
	return Step{Task: func() *Task {
		if recipe, source := j.find(name); recipe != nil {
			return j.task(recipe, source, args, values)
		}
		return nil
	}}
}

func (j *justRun) task(recipe *justRecipe, source justSource, args []string, values map[string]string) *Task {
	j.Steps += len(values) / 16
	j.values = maps.Clone(values)
	j.at = source.entry.Code("", recipe.line)
	runner := j.In("")
	if slices.Contains(recipe.attributes, "no-cd") {
		runner = j.In(j.CalledFrom)
	} else if at := slices.Index(recipe.attributes, "working-directory"); at >= 0 && at+2 < len(recipe.attributes) {
		runner = j.In(justString(recipe.attributes[at+2]))
	}
	for i, parameter := range recipe.parameters {
		value := j.evaluate(parameter.fallback)
		if i < len(args) && parameter.variadic {
			value = strings.Join(args[i:], " ")
		} else if i < len(args) {
			value = args[i]
		}
		j.values[parameter.name] = value
		if parameter.exported || j.setting("export") != nil {
			runner.Set(parameter.name, value)
		}
	}
	steps := slices.Concat(j.dependencies(recipe.before, values), j.commands(recipe, source), j.dependencies(recipe.after, values))
	return &Task{Name: recipe.name, Args: args, Trusted: source.entry.Trusted, Shell: runner, Steps: steps}
}

func (j *justRun) dependencies(list [][]string, values map[string]string) []Step {
	var steps []Step
	for _, tokens := range list {
		var args []string
		for rest := tokens[1:]; len(rest) > 0; {
			var value string
			value, rest = j.expression(rest)
			args = append(args, value)
		}
		if !j.SkipsDependencies {
			steps = append(steps, j.step(tokens[0], args, values))
		}
	}
	return steps
}

// commands returns a recipe's lines, or one script if it starts with #!. A script in another language is not read.
func (j *justRun) commands(recipe *justRecipe, source justSource) []Step {
	if len(recipe.body) == 0 {
		return nil
	}
	first := strings.TrimSpace(recipe.body[0].text)
	indent, _, _ := strings.Cut(recipe.body[0].text, first)
	isScript := strings.HasPrefix(first, "#!") || slices.Contains(recipe.attributes, "script")
	if scripts.InterpreterOf(first) != "sh" {
		return nil
	}
	var steps []Step
	for _, line := range recipe.body {
		j.at = source.entry.Code("", line.number)
		text := j.interpolate(strings.TrimPrefix(line.text, indent))
		if !isScript {
			text = strings.TrimLeft(text, "@-")
		}
		steps = append(steps, Step{Line: source.entry.Code(text, line.number)})
	}
	if isScript {
		return oneScript(steps)
	}
	return steps
}
