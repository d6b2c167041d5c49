package secrets

import (
	"encoding/base64"
	"encoding/json"
	"path"
	"strings"

	"guardrails/internal/text/textutil"
)

// parseFile reads a credential file in the format that its name implies.
func parseFile(name, text string) []Variable {
	text = textutil.UnixLines(text)
	switch base := path.Base(name); {
	case base == ".netrc", base == "_netrc":
		return parseNetrc(text)
	case base == ".git-credentials", strings.HasSuffix(name, "/git/credentials"):
		return eachLine(text, "git-credentials", func(line string) string { return line })
	case base == ".pgpass":
		return eachLine(text, "pgpass-password", pgpassPassword)
	case base == ".vault-token", base == "token":
		return eachLine(text, strings.TrimPrefix(base, "."), func(line string) string { return line })
	case mayHoldLogin(name) && !hasSettings(name) && !IsCredentialFile(name, ""):
		return parseLogin(text)
	case path.Ext(base) == ".json":
		return withLogins(parseJSON(text))
	}
	return withLogins(ParseDotenv(text))
}

func parseNetrc(text string) []Variable {
	var variables []Variable
	words := strings.Fields(text)
	for i := 1; i < len(words); i++ {
		if words[i-1] == "password" {
			variables = append(variables, Variable{Name: "netrc-password", Value: strings.Trim(words[i], `"`)})
		}
	}
	return variables
}

func eachLine(text, name string, value func(line string) string) []Variable {
	var variables []Variable
	for line := range strings.Lines(text) {
		variables = append(variables, Variable{Name: name, Value: value(strings.TrimSpace(line))})
	}
	return variables
}

// pgpassPassword reads host:port:database:user:password.
func pgpassPassword(line string) string {
	fields := strings.SplitN(line, ":", 5)
	if len(fields) < 5 {
		return ""
	}
	return strings.NewReplacer(`\:`, ":", `\\`, `\`).Replace(fields[4])
}

// parseJSON names each string by its key, at any depth, as far as the text is valid.
func parseJSON(text string) []Variable {
	var variables []Variable
	decoder := json.NewDecoder(strings.NewReader(text))
	key := ""
	for {
		token, err := decoder.Token()
		if err != nil {
			return variables
		}
		value, isString := token.(string)
		isKey := strings.HasPrefix(strings.TrimLeft(text[decoder.InputOffset():], " \t\r\n"), ":")
		if isString && isKey {
			key = value
		} else if isString {
			variables = append(variables, Variable{Name: key, Value: value})
		}
	}
}

// withLogins adds the passwords that Docker and npm keep as base64 of user:password.
func withLogins(variables []Variable) []Variable {
	for _, variable := range variables {
		if strings.TrimPrefix(variable.Name, "_") != "auth" {
			continue
		}
		login, err := base64.StdEncoding.DecodeString(variable.Value)
		if _, password, ok := strings.Cut(string(login), ":"); ok && err == nil {
			variables = append(variables, Variable{Name: "registry-password", Value: password})
		}
	}
	return variables
}
