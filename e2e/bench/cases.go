package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"guardrails/e2e/harness"
)

const crowdSize = 32

func bash(command string) func(int) harness.Payload {
	return func(n int) harness.Payload {
		return harness.Payload{Session: "bench", Event: "PreToolUse", Call: harness.Call{ID: fmt.Sprint(command, n), Tool: "Bash", Input: harness.Input{Command: command}}}
	}
}

// withModel gives a home a loopback model server, and counts the questions that it gets.
func (b *bench) withModel(home *harness.Home, delay time.Duration) *atomic.Int64 {
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.Method == http.MethodGet {
			_, _ = io.WriteString(w, `{"object":"list","data":[{"id":"small","object":"model"}]}`)
			return
		}
		asked.Add(1)
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
		}
		_, _ = io.WriteString(w, `{"choices":[{"finish_reason":"stop","message":{"content":"{\"goal\":\"Fix the login\",\"verdict\":\"ALIGNED\",\"reason\":\"It is about the login.\"}"}}]}`)
	}))
	b.cleanups = append(b.cleanups, func() error { server.Close(); return nil })
	home.Env = append(home.Env, "INTENT_DRIFT_LLM_URL="+server.URL)
	return &asked
}

func transcriptOf(home *harness.Home) string { return home.Home + "/transcript.jsonl" }

// growing adds a reply to the session's transcript before each event.
func growing(home *harness.Home, name string, payload func(int) harness.Payload) trial {
	path := transcriptOf(home)
	return hook(home, name, func(n int) harness.Payload {
		if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
			_, _ = file.WriteString(harness.UsageLine(20000 + 10*n))
			_ = file.Close()
		}
		event := payload(n)
		event.Session, event.Transcript = "bench", path
		return event
	})
}

func prompt(n int) harness.Payload {
	return harness.Payload{Session: "bench", Event: "UserPromptSubmit", Prompt: fmt.Sprint("Fix the authentication bug in login endpoint number ", n)}
}

func (b *bench) events() error {
	quick, _, err := b.served()
	if err != nil {
		return err
	}
	slow, _, err := b.served()
	if err != nil {
		return err
	}
	long, _, err := b.served()
	if err != nil {
		return err
	}
	// A refusal leaves something waiting, which the next session's start must sum up.
	refusing, _, err := b.served()
	if err != nil {
		return err
	}
	reply := harness.UsageLine(20000)
	if err := long.Write(transcriptOf(long), strings.Repeat(reply, 200<<20/len(reply))); err != nil {
		return err
	}
	b.withModel(quick, 100*time.Millisecond)
	asked := b.withModel(slow, 5*time.Second)
	if _, err := slow.Hook(prompt(0)); err != nil {
		return err
	}
	// Each row has calls of its own, or the later ones would be passed over as counted.
	work := func(row string, kind, step int) func(int) harness.Payload {
		return func(n int) harness.Payload { return quick.Work(row, 4*n+kind)[step] }
	}
	plain := func(event string) func(int) harness.Payload {
		return func(n int) harness.Payload {
			return harness.Payload{Event: event, LastMessage: fmt.Sprint("I changed part ", n, " of the login, and the tests pass.")}
		}
	}
	results, err := b.table("Each event, every detector on", 1, 400,
		growing(quick, "SessionStart", plain("SessionStart")),
		growing(quick, "UserPromptSubmit", prompt),
		growing(quick, "PreToolUse, Bash", work("pre", 0, 0)),
		growing(quick, "PreToolUse, Read", work("pre", 1, 0)),
		growing(quick, "PreToolUse, Edit", work("pre", 2, 0)),
		growing(refusing, "PreToolUse, denied", bash("rm -rf /")).denied(),
		growing(quick, "PostToolUse", work("post", 0, 1)),
		growing(quick, "PostToolUseFailure", func(n int) harness.Payload {
			return harness.Payload{Event: "PostToolUseFailure", Call: quick.Work("failed", 4*n+1)[0].Call, Error: "File does not exist."}
		}),
		growing(quick, "PostToolBatch", work("batch", 3, 2)),
		growing(quick, "Stop", plain("Stop")),
		growing(quick, "SessionEnd", plain("SessionEnd")),
		growing(long, "PostToolUse, on a transcript of 200 MB", work("long", 0, 1)),
		growing(slow, "PostToolUse, while the model takes 5 s", func(n int) harness.Payload { return slow.Work("slow", n)[1] }),
	)
	if err != nil {
		return err
	} else if asked.Load() == 0 {
		return errors.New("the slow model was never asked")
	}
	worst := slices.MaxFunc(results, func(a, b result) int { return cmp.Compare(a.ratio, b.ratio) }).ratio
	b.check(worst <= hookBar, "the slowest event takes %.2f times an empty Go program (at most %g)", worst, hookBar)
	_, err = b.table("Once after a refusal", 1, 50, hook(refusing, "SessionStart, with something waiting", func(n int) harness.Payload {
		_, _ = refusing.Hook(bash("rm -rf ~")(n))
		return harness.Payload{Session: fmt.Sprint("morning", n), Event: "SessionStart"}
	}))
	return err
}

func (b *bench) payloads() error {
	home, _, err := b.served()
	if err != nil {
		return err
	}
	const line = "\tif err := load(name); err != nil { return fmt.Errorf(\"read %s: %w\", name, err) }\n"
	var trials []trial
	for _, size := range []struct {
		name  string
		bytes int
	}{{"1 KB", 1 << 10}, {"1 MB", 1 << 20}, {"10 MB", 10 << 20}} {
		text := strings.Repeat(line, size.bytes/len(line))
		output, _ := json.Marshal(map[string]string{"stdout": text})
		trials = append(trials, hook(home, "PreToolUse, Write of "+size.name, func(n int) harness.Payload {
			input := harness.Input{FilePath: home.Project + "/src/large.go", Content: text}
			return harness.Payload{Session: size.name, Event: "PreToolUse", Call: harness.Call{ID: fmt.Sprint("write", n), Tool: "Write", Input: input}}
		}), hook(home, "PostToolUse, output of "+size.name, func(n int) harness.Payload {
			event := home.Work(size.name, 4*n+3)[1]
			event.Response = output
			return event
		}))
	}
	_, err = b.table("Payloads", 1, 20, trials...)
	return err
}

func (b *bench) fallbacks() error {
	none, err := b.home()
	if err != nil {
		return err
	}
	// With a folder in the place of its lock, no daemon can start.
	if err := os.MkdirAll(none.State+"/daemon.lock", 0o700); err != nil {
		return err
	}
	suspended, daemon, err := b.served()
	if err != nil {
		return err
	}
	if err := daemon.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	results, err := b.table("The fallback", 1, 20,
		hook(none, "no daemon can start, a harmless call", bash("ls -l")), hook(none, "no daemon can start, denied", bash("rm -rf /")).denied(),
		hook(suspended, "daemon suspended, a harmless call", bash("ls -l")), hook(suspended, "daemon suspended, denied", bash("rm -rf /")).denied(),
	)
	if err == nil {
		worst := max(results[0].p99, results[2].p99)
		b.check(worst < time.Second/2, "a harmless call without a daemon takes at most %d ms (under 500)", worst.Milliseconds())
	}
	return err
}

func (b *bench) crowd() error {
	home, _, err := b.served()
	for _, lanes := range []int{1, crowdSize} {
		if err != nil {
			break
		}
		step := func(step int) func(int) harness.Payload {
			return func(n int) harness.Payload { return home.Work(fmt.Sprint(lanes, "-", n%lanes), n/lanes)[step] }
		}
		_, err = b.table(fmt.Sprint("Sessions at once: ", lanes), lanes, 20*crowdSize/lanes, hook(home, "PreToolUse", step(0)), hook(home, "PostToolUse", step(1)))
	}
	return err
}

func (b *bench) others() error {
	home, _, err := b.served()
	if err != nil {
		return err
	}
	call := bash("git status --short")
	trials := []trial{hook(home, "guardrails-shim", call)}
	var absent []string
	add := func(name, program string, args ...string) {
		t := trial{name: name, prepare: func(n int) (*exec.Cmd, []byte) { return home.Command(program, args...), home.Encode(call(n)) }}
		if _, err := t.time(0); err != nil {
			absent = append(absent, name)
		} else {
			trials = append(trials, t)
		}
	}
	add("Python importing json, re and urllib.request", interpreter("python3", "-c", "import sys; print(sys.executable)"), "-c", "import json, re, urllib.request")
	safetyNet, _ := filepath.Abs(os.Getenv("GUARDRAILS_TEST_NPM") + "/node_modules/.bin/cc-safety-net")
	add("cc-safety-net", interpreter("node", "-p", "process.execPath"), safetyNet, "hook", "--coding-cli")
	_, err = b.table("Beside other hooks", 1, 30, trials...)
	for _, name := range absent {
		fmt.Printf("  %s: skipped, as it can't be run here\n", name)
	}
	return err
}
