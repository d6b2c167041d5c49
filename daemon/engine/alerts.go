package engine

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"guardrails/daemon/outside"
	"guardrails/internal/process"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/journal"
	"guardrails/store/report"
)

// The kinds of message that are no kind of need.
const (
	waitingMessage = "waiting"
	endedMessage   = "ended"
)

// alert tells a person who is away of a fact: at once if the session is unattended, or else if it still waits after a while.
func alert(notifier *outside.Notifier, session *Session, fact *journal.Fact) {
	if notifier == nil || session == nil {
		return
	}
	kind, text := describeAlert(fact)
	if kind == "" || !notifier.IsOn() {
		return
	}
	var unattended, inTurn, waits bool
	var said string
	session.locked(func(state *pb.Session) {
		unattended, inTurn = state.GetCourse().GetUnattended(), state.GetCourse().GetInTurn()
		waits, said = state.GetCourse().GetWaitingUnixNano() != 0, session.said
	})
	switch {
	case fact.Kind == journal.Asked:
		sendIfWaiting(notifier, session, newMessage(fact.Project, kind, text), func(state *pb.Session) bool { return isAsking(state, fact.ID) })
	case fact.Kind == journal.Ended && (inTurn || waits):
		// Its death, its question or its error says more.
	case unattended:
		notifier.Send(newMessage(fact.Project, kind, cmp.Or(text, lastWords(said), "the session ended")))
	case fact.Kind == journal.Stopped:
		sendIfWaiting(notifier, session, newMessage(fact.Project, kind, text), waitsSince(fact.Time))
	}
}

// describeAlert returns no kind for a fact that is worth no message.
func describeAlert(fact *journal.Fact) (kind report.NeedKind, text string) {
	switch {
	case fact.Kind == journal.Asked:
		return waitingMessage, fact.Command() + " [" + fact.Rule + "]"
	case fact.Kind == journal.Lost:
		var names []string
		for _, path := range fact.Paths {
			names = append(names, filepath.Base(path))
		}
		return report.WorkLost, fmt.Sprintf("%.80s destroyed %s", fact.Text, strings.Join(append(names, fact.Refs...), ", "))
	case fact.Kind == journal.Halted:
		return report.Halted, fact.Command()
	case fact.Kind == journal.Died:
		return report.Died, report.DiedText
	case fact.Error != "":
		return report.APIError, fact.Error
	case fact.Question != "":
		return report.Question, fact.Question
	case fact.Kind == journal.Ended:
		return endedMessage, ""
	}
	return "", ""
}

func newMessage(project string, kind report.NeedKind, text string) outside.Message {
	const maxName, maxText = 60, 200
	name := secrets.Excerpt(filepath.Base(project), maxName)
	return outside.Message{Project: name, Kind: string(kind), Text: secrets.Excerpt(text, maxText)}
}

// sendIfWaiting sends a message if the session still waits after a while.
// No hook reports a yes, so a shell that the agent has started since is taken for the approved call, for as long as it runs.
func sendIfWaiting(notifier *outside.Notifier, session *Session, message outside.Message, stillWaits func(*pb.Session) bool) {
	go func() {
		var agent process.ID
		session.locked(func(state *pb.Session) { agent = processOf(state) })
		earlier := agent.Shells()
		isNew := func(shell process.ID) bool { return !slices.Contains(earlier, shell) }
		for pause := notifier.Patience; ; pause = notifier.Patience / 8 {
			time.Sleep(pause)
			isRunning, waits := slices.ContainsFunc(agent.Shells(), isNew), false
			session.locked(func(state *pb.Session) { waits = stillWaits(state) })
			if !waits || IsOver(session) {
				return
			} else if !isRunning {
				notifier.Send(message)
				return
			}
		}
	}()
}

func waitsSince(start time.Time) func(*pb.Session) bool {
	return func(state *pb.Session) bool { return state.GetLastSeenUnixNano() <= start.UnixNano() }
}

// IsWaiting reports whether a session can't go on without the person.
func IsWaiting(state *pb.Session) bool {
	since := state.GetCourse().GetWaitingUnixNano()
	return isAsking(state, "") || since != 0 && since >= state.GetLastSeenUnixNano()
}

// noteOwnPrompt takes in the agent's word that a prompt of its own is open. It may be one that we asked for.
func (e *Engine) noteOwnPrompt(s *scope) {
	isNew := false
	s.session.Update(func(state *pb.Session) {
		if isNew = !IsWaiting(state); isNew {
			courseOf(state).WaitingUnixNano = s.Event.Time.UnixNano()
		}
	})
	if isNew && e.Notifier != nil && e.Notifier.IsOn() {
		sendIfWaiting(e.Notifier, s.session, newMessage(s.Project.Name, waitingMessage, s.Event.Text), waitsSince(s.Event.Time))
	}
}
