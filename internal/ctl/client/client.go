// Package client reaches the daemon with the stock gRPC client.
package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"guardrails/internal/fs/files"
	"guardrails/internal/socket"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

const (
	// Timeout is how long a command waits for one answer.
	Timeout = 3 * time.Second
	// startTimeout covers a start through a service manager.
	startTimeout = 15 * time.Second
)

// Client is a connection to one user's daemon. It connects when it is first used, and again after a restart.
type Client struct {
	pb.GuardrailsServiceClient
	Conn *grpc.ClientConn
}

// New returns a client for the daemon of some folders.
func New(dirs socket.Dirs) (*Client, error) {
	if dirs.State == "" {
		return nil, socket.ErrNoHome
	}
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		conn, err := (&net.Dialer{}).DialUnix(ctx, "unix", nil, &net.UnixAddr{Name: dirs.Socket(), Net: "unix"})
		if err != nil {
			return nil, err
		} else if err := socket.CheckConn(conn); err != nil {
			_ = conn.Close()
			return nil, err
		}
		return conn, nil
	}
	// The standard backoff starts at a second, which is long for a local socket.
	retries := backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 1.5, MaxDelay: 500 * time.Millisecond}
	conn, err := grpc.NewClient("passthrough:///localhost",
		grpc.WithContextDialer(dial), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64<<20)),
		grpc.WithConnectParams(grpc.ConnectParams{MinConnectTimeout: Timeout, Backoff: retries}))
	if err != nil {
		return nil, err
	}
	return &Client{pb.NewGuardrailsServiceClient(conn), conn}, nil
}

// Close ends the connection.
func (c *Client) Close() { _ = c.Conn.Close() }

// Once calls one method of the daemon, on a connection of its own. An example of a method is (*Client).Status.
func Once[Request, Response any](
	ctx context.Context, dirs socket.Dirs, timeout time.Duration,
	method func(*Client, context.Context, *Request, ...grpc.CallOption) (*Response, error), request *Request,
) (*Response, error) {
	c, err := New(dirs)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return method(c, ctx, request)
}

// Status asks once.
func Status(ctx context.Context, dirs socket.Dirs, request *pb.StatusRequest) (*pb.StatusResponse, error) {
	return Once(ctx, dirs, Timeout, (*Client).Status, request)
}

// Start returns when a daemon is ready, starting one if there is none or it is outdated.
func Start(ctx context.Context, dirs socket.Dirs) (*pb.StatusResponse, error) {
	if dirs.Outdated() {
		dirs.ReplaceDaemon(time.Now().Add(startTimeout))
	}
	if status, err := Status(ctx, dirs, &pb.StatusRequest{}); err == nil {
		return status, nil
	}
	process, err := dirs.Start()
	if err != nil {
		return nil, fmt.Errorf("guardrailsd can't be started: %w", err)
	}
	failed := make(chan struct{})
	go func() {
		if state, err := process.Wait(); err != nil || !state.Success() {
			close(failed)
		}
	}()
	return Await(ctx, dirs, failed)
}

// Await returns when a daemon answers. It gives up soon after failed, which may be nil, is closed.
func Await(ctx context.Context, dirs socket.Dirs, failed <-chan struct{}) (*pb.StatusResponse, error) {
	for start, lastTry := time.Now(), false; ; {
		status, err := Status(ctx, dirs, &pb.StatusRequest{})
		if err == nil {
			return status, nil
		} else if lastTry || time.Since(start) > startTimeout || ctx.Err() != nil {
			said, _ := files.Read(dirs.StartLog(), 4096)
			if strings.TrimSpace(string(said)) != "" {
				err = errors.New(textutil.Line(string(said), 400))
			}
			return nil, fmt.Errorf("the daemon did not become ready: %w", err)
		}
		select {
		case <-failed:
			// It may have lost to another that was starting.
			lastTry = true
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Follow passes on each status that the daemon streams, and nil while there is no daemon, until the context ends.
func (c *Client) Follow(ctx context.Context, filter *pb.StatusRequest, show func(*pb.StatusResponse)) {
	for ; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
		stream, err := c.Watch(ctx, &pb.WatchRequest{Filter: filter})
		for err == nil {
			var message *pb.WatchResponse
			if message, err = stream.Recv(); err == nil {
				show(message.GetStatus())
			}
		}
		show(nil)
	}
}
