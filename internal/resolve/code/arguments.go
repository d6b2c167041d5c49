package code

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/scripts"
)

// argumentParser is what a program has told Python's argparse.
type argumentParser struct {
	options     programs.OptionTable
	positionals []declaredArgument
	flags       []declaredArgument
	defaults    map[string]*object
}

type declaredArgument struct {
	field, action string
	takesMany     bool
}

// unusedParser names the parser of a subcommand that the command line doesn't ask for.
const unusedParser = "argparse.unused"

// argumentsCall follows argparse, so that a dry run or a subcommand picks its branch, and a path reaches its use.
func (r *reading) argumentsCall(c libraryCall) *object {
	switch {
	case !strings.HasPrefix(c.name, "argparse."):
		return nil
	case strings.HasPrefix(c.name, unusedParser), c.method == "add_parser" && !slices.Contains(r.Argv[1:], c.at(0, "name").text):
		return &object{text: r.unknown, name: unusedParser}
	case c.method == "ArgumentParser":
		r.parser = argumentParser{options: programs.OptionTable{}, defaults: map[string]*object{}}
	case r.parser.defaults == nil:
	case c.method == "add_subparsers":
		r.parser.positionals = append(r.parser.positionals, declaredArgument{field: c.option("dest").text})
	case c.method == "add_argument":
		r.parser.add(c)
	case c.method == "set_defaults":
		maps.Copy(r.parser.defaults, c.keywords)
	case c.method == "parse_args":
		return r.parsedArguments()
	case c.method == "parse_known_args":
		return listOf(r.parsedArguments(), r.opaqueObject())
	}
	return &object{text: r.unknown, name: "argparse.parser"}
}

func (p *argumentParser) add(c libraryCall) {
	name := c.at(0).text
	for _, spelling := range c.values {
		if strings.HasPrefix(spelling.text, "--") && !strings.HasPrefix(name, "--") {
			name = spelling.text
		}
	}
	argument := declaredArgument{
		field:     cmp.Or(c.option("dest").text, strings.ReplaceAll(strings.TrimLeft(name, "-"), "-", "_")),
		action:    c.option("action").text,
		takesMany: slices.Contains([]string{"*", "+"}, c.option("nargs").text),
	}
	p.defaults[argument.field] = c.option("default")
	if argument.action == "store_false" && c.option("default").kind == noneObject {
		p.defaults[argument.field] = boolean(true)
	}
	if !strings.HasPrefix(name, "-") {
		p.positionals = append(p.positionals, argument)
		return
	}
	p.flags = append(p.flags, argument)
	for _, spelling := range c.values {
		p.options.Add(strings.TrimLeft(spelling.text, "-"), argument.field, slices.Contains([]string{"", "store", "append"}, argument.action))
	}
}

func (r *reading) parsedArguments() *object {
	r.Steps += len(r.parser.defaults) + len(r.parser.flags) + len(r.parser.positionals)
	parsed := &object{text: r.unknown, fields: maps.Clone(r.parser.defaults)}
	given := r.parser.options.Parse(r.Argv[1:], false)
	if given.Has("h", "help") {
		r.flow = scripts.Exiting
	}
	// An unknown word may be any option.
	isVague := slices.ContainsFunc(given.Operands, func(word string) bool { return r.Only(word) != nil })
	for _, flag := range r.parser.flags {
		switch {
		case !given.Has(flag.field) && !isVague:
		case given.Has(flag.field) && (flag.action == "store_true" || flag.action == "store_false"):
			parsed.fields[flag.field] = boolean(flag.action == "store_true")
		case given.Has(flag.field) && flag.action == "" && !flag.takesMany:
			parsed.fields[flag.field] = textual(given.Value(flag.field))
		default:
			parsed.fields[flag.field] = r.oneOf(r.opaqueObject(), parsed.fields[flag.field])
		}
	}
	for i, positional := range r.parser.positionals[:min(len(r.parser.positionals), len(given.Operands))] {
		parsed.fields[positional.field] = textual(given.Operands[i])
		if positional.takesMany {
			parsed.fields[positional.field] = textList(given.From(i))
		}
	}
	return parsed
}
