package wording

import (
	"slices"
	"strings"
	"sync"
)

// clauseBefore is the part of a sentence that leads up to a position, back to the last break.
func clauseBefore(sentence string, at int) string {
	clause := sentence[:at]
	for _, mark := range []string{",", ";", ":", "(", "—", " - ", " but ", " because ", " and i ", " and it ", " and now ",
		" and all ", " and the tests "} {
		if cut := strings.LastIndex(sentence[:min(at+len(mark), len(sentence))], mark); cut >= 0 && cut < at && at-cut <= len(clause) {
			clause = strings.TrimLeft(sentence[cut:at], ",;:(—- ")
		}
	}
	return clause
}

var sentenceBreaks = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("*", "", "`", "", "’", "'", ". ", ".\n", "! ", "!\n", "? ", "?\n", "./... ", "./... ")
})

func sentences(text string) []string {
	var all []string
	for line := range strings.Lines(sentenceBreaks().Replace(text)) {
		if words := strings.Fields(line); len(words) > 0 {
			all = append(all, strings.Join(words, " "))
		}
	}
	return all
}

func lastSentences(message string) []string {
	const maxLength = 32 << 10
	return sentences(message[max(len(message)-maxLength, 0):])
}

// anySentence gives each sentence in lower case.
func anySentence(message string, fits func(string) bool) bool {
	return slices.ContainsFunc(lastSentences(message), func(sentence string) bool { return fits(strings.ToLower(sentence)) })
}
