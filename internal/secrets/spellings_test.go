package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"strings"
	"testing"
)

const value = `q7/Zp+3 m&X"k9%41Wb>2é!`

func hide(m *Set, text string) string {
	var hidden string
	done := 0
	for _, match := range m.Find(text) {
		hidden += text[done:match.Start] + "#"
		done = match.End
	}
	return hidden + text[done:]
}

func TestSpellings(t *testing.T) {
	const plain = "q7/Zp+3mX&k9Wb2="
	m := newSet([]learned{{text: plain}, {text: "two words 4u"}})
	escaped, _ := json.Marshal(plain)
	for text, want := range map[string]string{
		"a" + plain + "b":                                 "a#b",
		"x\n" + plain + "\ny " + plain:                    "x\n#\ny #",
		"\x1b[1mq7/Z\x1b[m\x1b[Kp+3mX&k9Wb2=\x1b[0m":      "\x1b[1m#\x1b[0m",
		`"q7/\u001b[31mZp+3mX&k9Wb2="`:                    `"#"`,
		"q7/Zp+\r\n   3mX&k9Wb2=":                         "#",
		"?k=" + url.QueryEscape(plain) + "&n=%20":         "?k=#&n=%20",
		"%20%717%2fZp%2b3mX&k9Wb2%3d%0Az":                 "%20#%0Az",
		string(escaped):                                   `"#"`,
		hex.EncodeToString([]byte(plain)) + "0a":          "#0a",
		`q7\/Zp+3mX&k9Wb2=`:                               "#",
		"two+words+4u two%20words%204u":                   "# #",
		plain[:len(plain)-1] + " " + plain[1:] + "100%\\": plain[:len(plain)-1] + " " + plain[1:] + "100%\\",
	} {
		if got := hide(m, text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestBase64AtAnyAlignmentAndWrapped(t *testing.T) {
	m := newSet([]learned{{text: value}})
	for lead := range 70 {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			digits := encoding.EncodeToString([]byte(strings.Repeat("k", lead) + value + "\nPORT=3000\nHOST=localhost\nDEBUG=true\nLEVEL=information\n"))
			for _, text := range []string{digits, digits[:76] + "\n" + digits[76:], url.QueryEscape(digits)} {
				if found := m.Find(text); len(found) != 1 || found[0].End-found[0].Start < len(value)*4/3-1 {
					t.Errorf("%q gives %v", text, found)
				}
			}
		}
	}
}

func TestCutKeepsARememberedValueWhole(t *testing.T) {
	remembered.add([]learned{{text: value}})
	text := "0123" + value + " and more"
	for limit, want := range map[int]string{4: "0123", 8: "0123" + value, 1000: text} {
		if got := CutKeepingValues(text, limit); got != want {
			t.Errorf("at %d: %q", limit, got)
		}
	}
}

func FuzzMatcher(f *testing.F) {
	f.Add("a%4", `\u001b[`)
	m := newSet([]learned{{text: value}})
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := hide(m, before+value+after); strings.Contains(got, value) {
			t.Errorf("the value is left in %q", got)
		}
	})
}
