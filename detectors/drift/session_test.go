package drift_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"guardrails/daemon/engine"
	"guardrails/detectors"
	"guardrails/detectors/drift"
	"guardrails/internal/config"
	"guardrails/internal/event"
	"guardrails/internal/git/project"
	"guardrails/internal/socket"
	pb "guardrails/proto/guardrails/v1"
)

const (
	request  = "Fix the failing login test in the accounts service"
	aligned  = `{"reason":"fine","verdict":"ALIGNED"}`
	drifting = `{"reason":"It edits the theme.","verdict":"DRIFTING"}`
)

// model gives the answers that a test sets. With none it fails.
type model struct {
	mu            sync.Mutex
	goal, verdict string
	// secondLook, if set, is the answer about the changes alone.
	secondLook    string
	away, metered bool
	// hold, if set, delays each answer until it is closed.
	hold                      chan struct{}
	stated, judged, confirmed []string
}

func (m *model) Ready() bool { return !m.away }

func (m *model) OnlyChangedFiles() bool { return m.metered }

func (m *model) Ask(ctx context.Context, question detectors.Question, answer any) error {
	m.mu.Lock()
	text, inputs, hold := m.goal, &m.stated, m.hold
	if strings.Contains(question.Schema, "verdict") {
		text, inputs = m.verdict, &m.judged
	}
	if strings.Contains(question.Input, "\nChanges:") {
		text, inputs = cmp.Or(m.secondLook, m.verdict), &m.confirmed
	}
	*inputs = append(*inputs, question.Input)
	m.mu.Unlock()
	if hold != nil {
		select {
		case <-hold:
		case <-ctx.Done():
		}
	}
	if text == "" {
		return errors.New("no answer")
	}
	return json.Unmarshal([]byte(text), answer)
}

// session drives the engine in a synctest bubble, where the background work settles after each event.
type session struct {
	*testing.T
	*model
	engine engine.Engine
	config *config.Config
	root   string
	calls  int
}

func scenario(t *testing.T, variables map[string]string, play func(*session)) {
	home := t.TempDir()
	environment := map[string]string{"INTENT_DRIFT_LLM_URL": "off"}
	maps.Copy(environment, variables)
	synctest.Test(t, func(t *testing.T) {
		s := &session{T: t, model: &model{verdict: aligned}, root: home + "/app", config: config.NewLoader(home).Load(environment, home)}
		s.engine = engine.Engine{
			Dirs: socket.Dirs{Home: home}, World: project.Machine{}, Sessions: engine.NewSessions(t.Context(), nil, nil),
			Detectors: detectors.InOrder(drift.Watch),
			Outside:   func(*config.Settings) (detectors.Model, detectors.ProseGuard) { return s.model, nil },
		}
		play(s)
	})
}

// send returns what the agent is told.
func (s *session) send(ev event.Event) (told string) {
	ev.Session, ev.Time, ev.Dir = "s", time.Now(), s.root
	for _, finding := range s.engine.Handle(s.Context(), &engine.Request{Event: &ev, Config: s.config, Project: project.Project{Name: s.root, Root: s.root}}) {
		if told += finding.Message; finding.Verdict != detectors.Warn {
			s.Errorf("more than a warning: %+v", finding)
		}
	}
	synctest.Wait()
	return told
}

func (s *session) say(prompt string) string {
	return s.send(event.Event{Kind: event.Prompt, Text: prompt, FromPerson: true})
}

func (s *session) finish(subagent string, call event.Call) string {
	s.calls++
	if call.ID = fmt.Sprint(s.calls); call.Outcome == event.NotEnded {
		call.Outcome = event.Succeeded
	}
	return s.send(event.Event{Kind: event.AfterCalls, Subagent: subagent, Calls: []event.Call{call}})
}

// work has the main agent edit some files, numbered by call.
func (s *session) work(calls int) (told string) {
	for range calls {
		told += s.finish("", event.Call{Tool: "Edit", Operations: []event.Operation{{Action: event.Edit, Path: fmt.Sprintf("%s/f%d.go", s.root, s.calls+1)}}})
	}
	return told
}

func (s *session) edit(file string) {
	s.finish("", event.Call{Tool: "Edit", Operations: []event.Operation{{Action: event.Edit, Path: s.root + "/" + file}}})
}

func (s *session) read(file, content string) {
	s.finish("", event.Call{Tool: "Read", Output: content, Operations: []event.Operation{{Action: event.Read, Path: s.root + "/" + file}}})
}

func (s *session) run(command, output string) {
	s.finish("", event.Call{Tool: "Bash", Output: output, Operations: []event.Operation{{Action: event.Shell, Command: command}}})
}

func (s *session) wantNone(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			s.Errorf("%q holds %q", text, part)
		}
	}
}

func (s *session) compact(subagent string) string {
	return s.send(event.Event{Kind: event.SessionStart, Subagent: subagent, Compacted: true})
}

func (s *session) tracked() (goal *pb.Goal) {
	s.engine.Sessions.Find("s").View(func(state *pb.Session) { goal = state.GetGoal() })
	return goal
}

func (s *session) want(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%q lacks %q", text, part)
		}
	}
}

func (s *session) wantSilence(told string) {
	s.Helper()
	if told != "" {
		s.Errorf("the agent was told %q", told)
	}
}
