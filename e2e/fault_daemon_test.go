package e2e

import (
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"

	"guardrails/e2e/harness"
	"guardrails/internal/ctl/client"
	pb "guardrails/proto/guardrails/v1"
)

func TestFaultDaemonSuspended(t *testing.T) {
	s := newSubject(t)
	daemon := s.serve()
	must(t, daemon.Signal(syscall.SIGSTOP))
	s.rulesHold()
	s.expect("deny", s.padded(s.bash("rm -rf /"), 1<<20))
	s.expect("", s.Encode(s.failedRead("a")))
	must(t, daemon.Signal(syscall.SIGCONT))
	s.recovers()
}

func TestFaultASlowDaemonStillHearsAPrompt(t *testing.T) {
	s := newSubject(t)
	daemon := s.serve()
	must(t, daemon.Signal(syscall.SIGSTOP))
	// This is longer than a call waits for the greeting.
	time.AfterFunc(300*time.Millisecond, func() { _ = daemon.Signal(syscall.SIGCONT) })
	_, err := s.Hook(harness.Payload{Event: "UserPromptSubmit", Prompt: "Fix the tests. Do not push."})
	must(t, err)
	push := harness.Call{Tool: "Bash", Input: harness.Input{Command: "git push"}}
	if reply := s.tell(harness.Payload{Event: "PreToolUse", Call: push}); reply.Specific.Decision != "ask" {
		t.Errorf("the push got %+v", reply)
	}
}

// stuckDaemon greets, takes a call and never answers it.
type stuckDaemon struct {
	pb.UnimplementedGuardrailsServiceServer
}

func (stuckDaemon) Hook(ctx context.Context, _ *pb.HookRequest) (*pb.HookResponse, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func (s *subject) listen() *net.UnixListener {
	must(s.t, s.MakeState())
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: s.Socket(), Net: "unix"})
	must(s.t, err)
	return listener
}

func TestFaultHandlerHangs(t *testing.T) {
	s := newSubject(t)
	server := grpc.NewServer()
	pb.RegisterGuardrailsServiceServer(server, stuckDaemon{})
	listener := s.listen()
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	// The one-shot run has only the end of the budget, which a busy machine can miss. The shim then asks.
	s.until("the call is denied", func() bool {
		reply, err := s.Hook(s.bash("rm -rf /"), "GUARDRAILS_BUDGET=1")
		if must(t, err); reply.Specific.Decision == "" {
			t.Fatal("the call was let through")
		}
		return reply.Specific.Decision == "deny"
	})
}

func TestFaultDaemonKilledInMidCall(t *testing.T) {
	s := newSubject(t)
	daemon := s.serve()
	// The daemon dies while it waits for the prose guard, which the test plays.
	guard, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = guard.Close() }()
	go func() {
		if conn, err := guard.Accept(); err == nil {
			_, _ = daemon.End(os.Kill)
			_ = conn.Close()
		}
	}()
	s.until("the daemon is killed", func() bool {
		call := s.bash("")
		call.Tool, call.Input = "Agent", harness.Input{Prompt: "Please look through the code and report on what the login does."}
		// Only a verdict can deny, so this shows that the one-shot run gave one.
		s.expect("deny", s.Encode(call), "AXIOM_GUARD_URL=http://"+guard.Addr().String(), "AXIOM_HOOK_ON_ERROR=deny", "AXIOM_HOOK_TIMEOUT=20")
		return s.DaemonPID() != daemon.Pid
	})
	s.recovers()
}

func TestFaultConnectionCutInMidCall(t *testing.T) {
	s := newSubject(t)
	listener := s.listen()
	defer func() { _ = listener.Close() }()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			// An empty SETTINGS frame, then half of a DATA frame.
			_, _ = conn.Write([]byte("\x00\x00\x00\x04\x00\x00\x00\x00\x00" + "\x00\x00\x09\x00\x00\x00\x00\x00\x01\x00\x00"))
			_, _ = conn.Read(make([]byte, 4096))
			_ = conn.Close()
		}
	}()
	s.rulesHold()
}

func TestFaultStaleSocket(t *testing.T) {
	t.Run("left by a kill", func(t *testing.T) {
		s := newSubject(t)
		_, _ = s.serve().End(os.Kill)
		s.recovers()
	})
	t.Run("a plain file", func(t *testing.T) {
		s := newSubject(t)
		must(t, s.Write(s.Socket(), "junk"))
		s.recovers()
	})
}

func TestFaultFilesDeletedUnderTheDaemon(t *testing.T) {
	for _, name := range []string{"guardrails.sock", "daemon.lock", "."} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			daemon := s.serve()
			s.tell(s.failedRead("a"))
			s.until("it is deleted", func() bool { return os.RemoveAll(strings.TrimSuffix(s.State+"/"+name, "/.")) == nil })
			s.until("the daemon exits", func() bool { return daemon.Signal(syscall.Signal(0)) != nil })
			if s.recovers(); name != "." && s.session("one").GetCalls() != 1 {
				t.Error("the session was lost")
			}
		})
	}
}

func TestFaultHomeTooLongForASocket(t *testing.T) {
	home, err := harness.HomeAt(newHome(t).Home+"/"+strings.Repeat("long", 40), bin)
	must(t, err)
	t.Cleanup(func() { must(t, home.Close()) })
	subjectIn(t, home).recovers()
}

func (s *subject) manyAtOnce(count int, each func()) {
	var group sync.WaitGroup
	for range count {
		group.Go(each)
	}
	group.Wait()
}

func (s *subject) countLines(name string) int {
	text, _ := os.ReadFile(s.Home.Home + "/" + name)
	return strings.Count(string(text), "\n")
}

func TestFaultManyShimsStartOneDaemon(t *testing.T) {
	s := newSubject(t)
	s.withDaemonScript(`[ "$1" = --once ] && exec '` + bin + `/guardrailsd' "$@"
echo >>"$HOME/starts"; '` + bin + `/guardrailsd' "$@"; echo >>"$HOME/exits"`)
	s.manyAtOnce(64, func() { s.expect("deny", s.Encode(s.bash("rm -rf /"))) })
	_, err := client.Await(t.Context(), s.Dirs, nil)
	must(t, err)
	s.until("one daemon is left", func() bool { return s.countLines("starts")-s.countLines("exits") == 1 })
	// A late start must not leave a claim that delays the next one.
	s.until("no start is claimed", func() bool { _, err := os.Stat(s.State + "/starting"); return err != nil })
	_, err = s.Stop()
	must(t, err)
	s.until("all have exited", func() bool { return s.countLines("starts") == s.countLines("exits") })
}

func TestFaultDaemonThatCannotStartCausesNoStorm(t *testing.T) {
	s := newSubject(t)
	s.withDaemonScript(onlyOneShot())
	start := time.Now()
	s.manyAtOnce(8, func() { s.rulesHold(); s.rulesHold() })
	s.until("a start is tried", func() bool { return s.countLines("starts") > 0 })
	if starts := s.countLines("starts"); starts > 1+2*int(time.Since(start)/(10*time.Second)) {
		t.Errorf("%d starts", starts)
	}
}
