package instructions

import (
	"path"
	"slices"
	"strings"

	pb "guardrails/proto/guardrails/v1"
)

// clause is one ban that is being read.
type clause struct {
	*reading
	// before is the part of the sentence that precedes it.
	before tokens
	// onConsent says that it holds until the person agrees.
	onConsent bool
	// isNoun marks "no commits", and isContrast the end of "use pnpm, not npm".
	isNoun, isContrast bool
	folder             string
	except             []string
}

// context is all that precedes the ban in its block.
func (c *clause) context() tokens { return slices.Concat(c.earlier, c.before) }

// finish reads a ban's list, given what follows it in the sentence, and adds what it understands to the reading.
func (c *clause) finish(body, after tokens) {
	at := body.index(conditions)
	if body[at:].starts(bareWords) {
		at = len(body)
	}
	aside := after.skip(clauseEnds, separators)
	isLimited := aside.starts(consentFrames) || aside.starts(exceptions) || aside.starts(only) && aside[1:].starts(situations)
	needsBranch := body[at:].starts(withoutReview) && !isConsent(body[at:])
	if after.starts(degrees) || c.isSoftened() || !needsBranch && !c.accepts(body[at:]) || isLimited && !c.accepts(aside) {
		return
	}
	hasSituation := c.readContext()
	bans := c.list(body[:at])
	if hasSituation {
		bans = c.inAnySituation(bans)
	}
	if needsBranch {
		bans = slices.DeleteFunc(bans, func(ban *pb.Ban) bool { return ban.GetAct() > Push || ban.GetName() == "" })
	}
	for _, ban := range bans {
		isLasting := c.onConsent || c.tokens.has(lasting)
		ban.Standing = c.isFile || isLasting && !c.tokens.has(temporary) && ban.GetAct() != Change
		if c.except == nil || !IsStep(ban.GetAct()) && ban.GetAct() != Run {
			ban.Except = c.except
			c.bans = append(c.bans, ban)
		}
	}
}

// isSoftened reports whether the words before a ban make it a preference or a report.
func (c *clause) isSoftened() bool {
	isPreference := c.before.has(softeners) || (c.isContrast || c.isNoun) && c.before.has(prefer)
	return isPreference || !c.isFile && isReport(c.before) && c.before.has(labelEnds)
}

// readContext notes the folder that the words before a ban limit it to, and reports whether they limit it in another way.
func (c *clause) readContext() (hasSituation bool) {
	for rest := c.before; len(rest) > 0; {
		rest = rest.skip(fillers, clauseEnds, separators)
		end := rest.index(clauseEnds, separators)
		if place, ok := rest[:end].cut(inFolder); ok && len(place.skip(articles)) > 0 && isPath(place.skip(articles)[0]) {
			c.folder = place.skip(articles)[0].text
		} else if isSituation(rest[:end]) {
			hasSituation = true
		}
		rest = rest[end:]
	}
	return hasSituation
}

// accepts reports whether a condition is none, the person's consent, or a list of exceptions.
func (c *clause) accepts(condition tokens) bool {
	if len(condition) == 0 || condition.starts(purposes) {
		return true
	} else if isConsent(condition) {
		c.onConsent = true
		return true
	}
	names, ok := condition.cut(exceptions)
	for names = names.skip(articles); ok && len(names) > 0 && !names.starts(clauseEnds); names = names[1:].skip(separators, articles) {
		isOneWord := len(names) == 1 || names[1:].starts(separators) || names[1:].starts(closingBracket)
		ok = isOneWord && !names.starts(conditions) && !names.starts(prepositions)
		c.except = append(c.except, names[0].text)
	}
	return ok && len(c.except) > 0
}

// list reads items such as "edit or delete `a`, `b` or push". A verb with no object takes the next one, and an object the last verbs.
func (c *clause) list(body tokens) []*pb.Ban {
	var done, group []*pb.Ban
	var current []*verb
	isWaiting, isFirst := false, true
	for rest := body; len(rest) > 0; rest, isFirst = rest.skip(separators), false {
		item := rest[:rest.index(separators)]
		rest = rest[len(item):]
		object, next := item.skip(byHand, harmless).cutVerb()
		awaitsPath := isWaiting && isOnPaths(current[len(current)-1]) && !startsWithName(item) && !item.starts(fileWords)
		switch {
		case awaitsPath && len(item) > 1 && (startsWithPath(item[1:]) || len(item) == 2 && item[1:].starts(pronouns)):
			// In "edit, rename or commit `dist/`" the path is the waiting verbs' too.
			object = item[1:]
			if next != nil && isOnPaths(next) {
				current = append(current, next)
			}
		case isWaiting && current[0].act == AddDependency && next == nil && item.has(packages):
			// As in "add or upgrade dependencies".
			object = item[1:]
		case awaitsPath && len(item) == 1 && next == nil:
			continue
		case next != nil && isWaiting && (IsStep(next.act) == IsStep(current[0].act)) && next.command == "" && next.act != Run:
			current = append(current, next)
		case next != nil:
			done = slices.Concat(done, group, c.unfinished(current, isWaiting && !object.has(sharedWork)))
			group, current = nil, []*verb{next}
		case isFirst && (len(item) == 1 || c.isNoun || c.isContrast || startsWithName(item.skip(byHand, articles, commandWords, bareWords)) ||
			item.has(packages)):
			// After an unknown verb, as in "don't mention `a` or `b`", no name is a command.
			current = impliedVerbs
		case isWaiting && !startsWithName(object):
			// An unknown verb, whose object may be the waiting verbs' too.
			done = slices.Concat(done, c.unfinished(current, len(object) > 1 && !object.has(fileWords, secretWords) || len(object) == 1))
			current = nil
		}
		isWaiting = next != nil && len(object) == 0 && len(rest) > 0
		if isWaiting {
			continue
		}
		for _, v := range current {
			bans, tail := c.object(v, object, next == nil)
			isPlace := object.has(prepositions) && len(object.skip(articles, fileWords)) > 0 && len(current) == 1
			tail = tail.skip(harmless, byHand)
			if len(bans) == 0 && isPlace || IsStep(v.act) && len(tail) > 0 {
				// In "edit the tables in `a` or `b`" and "commit keys or `b`", `b` is no file to leave alone and no branch.
				current = nil
			}
			if len(bans) > 0 && tail.starts(prepositions) {
				// The tail may narrow the earlier objects too.
				group = nil
			} else if len(tail) == 0 {
				group = append(group, bans...)
			}
		}
	}
	all := slices.Concat(done, group)
	for _, ban := range all {
		ban.ByHand = ban.GetByHand() || !IsStep(ban.GetAct()) && body.has(byHand)
	}
	return all
}

func isOnPaths(v *verb) bool { return v.act == Edit || v.act == Delete }

func startsWithPath(ts tokens) bool {
	ts = ts.skip(articles, fileWords)
	return len(ts) > 0 && isPath(ts[0])
}

// impliedVerbs are those of a ban that names only its object.
var impliedVerbs = []*verb{{act: Run, isLoose: true}, {act: AddDependency}}

// unfinished returns the bans of verbs that turned out to have no object.
func (c *clause) unfinished(waiting []*verb, isWaiting bool) []*pb.Ban {
	var all []*pb.Ban
	for _, v := range waiting {
		if isWaiting && (IsStep(v.act) || v.command != "") {
			bans, _ := c.object(v, nil, false)
			all = append(all, bans...)
		}
	}
	return all
}

// addImplied reads the bans in "only use pnpm" and "look only".
func (c *clause) addImplied(ts, after tokens) {
	if rest, ok := ts.cut(lookOnly); ok && !c.isFile && len(rest.skip(harmless)) == 0 && len(c.before) == 0 {
		c.finish(tokens{{word: "change"}, {word: "anything"}}, after)
		return
	}
	rest, isSole := ts.cut(soleToolBefore)
	if !isSole {
		rest = ts.skip(choosers)
	}
	if len(rest) == 0 {
		return
	}
	tool := strings.ToLower(rest[0].text)
	tail, isOnly := rest[1:].cut(soleToolAfter)
	tail = tail.skip(harmless)
	isGeneral := len(tail) == 0 || tail.starts(prepositions) && tail.has(toolChores) && !slices.ContainsFunc(tail, isPath)
	for _, family := range rivals {
		if !slices.Contains(family, tool) || !isSole && !isOnly || !isGeneral {
			continue
		}
		for _, rival := range family {
			if rival != tool && !slices.ContainsFunc(after, func(t token) bool { return strings.EqualFold(t.text, rival) }) {
				c.finish(tokens{{word: "use"}, {text: rival}}, after)
			}
		}
	}
}

// isPath reports whether a token has the look of a file or a folder.
func isPath(t token) bool {
	extension := strings.TrimPrefix(path.Ext(t.text), ".")
	hasExtension := extension != "" && len(extension) <= 10 && strings.Trim(extension, "abcdefghijklmnopqrstuvwxyz*{},") == ""
	isLikeMakefile := strings.HasSuffix(t.text, "file") && t.text[0] < 'a' || t.text == "LICENSE"
	return isName(t) && (strings.Contains(t.text, "/") || hasExtension || isLikeMakefile)
}

func isLowerLiteral(t token) bool { return t.isLiteral() && t.text == strings.ToLower(t.text) }

func isName(t token) bool {
	return t.text != "" && !strings.ContainsAny(t.text, " ()=:$@\"'") && !strings.HasPrefix(t.text, "-") && strings.Trim(t.text, "./*") != ""
}

func isFlag(text string) bool {
	return len(text) > 3 && strings.HasPrefix(text, "--") && !strings.Contains(text, " ")
}
