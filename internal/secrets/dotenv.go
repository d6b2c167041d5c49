package secrets

import "strings"

// Variable is one setting in a credential file.
type Variable struct {
	Name, Value string
	// Line and EndLine count from 1. They differ for a quoted value of several lines, and are 0 in JSON.
	Line, EndLine int
	// Commented says that the setting is in a comment, where an old key often stays.
	Commented bool
}

// ParseDotenv reads NAME=value and NAME: value lines in order, as in .env, INI and flat YAML files.
// Unlike the dotenv libraries it skips lines of other forms, keeps line numbers and expands nothing.
func ParseDotenv(text string) []Variable {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	var variables []Variable
	for number := 1; text != ""; number++ {
		line, rest, _ := strings.Cut(text, "\n")
		if variable, start, ok := splitSetting(line); ok {
			source := text[start:]
			if variable.Commented {
				source = line[start:]
			}
			value, length := readValue(source)
			variable.Value, variable.Line = value, number
			number += strings.Count(source[:length], "\n")
			variable.EndLine = number
			variables = append(variables, variable)
			_, rest, _ = strings.Cut(text[start+length:], "\n")
		}
		text = rest
	}
	return variables
}

// splitSetting reads a line's name, and returns where its value starts.
func splitSetting(line string) (variable Variable, start int, ok bool) {
	rest := strings.TrimLeft(line, " \t")
	variable.Commented = strings.HasPrefix(rest, "#")
	rest = strings.TrimLeft(rest, "#- \t")
	for _, keyword := range []string{"export", "declare -x", "readonly", "set"} {
		after, found := strings.CutPrefix(rest, keyword)
		if name := strings.TrimLeft(after, " \t"); found && name != after && !strings.HasPrefix(name, "=") {
			rest = name
		}
	}
	// npm scopes a setting as //host/:name.
	if scope, _, _ := strings.Cut(rest, "="); strings.HasPrefix(scope, "//") {
		rest = rest[strings.LastIndexByte(scope, ':')+1:]
	}
	end := strings.IndexAny(rest, "=:")
	if end < 0 {
		return variable, 0, false
	}
	variable.Name = strings.Trim(rest[:end], " \t\"'")
	value := strings.TrimLeft(rest[end+1:], " \t")
	isURL := strings.HasPrefix(rest[end:], "://")
	return variable, len(line) - len(value), variable.Name != "" && !isURL && !strings.ContainsFunc(variable.Name, isNotInName)
}

var doubleQuoted = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`, `\\`, `\`, `\$`, `$`)

// readValue returns the value that a text starts with, and how many bytes it takes.
func readValue(text string) (string, int) {
	if end := closingQuote(text); end > 0 && text[0] == '"' {
		return doubleQuoted.Replace(text[1:end]), end + 1
	} else if end > 0 {
		return text[1:end], end + 1
	}
	line, _, _ := strings.Cut(text, "\n")
	value, _, _ := strings.Cut(" "+line, " #")
	value, _, _ = strings.Cut(value, "\t#")
	return strings.TrimLeft(strings.TrimSpace(value), `"'`), len(line)
}

// closingQuote is 0 for text that is not quoted. A quote left open must not swallow the settings after it.
func closingQuote(text string) int {
	if strings.IndexAny(text[:min(len(text), 1)], "\"'`") != 0 {
		return 0
	}
	lineEnd := strings.IndexByte(text, '\n')
	for i := 1; i < len(text); i++ {
		if text[i] == '\\' && text[0] == '"' {
			i++
		} else if text[i] == text[0] {
			after := strings.TrimLeft(text[i+1:], " \t;,")
			if after == "" || after[0] == '\n' || after[0] == '#' {
				return i
			} else if lineEnd >= 0 && i > lineEnd {
				return 0
			}
		}
	}
	return 0
}
