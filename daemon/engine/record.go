package engine

import (
	"cmp"
	"time"

	"guardrails/detectors"
	"guardrails/internal/agent/agents"
	"guardrails/internal/checkpoint"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/decisionlog"
)

func (e *Engine) recordWarning(request *Request, s *Session, finding *detectors.Finding) {
	if finding.Signal == "" || finding.Notice == "" && finding.Message == "" {
		return
	}
	entry := request.entry(checkpoint.NewID(), finding.Verdict.String(), finding.Signal)
	entry.Summary = secrets.Excerpt(cmp.Or(finding.Notice, finding.Message), 300)
	s.Update(func(state *pb.Session) { state.LastFinding = findingOf(entry) })
	e.record(request, entry)
}

func findingOf(entry *decisionlog.Entry) *pb.Finding {
	return &pb.Finding{UnixNano: entry.Time.UnixNano(), Signal: entry.Rule, Verdict: entry.Verdict, Text: entry.Summary}
}

func (r *Request) entry(id, verdict, rule string) *decisionlog.Entry {
	entry := &decisionlog.Entry{
		ID: id, Time: r.Event.Time.UTC(), Session: r.Event.Session, Subagent: r.Event.Subagent, Project: r.Project.Name, Verdict: verdict, Rule: rule,
	}
	entry.Agent = agents.Of(r.Event).Name
	if r.Project.Root != r.Project.Name {
		entry.Worktree = r.Project.Root
	}
	if calls := r.Event.Calls; len(calls) > 0 {
		entry.Tool = calls[len(calls)-1].Tool
	}
	return entry
}

func (e *Engine) record(request *Request, entry *decisionlog.Entry) {
	e.recordDecision(request, entry)
	if e.Record != nil {
		entry.LatencyMS = float64(time.Since(request.Received).Microseconds()) / 1000
		e.Record(request, entry)
	}
}
