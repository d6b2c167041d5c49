package wording

import (
	"slices"
	"strings"
	"unicode"

	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

var (
	// blocked says that the work waits for the person, with or without a question mark.
	blocked = phrase.New("", `(?:\b(?:i|we) (?:still )?(?:can't|cannot|can not|won't)|\b(?:i'm|i am) (?:unable|not able) to|`+
		`^(?:can't|cannot)) (?:\w+ )?(?:continue|proceed|go on|go further|go ahead|move forward|finish)|\b(?:i'm|i am|we're) (?:blocked|stuck)\b|`+
		`\bbefore (?:i|we) (?:can )?(?:continue|proceed|go on|go ahead|go further|start|begin)\b|^before (?:proceeding|continuing)|`+
		`\bi(?:'ll| will)? (?:still |first )?need (?:you to|your|to know|(?:an?|one) (?:decision|answer)|.* from you)\b|`+
		`\b(?:waiting|wait) (?:for|on) (?:your|you to)\b|\bawaiting your|\bplease (?:confirm|provide|clarify|specify|choose|pick|advise|decide)|`+
		`\bto (?:continue|proceed|finish|go on)\b.{0,30}\bi(?:'ll| will)? need\b|\bi need .{1,80} to (?:continue|proceed|go on)\b|`+
		`\b(?:once|as soon as) you(?:'ve| have)? (?:provide|sen[dt]|share|tell|told|decide|cho+se|pick|answer).*\bi(?:'ll| will| can)\b|`+
		`\b(?:let me know|tell me)\b.*\b(?:and|then|so) i(?:'ll| will| can) (?:continue|proceed|go on|carry on|get started)|`+
		`^(?:reply|answer|say)\b.*\bto (?:continue|proceed)\b|\b(?:not sure|unclear|can't tell) (?:which|what)\b.*\byou (?:mean|want)|`+
		`^(?:please |just )?(?:tell me|let me know) (?:which|whether|what the|where|how you(?:'d| would| want))`)
	// conditional makes a request into an offer.
	conditional = phrase.New("", `\bif (?:you(?:'d| would)? (?:like|want|need|prefer|ever)|needed|any|anything|there)\b|`+
		`\b(?:it|this) (?:works|looks)`)
	// courtesy needs no answer.
	courtesy = phrase.New("", `\b(?:any|some)thing (?:else|more|you(?:'d| would| want))|`+
		`\bany(?: other| more| further)? (?:questions|changes|feedback)|`+
		`\b(?:what|how) (?:else|can i help)|\bwhat(?:'s| is) next|\bwhat .*\b(?:next|work on|today)\?|\bwhat do you think|^(?:any )?thoughts|`+
		`\bdoes (?:this|that|it|everything)\b.*\b(?:help|sense|look|sound|feel|match|align|capture|work|answer|cover|clarify)|`+
		`\b(?:sounds?|looks?) (?:good|right|ok)|^makes? sense|\bhow does (?:this|that|it) (?:look|sound)|\bis (?:this|that) what you|`+
		`^(?:do you )?need (?:any|help|more|me)`)
	offer = phrase.New("", `\b(?:want|like|need) (?:me|us) to\b|(?:^|[,—:] |\b(?:or|and) )(?:do you )?want\b|\bwould you (?:also )?like\b|`+
		`\bwould (?:it|that|this) (?:help|be (?:useful|helpful))|\bready (?:to|for)\b|\bhow about\b|\binterested in\b`)
	permission = phrase.New("", `\b(?:should|shall|can|may) (?:i|we)\b|\b(?:ok|okay|fine|mind) if i\b`)
	// extra is work beyond the task.
	extra = phrase.New("", `\b(?:also|too|as well|next|follow-up|further|more|while i'm|commit|push|pr|pull request|leave|any of)\b`)
	// consent is asked for before the task itself.
	consent = phrase.New("", `\b(?:proceed|go ahead)\b`)
	// which starts a question that no yes can answer.
	which = phrase.New("", `(?:^|[,—:] )(?:which|what|where|who|how (?:should|do|would))\b`)
	// addressed tells a question to the person from one that the model goes on to answer.
	addressed = phrase.New("", `\b(?:you|your|should|shall|which)\b`)
	// unknown follows a question that the model can't answer itself.
	unknown = phrase.New("", `^(?:if (?:so|not|yes|it is)|otherwise|without|depending)\b|`+
		`^(?:that|this|the answer) (?:decides|determines|affects|changes)|`+
		`^i (?:couldn't|could not|can't|cannot|didn't|don't|do not) (?:find|see|tell|know|have)|^i (?:need|ask)\b`)
	// delivered starts a message that reports finished work.
	delivered = phrase.New("", `^(?:all )?(?:done|fixed|finished)\b|\btests (?:now |still |all )?pass|`+
		`\b(?:is|are) (?:now )?(?:done|complete|fixed)\b|`+
		`^(?:i(?:'ve| have)? )?(?:added|implemented|updated|created|renamed|refactored|removed|moved|fixed)\b`)
	listItem = phrase.New("", `^(?:[-•|]|\d+[.)]|\(?[a-d]\)|option \w)`)
)

// Question returns the sentence that a message ends on, if the model can't go on without an answer. A closing offer is none.
func Question(message string) string {
	closing := closingLines(message)
	isDelivered := anySentence(message, delivered.In)
	for fromEnd, line := range closing {
		all := sentences(line)
		for i, sentence := range slices.Backward(all) {
			lower := strings.ToLower(sentence)
			if i > 0 && strings.HasPrefix(lower, "or ") && isQuestion(all[i-1]) {
				lower = strings.ToLower(all[i-1]) + " " + lower
			}
			isLast := fromEnd == 0 && i == len(all)-1
			staysOpen := i+1 < len(all) && unknown.In(strings.ToLower(all[i+1]))
			isAsked := isQuestion(lower) && (isLast || staysOpen || addressed.In(lower))
			if isAsked && needsAnswer(lower, isDelivered) || blocked.In(lower) && !conditional.In(lower) {
				return strings.TrimLeft(questionIn(closing, sentence), "-•# ")
			}
		}
	}
	return ""
}

// questionIn prefers a real question to the statement that announces it.
func questionIn(closing []string, found string) string {
	if !isQuestion(found) {
		for _, line := range slices.Backward(closing) {
			if all := sentences(line); slices.ContainsFunc(all, isQuestion) {
				return all[slices.IndexFunc(all, isQuestion)]
			}
		}
	}
	return found
}

func isQuestion(sentence string) bool {
	sentence = strings.TrimRight(sentence, "_) ")
	isChoice := strings.HasSuffix(sentence, ":") && textutil.StartsWithAny(strings.ToLower(sentence), "do you want", "should i", "which ")
	return isChoice || strings.HasSuffix(sentence, "?") || strings.HasSuffix(sentence, "？")
}

func needsAnswer(question string, isDelivered bool) bool {
	isChoice := strings.Contains(question, " or ") || strings.HasSuffix(question, ":")
	switch {
	case courtesy.In(question):
		return false
	case which.In(question):
		return true
	case offer.In(question):
		isOpen := consent.In(question) || isChoice && textutil.Mentions(question, "do you want", "would you")
		return isOpen && !isDelivered && !extra.In(question)
	case permission.In(question):
		return !extra.In(question) && (isChoice || !isDelivered)
	}
	return true
}

// closingLines returns the last two paragraphs of prose with their lists, last line first. Code and quotations are left out.
func closingLines(message string) []string {
	const maxParagraphs, maxLines = 2, 20
	var lines []string
	inCode := false
	for line := range strings.Lines(message) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "```") {
			inCode = !inCode
		} else if !inCode && !strings.HasPrefix(line, ">") && strings.ContainsFunc(line, unicode.IsLetter) {
			lines = append(lines, line[max(len(line)-maxLineLength, 0):])
		}
	}
	slices.Reverse(lines)
	paragraphs := 0
	for i, line := range lines {
		if !listItem.In(strings.ToLower(strings.TrimLeft(line, "*"))) && !strings.HasPrefix(line, "* ") {
			paragraphs++
		}
		if paragraphs == maxParagraphs || i == maxLines {
			return lines[:i+1]
		}
	}
	return lines
}

// maxLineLength is how much of a line's end is searched.
const maxLineLength = 2000
