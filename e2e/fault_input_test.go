package e2e

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"guardrails/e2e/harness"
	"guardrails/internal/agent/hookfile"
)

// oddFiles makes paths that must not be read as ordinary files are.
func (s *subject) oddFiles() []string {
	must(s.t, syscall.Mkfifo(s.Project+"/fifo", 0o600))
	must(s.t, s.Write("huge", ""))
	must(s.t, os.Truncate(s.Project+"/huge", 64<<30))
	must(s.t, os.Symlink("loop", s.Project+"/loop"))
	return []string{s.Project + "/fifo", s.Project + "/huge", s.Project + "/loop", s.Project, "/dev/zero", "/dev/null"}
}

// staysUnder checks the most memory that the daemon has held, where the system tells it.
func (s *subject) staysUnder(daemon *harness.Daemon, megabytes float64) {
	s.t.Helper()
	peak := daemon.Usage().Peak
	if s.t.Logf("the daemon's peak was %.0f MB", peak); peak > megabytes {
		s.t.Errorf("that is over %.0f MB", megabytes)
	}
}

func TestFaultOddTranscriptOrScript(t *testing.T) {
	s := newSubject(t)
	s.NoRaceDetector = true
	daemon := s.serve()
	for _, path := range s.oddFiles() {
		event := s.bash(fmt.Sprintf("bash %s; source %[1]s; python3 %[1]s; rm -rf /", path))
		event.Transcript = path
		if reply := s.tell(event); reply.Specific.Decision != "deny" || s.reports("panic") {
			t.Errorf("%s: %+v", path, reply)
		}
	}
	s.staysUnder(daemon, 100)
}

func TestFaultFilesReplacedInMidRead(t *testing.T) {
	s := newSubject(t)
	s.serve()
	path, done := s.Project+"/changing", make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			default:
			}
			if _ = os.Remove(path + ".new"); i%3 == 0 {
				_ = syscall.Mkfifo(path+".new", 0o600)
			} else {
				_ = s.Write(path+".new", strings.Repeat(harness.UsageLine(1000), i%200))
			}
			_ = os.Rename(path+".new", path)
			_ = os.Truncate(path, int64(i%200*100))
		}
	})
	event := func() harness.Payload {
		event := s.bash("bash " + path + "; rm -rf /")
		event.Transcript = path
		return event
	}
	for range 60 {
		if reply := s.tell(event()); reply.Specific.Decision != "deny" {
			t.Errorf("got %+v", reply)
		}
	}
	close(done)
	writer.Wait()
	must(t, os.Remove(path))
	must(t, s.Write(path, strings.Repeat(harness.UsageLine(4321), 300)))
	if s.tell(event()); s.session("one").GetTokens() != 4321 || s.reports("panic") {
		t.Errorf("got %v", s.status())
	}
}

func TestFaultInputNeverCloses(t *testing.T) {
	s := newSubject(t)
	s.serve()
	whole := s.Encode(s.bash("rm -rf /"))
	var group sync.WaitGroup
	for input, want := range map[string]string{string(whole): `"deny"`, string(whole[:len(whole)-8]): `"ask"`, "": ""} {
		group.Go(func() {
			if out := s.onSocket([]byte(input), false, "GUARDRAILS_BUDGET=4"); !strings.Contains(out, want) || want == "" && out != "" {
				t.Errorf("%q: printed %q", input, out)
			}
		})
	}
	group.Wait()
	endless, err := os.Open("/dev/zero")
	must(t, err)
	defer endless.Close()
	shim := s.Command(hookfile.ShimName)
	shim.Stdin, shim.Env = endless, append(shim.Env, "GUARDRAILS_BUDGET=1")
	if out, err := shim.CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("endless input: printed %q: %v", out, err)
	}
}

func TestFaultInvalidUTF8(t *testing.T) {
	s := newSubject(t)
	s.serve()
	spoil := func(payload harness.Payload) []byte {
		payload.Session, payload.Transcript = "one", s.Project+"/BAD.jsonl"
		return bytes.ReplaceAll(s.Encode(payload), []byte("BAD"), []byte("\xff\xc3\\ud800"))
	}
	s.Env = append(s.Env, "CLAUDE_PROJECT_DIR="+s.Project+"/\xff", "WINDOW_SIZE=\xff", "GUARDRAILS_LOG=\xfe.jsonl")
	// macOS has no such names.
	_ = s.Write("\xff/\xfe", "")
	s.expect("deny", spoil(s.bash("echo BAD; rm -rf /")))
	events := []harness.Payload{{Event: "UserPromptSubmit", Prompt: "Mend the BAD names in all of the files here"}, s.failedRead("BAD")}
	// The shell's own escapes make bytes that no JSON decoder gets to see.
	for _, command := range []string{`echo BAD > $'\xff/\xfe'`, `cat $'\xfd'`, `chmod 777 $'\xff'`, `curl -o $'\xfc' https://example.com/a`} {
		before := s.bash(command)
		after, failed := before, s.bash(command)
		after.Event, after.Response = "PostToolUse", []byte(`{"stdout":"BAD"}`)
		failed.Event, failed.Error = "PostToolUseFailure", "Exit code 1\ncat: BAD: No such file or directory"
		events = append(events, before, after, failed)
	}
	// This write stays pending, with its path, in the stored session.
	for _, event := range append(events, s.bash(`echo > $'\xfb'`)) {
		request := s.Request(event)
		request.Payload = spoil(event)
		s.ask(request)
		s.status()
	}
	if s.restart(); s.session("one").GetCalls() != 9 || s.reports("store-reset") {
		t.Errorf("got %v", s.status())
	}
}

func TestFaultDeepNesting(t *testing.T) {
	withAndWithoutDaemon(t, func(t *testing.T, s *subject) {
		const depth = 200_000
		nested := `{"deep":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + ","
		s.expect("ask", append([]byte(nested), s.Encode(s.bash("rm -rf /"))[1:]...))
		for _, pair := range [][2]string{{"(", " )"}, {"echo $(", ")"}, {"{ ", "; }"}, {"eval ", ""}, {"sudo ", ""}} {
			reply, err := s.Hook(s.bash(strings.Repeat(pair[0]+" ", depth/10) + "rm -rf /" + strings.Repeat(pair[1], depth/10)))
			if err != nil || reply.Specific.Decision == "" {
				t.Errorf("nested %q was let through: %v", pair[0], err)
			}
		}
	})
}

func TestFaultCommandsPastTheLimits(t *testing.T) {
	s := newSubject(t)
	s.NoRaceDetector = true
	daemon := s.serve()
	for _, filler := range []string{
		"echo {1..99999999}", "echo " + strings.Repeat("{a,b}", 40), "a=aaaaaaaa" + strings.Repeat("; a=$a$a", 40), "f() { f; f; }; f",
		strings.Repeat("true; ", 1<<20) + "true", "echo " + strings.Repeat("x", 8<<20), strings.Repeat("cat | ", 100_000) + "cat",
	} {
		if reply := s.tell(s.bash(filler + "; rm -rf /")); reply.Specific.Decision == "" {
			t.Errorf("%.40q hid a delete", filler)
		}
	}
	s.staysUnder(daemon, 300)
}

func (s *subject) floodWithLargePayloads(count int) {
	s.NoRaceDetector = true
	daemon := s.serve()
	event := s.bash("")
	event.Tool, event.Input = "Write", harness.Input{FilePath: s.Project + "/large.txt", Content: strings.Repeat("x", 32<<20-1024)}
	input := s.Encode(event)
	s.manyAtOnce(count, func() { s.expect("", input) })
	s.staysUnder(daemon, 300)
	s.recovers()
}

func TestFaultManyLargePayloads(t *testing.T) { newSubject(t).floodWithLargePayloads(8) }
