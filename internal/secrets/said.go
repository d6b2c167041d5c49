package secrets

import (
	"slices"
	"strings"
	"unicode/utf8"

	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

const (
	passwordNoun = `\b(?:password|passwd|passphrase|passcode|pw)\b`
	saidValue    = "(?:\"([^\"\n]+)\"|'([^'\n]+)'|`([^`\n]+)`|“([^”\n]+)”|([^\\s,;]+))"
)

var (
	// passwordPhrases each end in a password. The last group that matched is the value.
	passwordPhrases = phrase.Lazy(`(?i)(?:\b(?:with|using|use|try|enter|type) (?:the |my )?` + passwordNoun +
		`|\b(?:user(?:name)?|login|e-?mail|account|as):? \S{2,}(?:,| and| /) (?:the )?` + passwordNoun +
		`|` + passwordNoun + `(?: (?:for|of|on) (?:\S+ ){0,3}?\S+)?(?: is(?: now| still)?:?|'s|[ \t]*[:=]| -)` +
		`|\b(?:changed?|set|reset) (?:\S+ ){0,3}` + passwordNoun + ` to)(?::| is)?\s*` + saidValue +
		`|` + saidValue + ` as (?:the |my |your )?` + passwordNoun)
	// states describe a password, as in "the password is weak".
	states = textutil.Set(`weak short long blank null none true false plain plaintext optional visible hidden broken fine okay right good same
		different unknown secure insecure safe unsafe valid sent kept shown lost gone there here below string text boolean varchar bytes
		something anything nothing this that what only just never always also already being still`)
)

// namedPasswords returns what a prompt calls a password. It is stricter than findInProse, as these are then masked in all text.
func namedPasswords(prompt string) []string {
	const minLength = 4
	var passwords []string
	for _, at := range passwordPhrases().FindAllStringSubmatchIndex(prompt, -1) {
		end := at[1]
		for at[len(at)-1] < 0 {
			at = at[:len(at)-2]
		}
		start := at[len(at)-2]
		value := prompt[start:at[len(at)-1]]
		quote, _ := utf8.DecodeLastRuneInString(prompt[:start])
		if !strings.ContainsRune("\"'`“", quote) {
			bare := strings.TrimRight(value, ".!?)")
			next := splitWords(prompt[end:min(end+maxNameLength, len(prompt))])
			goesOn := bare == value && len(next) > 0 && strings.HasPrefix(prompt[end:], " ") && !clauseStarts[strings.ToLower(next[0].text)]
			if value = bare; goesOn && at[len(at)-1] == end && !looksLikePassword(value) || isOrdinaryWord(strings.ToLower(value)) {
				continue
			}
		}
		if len(value) >= minLength && value[0] != '$' && !isStockPassword(value) && !isPlaceholderValue(value) {
			passwords = append(passwords, value)
		}
	}
	return passwords
}

// isOrdinaryWord spots what follows "password" in a sentence about passwords, or in code.
func isOrdinaryWord(word string) bool {
	isParticiple := slices.ContainsFunc([]string{"ed", "ing", "ly"}, func(ending string) bool { return strings.HasSuffix(word, ending) })
	return topics[word] || states[word] || clauseStarts[word] || isParticiple || textutil.Mentions(word, "passw", "(", "[", "{", "<", ".")
}
