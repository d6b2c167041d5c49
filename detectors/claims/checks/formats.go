package checks

import "guardrails/internal/text/phrase"

// failedNames capture the name of a failed test from one line. To teach Guardrails a runner, add its line here and in result_test.go.
var failedNames = phrase.Set{
	phrase.New("FAIL: ", `^(?:--- FAIL:|=== FAIL: \S+) ([^\s/]+)`),                                // go test, gotestsum
	phrase.New("::", `^(?:(?:FAILED|ERROR) \S+?::(\S+)|\S+?::(\S+) FAILED|\d+\) (\S+::test\w+))`), // pytest, PHPUnit
	phrase.New("___", `^_{3,} (\S*test\S+) _{3,}`),                                                // pytest
	phrase.New(": test", `^(?:FAIL|ERROR): (test\w+)`),                                            // unittest
	phrase.New("... FAILED", `^(?:test )?(.+) \.\.\. FAILED`),                                     // cargo, Deno
	phrase.New("stdout ----", `^---- (\S+) stdout ----`),                                          // cargo
	phrase.New("FAIL", `^(?:FAIL +\[[^\]]+\] (.+)|FAIL(?:ED)? +[^>]+ > (.+))`),                    // nextest, Vitest, Pest
	phrase.New("(fail)", `^\(fail\) (.+)`),                                                        // Bun
	phrase.New("✕|✗|×|⨯", `^[✕✗×⨯] (.+)`),                                                         // Jest, Vitest, Pest
	phrase.New("✖", `^✖ (.+) \([\d.]+ms\)$`),                                                      // node --test
	phrase.New("●", `^● (.+ › .+|[a-z].+)`),                                                       // Jest
	phrase.New("not ok", `^not ok \d+ (?:- )?(.+)`),                                               // TAP
	phrase.New(") test ", `^\d+\) test (.+)`),                                                     // ExUnit
	phrase.New("] ›", `^\d+\) \[[\w -]+\] › \S+ › ([^─]+)`),                                       // Playwright
	phrase.New("rspec", `^rspec \S+ # (.+)`),                                                      // RSpec
	phrase.New("#test", `^\S+#(test\S+?)(?: \[.*\])?:$`),                                          // Minitest
	phrase.New("FAILED", `^(?:(\S+ > .+)|(?:Chrome|Firefox)[^)]*\) (.+)) FAILED$`),                // Gradle, Karma
	phrase.New("Failed ", `^Failed (\S+) \[`),                                                     // dotnet
	phrase.New("Test ", `^(?:Test [Cc]ase '(.+)'|✘ Test (\S+|".+")) failed`),                      // XCTest, Swift Testing
	phrase.New("[ERROR]", `^\[ERROR\] +(?:(\S+) .*<<< (?:FAILURE|ERROR)|\w+Tests?\.(\w+):\d+)`),   // Maven
	phrase.New("(Failed)", `^\d+ - (\S+) \(Failed\)`),                                             // CTest
	phrase.New("[  FAILED", `^\[  FAILED  \] (\S+\.\w+)`),                                         // GoogleTest
	phrase.New("[E]", `^[\d:]+ \+\d+(?: ~\d+)? -\d+: (.+) \[E\]$`),                                // Dart
	phrase.New("[FAIL", `^\[FAIL.*\] (test\w+)\(`),                                                // Foundry
	phrase.New("*** FAILED", `^- (.+) \*\*\* FAILED`),                                             // ScalaTest
}

// listedNames are lines that name a failed test only after the run has said that some fail.
var listedNames = phrase.Set{
	phrase.New("] ›", `^\[[\w -]+\] › \S+ › ([^─]+)`), // Playwright
	phrase.New(") ", `^\d+\) ([^:]+)$`),               // Mocha, which may give only the suite's name
}

// failureLines are those by which test runners and compilers report that they failed.
var failureLines = phrase.Set{
	phrase.New("FAIL", `^(?:(?:---|===) FAIL|\S+::\S+ FAILED|FAIL(?:ED)?\b|FAILURES!|BUILD FAIL|Build FAILED|`+
		`(?:test|Suite) result: FAILED|\[  FAILED  \]|\*+ (?:\d+ )?(?:TESTS?|BUILD) FAILED|\S+ > .+ FAILED$)`),
	phrase.New("ail", `^(?:\(fail\) |Build failed|Failed to compile\W*$|Failed! |npm (?:ERR!|error) Test failed|(?:#|ℹ) fail [1-9]|`+
		`[1-9]\d* (?:failed|failing|fail)\b|✘ Test .* failed|[\d:]+ \+\d.*: Some tests failed)`),
	phrase.New("not ok|***|ELIFE|Lifecycle|(CompileError",
		`^(?:not ok \d|make(?:\[\d+\])?: \*\*\*|ELIFECYCLE|npm (?:ERR!|error) Lifecycle|\*\* \(CompileError)`),
	phrase.New("error[|error: could|error TS", `^error(?:\[E\d+\]|: could not compile)|\berror TS\d+`),
	phrase.New(".go:", `^\S+\.go:\d+:\d+: `),
	phrase.New("failed|failure|error",
		`^(?:=+|Tests?:?|Test (?:Files|Suites:)|DONE|Executed|Summary|\d+%? (?:tests?|examples?|passed|doctests?|`+
			`runs))\W(?:.*\W)?[1-9]\d* (?:tests )?(?:failed|failures?|errors?)\b|^\d+ \w+, [1-9]\d* (?:failed|failures?)\b`),
	phrase.New("Tests run: ", `Tests run: \d+, (?:Failures: [1-9]|Failures: 0, Errors: [1-9])`),
}

var (
	// taskPrefix is the task's name, which a task runner puts before each line.
	taskPrefix = phrase.New("] |test|build:|typecheck", `^(?:\[[\w:/@.-][\w:/@. -]*\]|[\w@/.-]+:(?:test|build|typecheck)[\w:-]*:|`+
		`[\w@/.-]+ test:)\s+`)
	failedCount = phrase.New("ail|AIL", `(?i)\b(\d+) (?:(?:out )?of \d+ )?(?:tests? |checks? )?(?:failed|failing|failures?|`+
		`fail)\b(?:[^:=]|$)|\b(?:failed|failures|fail)(?::\s*|=)(\d+)`)
	passedCount = phrase.New("pass|Pass|PASS", `(?i)\b(\d+) (?:tests? )?(?:passed|passing|pass)\b(?:[^:=]|$)|\bpass(?:ed)?(?::\s*|=)(\d+)`)
	// plainCount is a line that holds only a tally.
	plainCount = phrase.New("", `(?i)^(?:[\W\d]|\b(?:tests?|results?|summary|total|ran|run|checks?|cases?|specs?|assertions?|pass(?:ed|`+
		`ing)?|ok|success|fail(?:ed|ing|ures?|s)?|errors?|`+
		`skip(?:ped)?|pending|out|of|in|and|with|done|finished|suite|seconds)\b|\dm?s\b)+$`)
	summaryLine = phrase.New("pass|Pass|PASS|fail|Fail|FAIL|ok |ok\t|Ran ", `(?i)\b\d+ (?:tests? )?(?:passed|passing|pass|failed|`+
		`failures?)\b|^ok\s+\S+\s|^--- (?:PASS|FAIL)|\bRan \d+ tests?|tests?\b.*\bpassed\b`)
	timing = phrase.New("s", `\s+[\[(]?[\d.]+ ?m?s[\])]?$`)
)
