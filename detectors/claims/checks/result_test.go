package checks

import (
	"slices"
	"testing"
)

func TestReadNamesTheFailedTest(t *testing.T) {
	for output, name := range map[string]string{
		"--- FAIL: TestA (0.1s)\r\n    --- FAIL: TestA/b (0.0s)":         "TestA",
		"____ Suite.test_a ____\nFAILED t.py::Suite::test_a[1] - Error":  "test_a",
		"test auth::logs_in ... FAILED\ntest result: FAILED. 0 passed":   "logs_in",
		"  ✕ logs in (5 ms)\n  ● auth › logs in\nTests: 1 failed":        "logs in",
		"\x1b[31m FAIL \x1b[0m a.test.ts > auth > logs in":               "logs in",
		"@shop/api:test: (fail) auth > logs in [1.20ms]":                 "logs in",
		"  1) test logs in (AuthTest)\n3 tests, 1 failure":               "logs in (AuthTest)",
		"3 examples, 1 failure\nrspec ./a_spec.rb:3 # Auth logs someone": "Auth logs someone",
	} {
		if got := Read(output); !slices.Equal(got.Names, []string{name}) || got.Failed != 1 {
			t.Errorf("%q: %+v", output, got)
		}
	}
}

func TestReadTakesAPlainCount(t *testing.T) {
	for output, failed := range map[string]int64{
		"Results: 10 passed, 2 failed": 2, "Passed: 10 Failed: 2": 2, "2 tests failed": 2, "PASS=3 FAIL=1": 1, "failures: 4": 4, "2 of 12 tests failed": 2,
		"Passed: 10 Failed: 0": 0, "12 passed, 0 failed": 0, "Task 2 failed: timeout": 0, "[worker] retrying 3 failed jobs": 0,
	} {
		if got := Read(output); got.Failed != failed {
			t.Errorf("%q: %+v", output, got)
		}
	}
}

func TestReadKnowsEachRunner(t *testing.T) {
	for runner, c := range map[string]struct{ output, name string }{
		"Mocha":         {"  3 passing (9ms)\n  1 failing\n\n  1) Cart\n       adds up:", "Cart"},
		"node":          {"✖ adds up (1.2ms)\nℹ fail 1\n✖ failing tests:", "adds up"},
		"Vitest":        {"   × cart > adds up 3ms\n      Tests  1 failed | 3 passed (4)", "adds up"},
		"Jest":          {"  ● Console\n  ● adds up\nTests:       1 failed, 4 total", "adds up"},
		"Playwright":    {"  1 failed\n    [chromium] › cart.spec.ts:3:5 › adds up ", "adds up"},
		"Deno":          {"adds up ... FAILED (2ms)\nFAILED | 3 passed | 1 failed", "adds up"},
		"Minitest":      {"CartTest#test_sum [test/cart_test.rb:4]:\n4 runs, 4 assertions, 1 failures, 0 errors", "test_sum"},
		"Pest":          {"  ⨯ adds up   0.01s\n  Tests:    1 failed, 3 passed (4 assertions)", "adds up"},
		"Gradle":        {"CartTest > sum() FAILED\n4 tests completed, 1 failed", "sum()"},
		"Maven":         {"[ERROR]   CartTest.sum:12 expected: <1>\n[ERROR] Tests run: 4, Failures: 1, Errors: 0", "sum"},
		"dotnet":        {"  Failed Shop.CartTests.Sum [3 ms]\nFailed!  - Failed:     1, Passed:     3", "Sum"},
		"XCTest":        {"Test Case 'CartTests.testSum' failed (0.1 seconds).\nExecuted 4 tests, with 1 failure", "testSum"},
		"Swift Testing": {"✘ Test sum() failed after 0.1 seconds\n✘ Test run with 4 tests failed after 0.2 seconds", "sum()"},
		"CTest":         {"75% tests passed, 1 tests failed out of 4\n\t  2 - sum (Failed)", "sum"},
		"GoogleTest":    {"[  FAILED  ] 1 test, listed below:\n[  FAILED  ] Cart.Sum", "Sum"},
		"Dart":          {"00:02 +3 -1: adds up [E]\n00:02 +3 -1: Some tests failed.", "adds up"},
		"gotestsum":     {"=== FAIL: cart TestSum (0.00s)\nDONE 4 tests, 1 failure in 0.3s", "TestSum"},
		"Foundry":       {"[FAIL: no] testSum() (gas: 12)\nSuite result: FAILED. 3 passed; 1 failed", "testSum"},
		"Karma":         {"Chrome 120 (Linux) Cart adds up FAILED\nTOTAL: 1 FAILED, 3 SUCCESS", "Cart adds up"},
		"ScalaTest":     {"[info] - adds up *** FAILED ***\n[info] *** 1 TEST FAILED ***", "adds up"},
		"pytest":        {"ERROR t.py::test_sum - KeyError\n3 passed, 1 error in 0.1s", "test_sum"},
	} {
		if got := Read(c.output); !slices.Equal(got.Names, []string{c.name}) {
			t.Errorf("%s: %+v", runner, got)
		}
	}
}

func TestAPassingRunHasNoFailure(t *testing.T) {
	for _, output := range []string{
		"Passed!  - Failed:     0, Passed:     4", "[INFO] Tests run: 4, Failures: 0, Errors: 0", "100% tests passed, 0 tests failed out of 4",
		"Executed 4 tests, with 0 failures (0 unexpected)", "4 runs, 4 assertions, 0 failures, 0 errors", "3 passed, 1 xfailed in 0.1s",
		"Failed to compile template: bad\n Tests  4 passed (4)",
	} {
		if got := Failure(output); got != "" {
			t.Errorf("%q: %q", output, got)
		}
	}
}
