package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"guardrails/e2e/harness"
	"guardrails/internal/agent/hookfile"
)

func TestRealPayloadsCountEachCallOnce(t *testing.T) {
	s := newSubject(t)
	s.serve()
	recorded, err := os.ReadFile("testdata/hook-events.jsonl")
	must(t, err)
	recorded = bytes.ReplaceAll(recorded, []byte("/home/dev"), []byte(s.Home.Home))
	var session string
	finished := map[string]bool{}
	// The second round is what hooks wired at two levels would add.
	for range 2 {
		for line := range bytes.Lines(recorded) {
			var payload harness.Payload
			must(t, json.Unmarshal(line, &payload))
			session = payload.Session
			for _, call := range payload.Batch {
				finished[call.ID] = true
			}
			reply, err := s.HookBytes(line)
			if must(t, err); reply.Specific.Event != "" && reply.Specific.Event != payload.Event {
				t.Errorf("a reply to %s names %s, so it would be dropped", payload.Event, reply.Specific.Event)
			}
		}
		if got := s.session(session); got.GetCalls() != uint64(len(finished)) || !got.GetEnded() {
			t.Errorf("want an ended session of %d calls, got %v", len(finished), got)
		}
	}
	if problems := s.status().GetProblems(); len(problems) > 0 {
		t.Error(problems)
	}
}

func TestForeignInputGetsNoReply(t *testing.T) {
	inputs := []string{
		"", " \n", "not json", "null", "[]", "{}", "42", "\x00\xff\xfe",
		`{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"rm -rf /`,
		`{"hook_event_name":"PreToolUse"}`, `{"hook_event_name":7}`, `{"hook_event_name":"SomethingNew","session_id":"one"}`,
		`{"hook_event_name":"beforeShellExecution","command":"rm -rf /","cursor_version":"2.0"}`,
		`{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"rm -rf /"},"cursor_version":"2.0"}`,
		`{"hook_event_name":"BeforeTool","tool_name":"run_shell_command","tool_input":{"command":"rm -rf /"}}`,
	}
	withAndWithoutDaemon(t, func(t *testing.T, s *subject) {
		for _, input := range inputs {
			shim := s.Command(hookfile.ShimName)
			shim.Stdin = strings.NewReader(input)
			if out, err := shim.CombinedOutput(); err != nil || len(out) > 0 {
				t.Errorf("%q: printed %q: %v", input, out, err)
			}
		}
	})
}

// onlyOneShot is a guardrailsd that judges single calls but can't serve.
func onlyOneShot() string {
	return fmt.Sprintf(`[ "$1" = --once ] && exec '%s/guardrailsd' "$@"; echo start >>"$HOME/starts"; exit 1`, bin)
}

func withAndWithoutDaemon(t *testing.T, test func(*testing.T, *subject)) {
	t.Run("daemon", func(t *testing.T) {
		s := newSubject(t)
		daemon := s.serve()
		if test(t, s); int(s.status().GetPid()) != daemon.Pid || s.reports("panic") {
			t.Error("the daemon did not come through unharmed")
		}
	})
	t.Run("one-shot", func(t *testing.T) {
		s := newSubject(t)
		s.withDaemonScript(onlyOneShot())
		test(t, s)
	})
}

// onSocket gives the shim a socket for its input, as Claude Code does.
func (s *subject) onSocket(input []byte, closes bool, variables ...string) string {
	s.t.Helper()
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	must(s.t, err)
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	syscall.ForkLock.RUnlock()
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	defer ours.Close()
	defer theirs.Close()
	if _, err = ours.Write(input); closes && err == nil {
		err = syscall.Shutdown(pair[0], syscall.SHUT_WR)
	}
	must(s.t, err)
	shim := s.Command(hookfile.ShimName)
	shim.Stdin, shim.Env = theirs, append(shim.Env, variables...)
	out, err := shim.CombinedOutput()
	must(s.t, err)
	return string(out)
}

func TestInputOnASocket(t *testing.T) {
	withAndWithoutDaemon(t, func(t *testing.T, s *subject) {
		if out := s.onSocket(s.Encode(s.bash("rm -rf /")), true); !strings.Contains(out, `"deny"`) {
			t.Errorf("printed %q", out)
		}
	})
}

// padded makes a payload exactly so large, with a field that goes before the others.
func (s *subject) padded(payload harness.Payload, size int) []byte {
	rest := s.Encode(payload)[1:]
	return fmt.Appendf(nil, `{"padding":"%s",%s`, bytes.Repeat([]byte("x"), size-len(rest)-len(`{"padding":"",`)), rest)
}

func TestPayloadLimit(t *testing.T) {
	withAndWithoutDaemon(t, func(t *testing.T, s *subject) {
		s.expect("deny", s.padded(s.bash("rm -rf /"), 32<<20))
		if reason := s.expect("ask", s.padded(s.bash("ls"), 32<<20+1)).Specific.Reason; !strings.Contains(reason, "too large") {
			t.Errorf("the reason is %q", reason)
		}
		s.expect("", s.padded(s.failedRead("a"), 33<<20))
	})
}

func TestShimStartsACleanDaemonBesideItsRealPath(t *testing.T) {
	s := newSubject(t)
	s.Bin = s.Project
	must(t, os.Symlink(bin+"/"+hookfile.ShimName, s.Bin+"/"+hookfile.ShimName))
	s.Env = append(s.Env, "SESSION_ONLY=1", "PATH="+s.Project)
	s.recovers()
	if info, err := os.Stat(s.State); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the state folder is not private: %v, %v", info, err)
	}
	if runtime.GOOS != "linux" {
		return
	}
	proc := fmt.Sprint("/proc/", s.DaemonPID())
	environment, err := os.ReadFile(proc + "/environ")
	must(t, err)
	for _, leak := range []string{"SESSION_ONLY", "GUARDRAILS_", "CLAUDE_", s.Project} {
		if bytes.Contains(environment, []byte(leak)) {
			t.Errorf("the daemon has %s in %q", leak, environment)
		}
	}
	if dir, _ := os.Readlink(proc + "/cwd"); dir != "/" {
		t.Errorf("the daemon runs in %q", dir)
	}
}

func TestUncheckedCallAsks(t *testing.T) {
	for name, script := range map[string]string{"missing": "", "crashes": "exit 3", "babbles": "cat >/dev/null; echo hello", "hangs": `[ "$1" = --once ] && exec sleep 60`} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			s.withDaemonScript(script)
			s.Env = append(s.Env, "GUARDRAILS_BUDGET=1")
			s.expect("ask", s.Encode(s.bash("rm -rf /")))
			s.expect("deny", s.Encode(s.bash("ls")), "GUARDRAILS_UNATTENDED=1")
			s.expect("", s.Encode(s.failedRead("a")))
		})
	}
}

func TestRulesHoldWithNoHome(t *testing.T) {
	newSubject(t).rulesHold("HOME=")
}
