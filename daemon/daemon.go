// Package daemon serves one user's hooks on a Unix socket, and owns their sessions.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"guardrails/daemon/version"
	"guardrails/internal/socket"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/migrate"
)

const (
	// lockPatience is how long a daemon waits for one that is on its way out.
	lockPatience = 3 * time.Second
	// stopPatience is how long the calls under way have to finish, and then the queued messages to go out.
	stopPatience = time.Second
	// flowWindow takes a large payload with few round trips. Being fixed, it also stops gRPC from
	// measuring each connection with pings.
	flowWindow = 1 << 20
	// streamWorkers is one, so that calls which come singly find a stack that has already grown.
	// More would take turns, and have theirs shrunk in between. Calls that overlap get new goroutines.
	streamWorkers = 1
	// softMemoryLimit has the garbage of large payloads collected before the heap doubles.
	softMemoryLimit = 128 << 20
)

// ErrRunning means that this user already has a daemon.
var ErrRunning = errors.New("guardrailsd is already running")

// Serve runs the daemon until the context ends or its socket is taken away.
func Serve(ctx context.Context, dirs socket.Dirs) error {
	lock, err := acquireLock(ctx, dirs)
	if err != nil {
		return err
	}
	defer lock.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	debug.SetMemoryLimit(softMemoryLimit)
	s := newServer(ctx, dirs)
	defer func() {
		if err := s.store.Close(); err != nil {
			slog.Warn("the database did not close cleanly", "cause", err)
		}
	}()
	listener, err := listen(dirs.Socket())
	if err != nil {
		return err
	}
	ours, err := watchFiles(ctx, stop, dirs.Socket(), lock.Name())
	if err != nil {
		return err
	}
	rpc := grpc.NewServer(
		grpc.MaxRecvMsgSize(maxRequest), grpc.StaticStreamWindowSize(flowWindow), grpc.StaticConnWindowSize(flowWindow),
		// A connection mostly carries one call, and the default buffers would be much of its cost.
		grpc.ReadBufferSize(4<<10), grpc.WriteBufferSize(4<<10), grpc.NumStreamWorkers(streamWorkers),
		grpc.ChainUnaryInterceptor(recovered, endTurn),
	)
	pb.RegisterGuardrailsServiceServer(rpc, s)
	healthy := health.NewServer()
	healthy.SetServingStatus(pb.GuardrailsService_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(rpc, healthy)

	// This can take seconds, and is safe to cut short.
	go func() {
		if err := migrate.Snapshots(ctx, dirs.State); err != nil {
			slog.Warn("some work that an earlier release saved was not imported", "cause", err)
		}
	}()
	failed := make(chan error, 1)
	go func() { failed <- rpc.Serve(takingTurns(ownUserOnly{listener})) }()
	dirs.Started()
	_, _ = systemd.SdNotify(true, systemd.SdNotifyReady)
	slog.Info("guardrailsd is ready", "version", version.Name, "socket", dirs.Socket())
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	if ours() {
		_ = os.Remove(dirs.Socket())
	} else {
		s.store.Yield()
	}
	healthy.Shutdown()
	stopped := make(chan struct{})
	go func() {
		rpc.GracefulStop()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(stopPatience):
	}
	s.engine.Notifier.Flush(stopPatience)
	return err
}

// acquireLock takes the lock that makes this the user's only daemon.
func acquireLock(ctx context.Context, dirs socket.Dirs) (*os.File, error) {
	if err := dirs.MakeState(); err != nil {
		return nil, fmt.Errorf("the state folder can't be made: %w", err)
	}
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		lock, err := dirs.Lock()
		if _, cannotOpen := errors.AsType[*os.PathError](err); err == nil || cannotOpen {
			return lock, err
		}
		conn, err := (&net.Dialer{}).DialContext(ctx, "unix", dirs.Socket())
		if err == nil {
			_ = conn.Close()
			// The shim that started us came late, and its claim would hold up the next start.
			dirs.Started()
		}
		if err == nil || time.Since(start) > lockPatience || ctx.Err() != nil {
			return nil, fmt.Errorf("%w (pid %d); guardrailsctl stop ends it", ErrRunning, dirs.DaemonPID())
		}
	}
}

// listen replaces any stale socket, which is safe while we hold the lock.
func listen(path string) (*net.UnixListener, error) {
	if err := socket.MakePrivate(filepath.Dir(path)); err != nil {
		return nil, err
	}
	_ = os.Remove(path)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	// By the time it closes, the name may be another daemon's.
	listener.SetUnlinkOnClose(false)
	// Shims tell an outdated daemon by this time, so it must come from our clock, not a file server's.
	_ = os.Chtimes(path, time.Time{}, time.Now())
	return listener, os.Chmod(path, 0o600)
}

// ownUserOnly drops connections from other users, whatever the socket's mode lets in.
type ownUserOnly struct{ *net.UnixListener }

func (l ownUserOnly) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		} else if socket.CheckConn(conn) == nil {
			return conn, nil
		}
		_ = conn.Close()
	}
}

// watchFiles calls stop when any of the files is deleted or replaced: no shim could reach this daemon,
// or a second could start. It returns a test of whether they are all still ours.
func watchFiles(ctx context.Context, stop func(), paths ...string) (func() bool, error) {
	var originals []os.FileInfo
	var dirs []string
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err != nil {
			return nil, err
		}
		originals, dirs = append(originals, info), append(dirs, filepath.Dir(path))
	}
	ours := func() bool {
		for i, path := range paths {
			if info, err := os.Lstat(path); err != nil || !os.SameFile(info, originals[i]) {
				return false
			}
		}
		return true
	}
	wait, err := watchFolders(dirs)
	if err != nil {
		// The system's limit on watches can be used up by an editor.
		slog.Warn("the socket is polled, as its folder can't be watched", "cause", err)
		wait = func() { time.Sleep(time.Second) }
	}
	go func() {
		for ctx.Err() == nil && ours() {
			wait()
		}
		stop()
	}()
	return ours, nil
}
