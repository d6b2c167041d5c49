package secrets

import (
	"net/url"
	"slices"
	"strings"

	"guardrails/internal/text/textutil"
)

var (
	// idPrefixes start the ids of things that a service holds, and references to a secret that is kept elsewhere.
	idPrefixes = strings.Fields(`price_ plan_ asst_ pk_live_ pk_test_ arn: alias/ vault: projects/ id_rsa id_ed25519 id_ecdsa`)
	// keyFileExtensions end a value that names the file which holds a secret.
	keyFileExtensions = textutil.Set(`json pem key p8 p12 crt txt yml yaml`)
)

// IsSecret reports whether a variable's value is a secret, or holds one as a URL may.
// It can't know whether the value is committed or in an example file: Set.Find does.
func IsSecret(name, value string) bool { return len(secretParts(name, value)) > 0 }

// secretParts returns the value if it is a secret, or else the secrets in it.
func secretParts(name, value string) []string {
	value = withoutFallback(strings.TrimSpace(value))
	words := nameWords(name)
	if len(value) < minValueLength || len(value) > maxValueLength || len(words) == 0 || isPublic(name, words) {
		return nil
	}
	if parts, ok := compoundParts(words, value); ok {
		return parts
	}
	last := words[len(words)-1]
	var secret bool
	switch {
	case last == "ID":
	case len(Find(value)) > 0:
		secret = true
	case plainEndings[last], isPath(value), isID(value), strings.HasPrefix(value, "-----BEGIN "):
	case isSecretName(words):
		value = strings.TrimPrefix(value, "Bearer ")
		isSetting := isAboutSecret(words) && isReadable(value)
		secret = isPassword(value) && !isSetting
	default:
		secret = isRandomValue(value)
	}
	if !secret {
		return nil
	}
	return append([]string{value}, innerSecrets(words, value)...)
}

// withoutFallback takes the value out of ${NAME:-value}.
func withoutFallback(value string) string {
	_, fallback, found := strings.Cut(value, ":-")
	if found && strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}") {
		return strings.TrimSuffix(fallback, "}")
	}
	return value
}

// innerSecrets returns the parts of a secret that a program may use alone: the keys of a list, the password of user:password,
// and what is left by a reader that takes # or ; for the end.
func innerSecrets(words []string, value string) []string {
	var parts []string
	pieces := strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune(",;:# “”‘’", c) })
	for _, piece := range pieces {
		if piece != value && !strings.Contains(piece, "\n") && isRandomValue(piece) {
			parts = append(parts, piece)
		}
	}
	_, password, isPair := strings.Cut(value, ":")
	if isPair && textutil.Mentions(words[len(words)-1], "AUTH", "CRED") && isPassword(password) {
		parts = append(parts, password)
	}
	return parts
}

// compoundParts reads JSON, URLs and connection strings, of which only a part is secret.
func compoundParts(words []string, value string) (parts []string, ok bool) {
	var settings []Variable
	switch scheme, rest, isURL := strings.Cut(value, "://"); {
	case strings.HasPrefix(value, `{"`), strings.HasPrefix(value, "{\n"):
		settings = parseJSON(value)
	case isURL && !strings.ContainsFunc(scheme, func(c rune) bool { return isNotInName(c) && c != '+' && c != ':' }):
		parts = urlParts(words, rest)
		_, query, _ := strings.Cut(strings.ReplaceAll(rest, ";", "?"), "?")
		settings = ParseDotenv(strings.NewReplacer("&", "\n", "?", "\n").Replace(query))
	case strings.Contains(value, "@tcp("):
		// The form of Go's MySQL driver has no scheme.
		parts = urlParts(words, value)
	case strings.Contains(value, ";") && textutil.Mentions(strings.ToLower(value), "password=", "pwd=", "key="):
		settings = ParseDotenv(strings.ReplaceAll(value, ";", "\n"))
	case strings.Contains(value, " password="), holdsSettings(words, value):
		settings = ParseDotenv(strings.ReplaceAll(value, " ", "\n"))
	default:
		return nil, false
	}
	for _, setting := range settings {
		// Only names count here, which also bounds the recursion on nested values.
		if isSecretName(nameWords(setting.Name)) && len(setting.Value) < len(value)-len(setting.Name) {
			parts = append(parts, secretParts(setting.Name, setting.Value)...)
		}
	}
	return parts, true
}

// holdsSettings spots several settings in one value, as in JAVA_OPTS, or on one line after export.
func holdsSettings(words []string, value string) bool {
	return strings.Contains(value, " ") && strings.Contains(value, "=") && !isSecretName(words) && len(Find(value)) == 0
}

// urlParts returns the password or token in a URL, which is given without its scheme.
func urlParts(words []string, rest string) []string {
	rest, _, _ = strings.Cut(rest, "?")
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		decoded, err := url.PathUnescape(password)
		if err != nil {
			decoded = password
		}
		switch {
		case isRandomValue(user) && (password == "" || password == "x-oauth-basic") && !slices.Contains(words, "SENTRY"):
			return []string{user}
		case password != user && isPassword(decoded):
			return slices.Compact([]string{decoded, password})
		}
		return nil
	}
	// The last part of a webhook's address is its key.
	last := rest[strings.LastIndexByte(rest, '/')+1:]
	if (slices.Contains(words, "WEBHOOK") || slices.Contains(words, "RPC") || strings.Contains(rest, "hooks")) && isRandomValue(last) {
		return []string{last}
	}
	return nil
}

func isPath(value string) bool {
	hasFolder := strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") || strings.HasPrefix(value, "~/")
	extension := value[strings.LastIndexByte(value, '.')+1:]
	isFile := strings.Contains(value, ".") && keyFileExtensions[extension]
	return hasFolder || isFile || strings.HasPrefix(value, "/") && !isRandomValue(value)
}

func isID(value string) bool {
	const walletLength = len("0x") + 40
	isWallet := len(value) == walletLength && strings.HasPrefix(value, "0x")
	return isWallet || textutil.StartsWithAny(value, idPrefixes...)
}

// isReadable reports whether a value is made of words and short numbers, as a class's name, an address or a duration is.
func isReadable(value string) bool {
	// A recovery phrase has twelve words or more.
	const maxWords, maxCodeLength, maxNumberLength = 11, 6, 15
	pieces := strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune("-_./* ", c) })
	return len(pieces) <= maxWords && !slices.ContainsFunc(pieces, func(piece string) bool {
		isCode := len(piece) <= maxCodeLength && !strings.ContainsFunc(piece, isNotInName) && piece == strings.ToLower(piece)
		isWord := !strings.ContainsFunc(piece, func(c rune) bool { return !isLetter(c) }) && classChanges(piece)*3 <= len(piece)
		isNumber := len(piece) <= maxNumberLength && textutil.IsNumber(piece)
		return !isWord && !isNumber && !isCode
	})
}

// isPassword judges a value that is labelled as a secret. Masking a word or a number would garble ordinary output.
func isPassword(value string) bool {
	const maxWordLength = 11
	if len(value) < minValueLength || isPlaceholderValue(value) {
		return false
	}
	isNumber := !strings.ContainsFunc(value, func(c rune) bool { return !isDigit(c) && c != '.' })
	isWord := !strings.ContainsFunc(value, func(c rune) bool { return !isLetter(c) && c != '-' && c != '_' }) && classChanges(value) < 4
	return !isStockPassword(value) && (len(value) > maxWordLength || !isNumber && !isWord)
}
