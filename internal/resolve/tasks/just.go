package tasks

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
)

// Just is one run of just.
type Just struct {
	// File is the justfile's path, and CalledFrom the folder that just was started in.
	File, CalledFrom  string
	SkipsDependencies bool
	// Overrides is how many of the entry's first arguments set a variable.
	Overrides int
}

// JustModule returns the source of a module that a justfile declares, which is "" for the default one.
func JustModule(text, name string) (source string, isModule bool) {
	source, isModule = justfileOf(text).modules[name]
	return source, isModule
}

// Run follows the recipe that the entry names, and returns the output.
func (run Just) Run(sh Shell, e scripts.Entry) string {
	j := &justRun{Just: run, Shell: sh, Table: sh.Holes(), values: map[string]string{}, ran: map[string]bool{}}
	j.load(e, run.File)
	for _, word := range e.Args[:run.Overrides] {
		variable, value, _ := strings.Cut(word, "=")
		j.values[variable] = value
	}
	return j.invoke(e.Name, e.Args[run.Overrides:])
}

type justRun struct {
	Just
	Shell
	*holes.Table
	sources []justSource
	// values are those of the variables that have been worked out, and of the running recipe's parameters.
	values map[string]string
	ran    map[string]bool
	// at is the place of the expression being worked out.
	at scripts.Code
}

// justSource is the justfile, or one that it imports.
type justSource struct {
	*justfile
	entry scripts.Entry
}

func (j *justRun) load(e scripts.Entry, file string) {
	parsed := justfileOf(e.Text)
	j.sources = append(j.sources, justSource{parsed, e})
	for _, name := range parsed.imports {
		if j.Step(); len(j.sources) > maxIncludes {
			panic(tooManyIncludes)
		}
		full := j.In(path.Dir(file)).Absolute(j.Tilde(name))
		if slices.ContainsFunc(j.sources, func(source justSource) bool { return source.entry.File == full }) {
			continue
		}
		if imported, ok := j.EntryAt(full); ok {
			j.load(imported, full)
		}
	}
}

func (j *justRun) setting(name string) []string { return j.sources[0].settings[name] }

// find returns the first recipe for "".
func (j *justRun) find(name string) (*justRecipe, justSource) {
	for _, source := range j.sources {
		j.Steps += len(source.recipes) / 16
		wanted := cmp.Or(source.aliases[name], name)
		if at := slices.IndexFunc(source.recipes, func(r *justRecipe) bool {
			return (r.name == wanted || name == "") && !slices.Contains(r.attributes, "windows")
		}); at >= 0 {
			return source.recipes[at], source
		}
	}
	return nil, justSource{}
}

// invoke runs a recipe with as many words as it takes. The word after those names the next recipe.
func (j *justRun) invoke(name string, words []string) string {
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
	var out string
	for {
		recipe, source := j.find(name)
		if recipe == nil {
			return out
		}
		taken := min(len(recipe.parameters), len(words))
		if slices.ContainsFunc(recipe.parameters, func(p justParameter) bool { return p.variadic }) {
			taken = len(words)
		}
		out += j.recipe(recipe, source, words[:taken])
		if taken == len(words) {
			return out
		}
		name, words = words[taken], words[taken+1:]
		if h := j.Only(name); h != nil {
			name = cmp.Or(h.Withheld, name)
		}
		j.LeaveTest()
	}
}

func (j *justRun) recipe(recipe *justRecipe, source justSource, args []string) string {
	key := recipe.name + "\x00" + strings.Join(args, "\x00")
	if j.ran[key] {
		return ""
	}
	j.ran[key] = true
	j.Descend()
	outer, leave := j.values, j.EnterTask(recipe.name, source.entry.Trusted)
	j.Steps += len(outer) / 16
	j.values = maps.Clone(outer)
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
	if j.setting("positional-arguments") == nil && !slices.Contains(recipe.attributes, "positional-arguments") {
		args = nil
	}
	out := j.dependencies(recipe.before)
	for _, step := range j.commands(recipe, source) {
		out += runner.RunStep(step, args)
	}
	out += j.dependencies(recipe.after)
	j.values = outer
	leave()
	j.Depth--
	return out
}

func (j *justRun) dependencies(list [][]string) string {
	var out string
	for _, tokens := range list {
		var args []string
		for rest := tokens[1:]; len(rest) > 0; {
			var value string
			value, rest = j.expression(rest)
			args = append(args, value)
		}
		if recipe, source := j.find(tokens[0]); recipe != nil && !j.SkipsDependencies {
			out += j.recipe(recipe, source, args)
		}
	}
	return out
}

// commands returns a recipe's lines, or one script if it starts with #!. A script in another language is not read.
func (j *justRun) commands(recipe *justRecipe, source justSource) []scripts.Code {
	if len(recipe.body) == 0 {
		return nil
	}
	first := strings.TrimSpace(recipe.body[0].text)
	indent, _, _ := strings.Cut(recipe.body[0].text, first)
	isScript := strings.HasPrefix(first, "#!") || slices.Contains(recipe.attributes, "script")
	if scripts.InterpreterOf(first) != "sh" {
		return nil
	}
	var steps []scripts.Code
	for _, line := range recipe.body {
		j.at = source.entry.Code("", line.number)
		text := j.interpolate(strings.TrimPrefix(line.text, indent))
		if !isScript {
			text = strings.TrimLeft(text, "@-")
		}
		steps = append(steps, source.entry.Code(text, line.number))
	}
	if isScript {
		return []scripts.Code{joinSteps(steps)}
	}
	return steps
}
