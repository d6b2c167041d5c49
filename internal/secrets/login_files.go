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

// IsLoginFile reports whether a file is named like a saved login, and holds a secret. It reads the file only if the name fits.
func IsLoginFile(name string, read func(name string) string) bool {
	return mayHoldLogin(name) && len(parseLogin(read(name))) > 0
}

func mayHoldLogin(name string) bool {
	dir, base := path.Split(name)
	extension := path.Ext(base)
	if extension != "" && extension != base && !loginFileExtensions[strings.ToLower(extension)] {
		return false
	}
	return slices.ContainsFunc(nameWords(base), func(word string) bool { return loginFileWords[word] }) &&
		!slices.ContainsFunc(nameWords(base), func(word string) bool { return exampleWords[strings.ToLower(word)] }) &&
		!slices.ContainsFunc(strings.Split(dir, "/"), func(folder string) bool { return fixtureFolders[folder] })
}

// parseLogin returns only what is a secret by its format or its name, or is the file's one word.
func parseLogin(text string) []Variable {
	const maxLoginSize = 256 << 10
	word := strings.TrimSpace(text)
	if !strings.ContainsAny(strings.TrimRight(word, "="), " \n{[\"=") && isGenerated(word) {
		return []Variable{{Name: "token", Value: word}}
	}
	var variables []Variable
	for _, match := range new(Set).FindAll(text[:min(len(text), maxLoginSize)]) {
		variables = append(variables, Variable{Name: match.Kind, Value: text[match.Start:match.End]})
	}
	return variables
}
