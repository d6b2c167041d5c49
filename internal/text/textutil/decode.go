package textutil

import (
	"bufio"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sniffed is how many bytes tell UTF-16 that has no byte order mark: eight ASCII characters, each with a zero byte.
const sniffed = 16

// decoder reads UTF-8 or UTF-16 as a byte order mark or the start of the text says, and drops the mark. It changes nothing else.
func decoder(start []byte) transform.Transformer {
	isLittle, isBig := len(start) == sniffed, len(start) == sniffed
	isASCII := func(c byte) bool { return c >= ' ' && c <= '~' || c == '\t' || c == '\r' || c == '\n' }
	for i := 0; i+1 < len(start); i += 2 {
		isLittle = isLittle && isASCII(start[i]) && start[i+1] == 0
		isBig = isBig && start[i] == 0 && isASCII(start[i+1])
	}
	if isLittle || isBig {
		return unicode.UTF16(unicode.Endianness(isLittle), unicode.IgnoreBOM).NewDecoder()
	}
	return unicode.BOMOverride(transform.Nop)
}

// Decode turns a file's bytes into text.
func Decode[Text string | []byte](content Text) Text {
	// The decoder has no errors: it writes U+FFFD for what is malformed.
	text, _, _ := transform.Bytes(decoder([]byte(content[:min(len(content), sniffed)])), []byte(content))
	return Text(text)
}

// Decoding is Decode for a stream.
func Decoding(content io.Reader) io.Reader {
	buffered := bufio.NewReader(content)
	start, _ := buffered.Peek(sniffed)
	return transform.NewReader(buffered, decoder(start))
}

// UnixLines ends each line with LF, for the formats in which CRLF and a lone CR end one too. A shell's is not among them.
func UnixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}
