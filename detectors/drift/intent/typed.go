package intent

import (
	"slices"
	"strings"
	"unicode"

	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// maxReadLength is how much of a prompt or a brief is searched.
const maxReadLength = 16 << 10

// wrapperTags enclose what an editor or a front end adds to a prompt.
var wrapperTags = []string{
	"ide_opened_file", "ide_selection", "ide_diagnostics", "system_instruction", "system-instruction", "system-reminder",
	"environment_context", "attachments", "attachment", "command-message",
}

var (
	placeholder = phrase.Lazy(`(?i)\[(image|pasted text|pasted content|attachment|file)( #?\d+|:)[^\]\n]*\]|\[image\]`)
	// reference is a file or a link with nothing said about it.
	reference   = phrase.Lazy(`^(@\S+|https?://\S+|'?(~|\.{1,2})?/(\\ |\S)+\.\w{1,5}'?)(\s+|$)`)
	command     = phrase.Lazy(`^/[\w:.-]+(\s|$)`)
	commandTags = strings.NewReplacer("<command-name>", "", "</command-name>", "", "<command-args>", "", "</command-args>", "")
)

// ownWords returns what the person typed in a prompt. A slash command comes back as it was typed.
func ownWords(prompt string) string {
	prompt = textutil.Decode(prompt)
	for _, tag := range wrapperTags {
		prompt = withoutElements(prompt, tag)
	}
	prompt = strings.TrimSpace(prompt)
	if strings.HasPrefix(prompt, "<command-name>") {
		return strings.Join(strings.Fields(commandTags.Replace(prompt)), " ")
	}
	if strings.Contains(prompt, "[") {
		prompt = strings.TrimSpace(placeholder().ReplaceAllString(prompt, ""))
	}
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

func head(text string) string { return textutil.Head(text, maxReadLength) }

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
