package tasks

import (
	"slices"
	"strings"

	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/phrase"
)

// justfile is the text of one, sorted by what its lines declare. Expressions are kept as tokens.
type justfile struct {
	recipes     []*justRecipe
	variables   map[string]justVariable
	aliases     map[string]string
	settings    map[string][]string
	imports     []string
	modules     map[string]string
	assignments []string
}

type justVariable struct {
	expression []string
	line       int
	exported   bool
}

type justRecipe struct {
	name       string
	line       int
	attributes []string
	parameters []justParameter
	// before and after are the dependencies. Each is a name, and then the tokens of its arguments.
	before, after [][]string
	body          []makeLine
}

type justParameter struct {
	name               string
	fallback           []string
	variadic, exported bool
}

var (
	justfileOf = scripts.ByContent(readJustfile)
	justToken  = phrase.Lazy(`(?s)'''.*?'''|""".*?"""|` + "```.*?```|`[^`]*`" + `|'[^']*'|"(?:\\.|[^"\\])*"|` +
		`#[^\n]*|[\pL_][\pL\d_-]*|:=|&&|[=!]=|=~|\S`)
)

func justTokens(text string) []string {
	return slices.DeleteFunc(justToken().FindAllString(text, -1), func(token string) bool { return token[0] == '#' || token == `\` })
}

func readJustfile(text string) *justfile {
	j := &justfile{
		variables: map[string]justVariable{}, aliases: map[string]string{}, settings: map[string][]string{}, modules: map[string]string{},
	}
	var recipe *justRecipe
	var attributes []string
	var unfinished string
	for _, line := range readMakeLines(text) {
		isIndented := line.text[0] == ' ' || line.text[0] == '\t'
		switch {
		case isIndented && recipe != nil:
			recipe.body = append(recipe.body, line)
		case isIndented && unfinished != "":
			v := j.variables[unfinished]
			v.expression = append(v.expression, justTokens(line.text)...)
			j.variables[unfinished] = v
		case line.text[0] == '[':
			attributes = append(attributes, justTokens(line.text)...)
		default:
			tokens := justTokens(line.text)
			recipe, unfinished = nil, ""
			if slices.Contains(tokens, ":=") || !slices.Contains(tokens, ":") {
				unfinished = j.declare(append(tokens, "", "", ""), line.number)
			} else if recipe = readJustRecipe(tokens); recipe != nil {
				recipe.line, recipe.attributes = line.number, attributes
				j.recipes = append(j.recipes, recipe)
			}
			attributes = nil
		}
	}
	return j
}

// declare takes a line that is no recipe, padded with three empty tokens. It returns the variable that the line sets.
func (j *justfile) declare(tokens []string, line int) string {
	isExported := tokens[0] == "export" && tokens[1] != ":="
	if isExported {
		tokens = tokens[1:]
	} else if tokens[1] == "?" {
		tokens = slices.Delete(tokens, 1, 2)
	}
	rest := slices.DeleteFunc(slices.Clone(tokens[2:]), func(token string) bool { return token == "" })
	switch {
	case tokens[1] == ":=":
		j.variables[tokens[0]] = justVariable{expression: rest, line: line, exported: isExported}
		j.assignments = append(j.assignments, tokens[0])
		return tokens[0]
	case tokens[0] == "alias" && len(rest) > 1:
		j.aliases[tokens[1]] = rest[1]
	case tokens[0] == "set" && !slices.Contains(rest, "false"):
		j.settings[tokens[1]] = append([]string{""}, rest...)
	case tokens[0] == "import":
		j.imports = append(j.imports, justString(tokens[1]))
	case tokens[0] == "mod":
		j.modules[tokens[1]] = justString(tokens[2])
	}
	return ""
}

func readJustRecipe(tokens []string) *justRecipe {
	if tokens[0] == "@" {
		tokens = tokens[1:]
	}
	colon := slices.Index(tokens, ":")
	if colon < 1 {
		return nil
	}
	recipe := &justRecipe{name: tokens[0]}
	var next justParameter
	for rest := tokens[1:colon]; len(rest) > 0; {
		token := rest[0]
		rest = rest[1:]
		switch token {
		case "*", "+":
			next.variadic = true
		case "$":
			next.exported = true
		default:
			next.name = token
			if len(rest) > 1 && rest[0] == "=" {
				next.fallback, rest = cutJustValue(rest[1:])
			}
			recipe.parameters, next = append(recipe.parameters, next), justParameter{}
		}
	}
	list := &recipe.before
	for rest := tokens[colon+1:]; len(rest) > 0; {
		switch rest[0] {
		case "&&":
			list, rest = &recipe.after, rest[1:]
		case "(":
			var group []string
			if group, rest = cutJustValue(rest); len(group) > 2 {
				*list = append(*list, group[1:len(group)-1])
			}
		default:
			*list, rest = append(*list, rest[:1]), rest[1:]
		}
	}
	return recipe
}

// cutJustValue splits off the first token, group in brackets, or call of a function.
func cutJustValue(tokens []string) (value, rest []string) {
	depth := 0
	for at, token := range tokens {
		switch token {
		case "(", "{":
			depth++
		case ")", "}":
			depth--
		}
		isCalled := at == 0 && len(tokens) > 1 && tokens[1] == "(" && !strings.ContainsAny(token[:1], "'\"`")
		if depth <= 0 && !isCalled {
			return tokens[:at+1], tokens[at+1:]
		}
	}
	return tokens, nil
}

// justString takes the quotes or backticks off a token.
func justString(token string) string {
	if len(token) < 2 {
		return ""
	}
	quotes := 1
	if len(token) >= 6 && token[1] == token[0] && token[2] == token[0] {
		quotes = 3
	}
	text := token[quotes : len(token)-quotes]
	if token[0] == '"' {
		return strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, "\n", `\t`, "\t").Replace(text)
	}
	return text
}
