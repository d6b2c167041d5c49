package engine

import (
	"context"

	"guardrails/detectors"
	"guardrails/internal/agent/agents"
	"guardrails/internal/event"
	"guardrails/internal/resolve"
	pb "guardrails/proto/guardrails/v1"
)

// handling is one event on its way through the engine. It is the detectors' Lock.
type handling struct {
	*Engine
	*Request
	session *Session
	// pass has none of the session's state. withState gives a copy that has.
	pass detectors.Pass
	// repeated says that this call has been gated before, as when the hooks are wired twice.
	paused, repeated bool
	// later is the work that detectors have put off until the lock is released.
	later []deferredWork
	// running names the detector that is running.
	running string
}

type deferredWork struct {
	detector string
	run      func(context.Context) []detectors.Finding
}

func (e *Engine) begin(request *Request, session *Session) *handling {
	h := &handling{Engine: e, Request: request, session: session, paused: e.isPaused(request.Event)}
	h.pass = detectors.Pass{Event: request.Event, Settings: &request.Config.Settings.Settings, Home: e.Dirs.Home, World: e.World, Lock: h}
	if e.Outside != nil {
		h.pass.Model, h.pass.Guard = e.Outside(request.Config.Settings)
	}
	return h
}

// Later is part of detectors.Lock.
func (h *handling) Later(work func(context.Context) []detectors.Finding) {
	h.later = append(h.later, deferredWork{h.running, work})
}

// With is part of detectors.Lock.
func (h *handling) With(change func(*detectors.Pass)) {
	h.session.Update(func(state *pb.Session) { change(h.withState(state)) })
}

// withState is for use while the session is locked.
func (h *handling) withState(state *pb.Session) *detectors.Pass {
	pass := h.pass
	pass.Session, pass.Agent = state, admit(state, h.Request)
	pass.Memory, pass.Background = h.session.memory, h.session.start
	return &pass
}

// updateSession joins the event to its session, and then does the reading that the detectors need, with the session unlocked.
func (h *handling) updateSession() {
	var start, cursor pb.Cursor
	h.session.locked(func(state *pb.Session) {
		pass := h.withState(state)
		h.repeated = h.session.joinEvents(pass)
		h.pass.Fresh = pass.Fresh
		known := pass.Agent.GetContext().GetCursor()
		start.File, start.Offset = known.GetFile(), known.GetOffset()
	})
	for _, call := range h.pass.Fresh {
		h.contain("resolver", func() { resolve.Finished(&h.pass, call) })
	}
	tail := h.Tail
	if tail == nil && h.ReadsTranscripts {
		tail = agents.Of(h.Event).Tail
	}
	if tail == nil {
		return
	}
	h.readAgentSettings()
	cursor.File, cursor.Offset = start.GetFile(), start.GetOffset()
	readings := tail(h.Event.Transcript, &cursor, h.Event.Subagent != "")
	h.session.locked(func(state *pb.Session) {
		known := admit(state, h.Request).GetContext().GetCursor()
		// If the cursor has moved, another event has read the same lines.
		if known.GetFile() == start.GetFile() && known.GetOffset() == start.GetOffset() {
			known.File, known.Offset = cursor.GetFile(), cursor.GetOffset()
			state.Unreported = Unreported(state, readings)
			h.Event.Readings = append(readings, h.Event.Readings...)
		}
	})
}

// readAgentSettings adds what the agent's own settings files say of its window.
func (h *handling) readAgentSettings() {
	read, root := agents.Of(h.Event).ModelWindows, h.Project.Root
	if read == nil {
		return
	} else if h.ProjectHidden {
		root = ""
	}
	// The loaded settings are shared between requests.
	settings := *h.pass.Settings
	settings.ModelWindows = read(h.AgentDir, root)
	h.pass.Settings = &settings
}

// detect runs the detectors: first those that work on the session's state alone, under its lock, and then those that may wait.
func (h *handling) detect(ctx context.Context, objected bool) []detectors.Finding {
	ordered := h.orderedDetectors()
	var findings []detectors.Finding
	h.With(func(pass *detectors.Pass) {
		findings = append(h.run(ctx, ordered, pass, false), h.session.unreportedProblems(h.Request)...)
	})
	if !objected && !h.paused {
		findings = append(findings, h.run(ctx, ordered, &h.pass, true)...)
	}
	for i := 0; i < len(h.later); i++ {
		work := h.later[i]
		h.contain(work.detector, func() { findings = append(findings, work.run(ctx)...) })
	}
	if h.Event.Kind == event.SubagentStop {
		h.session.Update(func(state *pb.Session) { delete(state.GetSubagents(), h.Event.Subagent) })
	}
	return findings
}

func (e *Engine) orderedDetectors() []*detectors.Detector {
	all := make([]*detectors.Detector, len(e.Detectors))
	for i := range e.Detectors {
		all[i] = &e.Detectors[i]
	}
	return detectors.InOrder(all...)
}

func (h *handling) run(ctx context.Context, ordered []*detectors.Detector, pass *detectors.Pass, slow bool) []detectors.Finding {
	var findings []detectors.Finding
	for _, detector := range ordered {
		if detector.Slow != slow || !detector.Wants(pass) || detector.Switchable && h.paused {
			continue
		}
		h.running = detector.Name
		h.contain(detector.Name, func() { findings = append(findings, detector.Run(ctx, pass)...) })
	}
	return findings
}
