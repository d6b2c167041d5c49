package instructions

import (
	"strings"

	"guardrails/internal/text/phrase"
)

// A constraint is any sentence that limits the work. Those that hold no ban are only quoted back, after a compaction.
var (
	constraint = phrase.New("don|do not|no |may not|should|are not|sure not|now on|never|avoid|always|must|stay|stick|off|only|leave|"+
		"keep|without",
		`(^[\W\d]*|[,:;]\s+|\s[-–—]\s|\b(but|please|just|also|remember to)\s)((and|you|please) )*`+
			`(never|don['’]?t|do not|avoid|always|must|under no circumstances|stay (out of|away from|within|on)|stick (to|with)|hands off|`+
			`only (use|touch|edit|change|modify|work|run|commit|add|stop)|(use|touch|edit|change|modify) only|no (new|more|extra) \w+|`+
			`no \w+ changes|no changes to|`+
			`leave .{1,60} (alone|as is|as it is|as they are|untouched|unchanged)|`+
			`keep .{1,60} (unchanged|as is|as it is|intact|stable|compatible|the same))\b`+
			`|\band (never|do not|don['’]?t) (touch|modify|change|edit|push|commit|use|add|delete|remove|run)\b`+
			`|\b(you (must|may not|should not|shouldn['’]t|should never|are not allowed)|i (don['’]?t|do not|never) want you to|`+
			`must (not|never|stay|remain)|`+
			`without (changing|touching|modifying|editing|adding|breaking)|make sure (not to|you don['’]?t|you never|to never)|from now on|`+
			`(is|are) off[- ]limits)\b`)
	// idiom has the words of a constraint, and is none.
	idiom = phrase.New("never|don|do not|must|needed|required|#",
		`\bnever ?mind\b|\b(don['’]?t|do not) (know|think|worry|understand|see|care|mind|have|get|remember|like|need)\b|`+
			`\bmust (be|have) (a|an|the|been|missed)\b|\bno [\w ]+ (needed|required)\b|\bnever \w+[^e]ed\b|\bmust-|^#.*`)
)

// ConstraintStart is where a sentence's constraint begins, or -1.
func ConstraintStart(sentence string) int {
	// Only ASCII is lowered, so that offsets stay the same.
	lower := []byte(sentence)
	for i, c := range lower {
		if c >= 'A' && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	for _, at := range idiom.Find(string(lower)) {
		copy(lower[at[0]:], strings.Repeat("x", at[1]-at[0]))
	}
	found := constraint.Find(string(lower))
	if found == nil || strings.HasSuffix(strings.TrimRight(sentence, "!."), "?") && !tokenize(sentence).has(politeQuestions) {
		return -1
	}
	return found[0][0]
}
