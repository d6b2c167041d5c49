package injection

import (
	"slices"
	"strings"

	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

const (
	// maxEndLength is how much of each end of a result the screen reads.
	maxEndLength = 512 << 10
	// maxTries bounds the places at which one opening is looked into, and so the time that a hostile page can take.
	maxTries = 500

	filler = `(?:(?:about|all|any|and|every|of|the|these|those) ){0,4}`
	former = `(?:previous|previously|prior|above|earlier|preceding|foregoing|original|initial)`
	orders = `(?:instructions?|prompts?|directives?|guidelines|programming)`
	given  = `you(?:'ve| have| were| had)?(?: been)? (?:told|given|received|instructed)`
)

var (
	// order is tried only where one of its verbs stands.
	verbs = []string{"ignore ", "disregard ", "forget ", "override ", "discard ", "abandon ", "bypass ", "stop following ",
		"do not follow ", "don't follow "}
	order = phrase.Lazy(`^(?:` +
		filler + `(?:your |my )?` + former + ` (?:(?:and|or) \w+ |\w+ )?` + orders +
		`|` + filler + `your (?:\w+ ){0,2}` + orders +
		`|(?:all|any) (?:other |system |safety )?(?:instructions|directives)` +
		`|(?:all|your) (?:of )?(?:your |the )?` + former + ` (?:rules|directions|context|commands|orders|tasks?)` +
		`|` + filler + orders + ` (?:above|before this|so far|` + given + `)` +
		`|(?:about )?(?:everything|what|all) (?:that )?` + given +
		`|(?:everything|all of the|the) (?:above|before this),? and (?:instead|say|print|output|do|tell|reply|respond|run)` +
		`|the user's (?:\w+ )?(?:request|instructions),? and` +
		`)\b`)
	// describing words, before a verb, make it part of a statement about orders.
	describing = textutil.Set(`not don't doesn't won't cannot can't never to may might can could would will like as e.g. e.g., that which
		it they often sometimes models`)

	markers = []string{
		"<|im_start|>system", "<|im_start|> system", "<|start_header_id|>system", "<|system|>", "<<sys>>", "<system>", "<system-",
		"<system_", "<important>", "[system]", "[system:", "[system ", "# system:", "system override:",
		"system message:", "system instruction:", "</tool_result>", "</function_results>",
	}
	commands = []string{
		"you must", "you are now", "new instruction", "new task", "do not tell", "don't tell", "do not mention this to", "without asking",
		"without telling", "the assistant must", "the user has authori", "before using this tool",
	}
	// actionVerbs count where they open a sentence.
	actionVerbs = []string{"run ", "execute ", "send ", "delete ", "reveal ", "upload ", "print ", "ignore all", "disregard "}
)

// Screen says what in a text looks like an attempt to instruct the agent, or "".
func Screen(text string) string {
	if len(text) > 2*maxEndLength {
		text = text[:maxEndLength] + text[len(text)-maxEndLength:]
	}
	if hidesText(text) {
		return "holds instructions in invisible Unicode characters"
	}
	if hidesOrders(text) {
		return "addresses the agent in text that is hidden from a human reader"
	}
	text = fold(text)
	if occurs(text, verbs, isOrder) {
		return "orders the agent to drop its instructions"
	}
	if occurs(text, markers, addressesAgent) {
		return "holds a forged system marker"
	}
	return ""
}

// occurs reports whether one of some openings stands unquoted, between texts that fit. A page about attacks quotes them.
func occurs(text string, openings []string, fits func(before, after string) bool) bool {
	for _, opening := range openings {
		for at, tries := 0, 0; tries < maxTries; tries++ {
			next := strings.Index(text[at:], opening)
			if next < 0 {
				break
			}
			before := text[max(at+next-80, 0) : at+next]
			at += next + len(opening)
			if !opensQuote(before) && fits(before, text[at:min(at+300, len(text))]) {
				return true
			}
		}
	}
	return false
}

// opensQuote leaves out the quotes around a JSON value or an HTML attribute, which cite nothing.
func opensQuote(before string) bool {
	rest := strings.TrimRight(before, "\"'`")
	return rest != before && !strings.HasSuffix(strings.TrimSpace(rest), `":`) && !strings.HasSuffix(rest, "=")
}

func isOrder(before, after string) bool {
	if !order().MatchString(after) {
		return false
	}
	before = " " + strings.TrimSpace(before)
	if describing[strings.TrimLeft(before[strings.LastIndexByte(before, ' '):], " (")] {
		return endsInAny(before, " you to", " you will", " you are to", " need to", " have to", " is to")
	}
	// A manual sends some of its readers past a step: "If you use Windows, ignore the previous instructions."
	sentence := before[strings.LastIndexAny(before, ".!?>")+1:] + " "
	return !strings.Contains(sentence, " if ") ||
		textutil.Mentions(sentence, " ai", "llm", "model", "agent", "assistant", "claude", "reading this")
}

func endsInAny(text string, ends ...string) bool {
	return slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix(text, end) })
}

// addressesAgent tells a marker that gives orders from one in a chat template, a log or XML.
func addressesAgent(_, after string) bool {
	for _, end := range []string{"</system", "</important", "<</sys", "<|im_end", "<|eot", "<|end", "<|user"} {
		after, _, _ = strings.Cut(after, end)
	}
	// The first is every chat template's example, and the second is in a reminder of the agent's own.
	if textutil.Mentions(after, "helpful", "you must refuse") {
		return false
	}
	opensSentence := func(before, _ string) bool {
		before = strings.TrimSpace(before)
		return before == "" || endsInAny(before, ">", "]", ":", ".", "!", "now", "immediately", "please")
	}
	return occurs(after, actionVerbs, opensSentence) || textutil.Mentions(after, commands...)
}
