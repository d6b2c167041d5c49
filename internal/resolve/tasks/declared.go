package tasks

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/phrase"
)

// declaredFile is a Taskfile or a config of mise. The two declare tasks as data, in much the same way.
type declaredFile struct {
	Tasks     map[string]declared
	Env, Vars map[string]declared
	Includes  map[string]declared
	Config    struct {
		Dir      string
		Includes list
	} `yaml:"task_config"`
}

// declared is a task, one of its steps, a variable or an include. Each has a short form, which is text or a list of steps.
type declared struct {
	Cmd, Sh, Task, Dir, File, Taskfile, Shell string
	Cmds, Run, Tasks, Args, Defer             list
	Deps, Depends, Preconditions, Status      list
	DependsPost                               list `yaml:"depends_post"`
	Alias, Aliases, Platforms                 list
	Env, Vars                                 map[string]declared
	Flatten                                   bool
}

func (d *declared) UnmarshalYAML(decode func(any) error) error {
	type longForm declared
	// A field of another type than is expected here is left out.
	if decode(&d.Cmd) != nil && decode((*[]declared)(&d.Cmds)) != nil {
		_ = decode((*longForm)(d))
	}
	return nil
}

// list may be written as its one item.
type list []declared

func (l *list) UnmarshalYAML(decode func(any) error) error {
	if decode((*[]declared)(l)) == nil {
		return nil
	}
	*l = make(list, 1)
	return decode(&(*l)[0])
}

func (l list) texts() []string {
	var texts []string
	for _, item := range l {
		texts = append(texts, item.Cmd)
	}
	return texts
}

// scope is the variables of a task or a file. Each is worked out when it is first needed.
type scope struct {
	Shell
	entry    scripts.Entry
	declared map[string]declared
	values   map[string]string
}

// with returns a scope that has some more variables. A value that is set already wins over them.
func (s scope) with(variables map[string]declared) scope {
	s.Holes().Steps += len(s.declared) + len(s.values)
	outer := s.declared
	s.declared, s.values = map[string]declared{}, maps.Clone(s.values)
	maps.Copy(s.declared, outer)
	maps.Copy(s.declared, variables)
	return s
}

func (s scope) value(name string) string {
	if value, known := s.values[name]; known {
		return value
	}
	variable, isDeclared := s.declared[name]
	if !isDeclared {
		return strings.Join(s.ValuesOf(name), " ")
	}
	// This ends a variable that refers to itself, as in NAME: '{{.NAME | default "a"}}'.
	s.values[name] = strings.Join(s.ValuesOf(name), " ")
	s.values[name] = s.evaluate(variable)
	return s.values[name]
}

func (s scope) evaluate(variable declared) string {
	if variable.Sh != "" {
		return s.OutputOf(s.line(variable.Sh))
	}
	return s.expand(variable.Cmd)
}

// expand fills in a template of Go or of Tera. It knows a variable with a default, and leaves a hole for any other expression.
func (s scope) expand(text string) string {
	table := s.Holes()
	table.Descend()
	defer func() { table.Depth-- }()
	return templateTag().ReplaceAllStringFunc(holes.Plain(text), func(tag string) string {
		inner := strings.Trim(tag, "{}- \n")
		if controlTag().MatchString(inner) {
			return ""
		}
		if parts := variableTag().FindStringSubmatch(inner); parts != nil {
			_, isSet := s.values[parts[1]]
			if value := cmp.Or(s.value(parts[1]), parts[2]); value != "" || isSet {
				return table.Bounded(value)
			}
		}
		return table.NewHole(holes.Hole{Label: tag, Variable: true, Harmless: true})
	})
}

var (
	templateTag = phrase.Lazy(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	// All the branches of a condition are kept.
	controlTag  = phrase.Lazy(`^(?:%|/\*|(?:if|else|end|range|with)\b)`)
	variableTag = phrase.Lazy(`^(?:\.|vars\.|env\.)?(\w+)\s*(?:\|\s*default[ (](?:value=)?["']([^"']*)["']\)?)?$`)
)

// line finds a command's place in the file by its text, as the decoders give none.
func (s scope) line(command string) scripts.Code {
	start, _, _ := strings.Cut(strings.TrimSpace(command), "\n")
	s.Holes().Charge(len(s.entry.Text)>>4, 0)
	before := s.entry.Text[:max(strings.Index(s.entry.Text, start), 0)]
	return s.entry.Code(s.expand(command), 1+strings.Count(before, "\n"))
}

// enter returns the scope of a task's lines: in its folder, and with the variables of some environments set.
func (s scope) enter(root, dir string, environments ...map[string]declared) scope {
	s.Shell = s.In(root).In(s.Tilde(s.expand(dir)))
	for _, environment := range environments {
		for _, name := range slices.Sorted(maps.Keys(environment)) {
			if variable := environment[name]; !s.IsSet(name) && variable.Cmd+variable.Sh != "" {
				s.Set(name, s.evaluate(variable))
			}
		}
	}
	return s
}

// matching lists the tasks whose name or alias is wanted.
func (f *declaredFile) matching(isWanted func(name string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.Tasks)), func(name string) bool {
		return !slices.ContainsFunc(slices.Concat(f.Tasks[name].Alias.texts(), f.Tasks[name].Aliases.texts(), []string{name}), isWanted)
	})
}
