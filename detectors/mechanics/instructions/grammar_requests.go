package instructions

import (
	"guardrails/internal/text/phrase"
	pb "guardrails/proto/guardrails/v1"
)

// These are the words with which the person asks for a step, or lifts a ban.

// request is the words that ask for some acts.
type request struct {
	forms phrases
	acts  []pb.Act
}

// requests are in order: the first that fits counts.
var requests = []request{
	{anyOf(`force push`), []pb.Act{ForcePush, Push, Commit}},
	{anyOf(`publish the/this/my branch`), []pb.Act{Push, Commit}},
	{anyOf(`commit | git commit | make a commit | create a commit | check it in | check this in | save this to git | amend |
		recommit | separate commits | make commits | do a commit | do the commit | cherry-pick | squash | commits | committed |
		checked in | check it all in | check everything in`), []pb.Act{Commit}},
	{anyOf(`push | git push | pr | mr | pull request | merge | land | send it | put it up | get it/this up | upload it | pushed | prs |
		get/put it/this on/onto github | send this up | sync with origin | sync with the remote | c&p | get it/this merged`),
		[]pb.Act{Push, Commit}},
	{anyOf(`deploy | redeploy | re-deploy | go live | make it/this/that live | make the site/app/changes/fix live |
		roll it/this/that/them? out | vercel prod/--prod | update production/prod with | rollback production/prod | roll back production/prod |
		get/put/launch it/this/that out? in/on production/prod | publish the site/website/docs/documentation/blog |
		run the production/prod? deploy/deployment script/workflow/pipeline`),
		[]pb.Act{Deploy, Push, Commit}},
	{anyOf(`publish | republish | release | ship a/the? new? release/version | put out a/the new? release/version |
		run the release/publish script/workflow/pipeline`), []pb.Act{Publish, Deploy, Push, Commit}},
	{anyOf(`ship | shipit`), []pb.Act{Push, Commit, Deploy, Publish}},
}

// destination is a step that is asked for by where something is to go, as in "ship it to production".
type destination struct {
	verbs, places phrases
	act           pb.Act
}

const deliverables = `it/this/that/fix/hotfix/change/changes/site/app/version/build/page/feature`

var destinations = []destination{
	{sendVerbs, anyOf(`to/into production/prod | to our/the production/prod/live site/server/environment/app`), Deploy},
	{moveVerbs, anyOf(deliverables + ` out? to/into/onto production/prod | ` + deliverables + ` live`), Deploy},
	{sendVerbs, anyOf(`to npm/pypi/crates.io/rubygems | to the registry`), Publish},
	{moveVerbs, anyOf(`it/this/version/package/release out? on/onto/to npm/pypi | out on npm/pypi`), Publish},
}

// stepVerbs gives the verb for each word that asks for a deploy or a release after a starter, as in "try deploying again".
var stepVerbs = map[string]string{
	"deployment": "deploy", "deploying": "deploy", "deployed": "deploy", "redeploying": "deploy", "redeployed": "deploy",
	"deploy": "deploy", "redeploy": "deploy", "publish": "publish", "release": "release",
	"publishing": "publish", "published": "publish", "releasing": "release", "released": "release",
}

// The person's later words.
var (
	sendVerbs = anyOf(`push | ship | release | publish | promote | upload`)
	moveVerbs = anyOf(`push | ship | send | get | put | take | roll | launch`)
	// makers ask for the step that a noun names, as in "open a PR".
	makers = anyOf(`open | create | make | raise | submit | file | send | put up | cut | do | start | prepare | update | draft |
		trigger | kick off | run | finish | tag | get | in | as | into | be | get it | get this | git | npm`)
	// starters are the makers of a deploy or a release.
	starters = anyOf(`do | make a | start | trigger | kick off | run | rerun | retry | try | redo | finish | go ahead with | proceed with |
		continue with | time for | i approve | get it/this/that | i need/want it/this/that | i'd like it/this/that |
		it/this needs to be | it/this be`)
	// afterSteps may follow such a step. Another word makes it an adjective, as in "try the released version".
	afterSteps = anyOf(`to | into | on | of | for | from | with | as | again | now | today | please | it | this | the | . | ! | ?`)
	version    = phrase.Lazy(`^(?:v\d+|v?\d+\.\d+.*)$`)
	// goPhrases start like politeness, but are part of the order.
	goPhrases = anyOf(`go live | go ahead with`)
	// preparers are the makers that stop short of the step.
	preparers = anyOf(`prepare | draft | update/make the release/deploy`)
	madeWords = anyOf(`a | an | the | new | draft | another | up | patch | minor | major | beta | me | that | this |
		separate | single | one | production | prod | staging | empty | quick | github | git | two | three | several | multiple |
		individual | atomic | logical | small | smaller | it | them | everything | these | all`)
	stepNouns = anyOf(`notes | note | message | messages | script | scripts | button | notification | notifications | hook | hooks |
		log | history | hash | workflow | pipeline | description | template | conflict | conflicts | failed | fails | is | was |
		your luck | back | page | config | docs | comments | comment | build | the lock | the memory | an event | the event | a message |
		memory | resources | the connection | the file? handle | step | logs | guide | checklist | plan`)
	politeness = anyOf(`yes | yeah | yep | sure | no | great | good | perfect | cool | nice | lgtm | thanks | go ahead and |
		go ahead | go | can | may | should | feel free to | it is ok to | it is okay to | it is fine to | it is now ok to |
		are free to | are allowed to | i want you to | i want to | i'd like you to | i'd like to | need to | i need you to | time to |
		ready to | ok to | good to | safe to | do not forget to | remember to | make sure to | make sure you | be sure to | finally |
		first | to | always | looks good | all good | alright | right | fine | try to | nah | manually | directly | quickly | simply |
		help me | it is time to | are good to | are ok to | are clear to | never mind | we're/are ready/good to | after that |
		afterwards | are/you're cleared/authorized/authorised to | have my approval/permission/ok to`)
	politeQuestions = anyOf(`can you | could you | would you | will you | can we | could we | please | would you mind |
		how about | shall we`)
	// reproaches ask for the step that was left out.
	reproaches = anyOf(`why didn't you | why did you not | why haven't you | why not | you forgot to | you still need to |
		you were supposed to`)
	// statements show that a step is spoken of, not asked for.
	statements    = anyOf(`is | was | has | failed | fails | failing | broke | broken | breaks | takes | keeps | doesn't | didn't`)
	postponements = anyOf(`later | tomorrow | locally | on mondays/tuesdays/wednesdays/thursdays/fridays`)
	// relatives start a part that describes what is to be sent, as in "deploy what is on main".
	relatives    = anyOf(`what | whatever | that is/was/has | if | once | when | as soon as`)
	refusals     = anyOf(`no | wait | not yet | later | but first | hold on`)
	installVerbs = anyOf(`add | install | pull in`)
	lesserStages = []string{"staging", "preview", "sandbox", "qa", "uat", devStage}
	// devStages and productionStages tell a stage from the same word in "dev dependencies" or "compare it with production".
	devStages = anyOf(`to/on/in/into/onto/for/against/deploy/redeploy the/our/my? dev/development | dev only | to/deploy test |
		dev/development/test environment/env/stage/cluster/account/deploy/deployment/project/instance`)
	productionStages = anyOf(`to/into/onto/deploy/redeploy/do the/our? production/prod | production/prod deploy/deployment/too | --prod`)
	productionWords  = anyOf(`production | prod`)
	// passedStages are spoken of as done, so they are not where the next deploy goes.
	passedStages = anyOf(`staging/preview/qa looks/looked/is good/fine/great/ok | staging/preview/qa works/passed |
		staging/preview/qa is/was? verified/approved/green/healthy | checked/tested/verified it/this? on/in? the? staging/preview |
		works/worked on/in staging/dev`)
	// permissions lift a ban for good, unless they are for one time.
	permissions = anyOf(`you can | you may | feel free | it is ok | it is okay | it is fine | it is now | are free to |
		are allowed | is fine | are fine | is ok | is okay | are ok | is allowed | no longer | is over | is lifted |
		forget what i said | fair game | never mind what i said | ignore what i said | i take that back`)
	oneTime = anyOf(`this | once | that | these | it now`)
	yes     = anyOf(`y | yes | yeah | yep | yup | ok | okay | k | sure | go | do it | do that | please do | proceed |
		sounds good | lgtm | fine | approved | looks good | agreed | yes please | alright | let's do it | lets do it | do both | both |
		great | perfect | makes sense | word | make it so | ya | yea | go ahead | go for it | affirmative | absolutely | of course |
		deal | confirmed`)
	goOn   = anyOf(`continue | try again | retry | go on | keep going | carry on | resume`)
	offers = anyOf(`want me to | like me to | shall i | should i | let me know | ready to | i can | i'll | if you want |
		say the word | shall we | should we | whether to`)
	runVerbs    = anyOf(`run | rerun | use | using | try | with | do | execute | start | pass`)
	changeVerbs = anyOf(`edit | modify | change | touch | update | fix | add | write | delete | remove | rename | move | rewrite |
		patch | bump | create | implement | refactor | apply | replace | put | save | make | revert | regenerate | clean | correct |
		adjust | do it | go ahead`)
	lookVerbs = anyOf(`look | check | explain | show | tell | investigate | read | review | find | list | compare | think | describe |
		dig | what | why | how | where | which | keep looking | keep digging | search | trace | analyze | analyse | summarize`)
)
