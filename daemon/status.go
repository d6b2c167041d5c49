package daemon

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"guardrails/daemon/engine"
	"guardrails/daemon/version"
	"guardrails/detectors"
	"guardrails/detectors/hallucination"
	"guardrails/internal/agent/agents"
	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/config/envvar"
	"guardrails/internal/git/project"
	"guardrails/internal/health"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

const (
	// liveFor is how long a session that has said nothing, not even goodbye, still counts as live.
	liveFor = 12 * time.Hour
	// minUnreported is more than a transcript can run ahead of its hooks.
	minUnreported = 3
)

func (s *server) status(ctx context.Context, request *pb.StatusRequest) *pb.StatusResponse {
	now := time.Now()
	status := &pb.StatusResponse{Version: version.Name, Pid: int32(os.Getpid()), Problems: s.store.Problems()}
	// The files are read afresh; a hook's environment is known only from the latest event.
	settings := s.configs.Load(nil, "")
	status.Problems = append(status.Problems, settings.Problems...)
	if latest := s.monitor.report(status); latest != nil {
		settings = s.configs.Reload(ctx, latest)
		status.Problems = append(status.Problems, settings.SessionProblems...)
	}
	switch {
	case settings.Disabled.Has(detectors.IntentDrift):
		status.DriftOff = envvar.Disabled + " names it"
	case settings.ModelURL == "":
		status.DriftOff = envvar.ModelURL + " is off"
	default:
		status.DriftOff = s.services.Model(settings.Settings).Trouble()
	}
	if err := s.engine.Notifier.Failure(); err != nil {
		cause := textutil.Line(err.Error(), 300)
		problem := health.NotifyFailed.With("a notification did not reach %s: %s", settings.NotifyURL.Title(), cause)
		status.Problems = append(status.Problems, problem)
	}
	status.Breakers = s.services.Breakers()
	granted, err := s.engine.Grants.Read()
	if err != nil {
		status.Problems = append(status.Problems, health.BadGrants.With("%s", textutil.Line(err.Error(), 400)))
	}
	status.PausedUntilUnixNano = unixNano(granted.PausedUntil("", now))
	for _, session := range s.engine.Sessions.List() {
		if described := s.describe(session, request, now); described != nil {
			status.Sessions = append(status.Sessions, described)
		}
	}
	slices.SortFunc(status.GetSessions(), func(a, b *pb.SessionStatus) int {
		return cmp.Compare(b.GetLastSeenUnixNano(), a.GetLastSeenUnixNano())
	})
	s.describeCheckpoints(status, settings.Policy.Checkpoints())
	for _, session := range status.GetSessions() {
		if session.GetUnreported() > 0 {
			status.Problems = append(status.Problems, health.Unreported.With(
				"session %.8s has made %d tool calls that no hook reported, so it is not guarded", session.GetId(), session.GetUnreported()))
		}
	}
	return status
}

func (s *server) describeCheckpoints(status *pb.StatusResponse, settings checkpoint.Settings) {
	state := s.engine.Checkpoints.Status()
	described := &pb.Checkpoints{Off: settings.Off, Bytes: state.Size, LimitBytes: settings.Store}
	status.Checkpoints = described
	if settings.Off {
		return
	} else if state.Fault != nil {
		cause := textutil.Line(state.Fault.Error(), 300)
		status.Problems = append(status.Problems, health.CheckpointsUnwritable.With("files can't be saved for undo: %s", cause))
	}
	for _, fault := range s.engine.Databases.Faults() {
		status.Problems = append(status.Problems, health.DatabaseNotCopied.With("%s", textutil.Line(fault.Error(), 600)))
	}
	for _, impaired := range state.Impaired {
		status.Problems = append(status.Problems,
			health.UndoImpaired.With("undo is impaired in %s, as git fails there: %s", impaired.Root, textutil.Line(impaired.Reason, 200)))
	}
	for _, gap := range state.Gaps {
		described.Uncovered = append(described.Uncovered,
			&pb.Uncovered{Root: gap.Root, Reason: gap.Reason, Examples: gap.Examples, Count: uint32(gap.Count)})
	}
	if len(settings.Exclude) > 0 {
		described.Uncovered = append(described.Uncovered,
			&pb.Uncovered{Reason: track.ExcludedReason, Examples: settings.Exclude, Count: uint32(len(settings.Exclude))})
	}
	home, seen := s.engine.World.Real(s.engine.Dirs.Home), map[string]bool{}
	for _, session := range status.GetSessions() {
		if root := session.GetProject(); !session.GetEnded() && root != "" && !seen[root] && !track.Scannable(root, home) {
			seen[root] = true
			described.Uncovered = append(described.Uncovered,
				&pb.Uncovered{Root: root, Reason: "it is no project folder, so only the files that a call names are saved"})
		}
	}
}

func unixNano(when time.Time) int64 {
	if when.IsZero() {
		return 0
	}
	return when.UnixNano()
}

// describe returns nil for a session that the request leaves out.
func (s *server) describe(session *engine.Session, request *pb.StatusRequest, now time.Time) (status *pb.SessionStatus) {
	var state *pb.Session
	isOver := engine.IsOver(session)
	s.engine.FollowRewinds(session)
	session.View(func(live *pb.Session) {
		ended := isOver || now.Sub(time.Unix(0, live.GetLastSeenUnixNano())) > liveFor
		if !strings.HasPrefix(live.GetId(), request.GetSession()) || ended && !request.GetAll() && request.GetSession() == "" {
			return
		}
		// Copies, so that the transcript is read and the answer sent with the session unlocked.
		state = &pb.Session{Agent: live.GetAgent(), Root: live.GetRoot(), Transcript: live.GetTranscript(), Main: proto.CloneOf(live.GetMain())}
		use := state.GetMain().GetContext()
		status = &pb.SessionStatus{
			Id: live.GetId(), Project: live.GetProject(), Calls: live.GetCalls(),
			LastFinding: live.GetLastFinding(), LastSeenUnixNano: live.GetLastSeenUnixNano(),
			Ended: ended, Subagents: uint32(len(live.GetSubagents())), Asking: !ended && engine.IsWaiting(live),
			Goal: live.GetGoal().GetText(), Drift: live.GetGoal().GetVerdict(), DriftReason: live.GetGoal().GetReason(),
			Recent: state.GetMain().GetWindow(), FailureRate: hallucination.FailureRate(state.GetMain().GetWindow()),
			Tokens: use.GetTokens(), CriticalTokens: use.GetCriticalTokens(), Window: use.GetWindow(),
			Agent: cmp.Or(live.GetAgent(), agents.Default().Name), Branch: live.GetBranch(),
		}
		if request.GetInstructions() {
			goal := proto.CloneOf(live.GetGoal())
			status.Limits, status.Permits = goal.GetLimits(), goal.GetPermits()
		}
		if live.GetRoot() != live.GetProject() {
			status.Worktree = live.GetRoot()
		}
	})
	if status == nil || status.GetEnded() {
		return status
	}
	granted, _ := s.engine.Grants.Read()
	status.PausedUntilUnixNano = unixNano(granted.PausedUntil(status.GetId(), now))
	if _, visible := s.finder.Find(state.GetRoot()); visible {
		status.Branch = cmp.Or(textutil.Line(project.Find(state.GetRoot()).Branch(), 100), status.GetBranch())
	}
	// With the hooks gone no event would bring the news, so the transcript is looked at here.
	if sender := agents.Named(state.GetAgent()); sender != nil && sender.Tail != nil {
		readings := sender.Tail(state.GetTranscript(), state.GetMain().GetContext().GetCursor(), false)
		session.View(func(live *pb.Session) {
			if count := engine.Unreported(live, readings); count >= minUnreported {
				status.Unreported = count
			}
		})
	}
	return status
}
