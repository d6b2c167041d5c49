package lang

import (
	"strings"
	"testing"
)

// callLines maps the name of each function that a tree calls to the call's line.
func callLines(node *Node, lines map[string]int) map[string]int {
	if node.Kind == Call {
		lines[node.Parts[0].Text] = node.Line
	}
	for _, part := range node.Parts {
		callLines(part, lines)
	}
	return lines
}

func TestReadingGoesOnPastAwkwardText(t *testing.T) {
	for language, starts := range map[Language][]string{
		Python:     {"s = '''it's (\nno()'''", "x = f'{n:#x} {{'\n", "x = r'\\'' \\\n + y", "x = 'unclosed\n)", "x = [a // 2,\n b]  # no()"},
		JavaScript: {"x = `${`(`}\nno()`", "x = /[/'(]/g\n", "x = a / b /* no()\n*/", "type A<T> = {\n a: T }", "x = <p>{a}</p>\n"},
	} {
		for _, start := range starts {
			tree := Parse(language, start+"\nlast()")
			if lines := callLines(tree, map[string]int{}); lines["last"] != 3 || lines["no"] != 0 {
				t.Errorf("%q: got the calls %v, want only last, on line 3", start, lines)
			}
		}
	}
}

func panicOf(language Language, text string) (cause any) {
	defer func() { cause = recover() }()
	Parse(language, text)
	return nil
}

func TestDeepNestingIsRefused(t *testing.T) {
	for language, pieces := range map[Language][]string{
		Python:     {"(", "not ", "lambda: ", "if a: ", "a if b else "},
		JavaScript: {"[", "!", "a => ", "if (a) ", "`${", "a = "},
	} {
		for _, piece := range pieces {
			if err := panicOf(language, strings.Repeat(piece, 2*MaxDepth)); err != TooDeep {
				t.Errorf("%q: got %v", piece, err)
			}
		}
	}
}
