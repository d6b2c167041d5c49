package secrets

import (
	"strings"
	"sync"
)

const (
	// maxTokenLength bounds the text that one expression looks at.
	maxTokenLength = 2 << 10
	// minPrefixLength is the length of the patterns' shortest prefix.
	minPrefixLength = 3
)

// Find returns the secrets of a known format that a text very likely holds, in order. It skips examples and placeholders.
func Find(text string) []Match {
	formats, _ := scan(text, 0)
	return formats
}

// search says what a scan finds beside real secrets of a known format.
type search int

const (
	byName search = 1 << iota
	withExamples
)

// The owners of the needles that are no pattern's prefix.
const (
	stemOwner = -1 - iota
	programOwner
	dotenvOwner
)

// prefixFinder finds each place at which a scan looks closer.
var prefixFinder = sync.OnceValue(func() *finder {
	f := newFinder(minPrefixLength)
	for i, p := range patterns {
		for _, prefix := range p.prefixes {
			f.add(needle{text: prefix, owner: i})
		}
	}
	for _, stem := range nameStems {
		for _, spelling := range []string{stem, strings.ToUpper(stem), strings.ToUpper(stem[:1]) + stem[1:]} {
			f.add(needle{text: spelling, owner: stemOwner})
		}
	}
	for _, program := range passwordPrograms {
		f.add(needle{text: program, owner: programOwner})
	}
	f.add(needle{text: ".env", owner: dotenvOwner})
	return f
})

// scan reads a text once. It returns the secrets of a known format, and those that only a name or a common format gives away.
func scan(text string, what search) (formats, named []Match) {
	var done, nameEnd, tableEnd, commandEnd, hitEnd int
	// look reads no text twice in the same way, which keeps the time linear.
	look := func(find func(string, int) ([]Match, int), start int, end *int) {
		if start >= *end {
			var found []Match
			found, *end = find(text, start)
			named = append(named, found...)
		}
	}
	for start, prefix := range prefixFinder().all(text) {
		switch {
		case start < done, prefix.owner < 0 && what&byName == 0:
		case prefix.owner == stemOwner:
			look(namedAt, start, &nameEnd)
			look(columnsAt, start, &tableEnd)
		case prefix.owner == programOwner:
			look(argumentsAt, start, &commandEnd)
		case prefix.owner == dotenvOwner:
			look(searchHitAt, start, &hitEnd)
		case !insideWord(text, start):
			match, ok := patterns[prefix.owner].matchAt(text, start, what&withExamples != 0)
			// The password of a local service counts only if it is random.
			if ok && match.Kind == kindJWT || !ok && match.Kind == kindURLPassword && isGenerated(text[match.Start:match.End]) {
				named, done = append(named, match), match.End
			} else if ok {
				formats, done = append(formats, match), match.End
			}
		}
	}
	return formats, named
}

// insideWord is false after an escape such as \n, as in JSON that a command printed.
func insideWord(text string, i int) bool {
	return i > 0 && isAlphanumeric(rune(text[i])) && isAlphanumeric(rune(text[i-1])) && (i < 2 || text[i-2] != '\\')
}

// matchAt looks for the secret at a position where one of the pattern's prefixes stands.
func (p *pattern) matchAt(text string, i int, examplesToo bool) (Match, bool) {
	rest := text[i:min(i+maxTokenLength, len(text))]
	if p.kind == kindURLPassword && !hasUserinfo(rest) {
		return Match{}, false
	}
	// An expression's cost grows with the text that it is given, and none spans lines.
	rest, _, _ = strings.Cut(rest, "\n")
	at := p.expression().FindStringSubmatchIndex(rest)
	if at == nil {
		return Match{}, false
	}
	start, end := at[0], at[1]
	if len(at) > 2 && at[2] >= 0 {
		start, end = at[2], at[3]
	}
	match := Match{Kind: p.kind, Start: i + start, End: i + end}
	switch p.kind {
	case kindPrivateKey:
		body := keyBody(text[match.End:])
		match.End += body
		return match, body > 0
	case kindJWT:
		// A public key of some services is one too.
		before := strings.Fields(text[max(i-maxNameLength, 0):i])
		name := strings.Join(before[max(len(before)-2, 0):], " ")
		return match, examplesToo || isRealToken(rest[start:end]) && !isPublic(name, nameWords(name))
	case kindURLPassword:
		host := rest[at[4]:at[5]]
		return match, examplesToo || isRealURLPassword(rest[start:end], host)
	}
	return match, examplesToo || isRealToken(rest[start:end])
}

// hasUserinfo spares the expression for the many URLs with no "@" before their path.
func hasUserinfo(url string) bool {
	for i := len("://"); i < len(url) && url[i] > ' ' && url[i] != '/'; i++ {
		if url[i] == '@' {
			return true
		}
	}
	return false
}

// keyBody measures the key that follows a PEM header, through its footer or as far as it was printed.
// It is 0 for a header that is only mentioned.
func keyBody(text string) int {
	const maxKeyLength, minLineLength, maxGap = 16 << 10, 40, 200
	text = text[:min(len(text), maxKeyLength)]
	end, run := 0, 0
	for i := 0; i < len(text) && i-run-end < maxGap; i++ {
		if strings.HasPrefix(text[i:], "-----END ") {
			if footer := strings.Index(text[i+5:], "-----"); end > 0 && footer >= 0 && footer < 40 {
				return i + 5 + footer + 5
			}
			break
		}
		if c := text[i]; !isAlphanumeric(rune(c)) && c != '+' && c != '/' && c != '=' {
			run = 0
		} else if run++; run >= minLineLength {
			end = i + 1
		}
	}
	return end
}
