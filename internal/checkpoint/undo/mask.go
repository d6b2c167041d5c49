package undo

import (
	"strings"

	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
)

var settingName = phrase.Lazy(`^\s*(?:export\s+)?"?[A-Za-z_][\w.-]{0,39}"?\s*[=:]\s*`)

// maskValues keeps only the names in a credential file. Any value, and any line of another form, may be a secret.
func maskValues(text string) string {
	var masked strings.Builder
	for line := range strings.Lines(text) {
		name := settingName().FindString(line)
		// The last line of a key in base64 looks like a name with an empty value.
		if rest := strings.Trim(line[len(name):], "= \t\r\n"); rest == "" && name != strings.ToUpper(name) {
			name = ""
		}
		masked.WriteString(name)
		if strings.TrimSpace(line[len(name):]) != "" {
			masked.WriteString(secrets.MarkerPrefix + "secret]")
		}
		masked.WriteString("\n")
	}
	return masked.String()
}

var (
	plainConfigLine = phrase.Lazy(`(?i)^\s*(?:\[|(?:url|pushurl|fetch|remote|merge|hookspath|name|email) *=|\w+ *= *(?:true|false|\d)\s*$)`)
	urlUser         = phrase.Lazy(`//[^/\s]+@`)
)

// maskConfig keeps the values that say where a repository stands. Any other, and the user in a URL, may be a token.
func maskConfig(text string) string {
	var masked strings.Builder
	for line := range strings.Lines(text) {
		if plainConfigLine().MatchString(line) {
			masked.WriteString(secrets.Mask(urlUser().ReplaceAllLiteralString(line, "//…@")))
		} else {
			masked.WriteString(maskValues(line))
		}
	}
	return masked.String()
}
