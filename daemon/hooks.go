package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"guardrails/daemon/engine"
	"guardrails/detectors"
	"guardrails/detectors/all"
	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/config"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/socket"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/grants"
	"guardrails/store/journal"
)

// maxRequest is the largest payload, with room for what comes with it.
const maxRequest = 34 << 20

// ProbeSession is the session of `doctor`'s test call, which is neither logged nor kept.
const ProbeSession = "guardrails-doctor"

// hooks takes a hook's payload to the engine and its findings back. The daemon and the one-shot run share it.
type hooks struct {
	engine  engine.Engine
	configs *config.Loader
	// find returns a folder's project, and whether this process may look into it.
	find func(dir string) (project.Project, bool)
	// observe, which may be nil, sees each request.
	observe func(*engine.Request)
}

func newHooks(dirs socket.Dirs, sessions *engine.Sessions) *hooks {
	h := &hooks{configs: config.NewLoader(dirs.Config)}
	h.configs.StateDir = dirs.State
	h.engine = engine.Engine{Dirs: dirs, World: project.Machine{}, Sessions: sessions, Detectors: all.Detectors()}
	if dirs.State != "" {
		h.engine.Grants, h.engine.Journal = grants.In(dirs.State), journal.In(dirs.State)
	}
	return h
}

func (h *hooks) handle(ctx context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
	now, parent := time.Now(), ctx
	if deadline := request.GetDeadlineUnixNano(); deadline != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, time.Unix(0, deadline))
		defer cancel()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	// Have the agent's adapter make an event of the payload.
	sender := agents.Sender(request.GetAgent(), request.GetPayload())
	if sender == nil {
		return nil, fmt.Errorf("there is no agent %q", request.GetAgent())
	}
	environment, home := config.Variables(request.GetEnvironment()), h.engine.Dirs.Home
	hook := sender.Parse(agent.Payload{Data: request.GetPayload(), Cut: request.GetCut(), Time: now, AgentDir: sender.Dir(environment, home)})
	if hook == nil {
		return &pb.HookResponse{}, nil
	}
	ev := &hook.Event
	ev.Agent = sender.Name

	// Find the project and its settings. The policy stays that of the folder where the session began,
	// as a new worktree has only committed files.
	origin := config.Hook{Agent: sender, Session: ev.Session, Environment: environment, Home: home, EndsCall: ev.Kind == event.AfterCalls}
	origin.Dir = cmp.Or(environment[sender.Environment.Project], h.sessionDir(hook), ev.Dir)
	in, visible := h.find(origin.Dir)
	if visible {
		origin.Project = in
		in = h.enteredWorktree(in, ev.Dir)
	} else if ev.Kind == event.BeforeCall {
		return &pb.HookResponse{JudgeLocally: true}, nil
	}
	settings, agentDir := h.configs.ForHook(ctx, origin)
	// Early headers tell the shim that its short budget is a repository's, and that it is to wait for the default one.
	if withheld := settings.WithheldTime(); withheld > 0 && request.GetDeadlineUnixNano() != 0 && grpc.SendHeader(ctx, nil) == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(parent, time.Unix(0, request.GetDeadlineUnixNano()).Add(withheld))
		defer cancel()
	}

	// Take the event through the engine, and have the adapter write the reply.
	forEngine := &engine.Request{
		Event: ev, Config: settings, Project: in, Environment: environment,
		AgentDir: agentDir, Received: now, ProjectHidden: !visible, Probe: ev.Session == ProbeSession,
		StateHidden: sender.Hides != nil && sender.Hides(h.engine.Dirs.State),
	}
	if visible && len(ev.Calls) == 0 {
		forEngine.Branch = textutil.Line(in.Branch(), 100)
	}
	reply := hook.Reply(h.engine.Handle(ctx, forEngine))
	if forEngine.Probe {
		h.engine.Sessions.Forget(ProbeSession)
	} else if h.observe != nil {
		h.observe(forEngine)
	}
	// After the deadline the engine may have skipped its work, and silence would pass for a verdict.
	return &pb.HookResponse{Reply: reply}, ctx.Err()
}

// sessionDir is empty if the event's own folder will do.
func (h *hooks) sessionDir(hook *agent.Hook) string {
	if hook.StartDir == nil {
		return ""
	} else if dir := h.engine.Sessions.TurnDir(hook.Event.Session); dir != "" {
		return dir
	}
	return hook.StartDir()
}

// enteredWorktree returns the worktree of the session's project that it has moved into, or else the project where it began.
func (h *hooks) enteredWorktree(began project.Project, dir string) project.Project {
	if dir == began.Root || began.Root == "" {
		return began
	}
	now, visible := h.find(dir)
	isLinked := now.Root != now.Name
	if visible && isLinked && (now.Name == began.Name || pathutil.Inside(now.Name, began.Root)) {
		return now
	}
	return began
}

// JudgeOnce reads one HookRequest and prints the reply, with the local rules, the policy, the grants and
// checkpoints, but no database and no network. The shim runs it when the daemon gives no verdict.
func JudgeOnce(ctx context.Context, dirs socket.Dirs, in io.Reader, out io.Writer) error {
	// The shim takes anything on standard error for a failure.
	slog.SetDefault(slog.New(slog.DiscardHandler))
	data, err := io.ReadAll(io.LimitReader(in, maxRequest))
	var request pb.HookRequest
	if err = errors.Join(err, proto.Unmarshal(data, &request)); err != nil {
		return fmt.Errorf("standard input is not a HookRequest: %w", err)
	}
	h := newHooks(dirs, engine.NewSessions(ctx, nil, nil))
	h.find = func(dir string) (project.Project, bool) { return project.Find(dir), true }
	h.engine.Stateless = true
	if dirs.State != "" {
		h.engine.Checkpoints = track.NewOneShot(dirs.State)
		h.engine.Checkpoints.OnLoss, h.engine.Checkpoints.OnChanges = h.engine.RecordLoss, h.engine.NoteChanges
	}
	h.engine.Outside = func(settings *config.Settings) (detectors.Model, detectors.ProseGuard) {
		if settings.ProseURL == "" {
			return nil, nil
		}
		return nil, absentGuard{}
	}
	response, err := h.handle(ctx, &request)
	if err == nil {
		_, err = out.Write(response.GetReply())
	}
	return err
}

// absentGuard fails every check, so that the setting for a failed check holds while the daemon is down.
type absentGuard struct{}

func (absentGuard) Check(context.Context, string) (string, error) {
	return "", errors.New("the daemon is not answering")
}
