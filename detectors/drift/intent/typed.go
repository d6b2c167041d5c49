package intent

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"guardrails/internal/text/textutil"
)

// maxReadLength is how much of a prompt or a brief is searched.
const maxReadLength = 16 << 10

// pattern compiles on first use, so that the one-shot run does not pay for it.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// wrapperTags enclose what an editor or a front end adds to a prompt.
var wrapperTags = []string{
	"ide_opened_file", "ide_selection", "ide_diagnostics", "system_instruction", "system-instruction", "system-reminder",
	"environment_context", "attachments", "attachment", "command-message",
}

var (
	placeholder = pattern(`(?i)\[(image|pasted text|pasted content|attachment|file)( #?\d+|:)[^\]\n]*\]|\[image\]`)
	// reference is a file or a link with nothing said about it.
	reference   = pattern(`^(@\S+|https?://\S+|'?(~|\.{1,2})?/(\\ |\S)+\.\w{1,5}'?)(\s+|$)`)
	command     = pattern(`^/[\w:.-]+(\s|$)`)
	sentenceEnd = pattern(`[.!?;]+\s+|[。！？]`)
	commandTags = strings.NewReplacer("<command-name>", "", "</command-name>", "", "<command-args>", "", "</command-args>", "")
)

// typed returns the person's own words in a prompt. A slash command comes back as it was typed.
func typed(prompt string) string {
	prompt = textutil.Decode(prompt)
	for _, tag := range wrapperTags {
		prompt = withoutElements(prompt, tag)
	}
	prompt = strings.TrimSpace(head(prompt))
	if strings.HasPrefix(prompt, "<command-name>") {
		return strings.Join(strings.Fields(commandTags.Replace(prompt)), " ")
	}
	prompt = strings.TrimSpace(placeholder().ReplaceAllString(prompt, ""))
	for rest := prompt; rest != ""; {
		found := reference().FindString(rest)
		if found == "" {
			return prompt
		}
		rest = rest[len(found):]
	}
	return ""
}

func withoutElements(text, tag string) string {
	var kept strings.Builder
	for {
		before, inside, opened := strings.Cut(text, "<"+tag+">")
		_, after, closed := strings.Cut(inside, "</"+tag+">")
		if !opened || !closed {
			return kept.String() + text
		}
		kept.WriteString(before)
		text = after
	}
}

func head(text string) string { return text[:min(len(text), maxReadLength)] }

// sentencesOf splits text at line ends and full stops. Code blocks and quoted lines are left out.
func sentencesOf(text string) []string {
	var sentences []string
	add := func(sentence string) {
		if sentence = strings.TrimSpace(sentence); strings.ContainsFunc(sentence, unicode.IsLetter) {
			sentences = append(sentences, sentence)
		}
	}
	inCode := false
	for _, line := range unwrapped(text) {
		if strings.HasPrefix(line, "```") && strings.Count(line, "```") == 1 {
			inCode = !inCode
			continue
		}
		if inCode || strings.HasPrefix(line, ">") {
			continue
		}
		start := 0
		for _, end := range sentenceEnd().FindAllStringIndex(line, -1) {
			add(line[start:end[1]])
			start = end[1]
		}
		add(line[start:])
	}
	return sentences
}

// joiningWords end no sentence.
var joiningWords = textutil.Set("a an the of to in under and or with from")

// unwrapped returns a text's lines, joining those that were broken in the middle of a sentence.
func unwrapped(text string) []string {
	const minWrappedLength = 60
	var lines []string
	var continues, isUnfinished bool
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && (isUnfinished || continues && unicode.IsLower(rune(line[0]))) {
			lines[len(lines)-1] += " " + line
		} else {
			lines = append(lines, line)
		}
		continues = len(line) >= minWrappedLength
		isUnfinished = continues && joiningWords[line[strings.LastIndexByte(line, ' ')+1:]]
	}
	return lines
}

// lower also straightens apostrophes.
func lower(text string) string { return strings.ReplaceAll(strings.ToLower(text), "’", "'") }

// Words splits text into words in lower case.
func Words(text string) []string {
	return strings.FieldsFunc(lower(text), func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '\''
	})
}

func hasAny(words []string, set map[string]bool) bool {
	return slices.ContainsFunc(words, func(word string) bool { return set[word] })
}

// commonWords say nothing of what a sentence is about.
var commonWords = textutil.Set(`a an the any all to of in on at for from with without under and or but is are be it it's its this that
	now please you i we can may do not don't dont never always only must should ok okay fine feel free go ahead file files folder directory
	modify modifying change changing edit editing touch touching use using add adding make run`)
