package engine

import (
	"context"
	"strconv"
	"time"

	"guardrails/detectors/claims/wording"
	"guardrails/detectors/claims/worklog"
	"guardrails/internal/agent/agents"
	"guardrails/internal/event"
	"guardrails/internal/process"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/journal"
)

const (
	maxGoalLength   = 200
	maxPromptLength = 500
	maxCauseLength  = 300
	// messageReach is how much of the end of a message is read.
	messageReach = 16 << 10
	// contextStep is how many tokens the context must have moved by to be recorded again.
	contextStep = 2000
)

var courseKinds = map[event.Kind]journal.Kind{
	event.SessionStart: journal.Started, event.Prompt: journal.Woken, event.Stop: journal.Stopped, event.Failure: journal.Stopped,
	event.SessionEnd: journal.Ended,
}

// courseOf makes the state's course if it has none. The lock is held.
func courseOf(state *pb.Session) *pb.Course {
	if state.Course == nil {
		state.Course = &pb.Course{}
	}
	return state.Course
}

// recordCourse writes down the start or the end of a session or of a turn.
func (e *Engine) recordCourse(ctx context.Context, s *scope) {
	ev := s.Event
	fact := &journal.Fact{Kind: courseKinds[ev.Kind]}
	if s.journal == nil || fact.Kind == "" || ev.Subagent != "" {
		return
	}
	defer e.recoverFrom("journal")
	s.recordProgress(nil)
	var goal string
	var tests *journal.Tests
	s.session.locked(func(state *pb.Session) { goal, tests = state.GetGoal().GetText(), worklog.LastTests(state) })
	fact.Text = secrets.Excerpt(goal, maxGoalLength)
	switch fact.Kind {
	case journal.Stopped:
		fact.Said, fact.Error = lastWords(ev.Text), secrets.Excerpt(ev.Error, maxCauseLength)
		fact.Question = secrets.Excerpt(wording.Question(messageEnd(ev.Text)), maxCauseLength)
		if tests.Fails() {
			fact.Tests = tests
		}
	case journal.Ended:
		if ev.Error != "" {
			s.record(&journal.Fact{Kind: journal.Stopped, Error: secrets.Excerpt(ev.Error, maxCauseLength)})
		}
		// Nobody is there to end an unattended session in mid-turn.
		fact.ByUser, fact.Abrupt = ev.FromPerson, ev.Abrupt || bool(s.Config.Unattended) && !ev.FromPerson
	default:
		fact.Process = e.followProcess(ctx, s)
	}
	if fact.Kind == journal.Woken && ev.FromPerson {
		fact.Kind, fact.Prompt = journal.Prompted, secrets.Excerpt(ev.Text, maxPromptLength)
	}
	s.record(fact)
}

// recordTurnInProgress notes a turn that goes on with no prompt, as after a hook has sent the model back, and a call that asks a question.
func (e *Engine) recordTurnInProgress(ctx context.Context, s *scope) {
	if s.journal == nil || e.Stateless || s.Event.Subagent != "" {
		return
	}
	inTurn := false
	s.session.locked(func(state *pb.Session) { inTurn = state.GetCourse().GetInTurn() })
	if !inTurn {
		s.record(&journal.Fact{Kind: journal.Woken, Process: e.followProcess(ctx, s)})
	}
	if question := secrets.Excerpt(s.Event.Question, maxCauseLength); question != "" {
		s.record(&journal.Fact{Kind: journal.Stopped, Question: question})
	}
}

// updateCourse keeps the session's course in step with a fact that has been recorded.
func (s *scope) updateCourse(fact *journal.Fact) {
	switch fact.Kind {
	case journal.Prompted, journal.Woken, journal.Stopped, journal.Halted, journal.Ended:
		s.session.Update(func(state *pb.Session) {
			course := courseOf(state)
			course.InTurn = fact.Kind == journal.Prompted || fact.Kind == journal.Woken || fact.Abrupt && course.GetInTurn()
			course.Unattended = bool(s.Config.Unattended)
			if fact.Question != "" || fact.Error != "" {
				course.WaitingUnixNano = fact.Time.UnixNano()
			} else if fact.Kind != journal.Ended {
				course.WaitingUnixNano = 0
			}
			if fact.Kind != journal.Ended {
				s.session.said = fact.Said
			}
		})
	default:
	}
}

// messageEnd is masked before it is cut further, so that no part of a secret is left.
func messageEnd(message string) string {
	return secrets.Mask(textutil.Tail(message, messageReach))
}

// lastWords keeps both ends of a long message: its start sums up, and its end says what is left.
func lastWords(message string) string {
	const start, end = 300, 200
	whole := []rune(secrets.Excerpt(textutil.Tail(message, messageReach), 8*messageReach))
	if len(whole) <= start+end {
		return string(whole)
	}
	return secrets.Excerpt(message, start) + " " + string(whole[len(whole)-end:])
}

// recordProgress notes a change of branch or of the context's size.
func (s *scope) recordProgress(ended []endedCall) {
	if s.Event.Subagent != "" {
		return
	}
	var branch string
	for _, call := range ended {
		if call.Action() == event.Shell && !s.ProjectHidden {
			branch = textutil.Line(secrets.MaskKnown(s.Project.Branch()), 100)
		}
	}
	var facts []*journal.Fact
	s.session.locked(func(state *pb.Session) {
		if branch != "" && branch != state.GetBranch() {
			state.Branch, s.Branch = branch, branch
			facts = append(facts, &journal.Fact{Kind: journal.Switched})
		}
		use := state.GetMain().GetContext()
		if moved := use.GetTokens() - s.session.tokens; use.GetTokens() > 0 && max(moved, -moved) >= contextStep {
			s.session.tokens = use.GetTokens()
			facts = append(facts, &journal.Fact{Kind: journal.Context, Tokens: use.GetTokens(), Critical: use.GetCriticalTokens()})
		}
	})
	for _, fact := range facts {
		s.record(fact)
	}
}

func processOf(state *pb.Session) process.ID {
	course := state.GetCourse()
	return process.ID{PID: int(course.GetPid()), Start: course.GetProcessStart(), Space: course.GetProcessSpace()}
}

// IsOver reports whether a session has ended, or its process has.
func IsOver(session *Session) (over bool) {
	var id process.ID
	session.locked(func(state *pb.Session) { over, id = state.GetEnded(), processOf(state) })
	return over || id.IsGone()
}

// findProcess is sure of a process that the agent names, or that is the agent's program. Any other may be a wrapper of one hook.
func (e *Engine) findProcess(ctx context.Context, s *scope) (id process.ID, sure bool) {
	sender := agents.Of(s.Event)
	if pid, err := strconv.Atoi(s.Environment[sender.Environment.Process]); err == nil {
		return process.Find(pid), true
	}
	pid, sure := agents.Behind(sender, e.Caller(ctx))
	return process.Find(pid), sure
}

// followProcess notes which process runs the session, and waits for its end.
func (e *Engine) followProcess(ctx context.Context, s *scope) process.ID {
	if e.Caller == nil {
		return process.ID{}
	}
	id, sure := e.findProcess(ctx, s)
	isNew := false
	s.session.Update(func(state *pb.Session) {
		known := processOf(state)
		sure = sure || id == s.session.hookParent || id == known
		if s.session.hookParent = id; !sure {
			id = process.ID{}
		}
		course := courseOf(state)
		course.Pid, course.ProcessStart, course.ProcessSpace = int64(id.PID), id.Start, id.Space
		isNew = id != known && id.PID != 0
	})
	if isNew {
		go e.awaitEnd(s.session, id)
	}
	return id
}

// FollowStored takes up the processes of the stored sessions. The deaths that no daemon saw are recorded before it returns.
func (e *Engine) FollowStored() {
	for _, session := range e.Sessions.List() {
		var id process.ID
		var inTurn bool
		session.locked(func(state *pb.Session) {
			id, inTurn = processOf(state), state.GetCourse().GetInTurn()
		})
		if isGone := id.IsGone(); isGone && inTurn {
			e.recordEnd(session, id)
		} else if !isGone && id.PID != 0 {
			go e.awaitEnd(session, id)
		}
	}
}

func (e *Engine) awaitEnd(session *Session, id process.ID) {
	// A hook that the agent started on its way out may still tell how the turn ended.
	const grace = 300 * time.Millisecond
	if !id.Wait() {
		return
	}
	var name string
	var wasWorking bool
	session.locked(func(state *pb.Session) { name, wasWorking = state.GetId(), processOf(state) == id && !IsWaiting(state) })
	if wasWorking && e.Checkpoints != nil {
		e.Checkpoints.CutOff(name)
	}
	time.Sleep(grace)
	e.recordEnd(session, id)
}

// recordEnd ends a session whose process is gone, unless another has taken it up.
func (e *Engine) recordEnd(session *Session, id process.ID) {
	var fact *journal.Fact
	session.Update(func(state *pb.Session) {
		course := state.GetCourse()
		if processOf(state) != id || state.GetEnded() && !course.GetInTurn() {
			return
		}
		fact = &journal.Fact{Kind: journal.Ended, Time: time.Now(), Session: session.id, Agent: state.GetAgent(), Project: state.GetProject()}
		if state.GetRoot() != state.GetProject() {
			fact.Worktree = state.GetRoot()
		}
		if course.GetInTurn() {
			fact.Kind, fact.Process, fact.Said = journal.Died, id, session.said
		}
		state.Ended, course.InTurn = true, false
	})
	if fact != nil {
		fact.Said = lastWords(fact.Said)
		writeFact(e.Journal, fact, journal.Log{})
		alert(e.Notifier, session, fact)
	}
}
