// Package secrets finds secrets in text. One set of patterns serves tool output, the log,
// the stored state and outside requests.
package secrets

import (
	"slices"
	"strings"
	"sync"
)

// MarkerPrefix starts the text that stands in for a secret.
const MarkerPrefix = "[GUARDRAILS-MASKED:"

// maxTokenLength bounds the text that one expression looks at.
const maxTokenLength = 2 << 10

// Match is a secret at text[Start:End].
type Match struct {
	Kind       string
	Start, End int
}

// Find returns the secrets that text very likely holds, in order. It passes over examples and placeholders.
func Find(text string) []Match { return scan(text, false) }

// Replace puts a marker that names the kind in the place of each match.
func Replace(text string, matches []Match) string {
	if len(matches) == 0 {
		return text
	}
	var masked strings.Builder
	done := 0
	for _, match := range matches {
		masked.WriteString(text[done:match.Start])
		masked.WriteString(MarkerPrefix + match.Kind + "]")
		done = match.End
	}
	masked.WriteString(text[done:])
	return masked.String()
}

// Mask hides everything that may be a secret, and every value that this process has learned from a credential file.
// It is for text that is stored or sent away, where a needless mask costs nothing.
func Mask(text string) string {
	return maskLabelled(maskArguments(maskKnown(text)))
}

// prefixIndex leads from the first three bytes of a prefix to its patterns, so that one pass
// over the text finds the few places worth a closer look.
type prefixIndex struct {
	// filter answers for nearly every byte, faster than the map could.
	filter   [1 << 16]bool
	patterns map[uint16][]*pattern
}

var prefixes = sync.OnceValue(func() *prefixIndex {
	index := &prefixIndex{patterns: map[uint16][]*pattern{}}
	for n := range patterns {
		for _, prefix := range patterns[n].prefixes {
			if key := trigram(prefix, 0); !slices.Contains(index.patterns[key], &patterns[n]) {
				index.filter[key], index.patterns[key] = true, append(index.patterns[key], &patterns[n])
			}
		}
	}
	return index
})

func trigram(text string, i int) uint16 {
	return hash(uint32(text[i]) | uint32(text[i+1])<<8 | uint32(text[i+2])<<16)
}

func hash(bytes uint32) uint16 { return uint16(bytes * 2654435761 >> 16) }

// next returns the first position from i on where a prefix may stand, or the text's length.
func (index *prefixIndex) next(text string, i int) int {
	if i+3 > len(text) {
		return len(text)
	}
	bytes := uint32(text[i])<<8 | uint32(text[i+1])<<16
	for n, c := range []byte(text[i+2:]) {
		bytes = bytes>>8 | uint32(c)<<16
		if index.filter[hash(bytes)] {
			return i + n
		}
	}
	return len(text)
}

func scan(text string, examplesToo bool) []Match {
	var matches []Match
	index := prefixes()
	for i := index.next(text, 0); i < len(text); i = index.next(text, i+1) {
		if isAlphanumeric(text[i]) && insideWord(text, i) {
			continue
		}
		if match, ok := matchAt(text, i, index.patterns[trigram(text, i)], examplesToo); ok {
			matches = append(matches, match)
			i = match.End - 1
		}
	}
	return matches
}

// insideWord is false after an escape such as \n, as in JSON that a command printed.
func insideWord(text string, i int) bool {
	return i > 0 && isAlphanumeric(text[i-1]) && (i < 2 || text[i-2] != '\\')
}

func isAlphanumeric(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
}

func matchAt(text string, i int, candidates []*pattern, examplesToo bool) (Match, bool) {
	rest := text[i:min(i+maxTokenLength, len(text))]
	for _, p := range candidates {
		if !hasAnyPrefix(rest, p.prefixes) || p.kind == kindURLPassword && !hasUserinfo(rest) {
			continue
		}
		// An expression's cost grows with the text that it is given, and none spans lines.
		rest, _, _ = strings.Cut(rest, "\n")
		at := p.expression().FindStringSubmatchIndex(rest)
		if at == nil {
			continue
		}
		start, end := at[0], at[1]
		if len(at) > 2 && at[2] >= 0 {
			start, end = at[2], at[3]
		}
		switch secret := rest[start:end]; {
		case p.kind == kindPrivateKey:
			if body := keyBody(text[i+end:]); body > 0 {
				return Match{p.kind, i, i + end + body}, true
			}
		case examplesToo,
			p.kind == kindURLPassword && realPassword(secret, rest[at[4]:at[5]]),
			p.random && looksRandom(secret):
			return Match{p.kind, i + start, i + end}, true
		}
	}
	return Match{}, false
}

func hasAnyPrefix(text string, starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(text, start) })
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
		if c := text[i]; !isAlphanumeric(c) && c != '+' && c != '/' && c != '=' {
			run = 0
		} else if run++; run >= minLineLength {
			end = i + 1
		}
	}
	return end
}

func isPlaceholder(secret string) bool {
	lower := strings.ToLower(secret)
	return slices.ContainsFunc(placeholderWords, func(word string) bool { return strings.Contains(lower, word) })
}

func looksRandom(secret string) bool {
	var seen [256]bool
	distinct := 0
	for i := range len(secret) {
		if !seen[secret[i]] {
			seen[secret[i]], distinct = true, distinct+1
		}
	}
	return distinct >= 10 && !isPlaceholder(secret) && !hasAnyPrefix(secret, publishedExamples)
}

// realPassword passes over variables, placeholders and services on this machine or its container network.
func realPassword(password, host string) bool {
	local := !strings.Contains(host, ".") || strings.HasPrefix(host, "127.") || host == "0.0.0.0" ||
		strings.HasSuffix(host, ".localhost") || host == "host.docker.internal"
	template := strings.ContainsAny(password[:1], "$%{[*.") || strings.Contains(password, "${") || strings.Contains(password, "#{")
	shouted := strings.Trim(password, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_-") == ""
	return !local && !template && !shouted && !isPlaceholder(password) && !slices.Contains(placeholderPasswords, strings.ToLower(password))
}
