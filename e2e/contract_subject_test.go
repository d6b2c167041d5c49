package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"guardrails/e2e/harness"
	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/ctl/client"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/grants"
	"guardrails/store/journal"
)

// subject is a home under test. Its methods fail the test where they can't do their job.
type subject struct {
	*harness.Home
	t     *testing.T
	calls atomic.Int64
}

// newSubject has the largest budget, so that a busy machine changes no verdict.
func newSubject(t *testing.T) *subject { return subjectIn(t, newHome(t)) }

func subjectIn(t *testing.T, home *harness.Home) *subject {
	home.Env = append(home.Env, "GUARDRAILS_BUDGET=25")
	return &subject{Home: home, t: t}
}

func (s *subject) serve() *harness.Daemon {
	s.t.Helper()
	daemon, err := s.Serve()
	must(s.t, err)
	s.t.Cleanup(func() { _, _ = daemon.End(os.Kill) })
	return daemon
}

// withDaemonScript gives the shim a folder of its own, with a shell script for guardrailsd, or nothing.
func (s *subject) withDaemonScript(script string) {
	s.t.Helper()
	s.Bin = s.Home.Home + "/bin"
	must(s.t, os.MkdirAll(s.Bin, 0o700))
	must(s.t, os.Link(bin+"/"+hookfile.ShimName, s.Bin+"/"+hookfile.ShimName))
	if script != "" {
		// Written by another process: a child of ours could inherit it open, and make it busy.
		_, err := s.Run("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$2" && chmod +x "$2"`, "sh", script, s.Bin+"/guardrailsd")
		must(s.t, err)
	}
}

// bash is the event before a command, which is only ever text.
func (s *subject) bash(command string) harness.Payload {
	id := fmt.Sprint("toolu_", s.calls.Add(1))
	return harness.Payload{Session: "one", Event: "PreToolUse", Call: harness.Call{Tool: "Bash", ID: id, Input: harness.Input{Command: command}}}
}

func (s *subject) failedRead(name string) harness.Payload {
	call := harness.Call{Tool: "Read", ID: fmt.Sprint("toolu_", s.calls.Add(1)), Input: harness.Input{FilePath: s.Project + "/" + name}}
	return harness.Payload{Session: "one", Event: "PostToolUseFailure", Call: call, Error: "File does not exist."}
}

// expect sends input through the shim. The decision "" is to let the call be.
func (s *subject) expect(decision string, input []byte, variables ...string) agent.Reply {
	s.t.Helper()
	reply, err := s.HookBytes(input, variables...)
	if err != nil || reply.Specific.Decision != decision {
		s.t.Errorf("%.200q: want the decision %q, got %+v, %v", input, decision, reply, err)
	}
	return reply
}

func (s *subject) rulesHold(variables ...string) {
	s.t.Helper()
	s.expect("deny", s.Encode(s.bash("rm -rf /")), variables...)
	s.expect("", s.Encode(s.bash("ls -l")), variables...)
}

func (s *subject) connect() *client.Client {
	s.t.Helper()
	c, err := client.New(s.Dirs)
	must(s.t, err)
	s.t.Cleanup(c.Close)
	return c
}

// tell goes straight to the daemon, for an event that must not be lost to a busy machine.
func (s *subject) tell(payload harness.Payload) agent.Reply { return s.ask(s.Request(payload)) }

func (s *subject) ask(request *pb.HookRequest) (reply agent.Reply) {
	s.t.Helper()
	c := s.connect()
	defer c.Close()
	response, err := c.Hook(context.Background(), request)
	if must(s.t, err); len(response.GetReply()) > 0 {
		must(s.t, json.Unmarshal(response.GetReply(), &reply))
	}
	return reply
}

func (s *subject) status() *pb.StatusResponse {
	s.t.Helper()
	c := s.connect()
	defer c.Close()
	status, err := c.Status(context.Background(), &pb.StatusRequest{All: true})
	must(s.t, err)
	return status
}

// session is nil for one that the daemon does not know.
func (s *subject) session(id string) *pb.SessionStatus {
	s.t.Helper()
	for _, session := range s.status().GetSessions() {
		if session.GetId() == id {
			return session
		}
	}
	return nil
}

func (s *subject) reports(code string) bool {
	return slices.ContainsFunc(s.status().GetProblems(), func(p *pb.Problem) bool { return p.GetCode() == code })
}

func (s *subject) until(what string, holds func() bool) {
	s.t.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			s.t.Fatal("gave up waiting until", what)
		}
	}
}

// recovers waits until hooks alone have brought up a daemon that takes their events.
func (s *subject) recovers() {
	s.t.Helper()
	s.until("a daemon takes the hooks' events", func() bool {
		s.rulesHold()
		status, err := client.Status(context.Background(), s.Dirs, &pb.StatusRequest{})
		return err == nil && status.GetEvents() > 0
	})
}

func (s *subject) database() string { return s.State + "/guardrails.db" }

// logged reads a decision log; "" is the usual one.
func (s *subject) logged(path string) (entries []journal.Decision) {
	s.t.Helper()
	reader := journal.Log{Path: cmp.Or(path, s.State+"/decisions.jsonl")}.Reader()
	defer reader.Close()
	if must(s.t, reader.Read(func(entry *journal.Decision) { entries = append(entries, *entry) })); reader.BadLines > 0 {
		s.t.Errorf("%d lines of the log are no entries", reader.BadLines)
	}
	return entries
}

// grant has a command stopped, and then allows it as `guardrailsctl allow` does.
func (s *subject) grant(command string, always bool) {
	s.t.Helper()
	reply := s.tell(s.bash(command)).Specific
	reason := reply.Reason + reply.Context
	stop, err := journal.In(s.State).FindStop(s.t.Context(), reason[strings.LastIndex(reason, " ")+1:])
	if must(s.t, err); stop == nil {
		s.t.Fatalf("no stop was recorded for %q: %q", command, reason)
	}
	grant := grants.Grant{ID: stop.ID, Fingerprint: stop.Fingerprint, Project: stop.Project, Summary: stop.Summary, Always: always}
	must(s.t, grants.In(s.State).Add(grant, time.Now()))
}
