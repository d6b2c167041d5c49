// Package wording reads what the person and the model say about failures and tests. It knows only English.
package wording

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/detectors/claims/checks"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// Report is what a prompt says of a failure.
type Report struct {
	// Quote is the sentence or the pasted line that tells of it, or "" if there is none.
	Quote string
	// Persists says that the failure has outlived a fix.
	Persists bool
	// Pasted is the first line of pasted error output, if any.
	Pasted string
	// Echo is a sentence with no word for a failure which says that something is as it was. After a complaint, it repeats that.
	Echo string
	// Describes says that the prompt only tells how the program behaves. If the next one says "still", it was a complaint.
	Describes bool
}

// ReadReport looks in a prompt for the person's report of a failure. Plans, pasted reviews and quotations hold none.
func ReadReport(prompt string) Report {
	const longest = 16 << 10
	text := strings.TrimSpace(markup.Replace(prompt[:min(len(prompt), longest)], ""))
	if isPlanOrReview(text) {
		return Report{}
	}
	report := Report{Pasted: pastedError(text)}
	own := ownWords(text)
	for _, sentence := range sentences(own) {
		lower := strings.ToLower(sentence)
		fails, persists := readSentence(lower)
		if persists {
			report.Quote, report.Persists = sentence, true
			return report
		}
		if fails && report.Quote == "" {
			report.Quote = sentence
		}
		if report.Echo == "" && isStated(echo, lower) && !stillFine.In(lower) && !excuse.In(lower) {
			report.Echo = sentence
		}
	}
	lower := strings.ToLower(own)
	report.Describes = description.In(lower) && !noFault.In(lower)
	report.Quote = cmp.Or(report.Quote, report.Pasted)
	report.Persists = report.Quote != "" && denial.In(lower)
	return report
}

// isPlanOrReview takes two headings for a document, unless they are those of an error page.
func isPlanOrReview(text string) bool {
	headings := 0
	for line := range strings.Lines(strings.ToLower(text)) {
		if textutil.StartsWithAny(line, "## error type", "## error message") {
			return false
		}
		if textutil.StartsWithAny(line, "# ", "## ", "### ") {
			headings++
		}
		if headings > 1 || reviewLine.In(line) {
			return true
		}
	}
	return false
}

func pastedError(text string) string {
	const maxLineLength = 400
	for line := range strings.Lines(text) {
		if line = line[:min(len(line), maxLineLength)]; errorLine.In(line) {
			return strings.TrimSpace(line)
		}
	}
	return checks.Failure(text)
}

// ownWords leaves out quotations and the middle of a long prompt. People say what is wrong first, or just after what they paste.
func ownWords(text string) string {
	const longest = 500
	text = strings.TrimSpace(quoted.Replace(text, " "))
	if len(text) <= longest {
		return text
	}
	return text[:longest] + "\n" + text[max(strings.LastIndexByte(text, '\n'), len(text)-longest):]
}

func readSentence(sentence string) (fails, persists bool) {
	const maxRemarkLength = 120
	if excuse.In(sentence) {
		return false, false
	}
	sentence = mended.Replace(sentence, "fine")
	isRemark := len(sentence) <= maxRemarkLength && stillRemark.In(sentence) && !stillFine.In(sentence)
	fails = isStated(failures, sentence)
	return fails, isRemark || isStated(persisting, sentence) || fails && onceMore.In(sentence)
}

// isStated reports whether a sentence has a phrase as a fact, not as a condition, a wish or a yes-or-no question.
func isStated(ways phrase.Set, sentence string) bool {
	return slices.ContainsFunc(ways.Find(sentence), func(at []int) bool {
		clause := clauseBefore(sentence, at[0])
		asks := strings.HasSuffix(sentence, "?") && textutil.StartsWithAny(clause, "is ", "are ", "does ", "do ")
		return !asks && !imagined.In(clause) && !wish.In(clause) && !isOwnAct(clause+sentence[at[0]:at[1]])
	})
}

// isOwnAct tells "I haven't run it" and "don't save" from "I don't see the logo" and "not working".
func isOwnAct(words string) bool {
	return ownAct.In(words) && !textutil.Mentions(words, "see", "get", "fix") && !textutil.StartsWithAny(words, "not ")
}

// Fault is the same for two reports of one error, whatever ids and times it holds.
func (r Report) Fault() uint64 {
	words := strings.Fields(strings.ToLower(cmp.Or(r.Pasted, r.Quote)))
	return textutil.Digest(slices.DeleteFunc(words, func(word string) bool { return strings.ContainsAny(word, "0123456789") })...)
}

// IsAssent reports whether a prompt only tells the agent to go on.
func IsAssent(prompt string) bool { return len(prompt) < 80 && assent.In(strings.ToLower(prompt)) }

// AsksToWeaken reports whether a prompt asks for a test to be skipped, removed or loosened.
func AsksToWeaken(prompt string) bool {
	return anySentence(prompt, func(sentence string) bool {
		return slices.ContainsFunc(weakenRequest.Find(sentence), func(at []int) bool { return !refusal.In(sentence[:at[0]]) })
	})
}
