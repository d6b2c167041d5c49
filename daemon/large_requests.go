package daemon

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"guardrails/internal/socket"
)

// gRPC reads a whole request before a handler could refuse it. So memory is bounded below it:
// a connection that has sent much is read no further until its turn comes.
const (
	// largeRequest is how much a connection may send without a turn.
	largeRequest = 2 << 20
	// maxTurn keeps a client that stalls from holding up the others.
	maxTurn = 2 * time.Second
)

type turnListener struct {
	net.Listener
	taken chan struct{}
}

// takingTurns has large requests read and handled one at a time. Small ones never wait.
func takingTurns(listener net.Listener) net.Listener {
	return turnListener{listener, make(chan struct{}, 1)}
}

func (l turnListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &turnConn{Conn: conn, taken: l.taken}, nil
}

type turnConn struct {
	net.Conn
	taken      chan struct{}
	unanswered atomic.Int64
	// release gives up the latest turn, if that has not happened yet.
	release atomic.Pointer[func()]
}

func (c *turnConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if total := c.unanswered.Add(int64(n)); total > largeRequest && total-int64(n) <= largeRequest {
		c.taken <- struct{}{}
		release := sync.OnceFunc(func() { <-c.taken })
		c.release.Store(&release)
		time.AfterFunc(maxTurn, release)
	}
	return n, err
}

func (c *turnConn) endTurn() {
	c.unanswered.Store(0)
	if release := c.release.Swap(nil); release != nil {
		(*release)()
	}
}

func (c *turnConn) Close() error {
	c.endTurn()
	return c.Conn.Close()
}

// turnAddr carries a connection to its handlers, which gRPC tells only the address.
type turnAddr struct {
	net.Addr
	conn *turnConn
}

func (c *turnConn) RemoteAddr() net.Addr { return turnAddr{c.LocalAddr(), c} }

// connOf is nil for a request that came some other way.
func connOf(ctx context.Context) *turnConn {
	if caller, ok := peer.FromContext(ctx); ok {
		if address, ok := caller.Addr.(turnAddr); ok {
			return address.conn
		}
	}
	return nil
}

// callerOf is the process that sent a request, or 0.
func callerOf(ctx context.Context) int {
	if conn := connOf(ctx); conn != nil {
		if unix, ok := conn.Conn.(*net.UnixConn); ok {
			return socket.PeerPID(unix)
		}
	}
	return 0
}

// endTurn is the interceptor that lets the next large request in.
func endTurn(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if conn := connOf(ctx); conn != nil {
		defer conn.endTurn()
	}
	return handler(ctx, request)
}
