package instructions

import (
	"slices"
	"strings"
	"unicode"

	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
	pb "guardrails/proto/guardrails/v1"
)

// Bounds on the constraints that are kept. Those with a ban have room of their own, so no other pushes them out.
const (
	maxEnforced    = 64
	maxOthers      = 10
	maxQuoteLength = 240
	// maxOfferLength is how much of the end of the agent's message may hold an offer.
	maxOfferLength = 1000
)

// Typed is what the person has forbidden and asked for in one session. It is changed under the session's lock.
// Its Permits and each list of Bans are replaced, never changed, so that a Told can share them.
type Typed pb.Goal

// Hear takes in the person's own words in a prompt. isNewRequest says that they replace the task.
func (t *Typed) Hear(said string, isNewRequest bool) {
	said = secrets.Mask(withoutMiddle(said))
	var readings []*reading
	for _, b := range markPasted(blocksOf(said, false)) {
		if !b.isCode {
			readings = append(readings, read(&b, false)...)
		}
	}
	asked := t.askedIn(said, readings)
	t.lift(asked, readings)
	if isNewRequest {
		t.age()
	}
	for i, r := range readings {
		if len(r.bans) > 0 || ConstraintStart(r.text) >= 0 {
			t.add(r, readings[i:min(i+maxOthers, len(readings))])
		}
	}
	if isInOtherScript(said) {
		// It may ask for any step, and a needless prompt costs more than a missed one.
		asked.Acts = withItems(asked.Acts, Commit, Push, Deploy, Publish)
	}
	t.Permits, t.Offered = (*pb.Permits)(asked), nil
}

// isInOtherScript reports whether a third of a text's letters are not Latin.
func isInOtherScript(text string) bool {
	letters, others := 0, 0
	for _, c := range text {
		if unicode.IsLetter(c) {
			letters++
			if !unicode.Is(unicode.Latin, c) {
				others++
			}
		}
	}
	return others*3 > letters
}

// withoutMiddle keeps the lines at the start and the end of a long prompt. What lies between was pasted.
func withoutMiddle(text string) string {
	const maxStart, maxEnd = 16 << 10, 4 << 10
	if len(text) <= maxStart+maxEnd {
		return text
	}
	// A word that is cut in two may be a secret, which would no longer be recognised.
	start := text[:strings.LastIndexAny(text[:maxStart], " \n")+1]
	end := text[len(text)-maxEnd:]
	if at := strings.IndexByte(end, '\n'); at >= 0 {
		end = end[at:]
	} else {
		_, end, _ = strings.Cut(end, " ")
	}
	// A code block that opens or closes in the middle still does.
	if middle := text[len(start) : len(text)-len(end)]; strings.Count(middle, "\n```")%2 == 1 {
		start += "\n```"
	}
	return start + "\n" + end
}

// markPasted marks what follows a line such as "Here is the log:", unless a code block or a quotation does.
// A last paragraph of one line is the person's own again.
func markPasted(all []block) []block {
	for i := 0; i+1 < len(all); i++ {
		const maxGap = 2
		isLead := strings.HasSuffix(all[i].text, ":") && !all[i].isCode && isReport(tokenize(all[i].text))
		if !isLead || all[i+1].isCode || all[i+1].line > all[i].line+maxGap {
			continue
		}
		for j := i + 1; j < len(all); j++ {
			isOwn := j == len(all)-1 && j > i+1 && all[j].line > all[j-1].line+1+strings.Count(all[j-1].text, "\n") && !all[j].isItem
			all[j].isPasted = !isOwn
		}
		break
	}
	return all
}

// askedIn also counts the agent's offer if the prompt says yes, and the last turn's words if it says to go on.
func (t *Typed) askedIn(said string, readings []*reading) *permits {
	asked := &permits{}
	if len(readings) == 0 {
		asked.merge(t.Permits)
		return asked
	}
	if name, _, _ := strings.Cut(said, " "); isSlashCommand(name) {
		asked.addCommand(name)
	}
	for _, r := range readings {
		asked.addSentence(r, false)
	}
	first := readings[0]
	isYes := first.tokens.starts(yes) && !first.isQuestion && !first.tokens.has(refusals)
	if isYes {
		asked.merge(t.Offered)
	}
	isOnlyYes := isYes && len(readings) == 1 && len(first.tokens.skip(yes, fillers, separators)) == 0
	if isOnlyYes || slices.ContainsFunc(readings, func(r *reading) bool { return r.tokens.has(goOn) }) {
		asked.merge(t.Permits)
	}
	// "Look only" lasts while the person goes on asking to look.
	isLooking := func(r *reading) bool {
		return r.isQuestion || slices.ContainsFunc(r.others, func(clause tokens) bool {
			return clause.skip(fillers, politeness).starts(lookVerbs)
		})
	}
	if !slices.ContainsFunc(readings, isLooking) {
		asked.Acts = withItems(asked.Acts, Change)
	}
	return asked
}

func isSlashCommand(word string) bool {
	return len(word) > 1 && (word[0] == '/' || word[0] == '$') && !strings.ContainsAny(word[1:], "/.")
}

// lift drops the bans that the words end for good. A standing one is only set aside while the turn's Permits cover it.
func (t *Typed) lift(asked *permits, readings []*reading) {
	allowed := &permits{}
	var allowances []*reading
	for _, r := range readings {
		if r.tokens.has(permissions) && !r.isQuestion && !r.tokens.has(oneTime) && len(r.forbidden) == 0 {
			allowed.addSentence(r, false)
			allowances = append(allowances, r)
		}
	}
	t.Limits = slices.DeleteFunc(t.Limits, func(limit *pb.Limit) bool {
		limit.Fresh = false
		if len(limit.GetBans()) == 0 {
			return slices.ContainsFunc(allowances, func(r *reading) bool { return allowsAll(r, limit.GetText()) })
		}
		limit.Bans = slices.DeleteFunc(slices.Clone(limit.GetBans()), func(ban *pb.Ban) bool {
			isForOneTime := ban.GetStanding() || ban.GetAct() == Edit || ban.GetAct() == Delete || ban.GetAct() == Run
			return allowed.lifts(ban) || !isForOneTime && asked.lifts(ban)
		})
		return len(limit.GetBans()) == 0
	})
}

// allowsAll reports whether a permission names the whole subject of a constraint.
func allowsAll(r *reading, constraint string) bool {
	allowed := keysOf(r.tokens)
	subject := tokenize(constraint[max(0, ConstraintStart(constraint)):])
	found := false
	for len(subject) > 0 {
		subject = subject.skip(fillers, negations, articles, prepositions, lasting, changeVerbs, runVerbs,
			folderWords, separators, sentenceEnds)
		if len(subject) > 0 && !slices.Contains(allowed, wordKey(subject[0].text)) {
			return false
		} else if len(subject) > 0 {
			subject, found = subject[1:], true
		}
	}
	return found
}

// age is for a new request, which ends the constraints that were for the moment and are not enforced.
func (t *Typed) age() {
	t.Limits = slices.DeleteFunc(t.Limits, func(limit *pb.Limit) bool {
		limit.Earlier = true
		return len(limit.GetBans()) == 0 && tokenize(limit.GetText()).has(temporary)
	})
}

// add keeps a constraint, given its sentence and the next few.
func (t *Typed) add(r *reading, fromHere []*reading) {
	text := r.text
	if len(text) > maxQuoteLength {
		text = text[max(0, ConstraintStart(text)):]
	}
	limit := &pb.Limit{Text: secrets.Excerpt(strings.TrimLeft(text, "-*•,: "), maxQuoteLength), Bans: r.bans, Fresh: true}
	// In "Never commit unless I ask. Commit this one." the later words count.
	if slices.ContainsFunc(r.bans, (*pb.Ban).GetStanding) {
		var later permits
		for _, next := range fromHere[1:] {
			later.addSentence(next, false)
		}
		isOrdered := func(ban *pb.Ban) bool { return ban.GetStanding() && slices.Contains(later.Ordered, ban.GetAct()) }
		limit.Fresh = !slices.ContainsFunc(r.bans, isOrdered)
	}
	t.Limits = slices.DeleteFunc(t.Limits, func(old *pb.Limit) bool { return strings.EqualFold(old.GetText(), limit.GetText()) })
	t.Limits = append(t.Limits, limit)
	t.trim(true, maxEnforced)
	t.trim(false, maxOthers)
}

// trim drops the oldest constraint of a kind if there are too many. A "never" outlasts the rest.
func (t *Typed) trim(enforced bool, room int) {
	same := slices.DeleteFunc(slices.Clone(t.Limits), func(limit *pb.Limit) bool { return len(limit.GetBans()) > 0 != enforced })
	if len(same) > room {
		oldest := same[max(0, slices.IndexFunc(same, func(limit *pb.Limit) bool { return !IsStanding(limit) }))]
		t.Limits = slices.DeleteFunc(t.Limits, func(limit *pb.Limit) bool { return limit == oldest })
	}
}

// IsStanding reports whether a constraint is meant to outlast the request that it came with.
func IsStanding(limit *pb.Limit) bool { return tokenize(limit.GetText()).has(forever) }

// Offer takes in the agent's last message of a turn, to which the next prompt may say yes.
func (t *Typed) Offer(message string) {
	offered := &permits{}
	for _, b := range blocksOf(secrets.Mask(message[max(0, len(message)-maxOfferLength):]), false) {
		for _, r := range read(&b, false) {
			if !b.isCode && (r.isQuestion || r.tokens.has(offers)) {
				offered.addSentence(r, true)
			}
		}
	}
	t.Offered = (*pb.Permits)(offered)
}

// Chosen takes in a text that the person chose: a plan that they approved, or what their slash command stands for.
func (t *Typed) Chosen(text string) {
	asked := &permits{}
	asked.merge(t.Permits)
	asked.addText(secrets.Mask(text))
	t.Permits = (*pb.Permits)(asked)
	fresh := slices.DeleteFunc(slices.Clone(t.Limits), func(limit *pb.Limit) bool { return !limit.GetFresh() })
	// What came with the command still holds.
	t.Limits = slices.DeleteFunc(t.Limits, (*pb.Limit).GetFresh)
	t.lift(asked, nil)
	t.Limits = append(t.Limits, fresh...)
}

// MayChange ends "look only", as the person has approved a plan.
func (t *Typed) MayChange() { t.lift(&permits{Acts: []pb.Act{Change}}, nil) }

var answerPattern = phrase.Lazy(`"([^"]+)"="([^"]+)"`)

// Answered takes in the person's answers to the agent's questions, which come as "question"="answer".
func (t *Typed) Answered(answers string) {
	for _, pair := range answerPattern().FindAllStringSubmatch(answers, -1) {
		earlier := t.Permits
		t.Offer(pair[1])
		t.Hear(pair[2], false)
		(*permits)(t.Permits).merge(earlier)
	}
}

// ForbidsChanges reports whether the latest prompt says to change nothing.
func (t *Typed) ForbidsChanges() bool {
	return slices.ContainsFunc(t.Limits, func(limit *pb.Limit) bool {
		return slices.ContainsFunc(limit.GetBans(), func(ban *pb.Ban) bool { return ban.GetAct() == Change })
	})
}

// HeedsSkill reports whether a skill that the agent chose may lift bans.
// It may lift a file's, but not the person's, unless they named a skill.
func (t *Typed) HeedsSkill() bool {
	hasBans := slices.ContainsFunc(t.Limits, func(limit *pb.Limit) bool { return len(limit.GetBans()) > 0 })
	return !hasBans || t.Permits != nil && (*permits)(t.Permits).names("skill")
}
