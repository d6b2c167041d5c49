package intent

import (
	"slices"
	"strings"

	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Bounds on the constraints that are kept.
const (
	maxLimits       = 10
	limitsPerPrompt = 6
	maxLimitLength  = 240
)

var (
	limitOrder = pattern(`(?i)(^[\W\d]*|[,:]\s+|\s[-–—]\s|\b(but|please|just|also|remember to)\s)((and|you|please) )*` +
		`(never|don['’]?t|do not|avoid|always|must|under no circumstances|stay (out of|away from|within|on)|stick (to|with)|hands off|` +
		`only (use|touch|edit|change|modify|work|run|commit|add|stop)|(use|touch|edit|change|modify) only|no (new|more|extra) \w+|` +
		`no \w+ changes|no changes to|` +
		`leave .{1,60} (alone|as is|as it is|as they are|untouched|unchanged)|` +
		`keep .{1,60} (unchanged|as is|as it is|intact|stable|compatible|the same))\b` +
		`|\band (never|do not|don['’]?t) (touch|modify|change|edit|push|commit|use|add|delete|remove|run)\b` +
		`|\b(you (must|may not|should not|shouldn['’]t|should never|are not allowed)|i (don['’]?t|do not|never) want you to|` +
		`must (not|never|stay|remain)|` +
		`without (changing|touching|modifying|editing|adding|breaking)|make sure (not to|you don['’]?t|you never|to never)|from now on|` +
		`(is|are) off[- ]limits)\b`)
	// idiom has the words of a constraint, and is none.
	idiom = pattern(`(?i)\bnever ?mind\b|\b(don['’]?t|do not) (know|think|worry|understand|see|care|mind|have|get|remember|like|` +
		`need)\b|\bmust (be|have) (a|an|the|been|missed)\b|` +
		`\bno [\w ]+ (needed|required)\b|\bnever \w+[^e]ed\b|\bmust-|^#.*`)
	standing   = pattern(`(?i)\b(never|always|from now on|under no circumstances)\b`)
	temporary  = pattern(`(?i)\b(yet|for now|for the moment)\b`)
	permission = pattern(`(?i)\b(you (can|may)( now)?|feel free to|(it's|it is) (now )?(ok|okay|fine) to|go ahead and) (.+)`)
)

func isLimit(sentence string) bool { return limitStart(sentence) >= 0 }

// limitStart is where a sentence's constraint begins, or -1.
func limitStart(sentence string) int {
	// The pattern is slow, and most sentences have none of its words.
	if !textutil.Mentions(lower(sentence), "n't", "dont", "no", "never", "avoid", "always", "must", "stay", "stick", "off", "only",
		"leave", "keep", "without") {
		return -1
	}
	if _, isPolite := opening(sentence); isQuestion(sentence) && !isPolite {
		return -1
	}
	blanked := idiom().ReplaceAllStringFunc(sentence, func(found string) string { return strings.Repeat("x", len(found)) })
	if at := limitOrder().FindStringIndex(blanked); at != nil {
		return at[0]
	}
	return -1
}

// noteLimits keeps a prompt's constraints, and drops those that it lifts.
func (t *Task) noteLimits(said string) {
	added := 0
	for _, sentence := range sentencesOf(said) {
		start := limitStart(sentence)
		if start < 0 {
			t.lift(sentence)
			continue
		}
		if added == limitsPerPrompt {
			continue
		}
		added++
		if len(sentence) > maxLimitLength {
			sentence = sentence[start:]
		}
		t.addLimit(secrets.Excerpt(strings.TrimLeft(sentence, "-*•,: "), maxLimitLength))
	}
}

func (t *Task) addLimit(text string) {
	t.Limits = slices.DeleteFunc(t.Limits, func(old *pb.Limit) bool { return strings.EqualFold(old.Text, text) })
	if len(t.Limits) >= maxLimits {
		// A "never" outlasts the rest.
		oldest := max(0, slices.IndexFunc(t.Limits, func(old *pb.Limit) bool { return !standing().MatchString(old.Text) }))
		t.Limits = slices.Delete(t.Limits, oldest, oldest+1)
	}
	t.Limits = append(t.Limits, &pb.Limit{Text: text})
}

// lift drops each constraint whose whole subject a sentence allows, as "you can edit db/ now" does.
func (t *Task) lift(sentence string) {
	if len(t.Limits) == 0 || isQuestion(sentence) {
		return
	}
	found := permission().FindStringSubmatch(lower(sentence))
	if found == nil {
		return
	}
	allowed := Words(found[len(found)-1])
	t.Limits = slices.DeleteFunc(t.Limits, func(limit *pb.Limit) bool {
		clause := limit.Text[max(0, limitStart(limit.Text)):]
		subject := slices.DeleteFunc(Words(clause), func(word string) bool { return commonWords[word] })
		return len(subject) > 0 && !slices.ContainsFunc(subject, func(word string) bool { return !slices.Contains(allowed, word) })
	})
}

// ageLimits is for a new request, which ends the constraints that were only for the moment.
func (t *Task) ageLimits() {
	t.Limits = slices.DeleteFunc(t.Limits, func(limit *pb.Limit) bool {
		return temporary().MatchString(limit.Text) || forbidsEdits(limit.Text) && !standing().MatchString(limit.Text)
	})
	for i := range t.Limits {
		t.Limits[i].Earlier = true
	}
}
