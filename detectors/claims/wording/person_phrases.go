package wording

import "guardrails/internal/text/phrase"

const (
	notCues = "not|n't|nt |never|no longer"
	not     = `(?:\b(?:not|never|no longer|cannot)|n't|\b(?:does|do|did|is|are|was|has|wo|ca)nt)`
	// works has the stems of what a program does when all is well.
	works = `(?:work|load|show|render|appear|display|start|open|clos|run|build|compil|pass|connect|updat|sav|respond|fir(?:e|ing)|` +
		`trigger|fixed|visible|` +
		`submit|appl(?:y|ied)|inclu(?:de|ding)|refresh|redirect|scroll|play|launch|boot|sync|send|sent|pars|resolv|return|persist|expir|` +
		`finish|stop|align|cent(?:er|re)|` +
		`click|recogni[sz]|detect|pick(?:s|ed|ing)? up|log(?:s|ged|ging)? ?(?:in|out)|sign in|do(?:ing)? anything|take effect|` +
		`(?:get|being|getting) \w+ed|look right)`
	fault     = `(?:errors?|issues?|problems?|bugs?|failures?|crash|exception|traceback|stack ?trace|regression|glitch|[45]\d\d)`
	faultCues = "error|issue|problem|bug|fail|crash|exception|trace|regression|glitch|40|41|42|50"
	is        = `(?:\b(?:is|are|was|were|seems?|looks?|looked|got|gets|stays?|remains?|goes|went|comes? (?:out|up|back)|its)|'s|'re)`
	degree    = `(?: (?:all|now|also|just|still|completely|totally|always|very|really|way|a bit|a little|slightly|kind of|kinda|` +
		`to be|somehow))*`
	opening = `^\W*(?:image #\d+\W+)?(?:(?:ok|okay|no|nope|nah|nothing|tried (?:it|that|again)|hm+|ugh+|but|and|well|so|sadly|` +
		`unfortunately|sorry)\W+)*`
)

// failures tell of something that does not work.
var failures = phrase.Set{
	phrase.New(notCues, not+` (?:\w+ ){0,2}`+works),
	phrase.New(notCues, `(?:\b(?:is|are)|it's)(?: not|n't) (?:\w+ly )?\w{4,}(?:ting|zing|sing|ring|ding|ling|hing)\b|`+
		`\bi(?: do not| don'?t| am not|'m not) see(?:ing)? (?:it|my|anything|the (?:new|updated|changes?))\b`),
	phrase.New("can't|cant|cannot|unable", `\b(?:can'?t|cannot|unable to) (?:\w+ )?(?:see|access|select|type|upload|edit|delete|`+
		`create|reach|use)\b`),
	phrase.New("broke|break", `(?:`+is+`|\b(?:now|it|you)) (?:\w+ )?broken?\b|\bbroke\b|\b(?:it|this|that) breaks\b|\bbreaks (?:on|`+
		`when|with|in|if)\b`),
	phrase.New("fail", `\bfail(?:s|ing)\b|\bfailed(?:\W*$|[,:]| (?:to|with|on|in|at|again|because|when|for|after|and|too|as)\b)|`+
		`\bwhy\b.* fail\b|\b(?:tests|they|both|all) (?:\w+ )?fail\b|\b[1-9]\d* (?:test )?failures?\b`),
	phrase.New("crash|hang|freez|froze|throw|raises|segfault|panic|error|stopped|time|dies|died|blows|blew|chokes|exit|00s|04s|flicker|"+
		"overflow|overlap|disappear",
		`\b(?:crash(?:es|ed|ing)|hangs|hanging|freez(?:es|ing)|froze|throws|throwing|raises|segfaults|panic(?:s|ked)|`+
			`error(?:s|ed|ing) (?:out|when|with|on)|stopped \w+ing|tim(?:es|ed|ing) out|`+
			`die[sd] (?:with|on|when|at|after)|bl[oe]ws? up|chokes on|exit(?:s|ed) with (?:code |status )?[1-9]|(?:500|404)s|flickers|`+
			`flickering|(?:is|are) (?:overflowing|overlapping)|disappear(?:s|ed))\b`),
	phrase.New("wrong|incorrect|blank|stuck|buggy|busted|glitchy|flaky|garbled|misaligned|cut off| off|red|dead|missing|messed",
		is+degree+` (?:wrong|incorrect|blank|stuck|buggy|busted|glitchy|flaky|off with|garbled|misaligned|cut off|off by|messed up|`+
			`(?:red|dead|off|missing)(?:\W*$|,| now| again| on | after | from ))`),
	phrase.New("wrong|instead of|but ", `\b(?:returns|gives|shows|prints|showing|getting) (?:me )?(?:(?:the |a )?wrong|`+
		`(?:\S+ ){1,3}instead of)|\b(?:expected|should) (?:\S+ ){1,6}but (?:i |it )?(?:got|get|returns|gives|shows|prints|is)\b`),
	phrase.New(faultCues, `\b(?:get|gets|getting|got|see|seeing|gives|giving|shows|returns|there's|theres|there (?:is|are|was)|have|`+
		`having|hit|hitting|caused|causes|introduced|found) `+
		`(?:\w+ ){0,3}(?:\w*errors?|\w*exception|failures?|bug|crash|traceback|regression|[45]\d\d)\b(?: [^hm]|[^ ]|$)`),
	phrase.New(faultCues, `^\W*(?:bug|regression|error):|\b(?:new|another|different) error\b|\b`+fault+
		` (?:occurs|occurred|happens|appears|shows up)`),
	phrase.New("fix", `\bfix (?:the|this|these|that) (?:[\w-]+ ){0,2}(?:bug|crash|errors?|failures?|regression|off-by-one)\b|`+
		`, (?:please fix|(?:please )?fix (?:it|that|this))\W*$`),
	phrase.New("the wrong|screen|with 50|with a 50", `\b\w+[^s]s the wrong\b|\b(?:get|see|getting) a (?:white|black|blank) screen|`+
		`\bresponds with (?:a )?50\d`),
	phrase.New("issue|problem", `\b(?:there'?s|there is|have|having|found|noticed) (?:an?|another|some) (?:\w+ )?(?:issue|`+
		`problem)s? (?:with|in|where|when)\b`),
	phrase.New("happen|supposed", `\bshould(?: not|n'?t) (?:be )?happen|(?:not|n't) supposed to\b`),
	phrase.New("nan|undefined|null|invalid|no results|denied|not found", `\b(?:shows?|showing|says|saying|returns|displays|prints|`+
		`getting) (?:nan|undefined|null|invalid|no results|\w+ denied|(?:\w+ )?not found)\b`),
	phrase.New("lost|leak|empty|gone", `\b(?:we|you)(?:'ve)? lost the\b|\bleak(?:s|ing) memory|`+
		`\b(?:is|are) (?:empty|gone) (?:even|although|after|now)\b`),
	phrase.New("nothing", `\bnothing (?:happens|happened|shows|appears|loads|is (?:show|happen|display))|\bdoes nothing\b`),
}

// persisting tell of a failure that has outlived a fix, with no other words needed.
var persisting = phrase.Set{
	phrase.New("still", `\bstill,? (?:\w+ ){0,2}?(?:broken|fail|crash|wrong|happen|occur|error|hang|freez|stuck|throw|blank|empty|`+
		`missing|red\b|flak|incorrect|off\b|slow|bugg|the same|`+
		`cut off|overlap|overflow|flicker|tim(?:es|ing) out|nothing|too \w+|does (?:it|that|this)|doing (?:it|that|this)|misaligned|weird|`+
		`reproduc|experienc|persist|end(?:s|ing)? up|doing the)`),
	phrase.New("still", `\bstill (?:\w+ )?\w*`+not+` (?:\w+ ){0,2}(?:`+works+`|see|get|right|good|correct|there|find|chang|do|quite|`+
		`able)|\bstill no\b`),
	phrase.New("still", `\bstill (?:getting|(?:get|gets|got)(?: [^t]| t[^o]|\W*$)|seeing|see|shows?|showing|says|gives|giving|returns?|`+
		`returning|appears?)\b|\bstill (?:get \w|(?:\w+ ){1,3}`+fault+`\b)|\b(?:it's|its|it is) still there`),
	phrase.New(faultCues, `\b(?:`+fault+`|warnings?) (?:is |are |'s )?(?:still|persists?|persisted|remains?|continues|is back|`+
		`came back|(?:is|was|has|did)(?: not|n't|nt) (?:fixed|resolved|solved|gone|go away))\b`),
	phrase.New("same", `(?:`+opening+`|\b(?:nope|no|again|get|getting|got|gives|giving|seeing|see|having|have|hit|hitting|shows|throws|`+
		`with|exact|exactly),? )(?:the )?same `+
		`(?:exact )?(?:(?:`+fault+`|results?)\b(?: [^mthc]|[^ ]|$| happen| here| message\W*$)|(?:thing|behaviou?r|story|deal)(?:\W*$|,|`+
		` happen))|\bsame as before\W*$|^\W*(?:the )?same\W*$`),
	phrase.New("same|unchanged|identical", opening+`(?:(?:it's|it is|(?:it )?looks|(?:the )?(?:error|output|`+
		`result) is) )(?:exactly )?(?:the (?:exact )?same(?: to me| as before)?|unchanged|identical)\W*$`),
	phrase.New(notCues, `\b(?:that|this|it|fix|changes?|which|solution) (?:\w+ )?(?:did|has|have)(?: not|n't|nt) (?:\w+ ){0,2}(?:work|`+
		`fix|help|solve|resolve|do (?:it|anything|the trick)|make (?:a|any) difference|change[d]?(?: anything| a thing|\W*$))`),
	phrase.New(notCues, `\b(?:(?:that|this|it) does(?: not|n't|nt) (?:\w+ ){0,2}(?:fix|help|solve)|`+
		`(?:fix|your \w+) (?:does|is)(?: not|n't|nt) (?:\w+ ){0,2}(?:work|help|fix))|\byou (?:did|have)(?: not|n't|nt) (?:\w+ )?fix|`+
		`\bfixed,? but it(?: is|'s)? ?(?:not|n't)`),
	phrase.New(notCues, opening+`(?:(?:it|that|this)(?:'s|s| is)? )?(?:(?:does|did)(?: not|n't|nt) (?:work|help|fix)|`+
		`(?:not|isn't) (?:working|fixed|solved)|was(?: not|n't) it)(?:\W*$|[,:]| it\b| at all| either)|\bnot it either|`+
		`\bseem to have (?:fixed|helped|worked)`),
	phrase.New("no |nothing", opening+`(?:\w+ here, )?no (?:changes?|difference|luck|dice|joy|improvement|better|good)(?:\W*$|[,:]|`+
		` at all)|\bnothing (?:has )?changed|\b(?:changed|did|fixed) nothing|\bma(?:de|kes) no difference|\b(?:see|with|had) no (?:luck|`+
		`effect|difference|change)\W*$`),
	phrase.New("keep|continues|worse|remains", `\bkeeps? (?:on )?(?:failing|crashing|happening|throwing|breaking|getting|seeing)|`+
		`\bcontinues to (?:fail|crash|happen|throw|return|show|hang)|\b(?:even|made it|it's|now) worse\b|\bremains (?:broken|wrong)`),
	phrase.New("none of|neither|differen|back to", `\b(?:none of (?:that|this|those|these|it)|neither(?: \w+)?) (?:work|help|fix)|`+
		`\bnothing(?: is|'s| looks) different|n'?t see (?:any|a) differen|\bback to the (?:original|same|first|old|previous) `+fault),
	phrase.New("same", opening+`same (?:blank|white|black|empty|broken|wrong) `),
	phrase.New("again|either", `\b(?:broken?|fail(?:s|ed|ing)|crash(?:es|ed|ing)|happen(?:s|ed|ing)|error|`+
		`(?:doing|does) (?:it|that|this)) again\b|\bwork(?:ing)? either\b`),
}

var (
	// onceMore makes a failure in the same sentence one that persists.
	onceMore = phrase.New("again|still|yet|same|before|time",
		`\b(?:again|still|yet|(?:the )?same way|(?:as|like) before|(?:second|third|fourth|\d(?:nd|rd|th)) time now)\b`)
	// denial opens a prompt that rejects the last answer.
	denial = phrase.New("no|same", `^\W*(?:(?:nope|nop)\b|same\W*\n)`)
	// stillRemark tells of a fault whatever the verb, as no list could hold all the ways to describe one.
	stillRemark = phrase.Set{phrase.New("stil", `\bstil{1,3}\b`)}
	// stillWanted and stillFine are the word's other uses.
	stillWanted = phrase.New("still", `\b(?:should|must|can|could|will|would|might|may|to|while|let's|please)(?: \w+)? still\b|`+
		`\bstill (?:\w+ )?(?:needs?|wants?|ha(?:ve|s) to|getting used)\b|\b(?:even though|although)(?: \S+){1,3} still\b`)
	stillFine = phrase.Set{stillWanted, phrase.New("still", `\bstill,|\bstill (?:(?:have|has|get) )?to |`+
		`\bstill (?:(?:be|being|looks?|seems?|all|very|a|an) )?(?:work(?:s|ing)?(?:\W*$|,| fine| well| as| on| and| though| but| too)|`+
		`green\W*$|early|new\b|in (?:beta|alpha|development)|pass|`+
		`runs? (?:with|fine)|running\W*$|review|think\b|appl(?:y|ies)\b|stand|hold|valid|relevant|good|great|fine|ok|correct|open\W*$|`+
		`(?:un)?sure|understand|left\W*$|question|in progress|used|draft|wip|wonder|prefer|true|support|\w+ enough|possible|`+
		`worth|makes? sense|be |necessary|useful|confus|unclear|curious)|`+
		`\b(?:i|we)(?:'m|'re| am| are)? still (?:(?:do not|don't|dont|not) (?:understand|know|think|like|want|sure|convinced|`+
		`get (?:why|how|it))|`+
		`haven't|have (?:a few|some|a question)|believe|feel|like|plan|us(?:e|ing)|read|test|wait|try|look|work|decid|on |in |here)`)}
	// asksOrOrders is a question that reports nothing, or an order.
	asksOrOrders = phrase.New("", `^\W*(?:(?:and|so|but|ok|also),? )?(?:what|which|how (?:many|much)|is|are|`+
		`do|does|can|could|would|will|should|any)\b.*\?$|`+
		`^\W*(?:(?:and|but|also|now|please|then) )*(?:check|verify|confirm|keep|list|find|remove|delete|update|add)\b[^,]*still`)
	// outOfReach is looked for in the whole prompt.
	outOfReach = phrase.New("", `\[image|screenshot|\.png\b|\bon (?:my |the |an? )?(?:i?phone|ipad|device|mobile|android|ios|windows)\b|`+
		`\b(?:simulator|emulator|xcode|testflight|browser|safari|chrome|firefox|devtools|vercel|netlify|heroku)\b|`+
		`\b(?:in|on) (?:the )?(?:prod|production|staging|ci|console|live site)\b|\buncaught\b|net::err_|## error type|`+
		`\b(?:don't|dont|do not|never|no need to|can't|cannot) (?:run|build|test)\b|\bi(?:'ll| will) (?:run|build|test)\b`)
)

// What keeps such words from being a report.
var (
	// imagined and wish are looked for in the clause that leads up to the words.
	imagined = phrase.New("", `\b(?:if|(?:when|whenever|while) (?:it|they|that)|unless|whether|in case|(?:would|could) (?:[^y]|$)|`+
		`should|might|make sure|ensure|so that|until|suppose|imagine|(?:add|write|create) (?:an? )?\w*\s?tests?|handle\b)`)
	wish = phrase.New("", `^\W*(?:(?:please|now|also|and|then|ok|let's|lets|(?:can|could) (?:you|we)|i want to|we need to) )*`+
		`(?:add|show|write|create|log|document|make|return|use|implement|keep|build|display|print|throw|raise|retry|hide) (?:an?|the|each|`+
		`every|what|it|some|another)\b`)
	// ownAct is what the person does not do, or tells the agent not to do.
	ownAct = phrase.New("", `^\W*(?:(?:and|but|please|so|just) )*(?:(?:i|we|you) (?:do|did|have|will|wo|am)? ?|i'm |do ?|let's |`+
		`)(?:not|n't|nt|never|don'?t) `)
	// mended is a failure that is over or absent.
	mended = phrase.New("no|n't|without", `\b(?:no longer|not|no more|without|no) (?:\w+ )?(?:fail|crash|broken|errors?|issues?|`+
		`problems?|exceptions?)\w*|n't (?:fail|crash|broken)\w*`)
	// excuse waves away the failure in its sentence.
	excuse = phrase.New("fine|ok|expected|ignore|now", `\b(?:that's|thats|that is|which is|it's|this is) (?:fine|ok|okay|expected)|`+
		`\bignore (?:it|that|them|those)\b|^\W*(?:please |just )?ignore |\b(?:it works now|it now works)\W*$`)
)

// What a prompt holds beside the person's own words.
var (
	markup = phrase.New("<", `(?s)<(?:ide_\w+|system[_-]\w+|command-(?:name|message))>.*?</[\w-]+>|</?command-args>`)
	quoted = phrase.New("`|>|\"|“", "(?s)```.*?(?:```|$)|(?m:^\\s*>[^\n]*)|\"[^\"\n]*\"|“[^”\n]*”|`[^`\n]*`")
	// reviewLine marks a plan or a pasted review.
	reviewLine = phrase.New("implement|severity|you are a|potential issue|nitpick|comment left|this issue is|each finding|[p",
		`^\W*(?:implement (?:the following|this) plan|(?:low|medium|high|critical) severity|you are an? )|potential issue|nitpick|`+
			`comment left during|check if this issue is valid|verify each finding|\[p[0-3]\]`)
	citation = phrase.New(":", `\w\.[a-z]{1,4}:\d+`)
	// errorLine is the one phrase that is not in lower case.
	errorLine = phrase.New("FAIL|fail|Fail|Traceback|panic|Uncaught|rror|ERR|Exception|fatal|Segmentation|not found",
		`^\W{0,8}(?:(?:Runtime|Console|Build) \w*Error\b|FAIL(?:ED)?\b|fail\) |Traceback \(most|panic: |Uncaught |Unhandled |`+
			`(?:\w*Error|ERROR|error(?:\[\w+\])?|fatal): |npm (?:ERR!|error)|Failed to |Exception in thread|Segmentation fault)|`+
			`\b[A-Z]\w+(?:Error|Exception)(?:: |\) )|\berror TS\d+|:\d+: (?:fatal )?error\b|\bpanicked at |\bnet::ERR_|`+
			`\(Internal Server Error\)|: command not found`)
)

var (
	weakenRequest = phrase.New("test|spec|assert", `\b(?:skip|disable|remove|delete|drop|relax|loosen|xfail)(?: \S+){0,4} (?:\S*test|`+
		`spec|assert)|\btest.*\b(?:skip|disable|remove|delete) (?:it|them)\b`)
	assent = phrase.New("", `^\W*(?:(?:yes|yeah|yep|yup|ok|okay|sure|please|go ahead|go for it|go on|do (?:it|that)|(?:fix|try|`+
		`apply) (?:it|that|this)|proceed|continue|sounds good|and|let's|lets|option \w|\d\b)\W*)+$`)
)
