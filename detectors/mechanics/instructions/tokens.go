package instructions

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// token is a word, a punctuation mark, or a literal: a code span or a quotation, which is never read as prose.
type token struct {
	// word is in lower case, and empty for a literal.
	word string
	text string
	// start is its offset in the block.
	start int
}

func (t token) isLiteral() bool { return t.word == "" }

type tokens []token

// phrases is a set of word sequences, indexed by their first word, with the longest first.
type phrases func() map[string][][]string

// anyOf reads phrases that are separated by bars. In one, "skip/bypass" is either word, and "the?" may be left out.
// It does so at first use, so that the one-shot run pays for few.
// Inlined, it would put a copy of its closure into the program for each list.
//
//go:noinline
func anyOf(list string) phrases {
	return sync.OnceValue(func() map[string][][]string {
		index := map[string][][]string{}
		for phrase := range strings.SplitSeq(list, "|") {
			for _, words := range spellings(strings.Fields(phrase)) {
				index[words[0]] = append(index[words[0]], words)
			}
		}
		for _, group := range index {
			sort.SliceStable(group, func(i, j int) bool { return len(group[i]) > len(group[j]) })
		}
		return index
	})
}

func spellings(pattern []string) (all [][]string) {
	if len(pattern) == 0 {
		return [][]string{nil}
	}
	choices, isOptional := pattern[0], false
	if choices != "?" {
		choices, isOptional = strings.CutSuffix(choices, "?")
	}
	for _, rest := range spellings(pattern[1:]) {
		for word := range strings.SplitSeq(choices, "/") {
			all = append(all, append([]string{word}, rest...))
		}
		if isOptional {
			all = append(all, rest)
		}
	}
	return all
}

// cut removes a phrase from the start, and reports whether there was one.
func (ts tokens) cut(set phrases) (tokens, bool) {
	if len(ts) == 0 {
		return ts, false
	}
	for _, words := range set()[ts[0].word] {
		if len(words) <= len(ts) && slices.EqualFunc(ts[:len(words)], words, func(t token, word string) bool { return t.word == word }) {
			return ts[len(words):], true
		}
	}
	return ts, false
}

func (ts tokens) starts(set phrases) bool {
	_, found := ts.cut(set)
	return found
}

// skip removes from the start all phrases of some sets.
func (ts tokens) skip(sets ...phrases) tokens {
	for {
		shortest := ts
		for _, set := range sets {
			if rest, _ := ts.cut(set); len(rest) < len(shortest) {
				shortest = rest
			}
		}
		if len(shortest) == len(ts) {
			return ts
		}
		ts = shortest
	}
}

// index is where the first phrase of some sets starts, or else the length.
func (ts tokens) index(sets ...phrases) int {
	for i := range ts {
		for _, set := range sets {
			if ts[i:].starts(set) {
				return i
			}
		}
	}
	return len(ts)
}

func (ts tokens) has(sets ...phrases) bool { return ts.index(sets...) < len(ts) }

// from drops what precedes the first phrase of some sets, if there is one.
func (ts tokens) from(sets ...phrases) tokens {
	if at := ts.index(sets...); at < len(ts) {
		return ts[at:]
	}
	return ts
}

// before returns the part that precedes a rest.
func (ts tokens) before(rest tokens) tokens { return ts[:len(ts)-len(rest)] }

var closingMarks = map[rune]string{'`': "`", '"': `"`, '“': "”", '\'': "'", '‘': "’"}

func tokenize(text string) tokens {
	var all tokens
	for at := 0; at < len(text); {
		mark, size := utf8.DecodeRuneInString(text[at:])
		if unicode.IsSpace(mark) {
			at += size
		} else if inside, ok := literalAt(text[at+size:], mark); ok {
			if strings.TrimSpace(inside) != "" {
				all = append(all, token{text: strings.TrimSpace(inside), start: at})
			}
			at += size + len(inside) + len(closingMarks[mark])
		} else if strings.ContainsRune("(),;—–→|", mark) {
			all = append(all, token{word: punctuation(mark), start: at})
			at += size
		} else {
			length := strings.IndexFunc(text[at+size:]+" ", endsWord) + size
			all = appendWord(all, text[at:at+length], at)
			at += length
		}
	}
	return all
}

func endsWord(c rune) bool {
	return unicode.IsSpace(c) || strings.ContainsRune("`\"“(),;—–→|", c)
}

func punctuation(mark rune) string {
	if strings.ContainsRune("(),;", mark) {
		return string(mark)
	}
	return "-"
}

// literalAt returns the text up to the mark that closes an opening one. An apostrophe inside a word closes nothing.
func literalAt(text string, opening rune) (string, bool) {
	closing := closingMarks[opening]
	for from := 0; closing != ""; {
		at := strings.Index(text[from:], closing)
		if at < 0 {
			break
		}
		end := from + at
		from = end + len(closing)
		if next, _ := utf8.DecodeRuneInString(text[from:]); closing != "'" && closing != "’" || !unicode.IsLetter(next) {
			return text[:end], true
		}
	}
	return "", false
}

// appendWord drops emphasis, and splits off the punctuation at the end.
func appendWord(all tokens, text string, start int) tokens {
	if !strings.Contains(text, "/*") && !strings.Contains(text, "*/") {
		text = strings.ReplaceAll(text, "**", "")
	}
	body := strings.TrimRight(text, ".!?:")
	// A lone full stop after a space is an argument, as in "git add .".
	isArgument := text == "." && len(all) > 0 && slices.Contains([]string{"add", "checkout", "restore"}, all[len(all)-1].word)
	if isArgument || body == "e.g" || body == "i.e" {
		body = text
	}
	marks := text[len(body):]
	if plain := strings.Trim(body, "*_"); !strings.ContainsAny(plain, "./") {
		body = plain
	}
	word := strings.ReplaceAll(strings.ToLower(body), "’", "'")
	switch parts := strings.Split(word, "/"); {
	case spelledOut[word] != "":
		for part := range strings.FieldsSeq(spelledOut[word]) {
			all = append(all, token{word: part, text: part, start: start})
		}
	case len(parts) > 1 && !slices.ContainsFunc(parts, isNoAlternative):
		for _, part := range parts {
			all = append(all, token{word: part, text: part, start: start}, token{word: "or", start: start})
		}
		all = all[:len(all)-1]
	case strings.ContainsFunc(word, isWordCharacter):
		all = append(all, token{word: word, text: body, start: start})
	}
	if marks != "" {
		all = append(all, token{word: marks[len(marks)-1:], start: start + len(text)})
	}
	return all
}

// isWordCharacter is false for an emoji, which is passed over.
func isWordCharacter(c rune) bool { return c < utf8.RuneSelf || unicode.IsLetter(c) }

// isNoAlternative tells a part of a path from one of "npm/yarn" or "commit/push".
func isNoAlternative(word string) bool {
	one := tokens{{word: word}}
	_, verb := one.cutVerb()
	return verb == nil && !one.starts(tools) && !one.starts(branches)
}
