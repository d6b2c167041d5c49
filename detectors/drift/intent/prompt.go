package intent

import (
	"slices"
	"strings"

	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// Kind is what a prompt does to the task.
type Kind int

// The kinds of prompt.
const (
	// Nothing is an attachment alone, or one of the agent's own commands.
	Nothing Kind = iota
	// Assent only says to go on.
	Assent
	// Aside is a question, a remark or a chore. The task stays.
	Aside
	// Correction refines the task.
	Correction
	// Request replaces it.
	Request
)

// The longest prompts of some kinds, in bytes.
const (
	maxCorrectionLength = 160
	maxAsideLength      = 600
)

var (
	assent = textutil.Set(`y yes yeah yep yup ok okay k sure fine good great nice cool perfect right correct agreed approved lgtm thanks
		thank you thx please pls continue proceed resume go on ahead do it that so keep going carry next retry try again sounds looks let's
		lets for done and now excellent awesome amazing brilliant alright work job well very much all me to with that's thats works makes
		sense indeed exactly absolutely of course where left off were was task the back get`)
	// amending words open a correction, and referring ones show that a short prompt leans on the last.
	amending = textutil.Set(`no nope nah still not don't dont actually wait also but instead and only just rather oops sorry hmm oh um yes
		yeah yep sure ok okay use keep without never skip`)
	referring = textutil.Set(`it that this those these them instead too also one both same again still not`)

	// ownCommands control the agent's program, and ask for no work.
	ownCommands = textutil.Set(`/add-dir /agents /clear /compact /config /context /cost /doctor /effort /exit /export /fast /help /hooks
		/ide /login /logout /mcp /memory /model /permissions /plan /plugin /quit /release-notes /rename /resume /rewind /status /statusline
		/tasks /theme /usage`)

	// changeVerbs ask for files to be changed, and otherVerbs for other work.
	changeVerbs = textutil.Set(`add address adjust apply build bump change clean convert correct create delete document drop edit extract
		fix implement improve install make merge migrate move optimize optimise patch port rebase refactor remove rename repair replace
		resolve revert rewrite simplify solve split update upgrade write`)
	otherVerbs = textutil.Set(`analyse analyze audit debug deploy diagnose figure find handle investigate look review set start switch test
		try use`)
	talkVerbs = textutil.Set(`tell show explain summarize summarise remind list print describe clarify recap confirm`)

	questionWords = textutil.Set(`what what's whats why how how's where where's when which who whose is isn't are aren't was were does
		doesn't did didn't has`)
	troubleWords = textutil.Set(`fail fails failed failing failure error errors broken breaks bug crash crashes wrong slow should need
		needs want would i'd doesn't isn't won't can't cannot not still missing`)

	filler = phrase.Lazy(`^((ok|okay|so|now|and|but|also|then|next|first|please|pls|just|hey|hi|claude|hmm+|oh|um|wait|sorry|actually|yes|` +
		`yeah|yep|no|great|good|cool|nice|thanks|` +
		`btw|by the way|quick question|question|q|\d+)( |$))+`)
	polite = phrase.Lazy(`^((can|could|would|will|shall) (you|we)( mind)?|let's|lets|let us|(i|we) (want|need|would like)( you)? to|` +
		`i'd like( you)? to|(i think )?(we|you) should|` +
		`why don't (you|we)|how about|is it possible to|help me)( please| also| just| now| first| quickly)* `)
	chore = phrase.Lazy(`^((commit|push|pull|stage|git (status|diff|log|push|commit)|(create|open|make) (a |the )?(pr|pull request)|` +
		`(re ?)?run (the |all )*(tests?|lint|linter|build))` +
		`( (it|this|that|these|them|the|your|all|changes|up|again|please|now|first|and|then|commit|push|pr|what|you|we|have|so|far))*( |$))+$`)
	// errand asks for an answer, or for finished work to be committed.
	errand = phrase.Lazy(`^(give me|let me know|see (which|what|if|whether)|(double )?check (if|whether|that|what|which)|` +
		`commit (the|this|these|both|all|everything|it|what)|push (the|this|these|it))\b`)
	// lateRequest is a request that does not open its sentence.
	lateRequest = phrase.Lazy(`\b((can|could) (you|we)( please| also)?|please|let's|we (should|need to)) (add|fix|implement|create|write|` +
		`remove|rename|refactor|update|change|make|move)\b`)
	remark = phrase.Lazy(`^(i|i'm|i'll|i've|it|it's|that|that's|fyi|note|brb|thank you|(so )?you know|` +
		`for (your information|context|the record)|heads up|hold on|hang on|one (sec|second|moment)|never mind)\b`)
	// progress marks a question about the agent's own work.
	progress = phrase.Lazy(`\b(you|your|so far|status|progress|left|remaining|done|going|how long)\b`)
)

// kindOf classifies the person's own words.
func kindOf(said string) Kind {
	if name := strings.TrimSpace(command().FindString(said)); name != "" {
		switch {
		case ownCommands[name]:
			return Nothing
		case name == said || name == "/btw":
			return Aside
		}
		return Request
	}
	words := Words(said)
	switch {
	case said == "":
		return Nothing
	case !slices.ContainsFunc(words, func(word string) bool { return !assent[word] }):
		return Assent
	case len(said) > maxAsideLength:
		return Request
	}
	strongest, reportsTrouble := Nothing, false
	for _, sentence := range instructions.Sentences(said) {
		kind := kindOfSentence(sentence)
		strongest = max(strongest, kind)
		reportsTrouble = reportsTrouble || kind == Nothing && hasAny(Words(sentence), troubleWords)
	}
	switch {
	case strongest == Aside && reportsTrouble:
		// "It crashes on Safari. Any idea why?" may be the next task or a part of this one, so both are kept.
		return Correction
	case strongest == Aside || strongest == Correction:
		return strongest
	case isCorrection(said, words):
		return Correction
	}
	return Request
}

// kindOfSentence is Nothing for a plain statement, which takes its kind from the sentences around it.
func kindOfSentence(sentence string) Kind {
	words := Words(sentence)
	rest, isPolite := opening(sentence)
	verb, _, _ := strings.Cut(rest, " ")
	switch {
	case rest == "":
		return Nothing
	case chore().MatchString(rest):
		return Aside
	case ordersChange(sentence):
		return Request
	case talkVerbs[verb] || errand().MatchString(rest):
		return Aside
	case isPolite || changeVerbs[verb] || otherVerbs[verb] || lateRequest().MatchString(strings.Join(words, " ")):
		return Request
	case instructions.ConstraintStart(sentence) >= 0:
		return Correction
	case isQuestion(sentence) || questionWords[verb] && verb != "when":
		return Aside
	case remark().MatchString(rest) && !hasAny(words, troubleWords):
		return Aside
	}
	return Nothing
}

// opening returns a sentence's words from its verb on, and whether words such as "can you" came before.
func opening(sentence string) (rest string, isPolite bool) {
	plain := filler().ReplaceAllString(strings.Join(Words(sentence), " "), "")
	rest = polite().ReplaceAllString(plain, "")
	return rest, rest != plain
}

var clauseStart = phrase.Lazy(`[,:]\s|\s(-|–|—|and|then)\s`)

// ordersChange reports whether a later clause gives an order, as in "the build is red, fix it".
func ordersChange(sentence string) bool {
	_, opensPolitely := opening(sentence)
	return slices.ContainsFunc(clauseStart().Split(sentence, -1)[1:], func(clause string) bool {
		rest, isPolite := opening(clause)
		verb, _, _ := strings.Cut(rest, " ")
		return changeVerbs[verb] && (isPolite || opensPolitely || !isQuestion(sentence))
	})
}

func isQuestion(sentence string) bool {
	end := strings.TrimRight(sentence, "!.")
	return strings.HasSuffix(end, "?") || strings.HasSuffix(end, "？")
}

// isCorrection tells a prompt that leans on the last one from a new request.
func isCorrection(said string, words []string) bool {
	// Bytes are counted too, as a language without spaces has few words in a long prompt.
	if len(said) > maxCorrectionLength {
		return false
	}
	isTiny := len(words) <= 2 && len(said) <= 20
	amends := amending[words[0]] && !slices.Contains(words, "now")
	return isTiny || amends || len(words) <= 8 && hasAny(words, referring)
}

var lookOrder = phrase.Lazy(`^(investigate|(take a |have a )?look into|find out|figure out (why|what|where|whether|if)|diagnose|explain|` +
	`analy[sz]e|audit|review|check (why|whether))\b`)

// asksOnlyToLook reports whether a prompt asks for something to be looked into, and for no change.
func asksOnlyToLook(said string) bool {
	if len(said) > maxAsideLength || hasAny(Words(said), changeVerbs) {
		return false
	}
	return slices.ContainsFunc(instructions.Sentences(said), func(sentence string) bool {
		rest, _ := opening(sentence)
		return lookOrder().MatchString(rest)
	})
}
