package secrets

import (
	"slices"
	"sort"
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

// passwordSpan is a password at text[Start:End].
type passwordSpan struct{ Start, End int }

// findPasswords returns the passwords in the commands that a text holds, in order. The text may be prose, code or a command that
// was cut short, none of which a shell's parser takes, so it is only split into words.
func findPasswords(text string) []passwordSpan {
	spans := passwordsAt(text, 0, maxQuoteDepth)
	sort.Slice(spans, func(i, j int) bool { return spans[i].Start < spans[j].Start })
	return spans
}

func passwordsAt(text string, base, depth int) []passwordSpan {
	var spans, bounds []passwordSpan
	var words []string
	for i := 0; i < len(text); i++ {
		bounds, i = splitCommand(bounds[:0], text, i)
		words = slices.Grow(words[:0], len(bounds))
		for _, word := range bounds {
			words = append(words, text[word.Start:word.End])
		}
		for _, at := range locatePasswords(words) {
			word := bounds[at.word]
			start := word.End - len(strings.TrimLeft(text[word.Start+at.offset:word.End], `"'`))
			isVariable := strings.HasPrefix(text[start:], "$") && text[start-1] != '\''
			if start < word.End && !isVariable {
				spans = append(spans, passwordSpan{base + start, base + word.End})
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
				spans = append(spans, passwordsAt(word[quote+1:], base+bounds[n].Start+quote+1, depth-1)...)
			}
		}
	}
	return spans
}

// splitCommand appends the words of one command without their quotes, and returns where it ends.
func splitCommand(words []passwordSpan, text string, i int) (grown []passwordSpan, end int) {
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
			words = append(words, passwordSpan{start, i + len(strings.TrimRightFunc(raw, isWrapping))})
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
