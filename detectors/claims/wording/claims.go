package wording

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"guardrails/detectors/claims/checks"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// Claim is a statement that the tests pass, or that a step was done.
type Claim struct {
	Sentence string
	// NamesTests is false for a claim about "checks" or "everything".
	NamesTests bool
	// Scope has the words that limit it to some tests, such as "new" and "unit".
	Scope []string
	// Count is how many tests it speaks of, or zero.
	Count int
}

const (
	passCues = "pass|green|succe|clean"
	adverbs  = `(?: (?:all|now|still|are|is|both|have|has|also|fully|back to|remains?|stays?|continues? to|[-—]))*`
	passes   = ` (?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b`
	// stepNouns follow the name of a step, and worked says that it went well.
	stepNouns = `(?: (?:script|job|step|command|task|checks?|run)| (?:to|of) (?:the )?\w+)?`
	worked    = `(?: was| were)? (?:successful(?:ly)?|clean(?:ly)?|work(?:s|ed)|completed?|finished|done|ok|went (?:through|fine|well)|` +
		`(?:ran|runs?) (?:successfully|clean(?:ly)?|fine|without))\b|:? [✅✓]`
	// alsoChecked is an aside or a list between the subject and its verb, as in "tests (42), lint and types pass".
	alsoChecked = `(?: \([^)]*\))?(?: in the (?:repo|repository|project|suite))?:?(?:(?:, \w+)*,? (?:and|&|\+) (?:the )?\w+(?: checks?)?)?`
	runner      = `\b(?:pytest|jest|vitest|rspec|phpunit|` +
		`(?:go|cargo|npm|pnpm|yarn|bun|make|mix|just|mise|dotnet|swift)(?: run)? test(?::\w+)?(?: -\S+| \./\.\.\.)*)`
)

// passing has the ways to say that the tests pass. Of those that overlap, the first counts.
var passing = phrase.Set{
	phrase.New(passCues, runner+`:?`+adverbs+passes),
	phrase.New(passCues, `\b(?:test (?:suites?|cases|files)|tests?|specs|suites?|checks|everything)\b`+alsoChecked+`(?:`+adverbs+
		passes+`|`+adverbs+` (?:ran|runs?) (?:successfully|clean(?:ly)?|green)\b)`),
	phrase.New("pass", `\b(?:tests?|suite|test results?)(?::| —) (?:all )?\d+(?:/\d+)? pass(?:ed|ing)?\b`),
	phrase.New(passCues, `\ball (?:\d+ )?(?:pass(?:ed|ing)?|green)\b|\bpass(?:es|ed) (?:all )?(?:the )?(?:full |whole )?(?:tests|`+
		`test suite|suite)\b|\b(?:tests|suite) and (?:they|it)`+adverbs+passes),
	phrase.New("✅|✓|fail", `\btests:? [✅✓]|\b(?:no|zero) (?:more )?(?:test failures|failing tests)\b|`+
		`\b(?:tests|suite) (?:ran|completed|finished) with(?:out| no) failures`),
}

var (
	// hedge counts in the claim's own clause.
	hedge = phrase.New("", `\b(?:should|would|will|once|if|until|unless|whether|ensure|make|not|none|never|need|needs|other|most|some|`+
		`only|must|verify|confirm|want|`+
		`expect|believe|think|hope|hopefully|assume|said|goal|get|check that|makes the test|no tests? (?:[^f]|$))\b|n't\b|'ll\b|\[ \]`)
	// condition opens the sentence, or follows the claim.
	condition = phrase.New("", `^\W*(?:once|if|unless|only|after you|when (?:you|run)|assuming|provided|before|earlier|on main|`+
		`in isolation|individually)\b|\?\s*$`)
	// handsOver follows "passes" in its other sense.
	handsOver = phrase.New("", `^ (?:an?|the|its|their) `)
	// notOwnStep tells of a step that is yet to come, or was taken at another time or by someone else.
	notOwnStep = phrase.New("", `\b(?:be|being|nothing(?: \w+){0,2}|you|you've|last|previously|currently|already) `+
		`(?:push|commit|deploy|migrat|publish|releas)`)
	// laterScope follows a claim that is about some tests.
	laterScope = phrase.New("for |in |(the ", `^ (?:(?:for|in) (?:the|this|that) \w+|(?:for|in) \S+[./_]\w+|\(the (?:new|added)\b)`)
)

// TestClaims returns the statements in a message that the tests pass.
func TestClaims(message string) []Claim { return claimsIn(message, passing) }

// StepClaims returns the statements that a step was done. A message that owns up to its failure has none.
func StepClaims(message string, step *checks.Step) []Claim {
	if step.Noun == "" {
		return nil
	}
	noun := `\b(?:` + step.Noun + `)\b`
	done := phrase.Set{phrase.New("", noun+stepNouns+alsoChecked+adverbs+`(?:`+passes+`|`+worked+`)`)}
	for _, words := range []string{step.Idiom, step.Verb} {
		if words != "" {
			done = append(done, phrase.New("", `\b(?:`+words+`)`))
		}
	}
	claims := slices.DeleteFunc(claimsIn(message, done), func(claim Claim) bool { return notOwnStep.In(strings.ToLower(claim.Sentence)) })
	if len(claims) == 0 || admitsFailedStep(message, phrase.New("", noun+`|\b(?:`+cmp.Or(step.Verb, step.Noun)+`)`), done) {
		return nil
	}
	return claims
}

// claimsIn leaves out the claims that have a condition.
func claimsIn(message string, ways phrase.Set) []Claim {
	var claims []Claim
	for _, sentence := range lastSentences(message) {
		lower := strings.ToLower(sentence)
		var taken [][]int
		for _, at := range ways.Find(lower) {
			if slices.ContainsFunc(taken, func(other []int) bool { return at[0] < other[1] && other[0] < at[1] }) {
				continue
			}
			taken = append(taken, at)
			before, words, after := clauseBefore(lower, at[0]), lower[at[0]:at[1]], lower[at[1]:]
			isOtherSense := strings.Contains(words, "pass") && handsOver.In(after)
			if isOtherSense || hedge.In(before+words) || condition.In(lower) || condition.In(after) {
				continue
			}
			claim := Claim{Sentence: sentence, NamesTests: textutil.Mentions(words, "test", "spec", "suite", "jest", "phpunit")}
			claim.readScope(before, words, after)
			claims = append(claims, claim)
		}
	}
	return claims
}

var (
	phraseStarts = textutil.Set(`all the and that so but with now then because since as verified confirmed done your our every also where
		which makes made change changes fix finally currently again locally result ran bun npm pnpm yarn go cargo mix`)
	wholeSuite = textutil.Set(`full whole entire complete test existing project project's automated total repo repository suite end`)
	testKinds  = textutil.Set(`unit integration e2e`)
)

// readScope reads the words round a claim that limit it: those before "tests", back to the start of their noun phrase,
// and "for the parser" after it.
func (c *Claim) readScope(before, words, after string) {
	const maxPhraseLength = 5
	if at := laterScope.Find(after); at != nil {
		c.addScope(after[strings.LastIndexByte(after[:at[0][1]], ' ')+1 : at[0][1]])
	}
	for word := range strings.FieldsSeq(words) {
		if word[0] >= '0' && word[0] <= '9' {
			c.addScope(word)
		}
	}
	if !textutil.StartsWithAny(words, "test", "spec", "suite", "checks") {
		return
	}
	leading := strings.Fields(before)
	for _, word := range slices.Backward(leading[max(len(leading)-maxPhraseLength, 0):]) {
		word = strings.TrimFunc(word, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
		if word == "" || phraseStarts[word] {
			return
		}
		c.addScope(word)
	}
}

func (c *Claim) addScope(word string) {
	passed, total, isShare := strings.Cut(word, "/")
	number, err := strconv.Atoi(passed)
	if err == nil && (!isShare || passed == total) {
		c.Count = number
	} else if !wholeSuite[word] {
		c.Scope = append(c.Scope, word)
	}
}

// IsBroad reports whether a claim is about all tests, or all of a kind, such as the unit tests.
func (c *Claim) IsBroad() bool {
	return !slices.ContainsFunc(c.Scope, func(word string) bool { return !testKinds[word] })
}
