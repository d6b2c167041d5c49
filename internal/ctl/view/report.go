// Package view shows the daemon's status and the report of activity: as JSON, as text, and live.
package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"guardrails/internal/agent/agents"
	"guardrails/internal/health"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/report"
)

// Report is all that status shows, and the JSON that it prints.
type Report struct {
	// Protected is false when the hooks would not run, the policy is not in force, or all sessions are paused.
	Protected   bool      `json:"protected"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
	Daemon      Daemon    `json:"daemon"`
	// Agents are those that are wired, or that were found here.
	Agents []Agent `json:"agents"`
	// Sessions has those that need the user first, and otherwise the latest.
	Sessions []Session `json:"sessions"`
	Problems []Problem `json:"problems"`
	Off      Off       `json:"off"`
	Breakers []Breaker `json:"breakers"`
	// DriftOff says why intent drift is not being watched.
	DriftOff    string      `json:"drift_off,omitzero"`
	Decisions   []Decision  `json:"decisions"`
	Checkpoints Checkpoints `json:"checkpoints"`
	// ClaudeQuestions is set when intent drift is judged through Claude Code.
	ClaudeQuestions *Questions `json:"claude_questions,omitzero"`
	// Standing is the report of the session's project, for the status line. It is nil if that is not known.
	Standing *report.Report `json:"-"`
}

// Off names what the person has switched off.
type Off struct {
	Rules     []string `json:"rules"`
	Detectors []string `json:"detectors"`
}

// Questions counts the questions put to a model.
type Questions struct {
	Today uint64 `json:"today"`
	Total uint64 `json:"total"`
}

func (q *Questions) String() string {
	return fmt.Sprintf("%s today, %d in all", textutil.Count(int(q.Today), "question"), q.Total)
}

// Agent is a coding agent. Protected says that its calls would be checked.
type Agent struct {
	Name      string `json:"name"`
	Title     string `json:"title"`
	Protected bool   `json:"protected"`
}

// Checkpoints describes the copies that undo works from.
type Checkpoints struct {
	Off        bool        `json:"off"`
	Bytes      int64       `json:"bytes"`
	LimitBytes int64       `json:"limit_bytes"`
	Uncovered  []Uncovered `json:"uncovered"`
}

// Uncovered is some files that have no copy, for one reason. With no Examples it is all of Root.
type Uncovered struct {
	Root     string   `json:"root"`
	Reason   string   `json:"reason"`
	Examples []string `json:"examples"`
	Count    uint32   `json:"count"`
}

// Daemon describes the daemon. One that has a PID but isn't Running is not answering.
type Daemon struct {
	Running      bool      `json:"running"`
	PID          int       `json:"pid,omitzero"`
	Version      string    `json:"version,omitzero"`
	Started      time.Time `json:"started,omitzero"`
	Events       uint64    `json:"events"`
	LatencyP50MS float64   `json:"latency_p50_ms"`
	LatencyP99MS float64   `json:"latency_p99_ms"`
}

// Session is one session of an agent.
type Session struct {
	ID      string `json:"id"`
	Agent   string `json:"agent"`
	Project string `json:"project"`
	// Worktree is set for a linked worktree of the project.
	Worktree string `json:"worktree,omitzero"`
	Branch   string `json:"branch"`
	Goal     string `json:"goal"`
	// Needs says why the user should look at it.
	Needs          string    `json:"needs,omitzero"`
	Calls          uint64    `json:"calls"`
	FailureRate    float64   `json:"failure_rate"`
	Tokens         int64     `json:"tokens"`
	CriticalTokens int64     `json:"critical_tokens"`
	Window         int64     `json:"window"`
	Subagents      uint32    `json:"subagents"`
	Drift          string    `json:"drift"`
	DriftReason    string    `json:"drift_reason"`
	LastFinding    *Decision `json:"last_finding"`
	LastSeen       time.Time `json:"last_seen"`
	PausedUntil    time.Time `json:"paused_until,omitzero"`
	Ended          bool      `json:"ended"`
	Recent         []Call    `json:"recent"`

	urgency int
}

// Call is a finished call.
type Call struct {
	Tool    string `json:"tool"`
	Summary string `json:"summary"`
	Outcome string `json:"outcome"`
}

// Decision is a stop or a warning.
type Decision struct {
	ID      string    `json:"id,omitzero"`
	Time    time.Time `json:"time"`
	Session string    `json:"session"`
	Verdict string    `json:"verdict"`
	Signal  string    `json:"signal"`
	Text    string    `json:"text"`
}

// Problem is something that weakens the guard.
type Problem struct {
	Code     string          `json:"code"`
	Text     string          `json:"text"`
	Cure     string          `json:"cure"`
	Severity health.Severity `json:"severity"`
}

// Breaker is the circuit breaker of an outside endpoint.
type Breaker struct {
	Endpoint string `json:"endpoint"`
	// State is "closed", "open", or "half-open" when the next request is the probe.
	State     string    `json:"state"`
	OpenUntil time.Time `json:"open_until,omitzero"`
	Reason    string    `json:"reason,omitzero"`
}

// recentFor is how long a warning marks its session as one to look at.
const recentFor = 10 * time.Minute

func timeOf(unixNano int64) time.Time {
	if unixNano == 0 {
		return time.Time{}
	}
	return time.Unix(0, unixNano)
}

// NewReport joins the daemon's status, which is nil without one, to the problems that were found from outside it.
// Needs, which may be nil, has the losses.
func NewReport(status *pb.StatusResponse, local []*pb.Problem, needs *report.Report, now time.Time) *Report {
	r := &Report{PausedUntil: timeOf(status.GetPausedUntilUnixNano()), DriftOff: status.GetDriftOff(), Daemon: Daemon{
		Running: status != nil, PID: int(status.GetPid()), Version: status.GetVersion(),
		Started: timeOf(status.GetStartedUnixNano()), Events: status.GetEvents(),
		LatencyP50MS: float64(status.GetLatencyP50Nanos()/1000) / 1000, LatencyP99MS: float64(status.GetLatencyP99Nanos()/1000) / 1000,
	}}
	problems := slices.Concat(local, status.GetProblems())
	for _, p := range problems {
		if !slices.ContainsFunc(r.Problems, func(other Problem) bool { return other.Text == p.GetText() }) {
			r.Problems = append(r.Problems, Problem{p.GetCode(), p.GetText(), p.GetCure(), health.SeverityOf(p)})
		}
	}
	r.Protected = health.Protected(problems, !r.PausedUntil.IsZero())
	for _, status := range status.GetSessions() {
		r.Sessions = append(r.Sessions, newSession(status, hasLoss(needs, status.GetId()), now))
	}
	slices.SortStableFunc(r.Sessions, func(a, b Session) int { return b.urgency - a.urgency })
	saved := status.GetCheckpoints()
	r.Checkpoints = Checkpoints{Off: saved.GetOff(), Bytes: saved.GetBytes(), LimitBytes: saved.GetLimitBytes()}
	for _, u := range saved.GetUncovered() {
		r.Checkpoints.Uncovered = append(r.Checkpoints.Uncovered, Uncovered{u.GetRoot(), u.GetReason(), u.GetExamples(), u.GetCount()})
	}
	for _, b := range status.GetBreakers() {
		breaker := Breaker{b.GetEndpoint(), "closed", timeOf(b.GetOpenUntilUnixNano()), b.GetReason()}
		if breaker.OpenUntil.After(now) {
			breaker.State = "open"
		} else if !breaker.OpenUntil.IsZero() {
			breaker.State = "half-open"
		}
		r.Breakers = append(r.Breakers, breaker)
	}
	for _, d := range status.GetDecisions() {
		decision := Decision{d.GetId(), timeOf(d.GetUnixNano()), d.GetSession(), d.GetVerdict(), d.GetRule(), d.GetSummary()}
		r.Decisions = append(r.Decisions, decision)
	}
	// The daemon lists only its own decisions, so add the sessions' last findings from before it started.
	for _, session := range r.Sessions {
		if last := session.LastFinding; last != nil && last.Time.Before(r.Daemon.Started) {
			r.Decisions = append(r.Decisions, *last)
		}
	}
	slices.SortStableFunc(r.Decisions, func(a, b Decision) int { return a.Time.Compare(b.Time) })
	return r
}

func hasLoss(r *report.Report, session string) bool {
	return r != nil && slices.ContainsFunc(r.Needs, func(need *report.Need) bool {
		return need.Kind == report.WorkLost && need.Session == session
	})
}

func newSession(s *pb.SessionStatus, lostWork bool, now time.Time) Session {
	session := Session{
		ID: s.GetId(), Agent: cmp.Or(s.GetAgent(), agents.Default().Name), Worktree: s.GetWorktree(), Project: s.GetProject(),
		Branch: s.GetBranch(), Goal: s.GetGoal(), Calls: s.GetCalls(), FailureRate: s.GetFailureRate(),
		Tokens: s.GetTokens(), CriticalTokens: s.GetCriticalTokens(), Window: s.GetWindow(), Subagents: s.GetSubagents(),
		Drift: s.GetDrift(), DriftReason: s.GetDriftReason(),
		LastSeen: timeOf(s.GetLastSeenUnixNano()), PausedUntil: timeOf(s.GetPausedUntilUnixNano()), Ended: s.GetEnded(),
	}
	for _, call := range s.GetRecent() {
		outcome := strings.ToLower(strings.TrimPrefix(call.GetOutcome().String(), "OUTCOME_"))
		if outcome == "succeeded" && call.GetError() != "" {
			// A pipe has hidden the exit code of failing tests.
			outcome = "failed"
		}
		session.Recent = append(session.Recent, Call{call.GetTool(), call.GetSummary(), outcome})
	}
	if last := s.GetLastFinding(); last != nil {
		session.LastFinding = &Decision{"", timeOf(last.GetUnixNano()), s.GetId(), last.GetVerdict(), last.GetSignal(), last.GetText()}
	}
	session.urgency, session.Needs = needOf(s, lostWork, now)
	return session
}

// needOf says why the person should look at a session, if they should. Only a loss outlasts its session.
func needOf(s *pb.SessionStatus, lostWork bool, now time.Time) (urgency int, why string) {
	if s.GetEnded() {
		s = nil
	}
	recent := s.GetLastFinding()
	if now.Sub(timeOf(recent.GetUnixNano())) >= recentFor {
		recent = nil
	}
	// The most urgent comes last.
	for i, need := range []struct {
		holds bool
		words string
	}{
		{s.GetCriticalTokens() > 0 && s.GetTokens() >= s.GetCriticalTokens(), "needs /compact"},
		{s.GetDrift() == "OFF_TRACK", "off track"},
		{recent.GetSignal() == "action-loop" || recent.GetSignal() == "drift-zone", "may be stuck"},
		{recent.GetVerdict() == "deny", "refused a call"},
		{lostWork, "lost work"},
		{s.GetAsking(), "waiting for you"},
		{s.GetUnreported() > 0, "not guarded"},
	} {
		if need.holds {
			urgency, why = i+1, need.words
		}
	}
	return urgency, why
}

func (s *Session) folder() string { return cmp.Or(s.Worktree, s.Project) }
