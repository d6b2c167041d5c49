package shim

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "guardrails/proto/guardrails/v1"
)

type hookFunc func(context.Context, *pb.HookRequest) (*pb.HookResponse, error)

type stockServer struct {
	pb.UnimplementedGuardrailsServiceServer
	hook hookFunc
}

func (s stockServer) Hook(ctx context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
	return s.hook(ctx, request)
}

func echo(_ context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
	return &pb.HookResponse{Reply: request.GetPayload()}, nil
}

func listen(t *testing.T) net.Listener {
	// A temp folder's whole path can be too long for a socket.
	t.Chdir(t.TempDir())
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "unix", "socket")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func serve(t *testing.T, hook hookFunc, options ...grpc.ServerOption) *grpc.Server {
	server, listener := grpc.NewServer(append([]grpc.ServerOption{grpc.MaxRecvMsgSize(16 << 20)}, options...)...), listen(t)
	pb.RegisterGuardrailsServiceServer(server, stockServer{hook: hook})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return server
}

func send(payload []byte, greetWait time.Duration) ([]byte, error) {
	fd, err := dial("socket")
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	end := &deadline{at: time.Now().Add(time.Minute)}
	response, err := call(fd, (&request{payload: payload}).encode(end.at), time.Now().Add(greetWait), end)
	if err != nil {
		return nil, err
	}
	return decodeResponse(response)
}

func TestCallKeepsFlowControl(t *testing.T) {
	sizes := []int{0, 1, maxFrameSize - 1, maxFrameSize, maxFrameSize + 1, writeBatch, 5 << 20}
	// With its prefix and other fields, one of these fills the first window exactly.
	for size := defaultWindow - 24; size <= defaultWindow; size++ {
		sizes = append(sizes, size)
	}
	for name, options := range map[string][]grpc.ServerOption{
		"windows that adapt":      nil,
		"the smallest windows":    {grpc.StaticStreamWindowSize(defaultWindow), grpc.StaticConnWindowSize(defaultWindow)},
		"a large stream window":   {grpc.StaticStreamWindowSize(4 << 20), grpc.StaticConnWindowSize(defaultWindow)},
		"large windows, no table": {grpc.StaticStreamWindowSize(4 << 20), grpc.StaticConnWindowSize(4 << 20), grpc.HeaderTableSize(0)},
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, echo, options...)
			for _, size := range sizes {
				payload := bytes.Repeat([]byte("0123456\xff\x00"), size/9+1)[:size]
				if reply, err := send(payload, time.Minute); err != nil || !slices.Equal(reply, payload) {
					t.Fatalf("sent %d bytes, got %d back: %v", size, len(reply), err)
				}
			}
		})
	}
}

func TestCallPassesOverLongHeaders(t *testing.T) {
	serve(t, func(ctx context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
		return &pb.HookResponse{Reply: request.GetPayload()}, grpc.SetHeader(ctx, metadata.Pairs("news-bin", string(make([]byte, 3*maxFrameSize))))
	})
	if reply, err := send([]byte("{}"), time.Minute); err != nil || string(reply) != "{}" {
		t.Errorf("got %q, %v", reply, err)
	}
}

func TestOnlyHeadersGiveBackAWithheldBudget(t *testing.T) {
	for want, sendsHeaders := range map[time.Duration]bool{0: true, time.Hour: false} {
		t.Run(want.String(), func(t *testing.T) {
			serve(t, func(ctx context.Context, _ *pb.HookRequest) (*pb.HookResponse, error) {
				if sendsHeaders {
					_ = grpc.SendHeader(ctx, nil)
				}
				return nil, status.Error(codes.Internal, "it failed")
			})
			fd, err := dial("socket")
			if err != nil {
				t.Fatal(err)
			}
			defer unix.Close(fd)
			start := time.Now().Add(time.Minute)
			end := &deadline{at: start, withheld: time.Hour}
			if _, err := call(fd, (&request{}).encode(start), start, end); !errors.Is(err, errNoVerdict) || end.at.Sub(start) != time.Hour-want {
				t.Errorf("got %v, and %v more", err, end.at.Sub(start))
			}
		})
	}
}

func TestAnErrorIsNoVerdict(t *testing.T) {
	serve(t, func(context.Context, *pb.HookRequest) (*pb.HookResponse, error) {
		return nil, status.Error(codes.Internal, "it failed")
	}, grpc.MaxRecvMsgSize(1<<10))
	for _, size := range []int{1, 1 << 20} {
		if _, err := send(make([]byte, size), time.Minute); !errors.Is(err, errNoVerdict) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestAStoppingServerFinishesTheCall(t *testing.T) {
	arrived := make(chan struct{})
	server := serve(t, func(ctx context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
		close(arrived)
		time.Sleep(100 * time.Millisecond)
		return echo(ctx, request)
	})
	go func() { <-arrived; server.GracefulStop() }()
	if reply, err := send([]byte("{}"), time.Minute); err != nil || string(reply) != "{}" {
		t.Errorf("got %q, %v", reply, err)
	}
}

func TestNoGreetingEndsTheWait(t *testing.T) {
	listen(t)
	start := time.Now()
	if _, err := send([]byte("{}"), time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(start) >= time.Minute {
		t.Errorf("got %v after %v", err, time.Since(start))
	}
}

func TestAnotherProtocolIsNoFrame(t *testing.T) {
	if _, _, err := cutFrame([]byte("HTTP/1.1 400 Bad Request\r\n")); !errors.Is(err, errFrameTooLarge) {
		t.Errorf("got %v", err)
	}
}
