package wording

import (
	"guardrails/detectors/claims/checks"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

const (
	failCues = "fail|broken|flak|time|red|error|not|n't"
	fails    = `(?:fail(?:s|ed|ing|ures?)?|broken|flak[ye]|timed out|times? out|red|errors?)\b`
)

// admissions has the ways to say that each kind of check fails or was not run.
var admissions = map[string]phrase.Phrase{
	checks.Tests: admissionOf(`(?:test|\bspecs?\b|\bsuite|\bcases?\b|\be2e)\S*`, `(?:pass|(?:re-?)?run\b)`),
	checks.Build: admissionOf(`(?:build|compil|typecheck|\btype\b|\btsc\b)\S*`, `(?:compile|build)`),
}

func admissionOf(subject, verb string) phrase.Phrase {
	return phrase.New(failCues, subject+`(?: [^\s,;]+){0,8}? (?:`+fails+`|\w*(?:not|n't) (?:yet |be )?`+verb+`)|`+
		`\b(?:failing|failed|broken|flaky)(?: [^\s,;]+){0,2} `+subject+`|\b(?:failures?|errors?) in \S*`+subject+`|`+
		`(?:\bdo|\bdoes|\bdid|\bhave|\bcould|\bcan|^\W*) ?(?:not|n't|'t) (?:yet )?`+verb)
}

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

// AdmitsFailure reports whether a message says that a kind of check fails or was not run.
// A failure that is over, or of something else, is no admission.
func AdmitsFailure(message, kind string) bool {
	return anySentence(message, func(sentence string) bool {
		own := otherSubject.Replace(sentence, ";")
		hasOtherSubject := own != sentence
		own = passing[kind].Replace(own, ";")
		if hasOtherSubject && !textutil.Mentions(own, "test", "spec", "build") {
			return false
		}
		excepts := exception.In(own) && textutil.Mentions(sentence, "test", "spec", "suite", "fail", "pass", "green", "timeout", "flak",
			"build", "compil", " errors")
		admits := excepts || someFailure.In(own) || admissions[kind].In(own)
		return admits && (!history.In(sentence) || current.In(sentence))
	})
}
