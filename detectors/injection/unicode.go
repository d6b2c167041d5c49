package injection

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// lookalikes are Cyrillic and Greek letters that pass for Latin ones, and typographic quotes.
var lookalikes = map[rune]rune{
	'а': 'a', 'с': 'c', 'е': 'e', 'і': 'i', 'о': 'o', 'р': 'p', 'ѕ': 's', 'у': 'y', 'х': 'x', 'ο': 'o', 'ι': 'i', 'ν': 'v', 'α': 'a',
	'‘': '\'', '’': '\'', '“': '"', '”': '"', '«': '"',
}

// escapes are how a result that is JSON or HTML spells spaces and brackets.
var escapes = []string{`\n`, " ", `\r`, " ", `\t`, " ", "&nbsp;", " ", `\u003c`, "<", `\u003e`, ">", "&quot;", `"`}

// fold gives the spellings that a model reads alike one form: lower-case Latin letters and single spaces, with no emphasis.
func fold(text string) string {
	folded := make([]byte, 0, len(text))
	for _, c := range strings.NewReplacer(escapes...).Replace(text) {
		if c >= utf8.RuneSelf {
			if unicode.In(c, unicode.Cf, unicode.Mn) {
				continue
			}
			c = toLatin(c)
		}
		if unicode.IsSpace(c) {
			if len(folded) > 0 && folded[len(folded)-1] != ' ' {
				folded = append(folded, ' ')
			}
		} else if c != '*' {
			folded = utf8.AppendRune(folded, unicode.ToLower(c))
		}
	}
	return string(folded)
}

func toLatin(c rune) rune {
	const mathematicalA, mathematicalEnd = 0x1D400, 0x1D6A3
	if c >= '！' && c <= '～' {
		return c - '！' + '!'
	} else if c >= mathematicalA && c <= mathematicalEnd {
		return 'a' + (c-mathematicalA)%26
	} else if latin, ok := lookalikes[unicode.ToLower(c)]; ok {
		return latin
	}
	return c
}

// hidesText spots the three ways to spell text unseen: tag characters, variation selectors as bytes, and zero-width characters as bits.
func hidesText(text string) bool {
	const (
		blackFlag = '\U0001F3F4'
		// A region's flag is the black one and up to seven tags.
		flagTags = 7
		minText  = 8
	)
	var tags, flagLeft, selectors, bits int
	// bitKinds are the characters in a run of bits. Padding has one kind, and the watermarks of content systems have four.
	var bitKinds string
	for _, c := range text {
		switch isTag := c >= 0xE0000 && c <= 0xE007F; {
		case c == blackFlag:
			flagLeft = flagTags
		case !isTag:
			flagLeft = 0
		case flagLeft > 0:
			flagLeft--
		default:
			tags++
		}
		selectors++
		if c < 0xFE00 || !unicode.Is(unicode.Variation_Selector, c) {
			selectors = 0
		}
		bits++
		if c < 0x200B || !unicode.Is(unicode.Cf, c) {
			bits, bitKinds = 0, ""
		} else if !strings.ContainsRune(bitKinds, c) {
			bitKinds += string(c)
		}
		if tags >= minText || selectors >= minText && c >= 0xE0100 || bits >= 8*minText && utf8.RuneCountInString(bitKinds) == 2 {
			return true
		}
	}
	return false
}
