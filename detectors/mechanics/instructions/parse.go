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
		} else if at < len(r.tokens) && r.tokens[at+1:].starts(only) && r.tokens[at+1:].starts(onlyWhen) {
			// As in "Commits: only when I ask".
			r.tokens = slices.Concat(r.tokens[:at], r.tokens[at+1:])
		}
		r.parse()
		if len(r.bans) > 0 && r.isQualified() {
			r.bans = nil
		} else if len(r.bans) > 0 && (isSituation(tokenize(b.lead)) || isFile && isSituation(tokenize(b.heading))) {
			r.bans = r.inAnySituation(r.bans)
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
	if at == len(lead) || lead[:at].has(situations, softNegations, contrasts) || lead[:at].has(separators) && !lead[at:].starts(passives) {
		return nil
	} else if lead[at:].starts(offLimits) {
		never = append(never, token{word: "edit"})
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

// isQualified reports whether the text around a sentence makes an exception to it, or makes it somebody else's.
func (r *reading) isQualified() bool {
	if r.isFile {
		return r.later.has(exceptions) && !r.later.has(noExceptions)
	}
	return r.block.isPasted || r.isQuestion && !r.tokens.starts(fillers) && !r.tokens.has(clauseEnds, commas)
}

// inAnySituation keeps those of a file's bans that hold outside the situation which they are given for.
// Generated files are not edited, and hooks not skipped, at any other time either.
func (r *reading) inAnySituation(bans []*pb.Ban) []*pb.Ban {
	return slices.DeleteFunc(bans, func(ban *pb.Ban) bool {
		isGeneral := ban.GetAct() == Edit && ban.GetByHand() || slices.Contains(ban.GetArgs(), "--no-verify")
		return !r.isFile || !isGeneral
	})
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
	isAddressed := before.starts(addressee)
	for !ts.starts(negations) && ts.starts(fillers) {
		isAddressed = isAddressed || ts.starts(addressee)
		ts, _ = ts.cut(fillers)
	}
	c := clause{reading: r, before: before}
	namesChoice := ts.starts(contrasts) && (before.has(choosers, tools) || slices.ContainsFunc(before, token.isLiteral))
	body, isBan := ts.cut(negations)
	asked, isAskFirst := ts.cutAskFirst()
	switch {
	case isBan && !isOpener(before, ts, isAddressed):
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
	isLabelled := isBan && body.starts(colon) || ts.before(body).has(labelEnds)
	// As in "Never run: `a`".
	if afterVerb, verb := body.cutVerb(); afterVerb.starts(colon) && (verb == nil || verb.isLoose) {
		body = afterVerb[1:]
	} else if afterVerb.starts(colon) && !IsStep(verb.act) {
		body = slices.Concat(body.before(afterVerb), afterVerb[1:])
	}
	length := banLength(body)
	// After a label, three items are a list even with no "or".
	if all := body[:body.index(clauseEnds)]; isLabelled && all.from(commas).skip(commas).has(commas) && !all.has(instead) {
		length = max(length, len(all))
	}
	c.finish(body[:length], body[length:])
	if !c.isContrast && !c.isNoun || len(r.bans) > 0 || body[:length].has(packages) {
		r.forbidden = append(r.forbidden, body[:length])
	}
	return body[length:], true
}

// isOpener reports whether the negation that some tokens start with forbids something to the agent.
func isOpener(before, ts tokens, isAddressed bool) bool {
	body, _ := ts.cut(negations)
	last := before[max(len(before)-1, 0):]
	if afterPolite, isPolite := ts.cut(politeness); isPolite {
		// "Never mind" and "don't forget to" forbid nothing, and "should not" is often about the code.
		return len(afterPolite) > len(body) && isAddressed && !ts.starts(passives)
	} else if ts.starts(mustWords) {
		return (isAddressed || len(last) == 0 || last.starts(labelEnds)) && !ts.starts(passives)
	}
	return len(last) == 0 || last[0].word != "or"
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

// introducesNames spots "edit generated files (`a`, `b`)", "start the server (`pnpm dev`)" and "push to shared branches (`main`)".
func introducesNames(before, after tokens) bool {
	rest, verb := before.skip(byHand, harmless).cutVerb()
	if verb == nil {
		return false
	} else if IsStep(verb.act) {
		return rest.has(branchWord) && !rest.has(conditions) && after.startsWithMain()
	} else if verb.act == Run && (!verb.isLoose || rest.has(commandWord)) && verb.command == "" {
		list := after[:after.index(clauseEnds)]
		tail, isClosed := after[len(list):].cut(closingBracket)
		isLast := isClosed && (tail.skip(harmless, byHand).index(clauseEnds, separators) == 0 || isConsent(tail))
		list = list.skip(examples, commas)
		isCommand := list.starts(tools) && !list.has(replacements) || startsWithName(list) && !list.has(recommenders, replacements)
		return isDescription(rest) && isLast && isCommand
	}
	if other, ok := rest.cut(alternatives); ok {
		rest, _ = other.cutVerb()
	}
	isOpen := len(rest.skip(articles, fileWords, byHand)) == 0 && rest.has(fileWords)
	after = after.skip(articles, fileWords, commas)
	return isOnPaths(verb) && startsWithPath(after) && (isOpen || describesOutput(rest) || describesPath(rest, after[0].text))
}

// describesOutput spots "the generated API client", which says what a path holds and does not narrow it.
func describesOutput(ts tokens) bool {
	return isDescription(ts) && ts.has(generated) && !ts.has(passages)
}

// describesPath spots "locale files" before any path, and "CI workflows" before `.github/workflows/`.
func describesPath(ts tokens, name string) bool {
	last := ts[max(len(ts)-1, 0):]
	return isDescription(ts) && len(last) > 0 && (last.starts(wholeFiles) || strings.HasSuffix(name, "/"+last[0].word+"/"))
}

func isDescription(ts tokens) bool {
	return !ts.has(prepositions, conditions, separators) && !slices.ContainsFunc(ts, token.isLiteral)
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
