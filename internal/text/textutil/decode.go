package textutil

import (
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decoder reads UTF-8 or UTF-16 as a byte order mark says, and drops the mark. Without a mark it changes nothing.
func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode turns a file's bytes into text.
func Decode[Text string | []byte](content Text) Text {
	// The decoder has no errors: it writes U+FFFD for what is malformed.
	text, _, _ := transform.Bytes(decoder(), []byte(content))
	return Text(text)
}

// Decoding is Decode for a stream.
func Decoding(content io.Reader) io.Reader { return transform.NewReader(content, decoder()) }

// UnixLines ends each line with LF, for the formats in which CRLF and a lone CR end one too. A shell's is not among them.
func UnixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}
