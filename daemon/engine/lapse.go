package engine

import (
	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/store/journal"
)

// reportLapse tells the person that changed settings switch the hooks off. No later event could.
// The change is not blocked, as it may well be the person's own.
func (e *Engine) reportLapse(s *scope) []detectors.Finding {
	lapse := agents.Of(s.Event).Guarded.Lapse
	if lapse == nil || s.ProjectHidden {
		return nil
	}
	problem := lapse(agent.Site{Home: e.Dirs.Home, Dir: s.AgentDir, Root: s.Project.Root, State: e.Dirs.State})
	if problem == nil {
		return nil
	}
	finding := detectors.Finding{
		Signal: journal.HooksOff, Verdict: detectors.Warn, Urgent: !s.Config.Disabled.Has(detectors.Notifications),
		Notice: "The settings changed, and this session may no longer be guarded: " + problem.GetText() + ". " + problem.GetCure(),
	}
	s.recordWarning(&finding)
	return []detectors.Finding{finding}
}
