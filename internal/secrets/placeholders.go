package secrets

import (
	"slices"
	"strings"

	"guardrails/internal/text/textutil"
)

// This file tells made-up secrets from real ones.

var (
	// placeholderWords mark a secret that was made up for a document or a test.
	placeholderWords = strings.Fields(`example xxxxx placeholder redacted your_ your- changeme dummy *****`)
	// valuePlaceholders also mark one in a variable's value. A real token or URL could hold some of them.
	valuePlaceholders = append(
		strings.Fields(`xxxx change_me change-me changethis change-this change_this replace_ replace- replaceme **** ... ${ $( {{`),
		"your ", strings.ToLower(MarkerPrefix),
	)
	// urlPlaceholders are the passwords that documents and local set-ups put in a URL.
	urlPlaceholders = textutil.Set(`password pass passwd pwd secret token postgres mypassword mysecretpassword test guest admin root bar`)
	// stockWords make up the passwords of local set-ups, such as dev-secret-key.
	stockWords = textutil.Set(`password passwd pass secret token key api jwt auth app db my dev development local test testing fake mock
		sample demo default admin administrator root user guest localhost postgres postgresql mysql redis mongo minio minioadmin rabbitmq
		production none null true false undefined disabled required todo here no not set only insecure a sk`)
)

// publishedExamples are keys from providers' own documentation that don't say so themselves.
// They are cut short here so that other scanners leave this file alone.
var publishedExamples = []string{
	"sk_test_4eC39HqLyjWD", "sk_test_BQokikJOvBiI", "ghp_16C7e42F292c6912", "gho_16C7e42F292c6912",
	"ghu_16C7e42F292c6912", "ghs_16C7e42F292c6912", "ghr_1B4a2e77838347a7", "Eby8vdM02xNOcqFlqUwJ", "SflKxwRJSMeKKF2QT4fw",
}

func isPlaceholder(secret string) bool {
	return textutil.Mentions(strings.ToLower(secret), placeholderWords...)
}

// isPlaceholderValue is isPlaceholder for the value of a variable, which may also be $NAME, <name> or [name].
func isPlaceholderValue(value string) bool {
	name, isReference := strings.CutPrefix(value, "$")
	return isReference && name == strings.ToUpper(name) && !strings.ContainsFunc(name, isNotInName) ||
		strings.HasPrefix(value, "<") && strings.HasSuffix(value, ">") ||
		strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]") ||
		isPlaceholder(value) || textutil.Mentions(strings.ToLower(value), valuePlaceholders...)
}

// isRealToken asks for the many different characters of a random text.
func isRealToken(token string) bool {
	const minDistinct = 10
	return countDistinct(token) >= minDistinct && !isPlaceholder(token) && !textutil.Mentions(token, publishedExamples...)
}

func countDistinct(text string) int {
	characters := []byte(text)
	slices.Sort(characters)
	return len(slices.Compact(characters))
}

// isMadeUp spots a value that was typed along the keyboard, or taken from a manual.
func isMadeUp(value string) bool {
	return textutil.Mentions(strings.ToLower(value), "123456", "abcdef", "abc123", "a1b2c3", "deadbeef") ||
		textutil.Mentions(value, publishedExamples...)
}

// isRealURLPassword skips variables, placeholders, and services on this machine or its container network.
func isRealURLPassword(password, host string) bool {
	// The host is cut out of running text, so a bracket may follow the address.
	isLocal := IsLoopback(host) || strings.HasPrefix(host, "127.") || !strings.Contains(host, ".")
	isTemplate := strings.ContainsAny(password[:1], "$%{[*.") || textutil.Mentions(password, "${", "#{")
	isCapitals := strings.Trim(password, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_-") == ""
	return !isLocal && !isTemplate && !isCapitals && !isPlaceholder(password) && !urlPlaceholders[strings.ToLower(password)]
}

// isStockPassword reports whether a value is made only of stockWords, each with 123 or the like after it at most.
func isStockPassword(value string) bool {
	words := strings.FieldsFunc(strings.ToLower(value), func(c rune) bool { return strings.ContainsRune("-_. ", c) })
	return !slices.ContainsFunc(words, func(word string) bool {
		stem := strings.TrimRight(word, "0123456789")
		switch word[len(stem):] {
		case "1", "12", "123", "1234":
			word = stem
		}
		return word != "" && !stockWords[word]
	})
}
