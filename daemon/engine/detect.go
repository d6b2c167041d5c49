package engine

import (
	"context"

	"guardrails/detectors"
	"guardrails/internal/agent/agents"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
)

// detection is what the earlier steps have learnt for the detectors.
type detection struct {
	unread  *unreadTranscript
	secrets *secrets.Set
	ended   []endedCall
	// objected says that a rule objects to the call that is about to run.
	objected bool
}

// detect runs the detectors: first those that need only the session's state, under its lock, and then those that may wait.
func (e *Engine) detect(ctx context.Context, s *scope, learnt detection) []detectors.Finding {
	pass := detectors.Pass{Event: s.Event, Settings: &s.Config.Settings.Settings, Home: e.Dirs.Home, World: e.World, Secrets: learnt.secrets}
	for _, call := range learnt.ended {
		pass.Ended = append(pass.Ended, call.Call)
	}
	if e.Outside != nil {
		pass.Model, pass.Guard = e.Outside(s.Config.Settings)
	}
	if learnt.unread != nil {
		pass.Settings = s.withModelWindows(pass.Settings)
	}
	pass.Locked = func(use func(*detectors.Pass)) {
		s.session.Update(func(state *pb.Session) {
			locked := pass
			locked.Session, locked.Agent, locked.Background = state, touchAgent(state, s.Request), s.session.startJob
			use(&locked)
		})
	}

	var findings []detectors.Finding
	run := func(pass *detectors.Pass, slow bool) {
		for _, detector := range e.Detectors {
			isMuted := detector.Switchable && (s.paused || slow && learnt.objected)
			if detector.Slow == slow && detector.Wants(pass) && !isMuted {
				e.runWithRecover(detector.Name, func() { findings = append(findings, detector.Run(ctx, pass)...) })
			}
		}
	}
	pass.Locked(func(locked *detectors.Pass) {
		s.takeInReadings(locked, learnt.unread)
		run(locked, false)
	})
	run(&pass, true)
	return findings
}

// unreadTranscript is what an agent's transcript has gained between two places.
type unreadTranscript struct {
	from, to pb.Cursor
	readings []event.Reading
}

// readTranscript returns nil if none is read. It leaves the session's cursor, so an event that runs out of time loses no line.
func (e *Engine) readTranscript(s *scope) *unreadTranscript {
	tail := agents.Of(s.Event).Tail
	if !e.ReadsTranscripts || tail == nil {
		return nil
	}
	unread := &unreadTranscript{}
	s.session.locked(func(state *pb.Session) {
		cursor := agentOf(state, s.Event.Subagent).GetContext().GetCursor()
		unread.from.File, unread.from.Offset = cursor.GetFile(), cursor.GetOffset()
	})
	unread.to.File, unread.to.Offset = unread.from.GetFile(), unread.from.GetOffset()
	unread.readings = tail(s.Event.Transcript, &unread.to, s.Event.Subagent != "")
	return unread
}

// takeInReadings adds the transcript's new readings to the event, and moves the cursor past them. The lock is held.
func (s *scope) takeInReadings(locked *detectors.Pass, unread *unreadTranscript) {
	ev, cursor := s.Event, locked.Agent.GetContext().GetCursor()
	// If the cursor has moved, another event has read the same lines.
	if unread != nil && cursor.GetFile() == unread.from.GetFile() && cursor.GetOffset() == unread.from.GetOffset() {
		cursor.File, cursor.Offset = unread.to.GetFile(), unread.to.GetOffset()
		locked.Session.Unreported = Unreported(locked.Session, unread.readings)
		ev.Readings = append(unread.readings, ev.Readings...)
	}
	// What the model wrote between its calls are its last words if it dies.
	for _, reading := range ev.Readings {
		if reading.Said != "" && ev.Subagent == "" && len(ev.Calls) > 0 {
			s.session.said = reading.Said
		}
	}
}

// withModelWindows adds what the agent's own settings files say of its context window.
func (s *scope) withModelWindows(shared *detectors.Settings) *detectors.Settings {
	read, root := agents.Of(s.Event).ModelWindows, s.Project.Root
	if read == nil {
		return shared
	}
	if s.ProjectHidden {
		root = ""
	}
	settings := *shared
	settings.ModelWindows = read(s.AgentDir, root)
	return &settings
}
