package resolve

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"guardrails/internal/resolve/tasks"
)

// scriptsWhere lists the nearest package's scripts whose names pass a test.
func (sh *shell) scriptsWhere(fits func(name string) bool) []string {
	e, _ := sh.nearestManifest()
	return slices.DeleteFunc(slices.Clone(tasks.ManifestOf(e.Text).Order), func(name string) bool { return !fits(name) })
}

// runAll is npm-run-all. Each operand is a pattern, in which a colon works as a slash does, and then arguments.
func runAll(c *call) string {
	var out string
	names, passed := c.AfterDashes()
	asPath := func(name string) string { return strings.ReplaceAll(name, ":", "/") }
	for _, task := range names {
		pattern, rest, _ := strings.Cut(task, " ")
		placeholders := strings.NewReplacer("{@}", strings.Join(passed, " "), "{*}", strings.Join(passed, " "), "{1}", c.Operand(len(names)))
		args := strings.Fields(placeholders.Replace(rest))
		for _, name := range c.scriptsWhere(func(name string) bool { return doublestar.MatchUnvalidated(asPath(pattern), asPath(name)) }) {
			out += c.runScript(name, withoutDashes(args))
		}
	}
	return out
}

// concurrently takes shell code, or a short form such as "npm:watch-*".
func concurrently(c *call) string {
	var out string
	for _, command := range c.Operands {
		manager, task, isShort := strings.Cut(command, ":")
		if !isShort || !slices.Contains([]string{"npm", "pnpm", "yarn", "bun", "node"}, manager) {
			out += c.fork().Script(command, "")
			continue
		}
		pattern, args, _ := strings.Cut(task, " ")
		pattern, omitted, omits := strings.Cut(strings.TrimSuffix(pattern, ")"), "(!")
		for _, name := range c.scriptsWhere(func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) }) {
			if !omits || !strings.Contains(name, omitted) {
				out += c.runScript(name, withoutDashes(strings.Fields(args)))
			}
		}
	}
	return out
}

// runEverywhere runs a script in each selected package that has it.
func (sh *shell) runEverywhere(filters []string, name string, args []string) string {
	var out string
	for _, w := range sh.workspaces(filters) {
		if _, exists := w.Scripts[name]; exists {
			out += sh.in(w.dir).runScript(name, args)
		}
	}
	return out
}

// turbo runs the tasks that it is given. Those that they depend on, by turbo.json, are not followed.
func turbo(c *call) string {
	names, args := c.AfterDashes()
	var out string
	for _, task := range names {
		filters := c.Values("filter")
		if owner, name, isQualified := strings.Cut(task, "#"); isQualified {
			filters, task = []string{owner}, name
		}
		if task != "run" {
			out += c.in(c.Value("cwd")).runEverywhere(filters, task, args)
		}
	}
	return out
}

func lerna(c *call) string {
	_, args := c.AfterDashes()
	filters := slices.Concat(c.Values("scope"), negated(c.Values("ignore")))
	switch c.Operand(0) {
	case "run":
		return c.runEverywhere(filters, c.Operand(1), args)
	case "exec":
		command := strings.Join(c.From(1), " ")
		return outputOfEach(c.workspaces(filters), func(w workspace) string { return c.in(w.dir).Script(command, "") })
	}
	return ""
}

// nx runs the targets that are package scripts. Those in a project.json are not followed.
func nx(c *call) string {
	split := func(lists []string) []string {
		return strings.FieldsFunc(strings.Join(lists, ","), func(c rune) bool { return c == ',' })
	}
	projects, targets := split(c.Values("projects")), slices.Concat(split(c.Values("targets")), c.From(1))
	switch verb := c.Operand(0); verb {
	case "run-many", "affected":
	case "run":
		project, target, _ := strings.Cut(c.Operand(1), ":")
		projects, targets = []string{project}, []string{target}
	default:
		if len(c.Operands) < 2 {
			return ""
		}
		projects, targets = c.Operands[1:2], []string{verb}
	}
	return outputOfEach(targets, func(target string) string { return c.runEverywhere(projects, target, nil) })
}
