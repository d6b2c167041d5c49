package secrets

import (
	"regexp"
	"strings"

	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// labelled is a secret that is known only by what stands before it. The last group that matched is the value.
type labelled struct {
	// hints are lower-case literals, one of which must be in the text before the expression runs.
	hints      []string
	expression func() *regexp.Regexp
}

func label(expression string, hints ...string) labelled {
	return labelled{hints, phrase.Lazy(expression)}
}

const labelValue = `(?:\\?"([^"\n]{3,})"|'([^'\n]{3,})'|([^\s"'&;|,]{3,}))`

var labels = []labelled{
	label(`(?i)(?:authorization\\?["']?\s*[:=]\s*\\?["']?(?:(?:basic|token|bearer)\s+)?|\bbearer\s+)([^\s"']{8,})`,
		"authorization", "bearer"),
	label(`(?i)(?:cookie\\?["']?:\s*\\?["']?|\s(?:-b|--cookie)[ =]["']?)([\w.-]+=[^\s"']+(?: [\w.-]+=[^\s"']+)*)|cookie:\s*([^\s"']{8,})`,
		"cookie", " -b "),
	label(`(?i)(?:secret|token|passw(?:or)?d|passphrase|credentials?|[_-]key|apikey|[_-]pwd|[_-]pass|[_-]auth)`+
		`\\?["']?\s*(?:=|:\s*|=\s+)`+labelValue,
		"secret", "token", "passw", "passphrase", "credential", "_key", "-key", "apikey", "_pwd", "-pwd", "_pass", "-pass", "_auth", "-auth"),
	label(`(?i)\b(?:password|passphrase)(?: for [^\s,.]+(?:[.@ ][^\s,.]+){0,3}?)? is:? (?:now |still )?`+labelValue,
		"password ", "passphrase "),
	label(`(?i)\b(?:password|passphrase) (?:to )?(?:"([^"\n]{3,})"|“([^”\n]{3,})”)`, "password ", "passphrase "),
	label(`(?i)\b(?:identified (?:with \w+ )?by|password)\s+'([^'\n]{3,})'`, "identified ", "password '"),
}

// noValues stand in code where a secret could.
var noValues = textutil.Set(`none null nil undefined true false str string`)

func maskLabelled(text string) string {
	lower := strings.ToLower(text)
	for _, l := range labels {
		if !textutil.Mentions(lower, l.hints...) {
			continue
		}
		var matches []Match
		for _, at := range l.expression().FindAllStringSubmatchIndex(text, -1) {
			for at[len(at)-1] < 0 {
				at = at[:len(at)-2]
			}
			start, end := at[len(at)-2], at[len(at)-1]
			// A variable's name is no secret, nor is the kind in a marker.
			isCode := text[start] == '$' || noValues[strings.ToLower(strings.TrimRight(text[start:end], ")]}:"))]
			if !isCode && !strings.HasPrefix(text[start:], MarkerPrefix) {
				matches = append(matches, Match{Kind: kindUnknown, Start: start, End: end})
			}
		}
		text = Replace(text, matches)
	}
	return text
}
