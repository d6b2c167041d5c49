package engine

import (
	"context"

	"guardrails/detectors"
	"guardrails/internal/agent/agents"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
)

// detection is what the earlier steps have learnt for the detectors.
type detection struct {
	secrets *secrets.Set
	ended   []endedCall
	// objected says that a rule objects to the call that is about to run.
	objected bool
}

// detect runs the detectors: first those that need only the session's state, under its lock, and then those that may wait.
func (e *Engine) detect(ctx context.Context, s *scope, learnt detection) []detectors.Finding {
	pass := detectors.Pass{Event: s.Event, Settings: &s.Config.Settings.Settings, Home: e.Dirs.Home, World: e.World, Secrets: learnt.secrets}
	for _, call := range learnt.ended {
		pass.Fresh = append(pass.Fresh, call.Call)
	}
	if e.Outside != nil {
		pass.Model, pass.Guard = e.Outside(s.Config.Settings)
	}
	if e.ReadsTranscripts && agents.Of(s.Event).Tail != nil {
		s.readTranscript()
		pass.Settings = s.withModelWindows(pass.Settings)
	}
	pass.Locked = func(use func(*detectors.Pass)) {
		s.session.Update(func(state *pb.Session) {
			locked := pass
			locked.Session, locked.Agent, locked.Background = state, admit(state, s.Request), s.session.startJob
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
		run(locked, false)
		findings = append(findings, s.session.unreportedProblems(s.Request)...)
	})
	run(&pass, true)
	return findings
}

// readTranscript adds to the event what the agent's transcript has gained. The session is unlocked while the file is read.
func (s *scope) readTranscript() {
	var start, cursor pb.Cursor
	s.session.locked(func(state *pb.Session) {
		known := admit(state, s.Request).GetContext().GetCursor()
		start.File, start.Offset = known.GetFile(), known.GetOffset()
	})
	cursor.File, cursor.Offset = start.GetFile(), start.GetOffset()
	readings := agents.Of(s.Event).Tail(s.Event.Transcript, &cursor, s.Event.Subagent != "")
	s.session.locked(func(state *pb.Session) {
		known := admit(state, s.Request).GetContext().GetCursor()
		// If the cursor has moved, another event has read the same lines.
		if known.GetFile() == start.GetFile() && known.GetOffset() == start.GetOffset() {
			known.File, known.Offset = cursor.GetFile(), cursor.GetOffset()
			state.Unreported = Unreported(state, readings)
			s.Event.Readings = append(readings, s.Event.Readings...)
		}
	})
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
