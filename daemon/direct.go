package daemon

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "guardrails/proto/guardrails/v1"
	"guardrails/shim/hookwire"
)

// slowCall is when a call gets a goroutine to watch its connection. An ordinary call has ended long before.
const slowCall = 10 * time.Millisecond

type hookHandler func(context.Context, *pb.HookRequest) (*pb.HookResponse, error)

// directListener answers a shim whose whole call arrives in the first read, and passes all other connections on to the gRPC server.
// That server starts four goroutines for a connection, and takes longer over them than the engine does over an event.
type directListener struct {
	net.Listener
	hook hookHandler
	// idle reaches a goroutine whose stack has already grown. Calls that overlap get new goroutines.
	idle    chan net.Conn
	passed  chan accepted
	closed  <-chan struct{}
	stop    func()
	running sync.WaitGroup
}

type accepted struct {
	conn net.Conn
	err  error
}

var firstReads = sync.Pool{New: func() any { return new([hookwire.MaxFirstWrite]byte) }}

func answerDirectly(listener net.Listener, hook hookHandler) *directListener {
	open, cancel := context.WithCancel(context.Background())
	l := &directListener{Listener: listener, hook: hook, idle: make(chan net.Conn), passed: make(chan accepted), closed: open.Done(), stop: cancel}
	l.running.Go(l.acceptAll)
	l.running.Go(func() {
		for conn := range l.idle {
			l.serve(conn)
		}
	})
	return l
}

// Accept returns the next connection that is not answered here.
func (l *directListener) Accept() (net.Conn, error) {
	select {
	case next := <-l.passed:
		return next.conn, next.err
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close takes no more connections.
func (l *directListener) Close() error {
	l.stop()
	return l.Listener.Close()
}

// wait returns when the listener is closed and the calls under way have been answered.
func (l *directListener) wait() { l.running.Wait() }

func (l *directListener) acceptAll() {
	defer close(l.idle)
	for {
		conn, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			// The gRPC server pauses after an error, and so paces this loop.
			l.passOn(accepted{err: err})
			continue
		}
		select {
		case l.idle <- conn:
		default:
			l.running.Go(func() { l.serve(conn) })
		}
	}
}

func (l *directListener) passOn(next accepted) {
	select {
	case l.passed <- next:
	case <-l.closed:
		if next.conn != nil {
			_ = next.conn.Close()
		}
	}
}

func (l *directListener) serve(conn net.Conn) {
	buffer := firstReads.Get().(*[hookwire.MaxFirstWrite]byte)
	defer firstReads.Put(buffer)
	n, err := conn.Read(buffer[:])
	if err != nil {
		_ = conn.Close()
		return
	}
	if message, whole := hookwire.WholeCall(buffer[:n]); whole {
		l.answer(conn, message)
		return
	}
	alreadyRead := bytes.NewReader(bytes.Clone(buffer[:n]))
	l.passOn(accepted{conn: rewoundConn{conn, io.MultiReader(alreadyRead, conn)}})
}

func (l *directListener) answer(conn net.Conn, message []byte) {
	defer conn.Close()
	// This fails if the shim has given up on a suspended daemon. Its call was then judged elsewhere.
	if _, err := conn.Write(hookwire.Greeting()); err != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	// A slow call ends when its shim hangs up, so that no warning or grant is used up unheard.
	watch := time.AfterFunc(slowCall, func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	})
	defer watch.Stop()
	response, err := l.respond(ctx, message)
	if err != nil {
		_, _ = conn.Write(hookwire.Failure())
		return
	}
	_, _ = conn.Write(hookwire.Answer(response))
}

func (l *directListener) respond(ctx context.Context, message []byte) (encoded []byte, err error) {
	defer recoverRequest(pb.GuardrailsService_Hook_FullMethodName, &err)
	var request pb.HookRequest
	if err := proto.Unmarshal(message, &request); err != nil {
		return nil, err
	}
	response, err := l.hook(ctx, &request)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(response)
}

// rewoundConn gives a connection's input from its start.
type rewoundConn struct {
	net.Conn
	input io.Reader
}

func (c rewoundConn) Read(buffer []byte) (int, error) { return c.input.Read(buffer) }
