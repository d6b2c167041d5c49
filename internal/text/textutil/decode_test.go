package textutil

import (
	"io"
	"strings"
	"testing"
)

func TestDecodeKnowsUTF16(t *testing.T) {
	for content, want := range map[string]string{
		"": "", "a": "a", "\uFEFF": "", "caf\xe9\r\n": "caf\xe9\r\n", "\uFEFFé": "é",
		"\xff\xfea\x00\xe9\x00": "aé", "\xfe\xff\x00a\x00\xe9": "aé", "\xff\xfea\x00b": "a\uFFFD",
		strings.Repeat("a\x00", 8): "aaaaaaaa", strings.Repeat("\x00a", 8): "aaaaaaaa", "a\x00b\x00": "a\x00b\x00",
	} {
		streamed, err := io.ReadAll(Decoding(strings.NewReader(content)))
		if got := Decode(content); got != want || string(streamed) != want || err != nil {
			t.Errorf("%q gives %q, and %q (%v) as a stream; want %q", content, got, streamed, err, want)
		}
	}
}
