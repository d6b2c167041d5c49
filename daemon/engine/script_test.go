package engine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"guardrails/daemon/engine"
	"guardrails/detectors/all"
	"guardrails/e2e/harness"
	"guardrails/internal/agent"
	"guardrails/internal/agent/claude"
	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/config"
	"guardrails/internal/git/project"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/grants"
	"guardrails/store/journal"
)

// script plays a session of Claude Code's payloads through the engine, on a clock of its own.
type script struct {
	*testing.T
	*harness.Home
	engine         *engine.Engine
	variables      map[string]string
	session, agent string
	now            time.Time
	calls          int
	// said holds the signals since the last expect, and reply the last reply that wasn't empty.
	said  []string
	reply agent.Reply
}

func newScript(t *testing.T, variables ...string) *script {
	home, err := harness.HomeAt(project.Machine{}.Real(t.TempDir()), "")
	s := &script{T: t, Home: home, variables: config.Variables(variables), session: "one", now: time.Now()}
	s.must(err)
	s.must(home.MakeState())
	s.engine = &engine.Engine{
		Dirs: home.Dirs, World: project.Machine{}, Sessions: engine.NewSessions(t.Context(), nil, nil), Detectors: all.Detectors(),
		Grants: grants.In(home.State), Checkpoints: track.NewOneShot(home.State), Journal: journal.In(home.State),
		ReadsTranscripts: true,
		Panicked:         func(check string) { t.Errorf("%s panicked", check) },
	}
	s.engine.Checkpoints.OnLoss = s.engine.RecordLoss
	return s
}

func (s *script) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// log reads the decision log.
func (s *script) log() (decisions []*journal.Decision) {
	reader := journal.Log{Path: s.State + "/decisions.jsonl"}.Reader()
	defer reader.Close()
	s.must(reader.Read(func(decision *journal.Decision) { decisions = append(decisions, decision) }))
	return decisions
}

func (s *script) lastDecision() *journal.Decision {
	all := s.log()
	return all[len(all)-1]
}

// restart keeps only what the store would have kept.
func (s *script) restart() {
	var stored []*pb.Session
	for _, session := range s.engine.Sessions.List() {
		session.View(func(state *pb.Session) {
			data, err := proto.Marshal(state)
			s.must(err)
			stored = append(stored, &pb.Session{})
			s.must(proto.Unmarshal(data, stored[len(stored)-1]))
		})
	}
	s.engine.Sessions = engine.NewSessions(s.Context(), stored, nil)
}

func (s *script) send(payload harness.Payload) (reply agent.Reply) {
	payload.Session, payload.Agent, payload.Transcript = s.session, s.agent, s.Home.Home+"/transcript.jsonl"
	return s.sendBytes(s.Encode(payload))
}

func (s *script) sendBytes(payload []byte) (reply agent.Reply) {
	s.now = s.now.Add(time.Second)
	hook, in := claude.Parse(agent.Payload{Data: payload, Time: s.now}), project.Find(s.Project)
	findings := s.engine.Handle(s.Context(), &engine.Request{
		Event: &hook.Event, Config: config.NewLoader(s.Config).Load(s.variables, in.Root), Project: in, Environment: s.variables,
	})
	for _, finding := range findings {
		if finding.Message != "" {
			s.said = append(s.said, finding.Signal)
		}
	}
	if data := hook.Reply(findings); data != nil {
		s.must(json.Unmarshal(data, &reply))
		s.reply = reply
	}
	return reply
}

// expect checks the signals since the last check, and that the last reply has some words in it.
func (s *script) expect(signals string, words ...string) {
	s.Helper()
	text := s.reply.Specific.Context + s.reply.Specific.Reason
	if got := strings.Join(s.said, " "); got != signals {
		s.Errorf("want %q, got %q: %s", signals, got, text)
	}
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.Errorf("%q is not in: %s", word, text)
		}
	}
	s.said = nil
}

func (s *script) call(tool string, input harness.Input) harness.Call {
	s.calls++
	return harness.Call{Tool: tool, ID: fmt.Sprint("toolu_", s.calls), Input: input}
}

func (s *script) before(call harness.Call) agent.Reply {
	return s.send(harness.Payload{Event: "PreToolUse", Call: call})
}

func asJSON(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

func (s *script) batch(call harness.Call, text string) {
	call.Response = asJSON(text)
	s.send(harness.Payload{Event: "PostToolBatch", Batch: []harness.Call{call}})
}

// succeed and fail send the events that follow a call, as Claude Code does.
func (s *script) succeed(call harness.Call, output string) agent.Reply {
	call.Response = asJSON(map[string]string{"stdout": output})
	reply := s.send(harness.Payload{Event: "PostToolUse", Call: call})
	s.batch(call, output)
	return reply
}

func (s *script) fail(call harness.Call, output string) {
	s.send(harness.Payload{Event: "PostToolUseFailure", Call: call, Error: output})
	s.batch(call, output)
}

// bash plays a command that printed something. Output that starts with "Exit code" is a failure.
func (s *script) bash(command, output string) {
	call := s.call("Bash", harness.Input{Command: command})
	if s.before(call); strings.HasPrefix(output, "Exit code") {
		s.fail(call, output)
	} else {
		s.succeed(call, output)
	}
}

func (s *script) read(name string) {
	call := s.call("Read", harness.Input{FilePath: s.Project + "/" + name})
	s.before(call)
	if content, err := os.ReadFile(call.Input.FilePath); err == nil {
		s.succeed(call, string(content))
	} else {
		s.fail(call, "File does not exist.")
	}
}

func (s *script) edit(name, old string, found bool) {
	call := s.call("Edit", harness.Input{FilePath: s.Project + "/" + name, OldString: old, NewString: "new"})
	if !found {
		s.batch(call, "<tool_use_error>String to replace not found in file.\nString: "+old+"</tool_use_error>")
		return
	}
	s.before(call)
	s.succeed(call, "updated")
}

// write plays a Write that goes ahead.
func (s *script) write(name, content string) {
	call := s.call("Write", harness.Input{FilePath: s.Project + "/" + name, Content: content})
	s.before(call)
	s.must(s.Write(name, content))
	s.succeed(call, "written")
}

// work is ordinary calls, for a signal to be spliced into.
func (s *script) work(calls int) {
	for i := range calls {
		if name := fmt.Sprintf("src/part%d.go", s.calls); i%2 == 0 {
			s.must(s.Write(name, "package src // file not found\n"))
			s.read(name)
		} else {
			s.bash("git log -1 -- "+name, "commit "+name)
		}
	}
}

func (s *script) prompt(text string) {
	s.send(harness.Payload{Event: "UserPromptSubmit", Prompt: text})
}

func (s *script) transcript(line string) {
	file, err := os.OpenFile(s.Home.Home+"/transcript.jsonl", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	s.must(err)
	_, err = file.WriteString(line + "\n")
	s.must(err)
	s.must(file.Close())
}

func (s *script) usage(model string, tokens int) {
	s.transcript(fmt.Sprintf(`{"type":"assistant","message":{"model":%q,"usage":{"input_tokens":10,"cache_read_input_tokens":%d}}}`, model, tokens-10))
}

// losses are those that guardrailsctl undo would list.
func (s *script) losses() []*checkpoint.Entry {
	entries, err := checkpoint.In(s.State).List(checkpoint.Query{Losses: true})
	s.must(err)
	return entries
}
