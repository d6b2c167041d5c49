package engine

import (
	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/store/journal"
)

// reportLapse tells the person that changed settings switch the hooks off. No later event could.
// The change is not blocked, as it may well be the person's own.
func (e *Engine) reportLapse(request *Request, session *Session) []detectors.Finding {
	lapse := agents.Of(request.Event).Guarded.Lapse
	if lapse == nil || request.ProjectHidden {
		return nil
	}
	problem := lapse(agent.Site{Home: e.Dirs.Home, Dir: request.AgentDir, Root: request.Project.Root, State: e.Dirs.State})
	if problem == nil {
		return nil
	}
	finding := detectors.Finding{
		Signal: journal.HooksOff, Verdict: detectors.Warn, Urgent: !request.Config.Disabled.Has(detectors.Notifications),
		Notice: "The settings changed, and this session may no longer be guarded: " + problem.GetText() + ". " + problem.GetCure(),
	}
	e.recordWarning(request, session, &finding)
	return []detectors.Finding{finding}
}
