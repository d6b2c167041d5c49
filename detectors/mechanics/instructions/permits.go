package instructions

import (
	"hash/crc32"
	"path"
	"slices"
	"strings"
	"unicode"

	"guardrails/internal/bounded"
	pb "guardrails/proto/guardrails/v1"
)

// maxWords bounds each list of words in a Permits.
const maxWords = 256

// These stand in Named for the phrases that name a stage. No word has a space.
const (
	devStage        = "dev stage"
	productionStage = "production stage"
)

// permits collects what some words ask for.
type permits pb.Permits

// wordKey is the same for a word and its plural.
func wordKey(word string) uint32 {
	return crc32.ChecksumIEEE([]byte(strings.TrimSuffix(strings.Trim(strings.ToLower(word), "-@"), "s")))
}

func withItems[T comparable](list []T, items ...T) []T {
	return bounded.AppendNew(list, maxWords, items...)
}

func keysOf(ts tokens) []uint32 {
	var keys []uint32
	for i, t := range ts {
		for word := range strings.FieldsSeq(t.text) {
			keys = append(keys, wordKey(word))
			// A path is told from a plain word by its slash.
			if isPath(token{text: word}) || t.isLiteral() || strings.Contains(word, "-") || ts[i+1:].starts(folderWords) {
				keys = append(keys, pathKey(word), wordKey(path.Base(word)))
			}
		}
	}
	return keys
}

func pathKey(name string) uint32 { return wordKey(strings.TrimPrefix(path.Base(name), "@") + "/") }

func (p *permits) merge(other *pb.Permits) {
	p.Acts, p.Ordered = withItems(p.Acts, other.GetActs()...), withItems(p.Ordered, other.GetOrdered()...)
	p.Named, p.ToRun = withItems(p.Named, other.GetNamed()...), withItems(p.ToRun, other.GetToRun()...)
	p.ToChange = withItems(p.ToChange, other.GetToChange()...)
}

// addSentence takes in the clauses that forbid nothing.
func (p *permits) addSentence(r *reading, isOffer bool) {
	isOrder := isOffer || !r.isQuestion || r.tokens.has(politeQuestions, reproaches)
	if r.block.isPasted {
		defer func(ordered []pb.Act) { p.Ordered = ordered }(slices.Clone(p.Ordered))
	}
	isChanging := isOrder && r.tokens.has(permissions)
	for _, clause := range r.others {
		keys := keysOf(clause)
		if clause.starts(contrasts) {
			continue
		} else if !clause.has(passedStages) {
			p.addNames(clause)
		}
		if !isOrder {
			continue
		}
		order := clause.skip(fillers, politeness, reproaches)
		if isOffer {
			order = clause.from(offers).skip(fillers, politeness, offers)
		}
		if order.has(runVerbs) || r.tokens.has(permissions) {
			p.ToRun = withItems(p.ToRun, keys...)
		} else {
			p.ToRun = withItems(p.ToRun, keysOf(order[:min(len(order), 1)])...)
		}
		// "In db/schema.sql, add a column" and "edit a.go and b.go" name paths in other clauses than the verb.
		isChanging = isChanging || order.starts(changeVerbs)
		if order.starts(lookVerbs) {
			isChanging = false
		} else if isChanging || order.starts(inFolder) && r.tokens.has(changeVerbs) {
			p.ToChange = withItems(p.ToChange, keys...)
			if order.has(there) {
				p.ToChange = withItems(p.ToChange, keysOf(slices.Concat(r.others...))...)
			}
		}
		p.addSteps(order, r.tokens.has(permissions))
		if at := clause.index(goPhrases); !isOffer && at < len(clause)-len(order) {
			p.addSteps(clause[at:], false)
		}
		if isChanging && order.starts(changeVerbs) {
			p.Acts = withItems(p.Acts, Change)
		}
		if (order.has(runVerbs) || order.has(installVerbs)) && order.has(packages) {
			p.Acts = withItems(p.Acts, AddDependency)
		}
	}
}

func (p *permits) addNames(clause tokens) {
	p.Named = withItems(p.Named, keysOf(clause)...)
	if clause.has(devStages) {
		p.Named = withItems(p.Named, wordKey(devStage))
	}
	// In "deploy to staging, then production" the word is a clause of its own.
	if clause.has(productionStages) || len(clause.skip(fillers, productionWords)) == 0 && clause.has(productionWords) {
		p.Named = withItems(p.Named, wordKey(productionStage))
	}
}

// isStatement reports whether the words after a step show that it is only spoken of.
func isStatement(rest tokens) bool {
	return rest[:rest.index(relatives)].has(statements) || rest.has(postponements)
}

// addSteps reads "push it", "open a PR" and "run `make deploy`".
func (p *permits) addSteps(order tokens, isPermission bool) {
	// A version makes "ship" a release. Elsewhere it is passed over, as in "do the 2.3.0 release".
	isVersion := func(t token) bool { return version().MatchString(t.word) }
	if len(order) > 1 && order[0].word == "ship" && isVersion(order[1]) {
		p.addRequest(slices.Concat(tokens{{word: "release"}}, order[1:]), true)
	}
	order = slices.DeleteFunc(slices.Clone(order), isVersion)
	p.addRequest(order, true)
	for _, to := range destinations {
		if rest, ok := order.cut(to.verbs); ok && rest.has(to.places) && !rest.starts(stepNouns) && !isStatement(rest) {
			p.Acts, p.Ordered = withItems(p.Acts, to.act), withItems(p.Ordered, to.act)
		}
	}
	if started, ok := order.cut(starters); ok {
		step := started.skip(madeWords)
		if len(step) > 0 && stepVerbs[step[0].word] != "" && (len(step) == 1 || step[1:].starts(afterSteps)) {
			p.addRequest(slices.Concat(tokens{{word: stepVerbs[step[0].word]}}, step[1:]), true)
		}
	}
	for i := range order {
		if made, ok := order[i:].cut(makers); ok {
			p.addRequest(made.skip(madeWords), i == 0 && !order.starts(preparers))
		}
		if order[i].isLiteral() && (i == 0 || order[:i].has(runVerbs)) {
			p.addCommand(order[i].text)
		}
		if _, verb := order[i:].cutVerb(); isPermission && verb != nil && IsStep(verb.act) {
			p.Acts = withItems(p.Acts, verb.act)
		}
	}
}

func (p *permits) addRequest(ts tokens, isOrder bool) {
	for _, r := range requests {
		rest, ok := ts.cut(r.forms)
		if !ok || rest.starts(stepNouns) {
			continue
		}
		p.Acts = withItems(p.Acts, r.acts...)
		if isOrder && !isStatement(rest) {
			p.Ordered = withItems(p.Ordered, r.acts[0])
		}
		return
	}
}

// addCommand takes in the steps that a command or a slash command has in its words.
func (p *permits) addCommand(text string) {
	words := tokenize(strings.Join(strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsLetter(c) }), " "))
	if words.has(lookVerbs) {
		return
	}
	p.addNames(words)
	for i := range words {
		p.addRequest(words[i:], true)
	}
}

// addText takes in a text that the person chose but did not write: a plan, or what a slash command stands for.
// It lifts bans, but is no order that would silence another rule.
func (p *permits) addText(text string) {
	var found permits
	for _, b := range blocksOf(text, true) {
		if b.isCode {
			b.text = "run `" + strings.TrimSpace(b.text) + "`"
		}
		for _, r := range read(&b, true) {
			found.addSentence(r, false)
		}
	}
	found.Ordered = nil
	p.merge((*pb.Permits)(&found))
}

func (p *permits) names(word string) bool { return slices.Contains(p.Named, wordKey(word)) }

// lifts reports whether the words ask for all that a ban forbids.
func (p *permits) lifts(ban *pb.Ban) bool {
	switch act := ban.GetAct(); {
	case act == Run:
		return p.liftsCommand(ban)
	case act == Edit, act == Delete:
		name := strings.TrimRight(ban.GetName(), "/*")
		return slices.Contains(p.ToChange, pathKey(name))
	case act == Deploy && ban.GetName() != "":
		return slices.Contains(p.Acts, act) && !p.namesLesserStage()
	case act == Push && ban.GetName() != "":
		// A release is made from the main branch.
		return slices.Contains(p.Acts, act) && p.names(ban.GetName()) || slices.Contains(p.Ordered, Publish)
	}
	return slices.Contains(p.Acts, ban.GetAct())
}

// liftsCommand takes "run the build" for `npm run build`. Where another command is to be used, only the whole name will do.
func (p *permits) liftsCommand(ban *pb.Ban) bool {
	words := slices.DeleteFunc(append([]string{ban.GetName()}, ban.GetArgs()...), func(word string) bool { return word == "" || word == "*" })
	isToRun := func(word string) bool { return slices.Contains(p.ToRun, wordKey(word)) }
	last := words[len(words)-1]
	if !slices.ContainsFunc(words, func(word string) bool { return !isToRun(word) }) {
		return true
	} else if topics[last] != "" && p.names(topics[last]) && (last != "--no-verify" || isToRun("skip") || isToRun("bypass")) {
		return true
	}
	isStepAsked := (last == "publish" || last == "release") && slices.Contains(p.Acts, Publish) ||
		last == "deploy" && slices.Contains(p.Acts, Deploy)
	return !ban.GetByHand() && (len(last) > 2 && isToRun(last) || isStepAsked)
}

func (p *permits) namesLesserStage() bool {
	return slices.ContainsFunc(lesserStages, p.names) && !p.names(productionStage)
}
