package instructions

import (
	"strings"
	"unicode"

	"guardrails/internal/text/textutil"
)

// block is a heading, a list item, a line of prose with the lines that it wraps into, or one line of a code block.
type block struct {
	text string
	line int
	// heading is that of its section, and lead the line with a colon that introduces it, if any.
	heading, lead          string
	isItem, isCode, isHead bool
	// isPasted says that a prompt introduces it as somebody else's text.
	isPasted bool
}

// sentence is a part of a block.
type sentence struct {
	text       string
	line       int
	tokens     tokens
	isQuestion bool
	// earlier and later are the block's other tokens.
	earlier, later tokens
}

// maxBlockLength keeps the work on a line of minified data small.
const maxBlockLength = 4000

// blocksOf splits a prompt or a Markdown file. Quoted lines and comments are left out, but for a file's callouts.
func blocksOf(text string, isFile bool) []block {
	var all []block
	var heading, fence string
	var leads leadStack
	var inComment, inCallout, mayContinue bool
	for i, raw := range linesOf(text, isFile) {
		raw = strings.Map(withoutControl, textutil.WithoutColours(raw[:min(len(raw), maxBlockLength)]))
		line := strings.TrimSpace(raw)
		if quoted, isQuote := strings.CutPrefix(line, ">"); isQuote && fence == "" {
			line = strings.TrimSpace(quoted)
			if inCallout = inCallout || isFile && textutil.StartsWithAny(line, calloutMarks...); !inCallout {
				line = ""
			}
		} else {
			inCallout = false
		}
		continues := mayContinue
		mayContinue = false
		switch {
		case fence != "" && strings.HasPrefix(line, fence):
			fence = ""
		case fence != "":
			all = append(all, block{text: raw, line: i + 1, heading: heading, lead: leads.top(), isCode: true})
		case inComment || strings.HasPrefix(line, "<!--"):
			inComment = !strings.Contains(line, "-->")
		case textutil.StartsWithAny(line, "```", "~~~") && strings.Count(line, line[:3]) == 1:
			fence = line[:len(line)-len(strings.TrimLeft(line, line[:1]))]
		case line == "":
		case strings.HasPrefix(strings.TrimLeft(line, "#"), " "):
			heading, leads = strings.TrimLeft(line, "# "), nil
			all = append(all, block{text: heading, line: i + 1, isHead: true})
		default:
			body, isItem := cutBullet(line)
			if last := len(all) - 1; continues && !isItem && wraps(all[last].text, line) {
				all[last].text += "\n" + line
			} else {
				leads.enter(len(raw)-len(strings.TrimLeft(raw, " \t")), isItem)
				all = append(all, block{text: body, line: i + 1, heading: heading, lead: leads.parent(), isItem: isItem})
			}
			leads[len(leads)-1].text = all[len(all)-1].text
			mayContinue = len(all[len(all)-1].text) < maxBlockLength
		}
	}
	return all
}

// linesOf also breaks a prompt's overlong lines at their full stops, so that none of their sentences is cut off.
func linesOf(text string, isFile bool) []string {
	var all []string
	for line := range strings.SplitSeq(textutil.UnixLines(text), "\n") {
		if !isFile && len(line) > maxBlockLength && line[0] != '>' {
			all = append(all, strings.SplitAfter(line, ". ")...)
		} else {
			all = append(all, line)
		}
	}
	return all
}

// withoutControl makes a space of a control character, and drops one of no width.
func withoutControl(c rune) rune {
	if unicode.IsControl(c) && c != '\t' {
		return ' '
	} else if c > unicode.MaxASCII && unicode.Is(unicode.Cf, c) {
		return -1
	}
	return c
}

// leadStack has the latest line of prose, and the open list items below it.
type leadStack []lead

type lead struct {
	text  string
	depth int
}

func (s *leadStack) enter(indent int, isItem bool) {
	depth := -1
	if isItem {
		depth = indent
	}
	for len(*s) > 0 && (*s)[len(*s)-1].depth >= depth {
		*s = (*s)[:len(*s)-1]
	}
	*s = append(*s, lead{depth: depth})
}

func (s leadStack) parent() string { return s[:len(s)-1].top() }

// top is the innermost line, if it ends in a colon or is all in bold.
func (s leadStack) top() string {
	if len(s) == 0 {
		return ""
	}
	text := s[len(s)-1].text
	isBold := strings.HasPrefix(text, "**") && strings.HasSuffix(text, "**") && strings.Count(text, "**") == 2
	if isBold || strings.HasSuffix(strings.TrimRight(text, "*_ "), ":") {
		return text
	}
	return ""
}

func cutBullet(line string) (string, bool) {
	marker, rest, _ := strings.Cut(line, " ")
	isNumber := textutil.IsNumber(strings.TrimRight(marker, ".)")) && !textutil.IsNumber(marker)
	if isNumber || marker == "-" || marker == "*" || marker == "+" || marker == "•" {
		return strings.TrimPrefix(strings.TrimSpace(rest), "[ ] "), true
	}
	return line, textutil.StartsWithAny(line, "|", "✅") || textutil.StartsWithAny(line, crosses...)
}

// joiningWords end no sentence.
var joiningWords = textutil.Set("a an the of to in under and or with from not never unless without")

// wraps reports whether a line goes on with a sentence that was broken in the middle.
func wraps(before, line string) bool {
	const minWrappedLength = 60
	before = before[strings.LastIndexByte(before, '\n')+1:]
	if len(before) < minWrappedLength {
		return false
	}
	isOpen := !strings.ContainsAny(before[len(before)-1:], ".!?:")
	return unicode.IsLower(rune(line[0])) || isOpen && line[0] == '`' || joiningWords[before[strings.LastIndexByte(before, ' ')+1:]]
}

func (b *block) sentences() []sentence {
	all := tokenize(b.text)
	var found []sentence
	for from := 0; from < len(all); {
		end := from + all[from:].index(sentenceEnds)
		start, stop := all[from].start, len(b.text)
		if from == 0 {
			start = 0
		}
		if end+1 < len(all) {
			stop = all[end+1].start
		}
		if end > from {
			found = append(found, sentence{
				text: strings.Join(strings.Fields(b.text[start:max(start, stop)]), " "), line: b.line + strings.Count(b.text[:start], "\n"),
				tokens: all[from:end], earlier: all[:from], later: all[end:], isQuestion: end < len(all) && all[end].word == "?",
			})
		}
		from = end + 1
	}
	return found
}

// Sentences splits a prompt at line ends and full stops. Code blocks and quoted lines are left out.
func Sentences(text string) []string {
	var texts []string
	for _, b := range blocksOf(text, false) {
		if b.isCode {
			continue
		}
		for _, s := range b.sentences() {
			texts = append(texts, s.text)
		}
	}
	return texts
}
