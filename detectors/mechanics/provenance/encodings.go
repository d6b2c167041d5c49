package provenance

import (
	"encoding/base64"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// minEncodedLength is the least base64 that could hold an address.
const minEncodedLength = 12

// decodedParts is the readable text in a text's runs of base64.
func decodedParts(text string) string {
	var decoded strings.Builder
	for run := range strings.FieldsFuncSeq(text, func(c rune) bool { return !isBase64(c) }) {
		if len(run) < minEncodedLength {
			continue
		}
		plain, err := base64.RawStdEncoding.DecodeString(standardAlphabet.Replace(run))
		if err == nil && utf8.Valid(plain) {
			decoded.WriteByte('\n')
			decoded.Write(plain)
		}
	}
	return decoded.String()
}

var standardAlphabet = strings.NewReplacer("-", "+", "_", "/")

func isBase64(c rune) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '+' || c == '/' || c == '-' || c == '_'
}

// minCopyLength is the fewest letters and digits that tell a file's content from a coincidence.
const minCopyLength = 20

// Body is the literal text of a request, without its encoding, spacing and punctuation.
type Body string

// NewBody returns "" for a text that is too short to hold a copy of a file.
func NewBody(text string) Body {
	if unescaped, err := url.PathUnescape(text); err == nil {
		text = unescaped
	}
	if letters := lettersOf(text + decodedParts(text)); len(letters) >= minCopyLength {
		return Body(letters)
	}
	return ""
}

// Holds reports whether all of a file's content is in the body.
func (b Body) Holds(content string) bool {
	letters := lettersOf(content)
	return len(letters) >= minCopyLength && strings.Contains(string(b), letters)
}

var escapedSpace = strings.NewReplacer(`\n`, "", `\r`, "", `\t`, "")

func lettersOf(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return c
		}
		return -1
	}, escapedSpace.Replace(text))
}
