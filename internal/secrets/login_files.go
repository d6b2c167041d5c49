package secrets

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/text/textutil"
)

// A name such as tokens.json may be that of a saved login, of design tokens or of a contract's interface. Its content decides.

var (
	loginFileWords = textutil.Set(`TOKEN TOKENS TOKENCACHE AUTH OAUTH CREDS CREDENTIAL CREDENTIALS SECRET SECRETS ADMINSDK ACCOUNT
		KEY KEYS APIKEY COOKIES PASSWORD PASSWORDS`)
	loginFileExtensions = textutil.Set(`.json .txt .yaml .yml .toml .ini .dat .cache`)
)

// MayHoldLogin reports, from its path, whether HoldsLogin is worth asking about a file.
func MayHoldLogin(name string) bool {
	dir, base := path.Split(name)
	extension := path.Ext(base)
	if extension != "" && extension != base && !loginFileExtensions[strings.ToLower(extension)] {
		return false
	}
	return slices.ContainsFunc(nameWords(base), func(word string) bool { return loginFileWords[word] }) &&
		!slices.ContainsFunc(nameWords(base), func(word string) bool { return exampleWords[strings.ToLower(word)] }) &&
		!slices.ContainsFunc(strings.Split(dir, "/"), func(folder string) bool { return fixtureFolders[folder] })
}

// HoldsLogin reports whether the text of such a file has a secret.
func HoldsLogin(text string) bool { return len(parseLogin(text)) > 0 }

// parseLogin returns only what is a secret by its format or its name, or is the file's one word.
func parseLogin(text string) []Variable {
	if word := strings.TrimSpace(text); !strings.ContainsAny(word, " \n{[\"") && !strings.Contains(strings.TrimRight(word, "="), "=") && isGenerated(word) {
		return []Variable{{Name: "token", Value: word}}
	}
	var variables []Variable
	for _, match := range new(Set).FindAll(text[:min(len(text), maxFileSize)]) {
		variables = append(variables, Variable{Name: match.Kind, Value: text[match.Start:match.End]})
	}
	return variables
}
