package daemon

import (
	"context"
	"log/slog"
	"runtime/debug"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"guardrails/daemon/engine"
	"guardrails/daemon/outside"
	"guardrails/internal/checkpoint/database"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/config"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
	"guardrails/internal/socket"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store"
)

// watchPause lies between two messages to a viewer, however busy the sessions are.
const watchPause = 100 * time.Millisecond

// server is the gRPC service.
type server struct {
	pb.UnimplementedGuardrailsServiceServer
	*hooks
	store    *store.Store
	services *outside.Services
	finder   *project.Finder
	monitor  *monitor
	// stopping ends the streams, which a graceful stop would wait for.
	stopping <-chan struct{}
}

func newServer(ctx context.Context, dirs socket.Dirs) *server {
	db, stored := store.Open(dirs.State + "/guardrails.db")
	s := &server{store: db, finder: project.NewFinder(), monitor: newMonitor(), stopping: ctx.Done()}
	saver := func(kind store.Kind) func(string, store.Encoder) {
		return func(name string, encode store.Encoder) {
			db.Changed(kind, name, encode)
			s.monitor.changed()
		}
	}
	s.services = outside.New(stored.Breakers, saver(store.Breakers))
	s.services.StateDir = dirs.State
	s.hooks = newHooks(dirs, engine.NewSessions(ctx, stored.Sessions, saver(store.Sessions)))
	for _, state := range stored.Sessions {
		session := s.engine.Sessions.Find(state.GetId())
		db.Holds(store.Sessions, state.GetId(), func() (record []byte) {
			session.View(func(live *pb.Session) { record = store.Encode(live) })
			return record
		})
	}
	s.find, s.observe = s.finder.Find, s.monitor.observe
	s.monitor.journal = s.engine.Journal
	s.engine.ReadsTranscripts = true
	s.engine.Outside, s.engine.Panicked = s.services.For, s.monitor.panicked
	s.engine.Checkpoints = track.New(ctx, dirs.State, s.configs.Load(nil, "").Policy.Checkpoints().Limits, s.monitor.scanned)
	s.engine.Checkpoints.OnLoss, s.engine.Checkpoints.OnChanges = s.engine.RecordLoss, s.engine.NoteChanges
	s.engine.Databases = database.NewKeeper(ctx, dirs.State, s.engine.RecordDatabaseLoss)
	s.engine.Notifier = s.services.Notifier(func() config.Webhook { return s.configs.Load(nil, "").NotifyURL })
	s.engine.Caller = callerOf
	s.engine.FollowStored()
	return s
}

// Hook judges one event. On an error the shim has the call judged by a one-shot run.
func (s *server) Hook(ctx context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
	response, err := s.handle(ctx, request)
	if err != nil {
		return nil, status.FromContextError(err).Err()
	}
	return response, nil
}

// recovered turns the panic of a gRPC handler into an error, so that it does not end the daemon.
func recovered(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a request panicked", "method", info.FullMethod, "cause", secrets.PanicExcerpt(cause), "stack", string(debug.Stack()))
			err = status.Error(codes.Internal, "the request failed")
		}
	}()
	return handler(ctx, request)
}

func (s *server) Status(ctx context.Context, request *pb.StatusRequest) (*pb.StatusResponse, error) {
	return store.ValidText(s.status(ctx, request)), nil
}

// Watch holds nothing that a hook needs while it sends, so a stalled viewer slows only itself.
func (s *server) Watch(request *pb.WatchRequest, stream grpc.ServerStreamingServer[pb.WatchResponse]) error {
	for {
		change := s.monitor.nextChange()
		if err := stream.Send(&pb.WatchResponse{Status: store.ValidText(s.status(stream.Context(), request.GetFilter()))}); err != nil {
			return err
		}
		select {
		case <-change:
			time.Sleep(watchPause)
		case <-time.After(2 * time.Second):
			// Pauses, idleness and transcripts change with no event.
		case <-s.stopping:
			return status.Error(codes.Unavailable, "the daemon is stopping")
		case <-stream.Context().Done():
			return nil
		}
	}
}

func (s *server) ReportWindow(_ context.Context, request *pb.ReportWindowRequest) (*pb.ReportWindowResponse, error) {
	session := s.engine.Sessions.Find(request.GetSession())
	if session == nil {
		return &pb.ReportWindowResponse{}, nil
	}
	if window := request.GetWindow(); window > 0 {
		session.Update(func(state *pb.Session) { state.Main.Context.StatedWindow, state.Main.Context.Window = window, window })
	}
	return &pb.ReportWindowResponse{Session: store.ValidText(s.describe(session, &pb.StatusRequest{All: true}, time.Now()))}, nil
}

func (s *server) CheckAccess(ctx context.Context, request *pb.CheckAccessRequest) (*pb.CheckAccessResponse, error) {
	dir := string(request.GetDir())
	answer := &pb.CheckAccessResponse{Allowed: s.finder.MaySee(dir)}
	if answer.GetAllowed() && request.GetRunGit() {
		ctx, cancel := context.WithTimeout(ctx, git.TrialTime)
		defer cancel()
		found, err := git.Try(ctx, dir)
		answer.Git = textutil.Line(found, 300)
		if err != nil {
			answer.GitFault = textutil.Line(err.Error(), 300)
		}
	}
	return answer, nil
}

func (s *server) Settle(ctx context.Context, _ *pb.SettleRequest) (*pb.SettleResponse, error) {
	s.engine.Checkpoints.Settle(ctx, "")
	s.engine.Databases.Settle(ctx, "")
	return &pb.SettleResponse{}, nil
}
