// Package wording reads what the person and the model say about failures and tests. It knows only English.
package wording

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/detectors/claims/checks"
	"guardrails/internal/secrets"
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
	// OutOfReach says that the agent can't check for it: it shows on a screen or another machine, or the person forbids a run.
	OutOfReach bool
}

// ReadReport looks in a prompt for the person's report of a failure. Plans, pasted reviews and quotations hold none.
func ReadReport(prompt string) Report {
	const maxLength, maxRemarkLength = 16 << 10, 400
	text := strings.TrimSpace(markup.Replace(secrets.MaskKnown(textutil.Head(prompt, maxLength)), ""))
	if isPlanOrReview(text) {
		return Report{}
	}
	report := Report{Pasted: pastedError(text), OutOfReach: outOfReach.In(strings.ToLower(text))}
	own := ownWords(text)
	// In a long prompt a bare "still" counts only in the first and last lines, as what lies between is often pasted.
	firstLine, _, _ := strings.Cut(own, "\n")
	frame := strings.Join(sentences(firstLine+"\n"+own[strings.LastIndexByte(own, '\n')+1:]), "\n")
	if report.Pasted == "" && len(citation.Find(own)) > 1 {
		// It cites lines of code, as a review does.
		frame = ""
	}
	for _, sentence := range sentences(own) {
		fails, persists := readSentence(strings.ToLower(sentence), len(own) <= maxRemarkLength || strings.Contains(frame, sentence))
		if persists {
			report.Quote, report.Persists = sentence, true
			return report
		}
		if fails && report.Quote == "" {
			report.Quote = sentence
		}
	}
	report.Quote = cmp.Or(report.Quote, report.Pasted)
	report.Persists = report.Quote != "" && denial.In(strings.ToLower(own))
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
	const maxLength = 500
	text = strings.TrimSpace(quoted.Replace(text, " "))
	if len(text) <= maxLength {
		return text
	}
	return text[:maxLength] + "\n" + text[max(strings.LastIndexByte(text, '\n'), len(text)-maxLength):]
}

func readSentence(sentence string, isTyped bool) (fails, persists bool) {
	if excuse.In(sentence) {
		return false, false
	}
	sentence = mended.Replace(sentence, "fine")
	fails = isStated(failures, sentence)
	// These two tell what the person sees, though they read like a wish and a condition.
	sentence = strings.NewReplacer("i can still", "i still", "if i ", "when i ").Replace(sentence)
	bare := stillFine.Replace(sentence, "")
	isRemark := isTyped && isStated(stillRemark, bare) && !asksOrOrders.In(sentence)
	return fails, isRemark || isStated(persisting, stillWanted.Replace(sentence, "")) || fails && onceMore.In(bare)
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
