package daemon

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	pb "guardrails/proto/guardrails/v1"
	"guardrails/shim/hookwire"
)

// behindDirect is the gRPC server that gets what is not answered directly.
type behindDirect struct {
	pb.UnimplementedGuardrailsServiceServer
}

func (behindDirect) Hook(_ context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
	return &pb.HookResponse{Reply: append([]byte("grpc: "), request.GetPayload()...)}, nil
}

func echoDirectly(_ context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
	return &pb.HookResponse{Reply: append([]byte("direct: "), request.GetPayload()...)}, nil
}

func listenForTest(t *testing.T) net.Listener {
	// A temp folder's whole path can be too long for a socket.
	t.Chdir(t.TempDir())
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "unix", "socket")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func serveForTest(t *testing.T, listener net.Listener, hook hookHandler) *directListener {
	direct, rpc := answerDirectly(listener, hook), grpc.NewServer()
	pb.RegisterGuardrailsServiceServer(rpc, behindDirect{})
	go func() { _ = rpc.Serve(direct) }()
	t.Cleanup(rpc.Stop)
	return direct
}

func connectAndSend(t *testing.T, data []byte) net.Conn {
	conn, err := (&net.Dialer{}).DialContext(t.Context(), "unix", "socket")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if _, err := conn.Write(data); err != nil {
		t.Fatal(err)
	}
	return conn
}

func shimCall(payload string) []byte {
	message, _ := proto.Marshal(&pb.HookRequest{Payload: []byte(payload)})
	data := append(hookwire.AppendPrefix(nil, len(message)), message...)
	return hookwire.Frame{Kind: hookwire.Data, Flags: hookwire.EndStream, Stream: hookwire.CallStream, Body: data}.AppendTo(hookwire.AppendOpening(nil))
}

// replyOn returns "reset" for a call that failed.
func replyOn(t *testing.T, conn net.Conn) string {
	t.Helper()
	for framer := http2.NewFramer(nil, conn); ; {
		frame, err := framer.ReadFrame()
		if err != nil {
			t.Fatal(err)
		}
		switch frame := frame.(type) {
		case *http2.RSTStreamFrame:
			return "reset"
		case *http2.DataFrame:
			var response pb.HookResponse
			message, _ := hookwire.Message(frame.Data())
			if err := proto.Unmarshal(message, &response); err != nil {
				t.Fatal(err)
			}
			return string(response.GetReply())
		}
	}
}

func expectReply(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	if got := replyOn(t, conn); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyAWholeCallOfAShimIsAnsweredDirectly(t *testing.T) {
	serveForTest(t, listenForTest(t), echoDirectly)
	silent := connectAndSend(t, nil)
	defer silent.Close()
	call := shimCall("{}")
	expectReply(t, connectAndSend(t, call), "direct: {}")

	for _, cut := range []int{1, 30, len(call) - 1} {
		conn := connectAndSend(t, call[:cut])
		// The greeting shows that the first part has been read.
		if _, err := http2.NewFramer(nil, conn).ReadFrame(); err != nil {
			t.Fatal(err)
		}
		_, _ = conn.Write(call[cut:])
		expectReply(t, conn, "grpc: {}")
	}

	stock, err := grpc.NewClient("unix:socket", grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stock.Close() }()
	response, err := pb.NewGuardrailsServiceClient(stock).Hook(t.Context(), &pb.HookRequest{Payload: []byte("{}")})
	if string(response.GetReply()) != "grpc: {}" {
		t.Errorf("got %v, %v", response, err)
	}
}

func TestADirectCallThatFailsOrPanicsIsReset(t *testing.T) {
	serveForTest(t, listenForTest(t), func(ctx context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
		switch string(request.GetPayload()) {
		case "panic":
			panic("on purpose")
		case "fail":
			return nil, errors.New("on purpose")
		}
		return echoDirectly(ctx, request)
	})
	expectReply(t, connectAndSend(t, shimCall("panic")), "reset")
	expectReply(t, connectAndSend(t, shimCall("fail")), "reset")
	expectReply(t, connectAndSend(t, shimCall("{}")), "direct: {}")
}

func TestACallWhoseShimGaveUpIsNotJudged(t *testing.T) {
	listener := listenForTest(t)
	_ = connectAndSend(t, shimCall("given up")).Close()
	var calls atomic.Int32
	direct := serveForTest(t, listener, func(ctx context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
		calls.Add(1)
		return echoDirectly(ctx, request)
	})
	expectReply(t, connectAndSend(t, shimCall("{}")), "direct: {}")
	_ = direct.Close()
	direct.wait()
	if calls.Load() != 1 {
		t.Errorf("%d calls were judged", calls.Load())
	}
}

func TestASlowCallHoldsUpNoOtherAndEndsWhenItsShimHangsUp(t *testing.T) {
	begun, ended := make(chan struct{}), make(chan error)
	serveForTest(t, listenForTest(t), func(ctx context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
		if string(request.GetPayload()) == "slow" {
			close(begun)
			<-ctx.Done()
			ended <- ctx.Err()
		}
		return echoDirectly(ctx, request)
	})
	slow := connectAndSend(t, shimCall("slow"))
	<-begun
	if _, err := io.ReadFull(slow, make([]byte, len(hookwire.Greeting()))); err != nil {
		t.Fatal(err)
	}
	expectReply(t, connectAndSend(t, shimCall("{}")), "direct: {}")
	_ = slow.Close()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAStoppingListenerFinishesItsCalls(t *testing.T) {
	begun, release := make(chan struct{}), make(chan struct{})
	var finished atomic.Bool
	direct := serveForTest(t, listenForTest(t), func(ctx context.Context, request *pb.HookRequest) (*pb.HookResponse, error) {
		close(begun)
		<-release
		finished.Store(true)
		return echoDirectly(ctx, request)
	})
	conn := connectAndSend(t, shimCall("{}"))
	<-begun
	_ = direct.Close()
	go close(release)
	direct.wait()
	if !finished.Load() {
		t.Error("the wait ended before the call")
	}
	expectReply(t, conn, "direct: {}")
}
