package tasks

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/resolve/holes"
)

// indexOutside finds one of some characters that is in no brackets.
func indexOutside(text, characters string) int {
	depth := 0
	for at := range len(text) {
		switch c := text[at]; {
		case depth == 0 && strings.IndexByte(characters, c) >= 0:
			return at
		case c == '(' || c == '{':
			depth++
		case (c == ')' || c == '}') && depth > 0:
			depth--
		}
	}
	return -1
}

// splitArguments splits at commas, into at most some number of parts.
func splitArguments(text string, maxParts int) []string {
	var parts []string
	for at := indexOutside(text, ","); at >= 0 && len(parts) < maxParts-1; at = indexOutside(text, ",") {
		parts, text = append(parts, text[:at]), text[at+1:]
	}
	return append(parts, text)
}

// closingBracket finds the end of the bracket that a text starts with. Make counts only brackets of that kind.
func closingBracket(text string) int {
	closer := byte(')')
	if text[0] == '{' {
		closer = '}'
	}
	depth := 0
	for at := range len(text) {
		switch text[at] {
		case text[0]:
			depth++
		case closer:
			depth--
		}
		if depth == 0 {
			return at
		}
	}
	return -1
}

// expand replaces the references to variables and functions in a text.
func (m *makefile) expand(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	m.Descend()
	m.Bounded(text)
	var out strings.Builder
	for text != "" {
		before, rest, _ := strings.Cut(text, "$")
		out.WriteString(before)
		var value string
		switch {
		case rest == "":
			text = ""
		case rest[0] == '$':
			value, text = "$", rest[1:]
		case rest[0] != '(' && rest[0] != '{':
			value, text = m.value(rest[:1]), rest[1:]
		default:
			end := closingBracket(rest)
			text = ""
			if end > 0 {
				value, text = m.reference(rest[1:end]), rest[end+1:]
			}
		}
		out.WriteString(value)
		m.Charge(len(value), out.Len())
	}
	m.Depth--
	return out.String()
}

func (m *makefile) reference(inner string) string {
	if at := indexOutside(inner, " \t"); at > 0 && !strings.ContainsAny(inner[:at], ":$") {
		return m.function(inner[:at], strings.TrimLeft(inner[at:], " \t"))
	}
	name, substitution, _ := strings.Cut(m.expand(inner), ":")
	from, to, substitutes := strings.Cut(substitution, "=")
	if !substitutes {
		return m.value(name)
	} else if !strings.Contains(from, "%") {
		from, to = "%"+from, "%"+to
	}
	return m.substituteWords(from, to, m.value(name))
}

func (m *makefile) value(name string) string {
	v, isSet := m.variables[name]
	if !isSet {
		return m.undeclared(name)
	}
	m.at.Trusted = m.at.Trusted && !v.untrusted
	if v.expanded {
		return v.text
	}
	// A variable that refers to itself is an error in make. Here it finds the environment's.
	delete(m.variables, name)
	value := m.expand(v.text)
	m.variables[name] = v
	return value
}

// undeclared is the value of a variable that the makefile does not set.
func (m *makefile) undeclared(name string) string {
	switch name {
	case "@D", "<D", "*D":
		return m.eachWord(m.value(name[:1]), path.Dir)
	case "@F", "<F", "*F":
		return m.eachWord(m.value(name[:1]), path.Base)
	}
	if _, err := strconv.Atoi(name); err == nil || name == "" {
		return ""
	}
	return strings.Join(m.Variable(name), " ")
}

// settled is a value as a test sees it. A variable that neither the makefile nor the command sets is taken to be empty.
func (m *makefile) settled(value string) string {
	return strings.TrimSpace(strings.Map(func(c rune) rune {
		if h := m.Lookup(c); h != nil && h.FromEnvironment {
			return -1
		}
		return c
	}, value))
}

// with expands or runs something while some variables have other values.
func (m *makefile) with(values map[string]string, run func() string) string {
	saved := map[string]makeVariable{}
	for name, value := range values {
		if old, isSet := m.variables[name]; isSet {
			saved[name] = old
		}
		m.variables[name] = makeVariable{text: value, expanded: true}
	}
	out := run()
	for name := range values {
		delete(m.variables, name)
		if old, wasSet := saved[name]; wasSet {
			m.variables[name] = old
		}
	}
	return out
}

// function gives a hole for a function that is not known.
func (m *makefile) function(name, text string) string {
	args := append(splitArguments(text, 3), "", "")
	switch name {
	case "shell":
		return m.shellOutput(m.expand(text))
	case "eval":
		source, at := m.at, m.at
		source.Text = m.expand(text)
		source.Trusted = m.at.Trusted
		m.read(source)
		m.at = at
		return ""
	case "info", "warning", "error":
		m.expand(text)
		return ""
	case "if":
		if test := m.settled(m.expand(args[0])); !holes.Known(test) {
			return m.Either(m.expand(args[1]), m.expand(args[2]))
		} else if test != "" {
			return m.expand(args[1])
		}
		return m.expand(args[2])
	case "or":
		for _, arg := range splitArguments(text, holes.MaxVariants) {
			if value := m.settled(m.expand(arg)); value != "" {
				return value
			}
		}
		return ""
	case "foreach":
		return m.eachWord(m.expand(args[1]), func(word string) string {
			return m.with(map[string]string{strings.TrimSpace(args[0]): word}, func() string { return m.expand(args[2]) })
		})
	case "call":
		values := map[string]string{}
		for i, arg := range splitArguments(text, holes.MaxVariants) {
			values[strconv.Itoa(i)] = m.expand(arg)
		}
		return m.with(values, func() string { return m.value(strings.TrimSpace(values["0"])) })
	}
	return m.textFunction(name, m.expand(args[0]), m.expand(args[1]), m.expand(args[2]))
}

func (m *makefile) textFunction(name, first, second, third string) string {
	words := strings.Fields(first)
	switch name {
	case "strip", "sort":
		return strings.Join(words, " ")
	case "subst":
		return m.ReplaceAll(third, first, second)
	case "patsubst":
		return m.substituteWords(strings.TrimSpace(first), strings.TrimSpace(second), third)
	case "addprefix":
		return m.eachWord(second, func(word string) string { return strings.TrimSpace(first) + word })
	case "addsuffix":
		return m.eachWord(second, func(word string) string { return word + strings.TrimSpace(first) })
	case "filter", "filter-out":
		return m.eachWord(second, func(word string) string {
			m.Steps += len(words) / 16
			fits := slices.ContainsFunc(words, func(pattern string) bool { _, ok := stemOf(pattern, word); return ok })
			if !holes.Known(word) || fits == (name == "filter") {
				return word
			}
			return ""
		})
	case "firstword":
		return strings.Join(words[:min(len(words), 1)], "")
	case "lastword":
		return strings.Join(words[max(len(words)-1, 0):], "")
	case "wildcard":
		return m.eachWord(first, func(word string) string { return strings.Join(m.Matching(word), " ") })
	case "abspath", "realpath":
		return m.eachWord(first, m.Absolute)
	case "dir":
		if holes.Known(first) {
			return m.eachWord(first, folderWithSlash)
		}
	case "notdir":
		if holes.Known(first) {
			return m.eachWord(first, path.Base)
		}
	}
	return m.NewHole(holes.Hole{Label: "$(" + name + " …)", Variable: true, Harmless: true, Taint: m.TaintOf(first, second, third)})
}

func folderWithSlash(name string) string {
	return strings.TrimSuffix(path.Dir(name), "/") + "/"
}

func (m *makefile) eachWord(text string, change func(word string) string) string {
	var out strings.Builder
	for word := range strings.FieldsSeq(text) {
		changed := change(word)
		if changed != "" && out.Len() > 0 {
			out.WriteByte(' ')
		}
		out.WriteString(changed)
		m.Charge(len(changed), out.Len())
	}
	return out.String()
}

func (m *makefile) substituteWords(from, to, text string) string {
	return m.eachWord(text, func(word string) string {
		if stem, fits := stemOf(from, word); fits {
			return strings.Replace(to, "%", stem, 1)
		}
		return word
	})
}

// stemOf returns the part of a word that a pattern's % stands for.
func stemOf(pattern, word string) (stem string, fits bool) {
	prefix, suffix, hasStem := strings.Cut(pattern, "%")
	if !hasStem {
		return "", pattern == word
	}
	stem, hasPrefix := strings.CutPrefix(word, prefix)
	stem, hasSuffix := strings.CutSuffix(stem, suffix)
	return stem, hasPrefix && hasSuffix
}

func (m *makefile) shellOutput(command string) string {
	source := m.at
	source.Text = command
	return strings.ReplaceAll(m.OutputOf(source), "\n", " ")
}
