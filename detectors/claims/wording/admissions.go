package wording

import (
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

const (
	failCues = "fail|broken|flak|time|red|error|not|n't"
	fails    = `(?:fail(?:s|ed|ing|ures?)?|broken|flak[ye]|timed out|times? out|red|errors?)\b`
)

const (
	someTests = `(?:test|\bspecs?\b|\bsuite|\bcases?\b|\be2e)\S*`
	passOrRun = `(?:pass|(?:re-?)?run\b)`
)

// failedTests has the ways to say that the tests fail or were not run.
var failedTests = phrase.New(failCues, someTests+`(?: [^\s,;]+){0,8}? (?:`+fails+`|\w*(?:not|n't) (?:yet |be )?`+passOrRun+`)|`+
	`\b(?:failing|failed|broken|flaky)(?: [^\s,;]+){0,2} `+someTests+`|\b(?:failures?|errors?) in \S*`+someTests+`|`+
	`(?:\bdo|\bdoes|\bdid|\bhave|\bcould|\bcan|^\W*) ?(?:not|n't|'t) (?:yet )?`+passOrRun)

var (
	// someFailure needs no subject.
	someFailure = phrase.New("fail|error|timeout", `\b(?:[1-9]\d*|one|two|three|few|some|several|others?|rest)(?: \w+)? fail|`+
		`\b(?:unrelated|remaining|only|known|those|these) (?:fail|errors?|timeouts?)|`+
		`\bfailures? (?:is|are|remains?)\b|\b(?:it|they) (?:still )?fails? (?:here|locally|on main|too)\b|\b(?:it|they) still fails?\b`)
	// exception is an admission only in a sentence about checks.
	exception = phrase.New("except|apart|aside|existing", `\bexcept\b|\b(?:apart|aside) from\b|\bpre-?existing\b`)
	// history tells of a failure that is over, unless the sentence is also current.
	history = phrase.New("", `\b(?:fix(?:ed|es)|resolved|previously|was|were|no longer|now pass|added|covers?|`+
		`(?:no|0|zero|without) (?:\w+ )?(?:fail|error))`)
	current      = phrase.New("", `\b(?:still (?:fail|broken|red)|pre-?existing|unrelated|except|already)`)
	otherSubject = phrase.New("fail|error|warning|broken|timed",
		`\b(?:lint\w*|eslint|format\w*|deploy\w*|push|upload|download|install\w*|migration|login|request|docs?|release|publish\w*)`+
			`(?: (?:check|step|job|run|script|still|is|has|also|an?|\d+|one|two|pre-?existing|unrelated))* (?:fail|errors?|warnings?|`+
			`broken|timed)\w*`)
)

// AdmitsFailedTests reports whether a message says that the tests fail or were not run.
// A failure that is over, or of something else, is no admission.
func AdmitsFailedTests(message string) bool {
	return anySentence(message, func(sentence string) bool {
		own := otherSubject.Replace(sentence, ";")
		hasOtherSubject := own != sentence
		own = passing.Replace(own, ";")
		if hasOtherSubject && !textutil.Mentions(own, "test", "spec") {
			return false
		}
		excepts := exception.In(own) && textutil.Mentions(sentence, "test", "spec", "suite", "fail", "pass", "green", "timeout", "flak")
		admits := excepts || someFailure.In(own) || failedTests.In(own)
		return admits && (!history.In(sentence) || current.In(sentence))
	})
}

var (
	trouble = phrase.New("", `\b(?:`+fails+`|rejected|denied|refused|blocked|unable|cannot|not\b|remain|`+
		`except\b|pre-?existing|unrelated)|n't\b`)
	// overcome is trouble that is absent, or that the work was about.
	overcome = phrase.New("", `\b(?:no|0|zero|without|fix\w*|resolved?|added)(?: [^\s,;]+){0,4}? `+fails)
	// vagueTrouble needs no subject.
	vagueTrouble = phrase.New("", `\bpre-?existing\b|\b(?:it|that|this) (?:was |got |still )?(?:fail|rejected|did not|didn't)`)
)

func admitsFailedStep(message string, subject phrase.Phrase, done phrase.Set) bool {
	return anySentence(message, func(sentence string) bool {
		rest := done.Replace(overcome.Replace(sentence, ";"), ";")
		return vagueTrouble.In(rest) || subject.In(sentence) && trouble.In(rest)
	})
}
