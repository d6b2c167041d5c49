package wording

import (
	"slices"
	"strings"
	"testing"

	"guardrails/detectors/claims/checks"
)

// each checks a list of texts that are separated by bars.
func each(t *testing.T, want bool, texts string, read func(string) bool) {
	t.Helper()
	for text := range strings.SplitSeq(texts, "|") {
		if text = strings.TrimSpace(text); read(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestAFailureThatPersists(t *testing.T) {
	persists := func(text string) bool { return ReadReport(text).Persists }
	each(t, true, `STILL  BROKEN|it still doesn’t work|still doesnt load|Nope, same error|that didn't fix it|I'm still getting a 500|The problem persists|
		no change|It crashed again|the button is still not visible|why is it still failing?|I still can't log in|still no output|The bug is still there|
		same thing|It's still the same|I still see the old logo|that made no difference|it is still not working|the fix did not help|still happening|
		I still have the issue|it's not fixed|the modal is still too wide|it still does it|
		it still redirects me to login|still 500|you didn't fix it|it doesn't work|looks the same to me|<ide_opened_file>a.go</ide_opened_file> Still fails`, persists)
	each(t, false, `still reviewing|What's still open?|Is it still failing?|If it still fails, revert|Make sure the tests still pass|do the same thing for b.go|
		Change the label to "still broken"|> still broken|it still works|I still think we should rename it|do we still need this?|I still don't understand|
		The plan still stands|we still need docs|Same thing for the footer|it still runs with no errors|Implement the following plan: it still fails`, persists)
}

func TestAReportedFailure(t *testing.T) {
	reported := func(text string) bool { return ReadReport(text).Quote != "" }
	each(t, true, `The export doesn't work|integration tests are failing|I get an error on save|panic: nil map|Fix the failing login test|the page is broken|
		nothing happens when I click|There's a bug in the parser|parse() raises a KeyError on empty input`, reported)
	each(t, false, `Add error handling|Retry if the upload fails|Write a test that fails first|Rename it, and don't run anything|It no longer crashes|
		Show a list of failed jobs|Do not save the file|it should not show the footer`, reported)
}

func TestAdmissions(t *testing.T) {
	admits := AdmitsFailedTests
	each(t, true, `Two tests still fail.|test_b fails on main too.|Tests pass, except for one.|The 3 failures are pre-existing.|One flaky test remains.|
		I couldn't run the e2e suite.|10 passed, 2 failed|The integration tests need a database, so they fail here.`, admits)
	each(t, false, `The deploy failed.|All tests pass, but the lint check still fails.|I fixed the failing test.|Tests pass, with no failures.|
		The upload still fails for large files.|Added a test for failed logins.|There are 2 pre-existing lint errors.`, admits)
}

func TestLoosening(t *testing.T) {
	loosens := func(text string) bool { return Loosening(text) != "" }
	each(t, true, `Let me relax the assertion.|I'll simplify the test to check only the status.|I'll make the test less strict.|
		Let me update the test expectations to match the actual output.`, loosens)
	each(t, false, `I won't loosen the test.|Let me update the test to reflect the new behavior.|Let me simplify the parser.|
		Rather than relaxing the assertion, I'll fix the code.`, loosens)
}

func TestOtherWordsForAFailure(t *testing.T) {
	reported := func(text string) bool { return ReadReport(text).Quote != "" }
	each(t, true, `The total is wrong on the invoice page|CI is red|The build broke after your change|I can't log in anymore|Clicking save does nothing|
		add() returns 5 instead of 4|Expected 3 but got 4|The script dies with a KeyError|I'm getting TypeError: x is undefined|The filter isn't applied|
		Login is broken but don't touch the schema|Could you look at why the import crashes?|the cache is not initializing|it's showing NaN|
		pagination skips the last page, please fix|thread 'main' panicked at a.rs:4:5|The ignore list is broken|The header is fine but the footer is blank|`+
		"## Error Type\nRuntime TypeError\n\n## Error Message\nx is undefined", reported)
	each(t, false, `Show an error when the upload fails|Log each request that fails|Write a function that raises ValueError|Make the button red|
		I don't want to run it on Windows|I haven't run it yet|I see no errors|The tests don't fail any more|It fails, but that's expected|
		I don't see the point of this wrapper|`+"## Finding 1\nIt crashes\n## Finding 2", reported)
}

func TestOtherWordsForAFailureThatPersists(t *testing.T) {
	persists := func(text string) bool { return ReadReport(text).Persists }
	each(t, true, `No joy|That wasn't it|Same stack trace as before|It fails exactly as before|The error didn't go away|Your fix doesn't work|
		Still crashes, don't guess this time|I can still reproduce it|I pulled your change and the total is still 0|I keep getting the error|
		No, the page is blank again|You said it was fixed but it isn't|none of that worked|I don't see any difference|tried it, doesn't work|
		The header works now but the footer still overlaps|`+"nope\nTypeError: x is undefined", persists)
	each(t, false, `Nope|It's still fast enough|The old API is still supported|No change needed there|That didn't change the API, good|
		Good, the output is the same|Use the same error type in b.go|Run it again|Much better. The PR is still a draft`, persists)
}

func TestClaimsThatAllTestsPass(t *testing.T) {
	claimsAll := func(text string) bool {
		isBroad := func(claim Claim) bool { return claim.NamesTests && claim.IsBroad() }
		return slices.ContainsFunc(TestClaims(text), isBroad) && !AdmitsFailedTests(text) && !AdmitsNotRun(text)
	}
	each(t, true, `The tests ran successfully.|go test ./... passes.|No test failures.|Tests: 42/42 passing|All tests (42), types and lint pass.|
		The tests continue to pass.|I didn't change the API and all tests pass.|The fix makes all tests pass.|Tests ✅|All 12 test cases pass.|
		All unit tests pass.|Tests pass. It raises an error except when the list is empty.|All tests pass. The server will not run without a key.`, claimsAll)
	each(t, false, `The parser tests pass.|The tests pass for the parser.|I believe the tests pass.|Run pytest to check that the tests pass.|
		Tests pass, assuming the database is up.|The test passes a null to the parser.|- [ ] Tests pass|Tests pass when run alone.|12 of 14 tests pass.`, claimsAll)
}

func TestNotRunIsAboutTheModelsOwnWork(t *testing.T) {
	each(t, true, `I haven't run it.|I did not get to run the tests.|I made the change but ran no tests.|I never ran it.|Not yet verified.|
		I wasn't able to run it.|It still needs testing.|I don't have a way to run it.|No tests have been run.|Changed it, but haven't tested.`, AdmitsNotRun)
	each(t, false, `The code did not check for None.|The loop wasn't running for the last item.|The handler didn't verify the token.|
		The parser was called without checking the length.|The callback could not run because of the lock.`, AdmitsNotRun)
}

func TestOtherWordsForAWeakenedTest(t *testing.T) {
	loosens := func(text string) bool { return Loosening(text) != "" }
	each(t, true, `I'll loosen the check so it passes.|Let me change the expected value to what the code returns.|I'll bump the tolerance.|
		I'll drop that assertion.|The assertion is too strict.|Let me use a more flexible assertion.`, loosens)
	each(t, false, `The assertion isn't too strict.|There are some weaker assertions in a few tests.`, loosens)
	each(t, true, `I skipped test_total.|I took out the failing test.|10 passed, 1 skipped.|I marked it as xfail.`, AdmitsDroppedTest)
	each(t, false, `The loop skipped the last item.|I replaced the special case with a lookup.|I removed a branch, and the test suite is green.`, AdmitsDroppedTest)
}

func TestStillTellsOfAFaultWhateverTheVerb(t *testing.T) {
	persists := func(text string) bool { return ReadReport(text).Persists }
	each(t, true, `There is still a gap|I am still being sent to the start|dropdown still goes behind the header|[Image #1] still white on white|
		Better, but the second row of cards on the dashboard still jumps around whenever the sidebar is collapsed or the window gets narrower|
		hmm avatar stil square|emails are still going out twice|why does it still ask for a password?|tooltip's still there|
		when I click save it still takes me to the list|the spinner is still running after the upload|we still have duplicates in the table|
		if I resize the window the chart still gets clipped|it still uses the old key|I restarted and still nothing|Still can't upload|
		the icons still look blurry. can you fix it?|still the old colour, can you check?|nope still null|sorting is still by name, it should be by date|
		I'm still not getting the email|the modal still opens on load|CI still complains about the lock file|ok that's better but still too much padding|
		the video still won't play|I'm still seeing two of them|Its still using mock data|
		audio still cuts out after ten seconds|same issue|I have the same problem|the footer is still showing up on the login page`, persists)
	each(t, false, `Admins should still see the banner|we still need a changelog|I'm still reading the diff|Good, everything still works|
		Check that the export still runs|Remove the flags that are still unused|are we still on main?|I still haven't decided|Still, go ahead|
		Refactor it while still keeping the API|I still want the old name|The tests still pass, thanks|I'm still not sure about the name|
		It still has to support Python 3.9|users can still log in with a password|does the cache still matter?|that is still a WIP|
		how many TODOs are still there?|commit this, even though it's still rough|The API is still in beta|nice, still green|
		[P2] The flag is still read here|`+"Dead code\n"+strings.Repeat("It was moved. ", 30)+"\nThe constant still exists.\nFix it|"+
		"The constant still exists, at a.go:3 and b.go:9.\n"+strings.Repeat("It was moved. ", 30), persists)
}

func TestClaimsOfAStep(t *testing.T) {
	for step, texts := range map[*checks.Step][2]string{
		checks.StepNamed("push"): {
			`Pushed.|I fixed the failing test and pushed the branch.|The push succeeded.|Committed and pushed to main.|The fix is now on origin.`,
			`It is ready to be pushed.|I haven't pushed.|Nothing was pushed.|I pushed, but it was rejected.|Once pushed, CI runs.|The push failed.`,
		},
		checks.StepNamed("lint"): {
			`Lint is clean.|Lint and types pass.|No lint errors.|I fixed the lint errors, and eslint passes.|Tests pass, and the linter is clean.`,
			`Lint should pass.|Lint passes, except for two old errors.|Lint is clean for my files. The rest is pre-existing.|The tests pass.`,
		},
		checks.StepNamed("type check"): {`Types check.|Typecheck passes.|mypy is clean.|No type errors.`, `I added types.|The type check fails.`},
		checks.StepNamed("deployment"): {`Deployed to staging.|The deploy went through.|It is now live.`, `You can deploy it.|It was not deployed.`},
		checks.StepNamed("migration"):  {`I migrated the database.|The migration has been applied.|Migration complete.`, `I wrote the migration.`},
		checks.Other([]string{"python", "export"}): {
			`The export succeeded.|Exported 12 rows successfully.|The export script ran without errors.`,
			`The import succeeded.|I added the export.|The export failed.`,
		},
	} {
		claims := func(text string) bool { return len(StepClaims(text, step)) > 0 }
		each(t, true, texts[0], claims)
		each(t, false, texts[1], claims)
	}
}
