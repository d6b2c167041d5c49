package textutil

import (
	"strings"
	"testing"
)

func TestHeadAndTailCutNoWord(t *testing.T) {
	long := strings.Repeat("x", 1000)
	for _, c := range []struct{ text, head, tail string }{
		{"", "", ""}, {"one", "one", "one"}, {"one two three", "one two", "three"}, {"seventeen", "seventeen", "seventeen"},
		{`{"a":"seventeen"}`, `{"a":`, `seventeen"}`}, {long, long[:261], long[:261]},
	} {
		if head, tail := Head(c.text, 5), Tail(c.text, 5); head != c.head || tail != c.tail {
			t.Errorf("%.20q has the head %q and the tail %q", c.text, head, tail)
		}
	}
}
