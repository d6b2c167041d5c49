package secrets

import (
	"slices"
	"strings"

	"guardrails/internal/text/textutil"
)

// This file finds the secrets that a call holds, by what the call does with them.

var (
	// readsInput are the arguments after which standard input is a secret.
	readsInput = textutil.Set(`--password-stdin --with-token --with-api-key --token-stdin --stdin --passphrase-fd --password-fd
		--data-file=- -S login secret chpasswd passwd kinit smbpasswd htpasswd cryptsetup secret-tool stdin`)
	// A word of stores and then one of storingVerbs start the arguments of a command that keeps a secret, as in "vercel env add".
	stores = textutil.Set(`secret secrets env envs var vars variable variables config configvars appsettings kv pass gopass keyring
		credential credentials user-secrets secretsmanager keyvault vault`)
	storingVerbs = textutil.Set(`set add put create update insert import push bulk store approve write patch upload generic versions
		create-secret put-secret-value update-secret`)
)

// Given returns the passwords that a run of a program is given, in its arguments or on its standard input.
func Given(program string, args []string, input string) []string {
	words := append([]string{program}, args...)
	var values []string
	for _, at := range locatePasswords(words) {
		values = append(values, words[at.word][at.offset:])
	}
	if input != "" && (storeStart(words) > 0 || slices.ContainsFunc(words, func(word string) bool { return readsInput[word] })) {
		for line := range strings.Lines(input[:min(len(input), maxValueLength)]) {
			values = append(values, strings.TrimSpace(line))
		}
		values = append(values, Among(input)...)
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" || value[0] == '$' })
}

// storeStart is the position of the first argument of a command that keeps a secret, or 0.
func storeStart(words []string) int {
	previous := ""
	for i, word := range words {
		// The two may be one word, as in functions:secrets:set.
		for part := range strings.SplitSeq(strings.TrimPrefix(word, "--"), ":") {
			if stores[previous] && storingVerbs[part] || storingVerbs[previous] && part == "secret" {
				return i + 1
			}
			previous = part
		}
	}
	return 0
}

// storedValue locates the value in one argument of such a command: in NAME=value, or after NAME.
func storedValue(words []string, start, i int) (position, bool) {
	name, value, isPair := strings.Cut(words[i], "=")
	// Any program may have settings, and most are plain.
	isSetting := slices.Contains(words[max(start-2, 0):start], "config")
	switch previous := words[i-1]; {
	case strings.HasPrefix(name, "-"):
		return position{i, len(name) + 1}, looksLikePassword(value)
	case isPair:
		return position{i, len(name) + 1}, value != "" && (!isSetting || !isReadable(value))
	case previous == strings.ToUpper(previous) && isLetter(rune((previous + " ")[0])) && !isSetting:
		isStage := stages[strings.ToUpper(name)] || name == "preview" || name == "development"
		return position{i, 0}, !isStage && !strings.ContainsAny(name, "<>")
	}
	return position{i, 0}, looksLikePassword(name)
}

// Among returns the words that may be secret in a text that is known to hold a secret, such as a login.
func Among(text string) []string {
	var values []string
	for _, w := range splitWords(CutKeepingValues(text, maxValueLength)) {
		// A slash and an ampersand may be a part of a secret, or end one, as in sed's s/old/new/ and in a form.
		for _, part := range append([]string{w.text}, strings.FieldsFunc(w.text, func(c rune) bool { return c == '/' || c == '&' })...) {
			if looksLikePassword(part) || isGenerated(part) && isOpaque(part) {
				values = append(values, part)
			}
		}
	}
	return values
}

// Written returns the secrets in a text that is written to a file, if that is one for credentials.
func Written(name, text string) []string {
	if text == "" || !IsCredentialFile(name, "") && !isSource(name) || isExample(name) {
		return nil
	}
	var values []string
	for _, variable := range parseFile(name, text[:min(len(text), maxValueLength)]) {
		values = append(values, secretParts(variable.Name, variable.Value)...)
		if isSecretName(nameWords(variable.Name)) && !isAboutSecret(nameWords(variable.Name)) && !isPlaceholderValue(variable.Value) {
			values = append(values, variable.Value)
		}
	}
	return append(values, Among(text)...)
}
