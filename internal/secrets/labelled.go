package secrets

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// labelled is a secret that is known only by what stands before it. The last group that matched is the value.
type labelled struct {
	// hints are lower-case literals. The expression is slow, so it is tried only where one of them stands.
	hints      []string
	expression func() *regexp.Regexp
}

// maxLead is how far before its hint a label may start, as in " --cookie".
const maxLead = 3

func label(expression string, hints ...string) labelled {
	return labelled{hints, phrase.Lazy(`^(?s:.){0,` + strconv.Itoa(maxLead) + `}?(?:` + expression + `)`)}
}

const labelValue = `(?:\\?"([^"\n]{3,})"|'([^'\n]{3,})'|([^\s"'&;|,]{3,}))`

var labels = []labelled{
	label(`(?i)(?:authorization\\?["']?\s*[:=]\s*\\?["']?(?:(?:basic|token|bearer)\s+)?|\bbearer\s+)([^\s"']{8,})`,
		"authorization", "bearer"),
	label(`(?i)(?:cookie\\?["']?:\s*\\?["']?|\s(?:-b|--cookie)[ =]["']?)([\w.-]+=[^\s"']+(?: [\w.-]+=[^\s"']+)*)|cookie:\s*([^\s"']{8,})`,
		"cookie", "-b ", "-b="),
	label(`(?i)(?:secret|token|passw(?:or)?d|passphrase|credentials?|[_-]key|apikey|[_-]pwd|[_-]pass|[_-]auth)`+
		`\\?["']?\s*(?:=|:\s*|=\s+)`+labelValue,
		"secret", "token", "passw", "passphrase", "credential", "_key", "-key", "apikey", "_pwd", "-pwd", "_pass", "-pass", "_auth", "-auth"),
	label(`(?i)\b(?:password|passphrase)(?: for [^\s,.]+(?:[.@ ][^\s,.]+){0,3}?)? is:? (?:now |still )?`+labelValue,
		"password ", "passphrase "),
	label(`(?i)\b(?:password|passphrase) (?:to )?(?:"([^"\n]{3,})"|“([^”\n]{3,})”?)`, "password ", "passphrase "),
	label(`(?i)\b(?:identified (?:with \w+ )?by|password)\s+'([^'\n]{3,})'`, "identified ", "password"),
}

// noValues stand in code where a secret could.
var noValues = textutil.Set(`none null nil undefined true false str string`)

func maskLabelled(text string) string {
	lower := lowerASCII(text)
	for _, l := range labels {
		if matches := l.find(text, lower); matches != nil {
			text = Replace(text, matches)
			lower = lowerASCII(text)
		}
	}
	return text
}

func (l labelled) find(text, lower string) (matches []Match) {
	done := 0
	for _, hint := range l.hintsIn(lower) {
		if hint < done {
			continue
		}
		from := max(hint-maxLead, done)
		at := l.expression().FindStringSubmatchIndex(text[from:])
		if at == nil {
			continue
		}
		for at[len(at)-1] < 0 {
			at = at[:len(at)-2]
		}
		start, end := from+at[len(at)-2], from+at[len(at)-1]
		done = from + at[1]
		// A variable's name is no secret, nor is the kind in a marker.
		isCode := text[start] == '$' || noValues[strings.ToLower(strings.TrimRight(text[start:end], ")]}:"))]
		if !isCode && !strings.HasPrefix(text[start:], MarkerPrefix) {
			matches = append(matches, Match{Kind: kindUnknown, Start: start, End: end})
		}
	}
	return matches
}

// hintsIn returns where the hints stand, in order.
func (l labelled) hintsIn(lower string) (starts []int) {
	for _, hint := range l.hints {
		for _, rest, found := strings.Cut(lower, hint); found; _, rest, found = strings.Cut(rest, hint) {
			starts = append(starts, len(lower)-len(rest)-len(hint))
		}
	}
	slices.Sort(starts)
	return starts
}

// lowerASCII keeps each byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if isUpper(rune(c)) {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}
