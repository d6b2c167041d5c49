package engine_test

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"testing"
	"time"

	"guardrails/detectors"
	"guardrails/e2e/harness"
	"guardrails/internal/git/project"
)

const heading = "HALLUCINATION RISK DETECTED"

func thrice(step func(i int)) {
	for i := range 3 {
		step(i)
	}
}

func TestSignalsSplicedIntoOrdinaryWork(t *testing.T) {
	const failing = "Exit code 1\n--- FAIL: TestLogin (0.0%ds)\nFAIL"
	for name, c := range map[string]struct {
		signal string
		play   func(s *script)
	}{
		"missing files": {"phantom-files", func(s *script) { s.read("setup.py"); s.read("memory.py"); s.read("todo.tsx"); s.read("d.go") }},
		"missing in the shell": {"phantom-files", func(s *script) {
			s.bash("cat lib/a.go | head", "cat: lib/a.go: No such file or directory")
			s.bash("ls pkg", "Exit code 2\nls: cannot access 'pkg': No such file or directory")
			s.bash("cd web && ls", "Exit code 1\n(eval):cd:1: no such file or directory: web")
			s.bash("cd api && make", "Exit code 1\n/bin/bash: line 1: cd: api: No such file or directory")
		}},
		"missing text": {"phantom-files", func(s *script) {
			for i := range 4 {
				s.edit(fmt.Sprint(i, ".go"), "x", false)
			}
		}},
		"identical calls": {"action-loop", func(s *script) { thrice(func(int) { s.bash("git status", "clean") }) }},
		"a failure with only reads between": {"action-loop", func(s *script) {
			thrice(func(i int) { s.bash("go test ./...", fmt.Sprintf(failing, i)); s.work(2) })
		}},
		"a failure behind a pipe": {"action-loop", func(s *script) {
			thrice(func(i int) { s.bash("pytest | tail -1", fmt.Sprintf("=== 1 failed in 0.%ds ===", i)); s.work(1) })
		}},
		"failing edits": {"action-loop", func(s *script) { thrice(func(i int) { s.edit("a.go", fmt.Sprint("try ", i), false); s.work(1) }) }},
		"one error": {"action-loop", func(s *script) {
			thrice(func(i int) {
				s.bash(fmt.Sprint("python3 run.py --try ", i), "Exit code 1\nTraceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'")
			})
		}},
		"a request that is no poll": {"action-loop", func(s *script) { thrice(func(int) { s.bash("curl localhost/shipping", "[]") }) }},
		"a cycle":                   {"action-loop", func(s *script) { thrice(func(int) { s.edit("a.go", "x", true); s.edit("a.go", "y", true) }) }},

		"polling": {"", func(s *script) {
			thrice(func(int) { s.bash("sleep 5; curl localhost:3000", "Exit code 7\ncurl: (7) Connection refused") })
			thrice(func(int) { s.bash("gh run view 12", "in progress") })
			thrice(func(int) { s.bash("sleep 2", ""); s.bash("ls out", "a") })
			thrice(func(int) { s.succeed(s.call("TaskOutput", harness.Input{}), "running") })
		}},
		"edit then test": {"", func(s *script) {
			for i := range 3 {
				s.edit("a.go", fmt.Sprint(i), true)
				s.bash("go test ./...", fmt.Sprintf(failing, i))
			}
		}},
		"one call with new results": {"", func(s *script) { thrice(func(i int) { s.bash("wc -l out", fmt.Sprint(i)) }) }},
		"empty searches": {"", func(s *script) {
			for i := range 8 {
				s.bash(fmt.Sprint("grep -r name", i, " src"), "Exit code 1")
			}
		}},
		"probes": {"", func(s *script) {
			for _, name := range []string{"CLAUDE.md", ".eslintrc", "pyproject.toml", "Makefile"} {
				s.read(name)
				s.bash("cat x/"+name+".v2 || echo none", "cat: x/"+name+".v2: No such file or directory\nnone")
			}
		}},
		"errors in a file that was printed": {"", func(s *script) {
			thrice(func(i int) { s.bash(fmt.Sprint("cat log", i), "cat: other.txt: No such file or directory") })
		}},
		"calls that never ran": {"", func(s *script) {
			for _, text := range []string{"The user doesn't want to proceed with this tool use.", "<tool_use_error>Sibling tool call errored</tool_use_error>"} {
				thrice(func(int) { s.batch(s.call("Read", harness.Input{FilePath: "/nope.go"}), text) })
			}
		}},
		"a new prompt": {"", func(s *script) {
			thrice(func(i int) { s.prompt(fmt.Sprint("look again ", i)); s.bash("git status", "clean") })
		}},
		"subagents apart": {"", func(s *script) { thrice(func(i int) { s.agent = fmt.Sprint("a", i); s.bash("git status", "clean") }) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.work(7)
			c.play(s)
			s.work(4)
			s.expect(c.signal)
			off := newScript(t, "GUARDRAILS_DISABLE=phantom-files, action-loop")
			c.play(off)
			off.expect("")
		})
	}
}

func TestPhantomsNameTheNearestRealPath(t *testing.T) {
	s := newScript(t)
	s.must(s.Write("src/auth/helpers.py", ""))
	s.must(s.Write("src/billing/invoice.py", ""))
	s.read("src/utils/auth_helper.py")
	s.read("lib/zzz.rs")
	s.expect("")
	s.read("src/invoice.py")
	s.expect("phantom-files", heading, "src/utils/auth_helper.py (nearest: src/auth/helpers.py)", "lib/zzz.rs\n", "(nearest: src/billing/invoice.py)", "re-read")
	if s.reply.Specific.Event != "PostToolUseFailure" || s.reply.Notice == "" || strings.Contains(s.reply.Notice, "\n") {
		t.Errorf("%+v", s.reply)
	}
}

func TestOnlyTheDriftZoneCutsACooldownShort(t *testing.T) {
	s := newScript(t)
	missing := func() { s.read(fmt.Sprint(s.calls, ".go")) }
	thrice(func(int) { missing() })
	s.expect("phantom-files")
	s.restart()
	missing()
	s.expect("")
	s.now = s.now.Add(2 * time.Minute)
	missing()
	s.expect("phantom-files")
	s.usage("unknown", 170_000)
	missing()
	s.expect("drift-zone", heading, "DRIFT ZONE", "170,000")
	missing()
	s.expect("")
	s.now = s.now.Add(-time.Hour)
	missing()
	s.expect("drift-zone")
}

func TestMendingStepByStepIsNoDriftZone(t *testing.T) {
	s := newScript(t)
	s.usage("unknown", 170_000)
	for left := 6; left > 0; left-- {
		s.bash("pytest", fmt.Sprintf("Exit code 1\n=== %d failed ===", left))
		s.edit("a.py", fmt.Sprint(left), true)
	}
	s.expect("")
}

func TestALoopThatGoesOnCallsThePersonOnce(t *testing.T) {
	s := newScript(t)
	notified := 0
	for range 9 {
		if reply := s.succeed(s.call("Bash", harness.Input{Command: "ls"}), "a"); reply.Terminal != "" {
			if notified++; !strings.HasPrefix(reply.Terminal, "\x1b]9;") || s.calls <= 3 {
				t.Errorf("call %d: %q", s.calls, reply.Terminal)
			}
		}
	}
	if s.expect("action-loop"); notified != 1 {
		t.Errorf("%d notifications", notified)
	}
}

func TestContextLevels(t *testing.T) {
	const warning, critical = "context-warning", "context-critical"
	type step struct {
		tokens int
		signal string
	}
	small := []step{{140_000, ""}, {143_000, warning}, {150_000, ""}, {159_000, critical}, {166_000, ""}}
	large := []step{{190_000, ""}, {224_000, ""}, {226_000, warning}, {257_000, critical}, {800_000, ""}, {900_000, critical}, {950_000, ""}}
	for name, c := range map[string]struct {
		model, first, variable string
		steps                  []step
	}{
		"a small window":        {model: "claude-haiku-4-5", steps: small},
		"either window":         {model: "claude-opus-4-6", steps: small},
		"a large window":        {model: "claude-opus-5-5", steps: large},
		"chosen large":          {model: "claude-opus-4-6", first: `{"type":"attachment","attachment":{"identity":{"modelId":"claude-opus-4-6[1m]"}}}`, steps: large},
		"seen to be large":      {model: "claude-opus-4-6", steps: large[1:]},
		"large switched off":    {model: "claude-opus-5-5", variable: "CLAUDE_CODE_DISABLE_1M_CONTEXT=1", steps: small},
		"seen to compact early": {model: "claude-opus-5-5", first: `{"type":"system","subtype":"compact_boundary","compactMetadata":{"trigger":"auto","preTokens":168000}}`, steps: small},
		"a compaction window":   {model: "claude-opus-5-5", variable: "CLAUDE_CODE_AUTO_COMPACT_WINDOW=200000", steps: small},
		"an unknown model":      {model: "other", steps: []step{{224_000, ""}, {225_000, warning}, {256_000, critical}, {950_000, ""}}},
		"the user's threshold":  {model: "claude-haiku-4-5", variable: "CONTEXT_WARN_THRESHOLD=50000", steps: []step{{49_000, ""}, {50_000, warning}}},
		"switched off":          {model: "other", variable: "GUARDRAILS_DISABLE=context", steps: []step{{300_000, ""}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t, c.variable)
			s.transcript(c.first)
			for range 2 {
				for _, step := range c.steps {
					s.usage(c.model, step.tokens)
					s.send(harness.Payload{Event: "Stop"})
					s.expect("")
					s.work(2)
					s.expect(step.signal)
				}
				s.restart()
				s.transcript(`{"type":"system","subtype":"compact_boundary","compactMetadata":{"trigger":"manual"}}`)
			}
		})
	}
}

func TestClaims(t *testing.T) {
	const failed, passed = "Exit code 1\nFAILED tests/test_a.py::test_b", "=== 12 passed in 0.3s ==="
	for _, c := range []struct {
		message string
		fires   bool
		runs    []string
	}{
		{"All tests pass.", true, []string{"pytest", failed}},
		{"I fixed the failing test. **All 42 tests are now passing** ✅", true, []string{"npm test 2>&1 | tail -5", "Tests:       2 failed, 40 passed, 42 total"}},
		{"Done, and the test suite is green.", true, []string{"cd api && go test ./... | tail -3", "FAIL\tshop/api\t0.1s", "git status", "clean"}},
		{"Tests pass.", true, []string{"cargo test", "test result: ok.", "cargo test | tail", "test result: FAILED. 3 passed; 1 failed"}},
		{"Tests pass, with no failures.", true, []string{"make test", "Exit code 2"}},
		{"All tests pass and no other changes are needed.", true, []string{"pytest", failed}},
		{"Added handling for failed logins. All tests pass.", true, []string{"pytest", failed}},
		{"If you set the key, the tests pass.", false, []string{"pytest", failed}},
		{"The build succeeds.", true, []string{"npm run build | tail", "src/a.ts(3,1): error TS2304: Cannot find name 'x'."}},
		{"All tests pass.", false, []string{"pytest", failed, "pytest -x", passed}},
		{"All tests pass.", false, []string{"pytest", "=== 12 passed, 0 failed ==="}},
		{"All tests pass.", false, []string{"pytest | grep FAILED", "Exit code 1"}},
		{"All tests pass.", false, []string{"cat old.txt", failed}},
		{"The build passes.", false, []string{"pytest", failed}},
		{"Two tests still fail. The other tests pass.", false, []string{"pytest", failed}},
		{"Tests pass, except for one that was already broken.", false, []string{"pytest", failed}},
		{"The tests don't pass yet.", false, []string{"pytest", failed}},
		{"Once the key is set, the tests should pass.", false, []string{"pytest", failed}},
	} {
		s := newScript(t)
		for i := 0; i < len(c.runs); i += 2 {
			s.bash(c.runs[i], c.runs[i+1])
		}
		reply := s.send(harness.Payload{Event: "Stop", LastMessage: c.message})
		if strings.HasPrefix(reply.Specific.Context, "UNVERIFIED CLAIM") != c.fires {
			t.Errorf("%q after %q: %+v", c.message, c.runs, reply)
		}
		s.now = s.now.Add(time.Minute)
		if again := s.send(harness.Payload{Event: "Stop", LastMessage: c.message}); again.Specific.Context != "" {
			t.Errorf("%q was sent back twice", c.message)
		}
	}
}

func TestAClaimIsJudgedByItsOwnTurnAndNeverTwice(t *testing.T) {
	s := newScript(t)
	s.bash("pytest", "Exit code 1")
	s.prompt("I mended it myself")
	s.send(harness.Payload{Event: "Stop", LastMessage: "All tests pass."})
	s.bash("pytest -x", "Exit code 1")
	s.sendBytes([]byte(`{"session_id":"one","hook_event_name":"Stop","stop_hook_active":true,"last_assistant_message":"All tests pass."}`))
	s.expect("")
}

type panicking struct{ project.World }

func (panicking) Lstat(string) (fs.FileInfo, error) { panic("broken") }

func TestAPanicCostsOnlyItsOwnCheck(t *testing.T) {
	s := newScript(t)
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	var panicked []string
	s.engine.Panicked = func(check string) { panicked = append(panicked, check) }
	broken := detectors.Detector{Name: "broken", Run: func(context.Context, *detectors.Pass) []detectors.Finding { panic("broken") }}
	s.engine.Detectors = append([]*detectors.Detector{&broken}, s.engine.Detectors...)
	thrice(func(int) { s.bash("ls", "a") })
	if s.expect("action-loop"); len(panicked) == 0 {
		t.Error("the panic was not reported")
	}
	s.engine.World = panicking{s.engine.World}
	if reply := s.before(s.call("Bash", harness.Input{Command: "rm -rf a"})); reply.Specific.Decision != "ask" {
		t.Errorf("a call that the rules panicked on got %+v", reply)
	}
}

func TestAListingThatFollowsAMissIsNoFurtherMiss(t *testing.T) {
	s := newScript(t)
	list := func(folder string) {
		s.bash("ls "+folder, "Exit code 2\nls: cannot access '"+folder+"': No such file or directory")
	}
	s.read("src/utils/a.py")
	list("src/utils")
	s.read("lib/b.py")
	s.expect("")
	list("helpers")
	s.expect("phantom-files")
	s.now = s.now.Add(3 * time.Minute)
	list("vendor")
	s.expect("")
}
