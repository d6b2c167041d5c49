package secrets

import (
	"slices"
	"strings"
)

const (
	// maxQuoteLength bounds the search for a closing quote.
	maxQuoteLength = 4 << 10
	// maxQuoteDepth bounds commands in the quoted arguments of commands.
	maxQuoteDepth = 3
	// wrapping surrounds a word in a shell, in a list in code, or in JSON.
	wrapping = "\"'`[],\\ \r\n"
)

// span is a word at text[start:end].
type span struct{ start, end int }

// findPasswords returns the passwords in the commands that a text holds, in order. The text may be prose, code or a command that
// was cut short, none of which a shell's parser takes, so it is only split into words.
func findPasswords(text string) []Match { return merge(passwordsFrom(text, 0, maxQuoteDepth)) }

func passwordsFrom(text string, from, depth int) (matches []Match) {
	var bounds []span
	var words []string
	for i := from; i < len(text); i++ {
		bounds, i = splitCommand(bounds[:0], text, i)
		words = slices.Grow(words[:0], len(bounds))
		for _, word := range bounds {
			words = append(words, text[word.start:word.end])
		}
		for _, at := range locatePasswords(words) {
			word := bounds[at.word]
			start := word.end - len(strings.TrimLeft(text[word.start+at.offset:word.end], `"'`))
			isVariable := strings.HasPrefix(text[start:], "$") && text[start-1] != '\''
			if start < word.end && !isVariable {
				matches = append(matches, Match{Kind: kindUnknown, Start: start, End: word.end})
			}
			words[at.word] = ""
		}
		for n, word := range words {
			if depth > 0 && strings.ContainsFunc(word, isBlank) {
				// In name="a command", the command starts after the quote.
				quote := strings.IndexAny(word, `"'`)
				if quote < 0 || strings.ContainsFunc(word[:quote], isBlank) {
					quote = -1
				}
				matches = append(matches, passwordsFrom(text[:bounds[n].end], bounds[n].start+quote+1, depth-1)...)
			}
		}
	}
	return matches
}

// splitCommand appends the words of one command without their quotes, and returns where it ends.
func splitCommand(words []span, text string, i int) (grown []span, end int) {
	continued := false
	for ; i < len(text); i++ {
		if c := text[i]; c == ';' || c == '|' || c == '&' || c == '\n' && !continued {
			break
		} else if endsWord[c] {
			continue
		}
		end = wordEnd(text, i)
		raw := text[i:end]
		// A list in code goes on after a comma, and PowerShell after a backtick.
		continued = strings.HasSuffix(raw, ",") || raw == "`"
		if start := end - len(strings.TrimLeftFunc(raw, isWrapping)); start < end {
			words = append(words, span{start, i + len(strings.TrimRightFunc(raw, isWrapping))})
		}
		i = end - 1
	}
	return words, i
}

var endsWord = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ';': true, '|': true, '&': true, '(': true, ')': true}

func isBlank(c rune) bool { return c == ' ' || c == '\t' || c == '\n' }

func isWrapping(c rune) bool { return !isAlphanumeric(c) && strings.ContainsRune(wrapping, c) }

func wordEnd(text string, start int) int {
	i := start
	for ; i < len(text) && !endsWord[text[i]]; i++ {
		switch c := text[i]; {
		case c == '\\' && strings.HasPrefix(text[i+1:], "\r\n"):
			i += 2
		case c == '\\':
			i++
		case c == '"', c == '\'' && !isApostrophe(text, start, i):
			i += quotedLength(text[i:min(i+maxQuoteLength, len(text))])
		case c == ',' && i > start && (text[i-1] == '"' || text[i-1] == '\''):
			return i + 1
		}
	}
	return min(i, len(text))
}

// isApostrophe tells don't from -p'word'.
func isApostrophe(text string, start, i int) bool {
	return i > start && text[start] != '-' && text[i-1]|' ' >= 'a' && text[i-1]|' ' <= 'z'
}

// quotedLength is the position of the closing quote, or 0 if there is none.
func quotedLength(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return i
		} else if text[i] == '\\' && text[0] == '"' {
			i++
		}
	}
	return 0
}
