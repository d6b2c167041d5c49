package changes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestCountLines(t *testing.T) {
	for texts, want := range map[[2]string][]int{
		{"", "a\nb"}:                 {2, 0},
		{"a\nb\n", ""}:               {0, 2},
		{"a\nb\nc\n", "a\nB\nc\n\n"}: {2, 1},
		{"a\r\n", "a\r\nb\r\n"}:      {1, 0},
	} {
		if added, removed := countLines(texts[0], texts[1]); !slices.Equal([]int{added, removed}, want) {
			t.Errorf("%q: +%d -%d, want %v", texts, added, removed, want)
		}
	}
}

func TestManyScatteredEditsAreCountedLineByLine(t *testing.T) {
	var before, after strings.Builder
	for n := range 3000 {
		fmt.Fprintln(&before, "line", n)
		if n%10 == 5 {
			after.WriteString("new ")
		}
		fmt.Fprintln(&after, "line", n)
	}
	if added, removed := countLines(before.String(), after.String()); added != 300 || removed != 300 {
		t.Errorf("+%d -%d, want 300 of each", added, removed)
	}
}
