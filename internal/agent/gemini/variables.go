package gemini

import (
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/text/phrase"
)

// variableFiles has a project's .env as shared even if git ignores it, as it is often a copy of a committed example.
var variableFiles = &agent.VariableFiles{User: ".env", Shared: []string{".gemini/.env", ".env"}, Read: readVariables}

// assignment fits all that the dotenv package takes for one, and more. A quoted value may start on a later line.
var assignment = phrase.Lazy("(?m)^[^#\\w]*(?:export[^#\\w]+)?(\\w+)[^#\\w=:]*[=:](\\W*?[\"'`].*|.*)")

var lineEnds = strings.NewReplacer("\r", "\n", "\u2028", "\n", "\u2029", "\n")

// readVariables gives a value only if it is plain, and set once.
func readVariables(text []byte) map[string]string {
	variables := map[string]string{}
	plain := lineEnds.Replace(string(text))
	for at := assignment().FindStringSubmatchIndex(plain); at != nil; at = assignment().FindStringSubmatchIndex(plain) {
		name, value := plain[at[2]:at[3]], strings.Trim(plain[at[4]:at[5]], " \t\"'`")
		isOdd := strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("\"'`#\\", r) })
		if _, isRepeated := variables[name]; isRepeated || isOdd {
			value = agent.AnyValue
		}
		variables[name] = value
		_, plain, _ = strings.Cut(plain[at[3]:], "\n")
	}
	return variables
}
