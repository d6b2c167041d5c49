package daemon

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"guardrails/e2e/harness"
	"guardrails/internal/agent/agents"
	"guardrails/internal/git/project"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/journal"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recording is one payload of a real agent.
type recording struct {
	Agent   string          `json:"agent"`
	Payload json.RawMessage `json:"payload"`
}

// recordings reads the file that has an agent's payloads. All but Claude Code share one.
func recordings(t *testing.T, agent string) []recording {
	t.Helper()
	name := "agent-events.jsonl"
	if agent == "claude" {
		name = "hook-events.jsonl"
	}
	text, err := os.ReadFile("../e2e/testdata/" + name)
	must(t, err)
	var all []recording
	for line := range strings.Lines(string(text)) {
		one := recording{Agent: agent, Payload: json.RawMessage(line)}
		if agent != "claude" {
			must(t, json.Unmarshal([]byte(line), &one))
		}
		all = append(all, one)
	}
	return all
}

// session is one scripted session of an agent with a daemon in this process. No command is run.
type session struct {
	dialect
	*harness.Home
	t        *testing.T
	server   *server
	payloads []recording
	calls    int
	clock    time.Time
	// wirings is how many times each payload is delivered.
	wirings int
}

func forEachAgent(t *testing.T, script func(*session)) {
	t.Helper()
	for _, d := range dialects {
		t.Run(d.agent, func(t *testing.T) {
			home, err := harness.NewHome("")
			must(t, err)
			t.Cleanup(func() { _ = os.RemoveAll(home.Home) })
			must(t, home.MakeState())
			must(t, home.Write(home.Config+"/policy.toml", "[paths]\nprotected = [\"*.ledger\"]\n"))
			must(t, home.Write("src/auth.py", "def login():\n    pass\n"))
			must(t, home.Commit())
			s := &session{dialect: d, Home: home, t: t, server: newServer(t.Context(), home.Dirs), payloads: recordings(t, d.agent), clock: time.Now(), wirings: 1}
			t.Cleanup(func() { must(t, s.server.store.Close()) })
			s.send(d.prompt)
			script(s)
		})
	}
}

var (
	sessionField    = regexp.MustCompile(`"(session_id|sessionID)":"[^"]*"`)
	callField       = regexp.MustCompile(`"(tool_use_id|callID)":"[^"]*"`)
	folderField     = regexp.MustCompile(`"(cwd|workdir)":"[^"]*"`)
	transcriptField = regexp.MustCompile(`"(transcript_path)":"[^"]*"`)
	timeField       = regexp.MustCompile(`"(timestamp)":"[^"]*"`)
	recordedProject = regexp.MustCompile(`/home/dev/(app|project)`)
)

func (s *session) callID() string     { return fmt.Sprint("call_", s.calls) }
func (s *session) transcript() string { return s.Home.Home + "/events.jsonl" }

// send delivers a recorded payload, with pairs of old and new text replaced, and returns the replies.
func (s *session) send(index int, changes ...string) string {
	s.t.Helper()
	s.clock = s.clock.Add(time.Second)
	text := recordedProject.ReplaceAllLiteralString(string(s.payloads[index].Payload), s.Project)
	for field, value := range map[*regexp.Regexp]string{
		sessionField: "scripted", callField: s.callID(), folderField: s.Project, transcriptField: s.transcript(), timeField: s.clock.Format(time.RFC3339),
	} {
		text = field.ReplaceAllString(text, `"$1":"`+value+`"`)
	}
	// OpenCode's plugin adds the folder.
	text = strings.NewReplacer(append(changes, `{"hook":`, `{"directory":"`+s.Project+`","hook":`)...).Replace(text)
	request := s.Request(harness.Payload{})
	request.Agent, request.Payload = s.agent, []byte(text)
	var replies string
	for range s.wirings {
		response, err := s.server.Hook(s.t.Context(), request)
		must(s.t, err)
		replies += string(response.GetReply())
	}
	for line := range strings.Lines(replies) {
		s.checkKeys(json.RawMessage(line))
	}
	s.lacks(replies, `"allow"`)
	return replies
}

func (s *session) checkKeys(object json.RawMessage) {
	s.t.Helper()
	var members map[string]json.RawMessage
	must(s.t, json.Unmarshal(object, &members))
	for key, value := range members {
		if !slices.Contains(strings.Fields(s.keys), key) {
			s.t.Errorf("the agent does not accept %q, in %s", key, object)
		} else if key == "hookSpecificOutput" {
			s.checkKeys(value)
		}
	}
}

func escaped(text string) string {
	data, _ := json.Marshal(text)
	return string(data[1 : len(data)-1])
}

// begin sends the event before a call.
func (s *session) begin(call recorded, subject string) string {
	s.t.Helper()
	s.calls++
	return s.send(call.before, call.subject, escaped(subject))
}

// end sends the event after it.
func (s *session) end(call recorded, subject, output string) string {
	s.t.Helper()
	changes := append([]string{call.subject, escaped(subject)}, call.changes...)
	if call.output != "" {
		// The quote keeps a short output from matching inside a word.
		changes = append(changes, `"`+call.output, `"`+escaped(output), "Output: "+call.output, "Output: "+escaped(output))
	}
	return s.send(call.after, changes...)
}

// run reports a command and its end.
func (s *session) run(command, output string, exit int) string {
	s.t.Helper()
	call := s.passing
	if exit != 0 {
		call = s.failed
	}
	before := s.begin(call, command)
	if s.exitLine != "" {
		must(s.t, s.Write(s.transcript(), fmt.Sprintf(s.exitLine+"\n", s.callID(), exit)))
	}
	return before + s.end(call, command, output)
}

// finish ends the turn with the model's last words.
func (s *session) finish(words string) string {
	s.t.Helper()
	if s.messageLine != "" {
		must(s.t, s.Write(s.transcript(), fmt.Sprintf(s.messageLine+"\n", words)))
	}
	said := `"` + words + `"`
	return s.send(s.stop, `"done"`, said, `"All tests pass."`, said, `"properties":{`, `"properties":{"text":`+said+`,`)
}

func (s *session) has(reply string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(reply, part) {
			s.t.Errorf("%q is not in the reply %q", part, reply)
		}
	}
}

func (s *session) lacks(reply, part string) {
	s.t.Helper()
	if strings.Contains(reply, part) {
		s.t.Errorf("%q is in the reply %q", part, reply)
	}
}

func (s *session) isSilent(reply string) {
	s.t.Helper()
	if reply != "" {
		s.t.Errorf("want silence, got %s", reply)
	}
}

// isHeld checks for a rule's ask, or the refusal that stands in for one.
func (s *session) isHeld(reply, rule string) {
	s.t.Helper()
	if s.asks {
		s.has(reply, `"ask"`, "["+rule+"]")
	} else {
		s.has(reply, `"deny"`, "["+rule+"]", "guardrailsctl allow ")
	}
}

func (s *session) status() *pb.SessionStatus {
	s.t.Helper()
	sessions := s.server.status(s.t.Context(), &pb.StatusRequest{All: true}).GetSessions()
	if len(sessions) != 1 {
		s.t.Fatalf("want one session, got %v", sessions)
	}
	return sessions[0]
}

func (s *session) log() []journal.Decision {
	s.t.Helper()
	reader := journal.LogAt("", s.State, s.Home.Home, project.Find(s.Project)).Reader()
	defer reader.Close()
	var entries []journal.Decision
	must(s.t, reader.Read(func(entry *journal.Decision) { entries = append(entries, *entry) }))
	return entries
}

// wire writes the file that install would.
func (s *session) wire() {
	s.t.Helper()
	text, err := agents.SetupOf(agents.Named(s.agent)).Form.Wire(nil, []string{"guardrails-shim"})
	must(s.t, err)
	must(s.t, s.Write(s.Home.Home+"/"+s.settings, string(text)))
}
