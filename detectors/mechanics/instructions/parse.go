package instructions

import (
	"slices"
	"strings"

	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// reading is what one sentence says.
type reading struct {
	sentence
	block  *block
	isFile bool
	// isListed says that its opener is the heading or the lead of its list.
	isListed bool
	bans     []*pb.Ban
	// forbidden are the clauses that forbid something, understood or not, and others are the rest.
	forbidden, others []tokens
}

// read parses the sentences of a block of prose.
func read(b *block, isFile bool) []*reading {
	var all []*reading
	for i, s := range b.sentences() {
		r := &reading{sentence: s, block: b, isFile: isFile}
		if opener := listOpener(b); i == 0 && opener != nil && !s.tokens.has(negations) {
			r.tokens, r.isListed = slices.Concat(opener, s.tokens), true
		}
		if at := r.tokens.index(labelEnds); at > 0 && at+1 < len(r.tokens) && len(r.tokens[at+1:].skip(verdicts)) == 0 {
			r.tokens = slices.Concat(tokens{{word: "never"}}, r.tokens[:at])
		}
		r.parse()
		if r.isConditional() {
			r.bans = nil
		}
		// What is stored or shown of a ban must hold no secret.
		r.bans = slices.DeleteFunc(r.bans, func(ban *pb.Ban) bool { return secrets.Mask(Describe(ban)) != Describe(ban) })
		all = append(all, r)
	}
	return all
}

// listOpener returns the start of a ban that a list's items complete, as "Never run:" is.
func listOpener(b *block) tokens {
	never := tokens{{word: "never"}}
	if textutil.StartsWithAny(b.text, crosses...) {
		return never
	} else if !b.isItem && !b.isCode || textutil.StartsWithAny(b.text, "✅", "|") {
		return nil
	}
	lead := tokenize(b.lead)
	if b.lead == "" && !b.isCode {
		lead = tokenize(b.heading)
	}
	lead = withoutAside(lead)
	at := lead.index(banHeadings)
	// "Do and don't" has both kinds of item.
	if at == len(lead) || lead[:at].has(separators, situations) {
		return nil
	}
	rest, _ := lead[at:].cut(banHeadings)
	rest = rest.skip(headingFillers, byHand)
	afterVerb, _ := rest.cutVerb()
	if tail := afterVerb.skip(headingFillers, byHand, harmless, generated); len(tail) > 0 && !isConsent(tail) {
		return nil
	}
	return slices.Concat(never, rest.before(afterVerb))
}

// withoutAside drops what follows an opening bracket, unless that is the ban.
func withoutAside(ts tokens) tokens {
	at := slices.IndexFunc(ts, func(t token) bool { return t.word == "(" })
	if at >= 0 && ts[:at].has(banHeadings) {
		return ts[:at]
	}
	return slices.DeleteFunc(slices.Clone(ts), func(t token) bool { return t.word == "(" || t.word == ")" })
}

// isConditional reports whether the text around a sentence limits it, or makes it somebody else's.
func (r *reading) isConditional() bool {
	if len(r.bans) == 0 {
		return false
	}
	lead := tokenize(r.block.lead)
	if r.isFile {
		return isSituation(lead) || isSituation(tokenize(r.block.heading)) || r.later.has(exceptions)
	}
	return isSituation(lead) || r.block.isPasted || r.isQuestion && !r.tokens.starts(fillers) && !r.tokens.has(clauseEnds, commas)
}

func isSituation(ts tokens) bool { return ts.skip(fillers).starts(situations) && !ts.has(anyWork) }

func isReport(ts tokens) bool { return ts.has(reports) && !ts.has(selfReports) }

func (r *reading) parse() {
	for rest := r.tokens; len(rest) > 0; {
		if rest = rest.skip(clauseEnds, separators); len(rest) == 0 {
			return
		}
		if after, ok := r.parseBan(rest); ok {
			rest = after
			continue
		}
		end := r.clauseLength(rest)
		if after, ok := r.parseFrame(rest, end); ok {
			rest = after
			continue
		}
		r.others = append(r.others, rest[:end])
		rest = rest[end:]
	}
}

// clauseLength is that of a clause which starts with no opener.
func (r *reading) clauseLength(ts tokens) int {
	lead := len(ts) - len(ts.skip(fillers, politeness))
	for i := max(lead, 1); i < len(ts); i++ {
		previous, rest := ts[i-1:], ts[i:]
		isContrast := rest.starts(contrasts) && !previous.starts(auxiliaries) || rest[0].word == "without"
		// "Hooks do not push" is a statement. In a prompt, "fix the bug dont push" is an order.
		hasSubject := previous.starts(otherDoers) || textutil.Mentions(previous[0].word+" ", "s ", "we ", "you ")
		isRunOn := !r.isFile && rest.starts(doNot) && !hasSubject
		if isContrast || isRunOn || rest.starts(clauseEnds) || rest.starts(separators) {
			return i
		}
	}
	return len(ts)
}

// parseBan reads a clause that starts with an opener, and returns what follows it.
func (r *reading) parseBan(ts tokens) (rest tokens, ok bool) {
	before := r.tokens.before(ts)
	for !ts.starts(negations) && ts.starts(fillers) {
		ts, _ = ts.cut(fillers)
	}
	c := clause{reading: r, before: before}
	namesChoice := ts.starts(contrasts) && (before.has(choosers, tools) || slices.ContainsFunc(before, token.isLiteral))
	body, isBan := ts.cut(negations)
	asked, isAskFirst := ts.cutAskFirst()
	switch {
	case ts.starts(politeness) && ts.starts(negations), isBan && len(before) > 0 && before[len(before)-1].word == "or":
		return nil, false
	case isBan && ts[0].word == "stop" && (len(body) == 0 || !strings.HasSuffix(body[0].word, "ing")):
		return nil, false
	case isBan:
	case isAskFirst:
		body, c.onConsent = asked, true
	case namesChoice:
		body, _ = ts.cut(contrasts)
		c.isContrast = true
	case ts.starts(nounNegations) && len(ts) > 1 && !ts[1:].starts(separators) && !ts[1:].starts(clauseEnds):
		body, c.isNoun = ts[1:], true
	case len(ts) > 0 && ts[0].word == "without" && !r.isFile:
		body = ts[1:]
	default:
		return nil, false
	}
	// As in "Never run: `a`".
	if afterVerb, verb := body.cutVerb(); afterVerb.starts(colon) && (verb == nil || verb.isLoose) {
		body = afterVerb[1:]
	} else if afterVerb.starts(colon) && !IsStep(verb.act) {
		body = slices.Concat(body.before(afterVerb), afterVerb[1:])
	}
	length := banLength(body)
	c.finish(body[:length], body[length:])
	if !c.isContrast && !c.isNoun || len(r.bans) > 0 || body[:length].has(packages) {
		r.forbidden = append(r.forbidden, body[:length])
	}
	return body[length:], true
}

// cutAskFirst removes an opener such as "always get my approval before".
func (ts tokens) cutAskFirst() (tokens, bool) {
	ts = ts.skip(always)
	rest, isAsking := ts.cut(askFirst)
	rest = rest.skip(askWords, consent)
	rest, isClosed := rest.cut(askEnds)
	return rest.skip(labelEnds), isAsking && isClosed
}

// banLength is where a ban's list ends. In "don't push, commit" the second verb is an order.
func banLength(body tokens) int {
	const maxListItem = 5
	end := body.index(clauseEnds)
	if end+1 < len(body) && len(body[:end].skip(byHand, harmless)) > 0 && introducesNames(body[:end], body[end+1:]) {
		end += 1 + body[end+1:].index(clauseEnds)
	}
	for at := 0; ; {
		item := body[at:end]
		item = item[:item.index(separators)]
		at += len(item)
		next, found := body[at:end].cut(separators)
		if !found {
			return end
		}
		afterVerb, _ := item.skip(byHand, harmless).cutVerb()
		isAlternative := body[at:end].before(next).has(alternatives)
		isListed := body[at].word == "," && next.has(alternatives) && next.index(separators) <= maxListItem && !next.starts(choosers)
		isPair := body[at].word == "and" && len(afterVerb) == 0
		goesOn := isAlternative || isListed || isPair || startsWithName(next.skip(articles)) || next.starts(consentFrames) ||
			next.starts(exceptions)
		if !goesOn || next.skip(fillers).starts(negations) || next.starts(nounNegations) {
			return at
		}
		at = end - len(next)
	}
}

// introducesNames spots "edit generated files (`a`, `b`)" and "start the server (`pnpm dev`)".
func introducesNames(before, after tokens) bool {
	rest, verb := before.skip(byHand, harmless).cutVerb()
	if verb != nil && verb.act == Run && !verb.isLoose && verb.command == "" {
		isDescription := !rest.has(prepositions, conditions, separators) && !slices.ContainsFunc(rest, token.isLiteral)
		list := after[:after.index(clauseEnds)]
		tail, isClosed := after[len(list):].cut(closingBracket)
		isLast := isClosed && (tail.skip(harmless, byHand).index(clauseEnds, separators) == 0 || isConsent(tail))
		list = list.skip(examples, commas)
		isCommand := list.starts(tools) && !list.has(replacements) || startsWithName(list) && !list.has(recommenders, replacements)
		return isDescription && isLast && isCommand
	}
	isOpen := verb != nil && isOnPaths(verb) && len(rest.skip(articles, fileWords, byHand)) == 0
	return isOpen && rest.has(fileWords) && startsWithPath(after.skip(fileWords, commas))
}

func startsWithName(ts tokens) bool {
	return len(ts) > 0 && (ts[0].isLiteral() || isPath(ts[0]) || isFlag(ts[0].word) || ts.starts(tools) || ts.starts(branches))
}

// parseFrame reads a ban that has no opener, in a clause of some length.
func (r *reading) parseFrame(ts tokens, length int) (rest tokens, ok bool) {
	// A list of subjects reaches past its commas.
	long := ts[:ts.index(clauseEnds)]
	if rest, isKept := ts[len(long):].cut(asItIs); isKept {
		long = ts.before(rest)
	}
	c := clause{reading: r, before: r.tokens.before(ts)}
	for _, f := range frames {
		if body, after, found := f.cut(long.skip(fillers)); found {
			return c.finishFrame(f.verb, body, ts[len(long)-len(after):]), true
		}
	}
	if at := long.index(passives); at < length || at < len(long) && startsWithPath(ts.skip(fillers)) && banLength(ts[:at]) == at {
		length = max(length, at+long[at:].index(separators))
		after, _ := ts[at:].cut(passives)
		if tail, verb := after.skip(byHand).cutVerb(); verb != nil && !IsStep(verb.act) {
			c.finish(slices.Concat(after.before(tail), ts[:at], tail[:tail.index(clauseEnds, separators)]), nil)
			r.forbidden = append(r.forbidden, ts[:length])
			return ts[length:], true
		}
	}
	if order, limited := long.skip(fillers).cut(only); order.has(onlyWhen) {
		at := order.index(onlyWhen)
		if (limited || order[at].word == "only") && order[at:].has(consent) {
			c.onConsent = true
			return c.finishFrame("", order[:at], ts[len(long):]), true
		}
	}
	c.addImplied(ts[:length].skip(fillers), ts[length:])
	return nil, false
}

// cut returns what a frame encloses, and what follows it.
func (f frame) cut(ts tokens) (body, after tokens, ok bool) {
	if f.opening != nil {
		if ts, ok = ts.cut(f.opening); !ok {
			return nil, nil, false
		}
	}
	if f.closing == nil {
		return ts[:banLength(ts)], ts[banLength(ts):], true
	}
	at := ts.index(f.closing)
	after, ok = ts[at:].cut(f.closing)
	return ts[:at], after, ok && at > 0 && banLength(ts[:at]) == at
}

func (c *clause) finishFrame(verb string, body, after tokens) tokens {
	tail := after[:after.index(clauseEnds, separators)]
	if verb != "" {
		body = slices.Concat(tokens{{word: verb}}, body)
	}
	c.finish(slices.Concat(body, tail), after[len(tail):])
	c.forbidden = append(c.forbidden, body)
	return after[len(tail):]
}

func (ts tokens) cutVerb() (tokens, *verb) {
	rest, found := ts, (*verb)(nil)
	for _, v := range verbs {
		if after, _ := ts.cut(v.forms); len(after) < len(rest) {
			rest, found = after, v
		}
	}
	return rest, found
}

// isConsent reports whether a condition is the person's own say, as in "unless I ask".
func isConsent(condition tokens) bool {
	return condition.starts(consentFrames) && condition.has(consent) && !condition.has(checks)
}
