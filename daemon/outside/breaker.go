package outside

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"guardrails/internal/config"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store"
)

// A breaker opens at the first failure, for a time that doubles with each failed probe.
const (
	firstWait = 15 * time.Second
	maxWait   = 10 * time.Minute
	// maxRetryAfter bounds what a server may ask for. The hosted prose guard's quota is monthly.
	maxRetryAfter = 32 * 24 * time.Hour
)

var errOpen = errors.New("its circuit breaker is open")

// endpoint is one server, shared by all sessions.
type endpoint struct {
	services *Services

	mu      sync.Mutex
	state   *pb.Breaker
	probing bool
	dropped bool
	// cause is what opened the breaker, if this process saw it.
	cause *outage

	// What has been learnt of a model server: its model, the index of the extras that it accepts, and when it last answered.
	found    atomic.Pointer[servedModel]
	extras   atomic.Int64
	answered atomic.Int64
}

// nameOf leaves out the parts of a URL that may be secret.
func nameOf(address string) string {
	if address == string(config.ViaClaude) {
		return address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return secrets.Excerpt(parsed.Scheme+"://"+parsed.Host+parsed.Path, 300)
}

// isOpen must be called with the lock held. A breaker that opened in the future has seen the clock set back.
func (e *endpoint) isOpen(now time.Time) bool {
	return e.probing || now.UnixNano() < e.state.GetOpenUntilUnixNano() && now.Add(time.Minute).UnixNano() > e.state.GetOpenedUnixNano()
}

func (e *endpoint) ready() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return !e.isOpen(time.Now())
}

// guard makes a request unless the breaker is open. When its time is up, one request is the probe.
func (e *endpoint) guard(request func() error) error {
	e.mu.Lock()
	if e.isOpen(time.Now()) {
		defer e.mu.Unlock()
		return fmt.Errorf("%w: %s", errOpen, e.state.GetReason())
	}
	isProbe, lastOpened := e.state.GetOpenUntilUnixNano() != 0, e.state.GetOpenedUnixNano()
	e.probing = isProbe
	e.mu.Unlock()
	err := request()
	e.update(func(state *pb.Breaker) bool {
		e.probing = e.probing && !isProbe
		if fault, ok := errors.AsType[*outage](err); ok {
			e.trip(fault, state.GetOpenedUnixNano() == lastOpened)
			return true
		}
		// Only a probe closes it: any other request set out before the failure. One that was called off shows nothing.
		return isProbe && !errors.Is(err, context.Canceled) && reset(state)
	})
	return err
}

// trip opens the breaker, and needs the lock.
// Requests that were under way together count as one failure: isFirst marks the first of them to fail.
func (e *endpoint) trip(fault *outage, isFirst bool) {
	state := e.state
	if isFirst || state.GetFailures() == 0 {
		state.Failures++
	}
	now := time.Now()
	wait := cmp.Or(min(fault.retryAfter, maxRetryAfter), min(firstWait<<min(state.GetFailures()-1, 10), maxWait))
	if until := now.Add(wait).UnixNano(); isFirst || until > state.GetOpenUntilUnixNano() {
		state.OpenedUnixNano, state.OpenUntilUnixNano, state.Reason = now.UnixNano(), until, secrets.Excerpt(fault.Error(), 200)
		e.cause = fault
	}
}

func reset(state *pb.Breaker) bool {
	state.OpenUntilUnixNano, state.Failures, state.Reason = 0, 0, ""
	return true
}

// answeredLate closes a breaker that only the wait for this answer opened.
func (e *endpoint) answeredLate() {
	e.update(func(state *pb.Breaker) bool { return e.cause == errTimeout && reset(state) })
}

// update changes the stored state. The change reports whether there was one.
func (e *endpoint) update(change func(*pb.Breaker) bool) {
	e.mu.Lock()
	changed, name := change(e.state), e.state.GetEndpoint()
	e.mu.Unlock()
	if changed && e.services.changed != nil {
		e.services.changed(name, e.encode)
	}
}

func (e *endpoint) encode() []byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.dropped {
		return nil
	}
	return store.Encode(e.state)
}

func (e *endpoint) copyOfState() *pb.Breaker {
	e.mu.Lock()
	defer e.mu.Unlock()
	return proto.CloneOf(e.state)
}
