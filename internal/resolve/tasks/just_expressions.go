package tasks

import (
	"path"
	"strings"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/phrase"
)

// justTag fits {{ expression }}, and {{{{, which stands for {{.
var justTag = phrase.Lazy(`(?s)\{\{\{\{|\{\{.*?(?:\}\}|$)`)

// interpolate fills in each expression of a line.
func (j *justRun) interpolate(line string) string {
	size := len(line)
	return justTag().ReplaceAllStringFunc(line, func(tag string) string {
		if tag == "{{{{" {
			return "{{"
		}
		value := j.evaluate(justTokens(strings.TrimSuffix(tag[2:], "}}")))
		size += len(value)
		j.Charge(len(value), size)
		return value
	})
}

// named returns the value of a parameter or a variable.
func (j *justRun) named(name string) string {
	if value, ok := j.values[name]; ok {
		return value
	}
	// The hole stays for a name that is not declared, and ends a variable that refers to itself.
	j.values[name] = j.NewHole(holes.Hole{Label: name, Variable: true, Harmless: true})
	for _, source := range j.sources {
		if v, ok := source.variables[name]; ok {
			at := j.at
			j.at = source.entry.Code("", v.line)
			j.values[name] = j.evaluate(v.expression)
			j.at = at
			break
		}
	}
	return j.values[name]
}

func (j *justRun) evaluate(tokens []string) string {
	value, _ := j.expression(tokens)
	return value
}

// expression works out the first expression in some tokens, and returns those after it.
func (j *justRun) expression(tokens []string) (value string, rest []string) {
	if len(tokens) == 0 {
		return "", nil
	}
	j.Descend()
	defer func() { j.Depth-- }()
	j.Steps += len(tokens) / 16
	switch tokens[0] {
	case "if":
		return j.choose(tokens[1:])
	case "/":
		rest = tokens
	default:
		var first []string
		first, rest = cutJustValue(tokens)
		value = j.operand(first)
	}
	if len(rest) > 0 && (rest[0] == "+" || rest[0] == "/") {
		right, after := j.expression(rest[1:])
		return j.Bounded(value + strings.TrimPrefix(rest[0], "+") + right), after
	}
	return value, rest
}

// choose reads `a == b { x } else { y }`.
func (j *justRun) choose(tokens []string) (value string, rest []string) {
	left, rest := j.expression(tokens)
	if len(rest) == 0 {
		return "", nil
	}
	operator := rest[0]
	right, rest := j.expression(rest[1:])
	then, rest := cutJustValue(rest)
	otherwise, rest := j.expression(rest[min(len(rest), 1):])
	if !holes.Known(left+right) || operator != "==" && operator != "!=" {
		return j.Either(j.evaluate(then), otherwise), rest
	} else if (left == right) == (operator == "==") {
		return j.evaluate(then), rest
	}
	return otherwise, rest
}

func (j *justRun) operand(tokens []string) string {
	switch first := tokens[0]; {
	case first == "(" || first == "{":
		return j.evaluate(tokens[1:])
	case first[0] == '`':
		source := j.at
		source.Text = justString(first)
		return j.OutputOf(source)
	case first[0] == '"' || first[0] == '\'':
		return justString(first)
	case len(tokens) == 1:
		return j.named(first)
	}
	var args []string
	for rest := tokens[1:]; len(rest) > 2; {
		var arg string
		arg, rest = j.expression(rest[1:])
		args = append(args, arg)
	}
	return j.function(tokens[0], args)
}

// function gives a hole for a function that is not known.
func (j *justRun) function(name string, args []string) string {
	switch name = strings.Replace(name, "_directory", "_dir", 1); {
	case name == "justfile_dir" || name == "source_dir":
		return path.Dir(j.file)
	case name == "justfile":
		return j.file
	case name == "just_executable":
		return "just"
	case name == "invocation_dir":
		return j.CalledFrom
	case name == "home_dir":
		return j.Home()
	case name == "quote" && len(args) == 1:
		return j.Bounded(scripts.Quote(args[0]))
	case strings.HasPrefix(name, "env") && len(args) == 2 && !j.IsSet(args[0]):
		return args[1]
	case strings.HasPrefix(name, "env") && len(args) > 0:
		return j.Variable(args[0])[0]
	}
	return j.NewHole(holes.Hole{Label: name + "()", Variable: true, Harmless: true, Taint: j.TaintOf(args...)})
}
