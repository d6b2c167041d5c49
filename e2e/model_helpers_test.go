package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"guardrails/daemon/engine"
	"guardrails/e2e/harness"
	"guardrails/internal/agent"
	"guardrails/internal/agent/claude"
	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/config"
	"guardrails/internal/git/project"
	"guardrails/store/grants"
	"guardrails/store/journal"
)

// simulation runs the engine and undo in this process, so that a test can move their clock. Its commands really run.
type simulation struct {
	*harness.Home
	t      *testing.T
	engine *engine.Engine
	// kill ends the engine's background work, with no time to finish it.
	kill  func()
	ahead atomic.Int64
	calls int
	// prompts has the moment of each, by its number.
	prompts map[string]checkpoint.Moment
	// steps are printed if the test fails.
	steps []string
}

func newSimulation(t *testing.T, watcher bool) *simulation {
	home, err := harness.HomeAt(project.Machine{}.Real(t.TempDir()), "")
	must(t, err)
	s := &simulation{Home: home, t: t, kill: func() {}, prompts: map[string]checkpoint.Moment{}}
	must(t, home.MakeState())
	must(t, home.Write(home.Home+"/.gitconfig", gitConfig))
	must(t, home.Write(home.Config+"/policy.toml", fmt.Sprintf("[checkpoints]\nwatch = %v\n", watcher)))
	t.Cleanup(func() {
		s.kill()
		if t.Failed() {
			t.Log("\n" + strings.Join(s.steps, "\n"))
		}
	})
	return s
}

func (s *simulation) note(format string, args ...any) {
	s.steps = append(s.steps, fmt.Sprintf(format, args...))
}

func (s *simulation) now() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }

func (s *simulation) pass(duration time.Duration) { s.ahead.Add(int64(duration)) }

// restart kills the daemon, and starts one that has only what is on the disk.
func (s *simulation) restart() {
	s.kill()
	ctx, cancel := context.WithCancel(context.Background())
	recorder := track.New(ctx, s.State, checkpoint.DefaultLimits, func(int64) {})
	recorder.Now = s.now
	s.engine = &engine.Engine{
		Dirs: s.Dirs, World: project.Machine{}, Sessions: engine.NewSessions(ctx, nil, nil),
		Grants: grants.In(s.State), Checkpoints: recorder, Journal: journal.In(s.State),
		Panicked: func(step string) { s.t.Errorf("%s panicked", step) },
	}
	recorder.OnLoss = s.engine.RecordLoss
	s.kill = func() {
		cancel()
		recorder.Wait()
	}
}

// shell runs a command, which may fail, and returns what it printed.
func (s *simulation) shell(line string) string {
	command := s.Command("bash", "-c", "umask 022\n"+line)
	command.Env = append(command.Env, fmt.Sprintf("GIT_COMMITTER_DATE=%d +0000", s.now().Unix()))
	out, _ := command.Output()
	return string(out)
}

// send returns the decision, and all that the person is told.
func (s *simulation) send(session string, payload harness.Payload) (decision, told string) {
	payload.Session = session
	hook, in := claude.Parse(agent.Payload{Data: s.Encode(payload), Time: s.now()}), project.Find(s.Project)
	settings := config.NewLoader(s.Config).Load(nil, in.Root)
	if len(settings.Problems) > 0 {
		s.t.Fatal(settings.Problems)
	}
	var reply agent.Reply
	if data := hook.Reply(s.engine.Handle(s.t.Context(), &engine.Request{Event: &hook.Event, Config: settings, Project: in})); data != nil {
		must(s.t, json.Unmarshal(data, &reply))
	}
	return reply.Specific.Decision, reply.Specific.Reason + reply.Notice
}

// prompt returns its number.
func (s *simulation) prompt(session string) string {
	number := fmt.Sprint(len(s.prompts))
	s.note("prompt %s, to %s", number, session)
	s.prompts[number] = checkpoint.Moment{Time: s.now(), Session: session}
	s.send(session, harness.Payload{Event: "UserPromptSubmit", Prompt: "Go on with step " + number})
	return number
}

func (s *simulation) announce(session, command string) (call harness.Call, decision, told string) {
	s.calls++
	call = harness.Call{Tool: "Bash", ID: fmt.Sprint("toolu_", s.calls), Input: harness.Input{Command: command}}
	decision, told = s.send(session, harness.Payload{Event: "PreToolUse", Call: call})
	return call, decision, told
}

// finish ends a call and its turn.
func (s *simulation) finish(session string, call harness.Call) string {
	call.Response = json.RawMessage(`{"stdout":""}`)
	_, afterCall := s.send(session, harness.Payload{Event: "PostToolUse", Call: call})
	s.settle()
	_, afterTurn := s.send(session, harness.Payload{Event: "Stop"})
	return afterCall + afterTurn
}

func (s *simulation) settle() { s.engine.Checkpoints.Settle(s.t.Context(), "") }

// entries are all that there are, newest first.
func (s *simulation) entries() []*checkpoint.Entry {
	s.settle()
	entries, err := checkpoint.In(s.State).List(checkpoint.Query{})
	must(s.t, err)
	return entries
}

// runUndo takes the arguments of guardrailsctl undo, or rewind and a prompt's number.
// It returns the id that takes the undo back, if it changed anything.
func (s *simulation) runUndo(args ...string) (wayBack string) {
	s.settle()
	undoer := undo.In(s.State)
	undoer.Now = s.now
	defer undoer.Close()
	selection, err := undoer.SelectID(args[0])
	switch args[0] {
	case "last":
		selection, err = undoer.SelectLast(undo.Scope{Project: project.Find(s.Project), Home: s.Home.Home})
	case "rewind":
		moment := s.prompts[args[1]]
		selection, err = undoer.SelectMoment(moment, undo.Scope{Project: project.Find(s.Project), Home: s.Home.Home}), nil
	case "--session":
		selection, err = undoer.SelectSession(args[1], false, undo.Scope{})
	}
	s.note("undo %s (%v)", strings.Join(args, " "), err)
	if err != nil {
		return ""
	}
	selection.Clean = selection.Clean || slices.Contains(args, "--clean")
	selection.Force = slices.Contains(args, "--force")
	plan, err := undoer.Plan(s.t.Context(), selection)
	must(s.t, err)
	record, err := undoer.Apply(s.t.Context(), plan, "undo")
	must(s.t, err)
	for _, step := range plan.Steps {
		s.note("    %s %q %s", step.Action, strings.TrimPrefix(step.Path, s.Project+"/"), step.Reason)
	}
	if record == nil {
		return ""
	}
	return record.ID
}
