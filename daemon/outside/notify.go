package outside

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"guardrails/internal/config"
)

// maxQueued bounds the messages that wait. More are only counted.
const maxQueued = 8

// Message is one thing to tell a person who is away. Its text has secrets masked.
type Message struct {
	Project string `json:"project"`
	Kind    string `json:"kind"`
	Text    string `json:"text"`
}

// Notifier sends messages in the background. With none waiting, it has no goroutine and no timer.
type Notifier struct {
	// Patience is how long a prompt may wait before it is worth a message.
	Patience time.Duration
	// A burst is sent when it has paused for quiet, or has lasted for longest. Retries are the waits after each failure.
	quiet, longest time.Duration
	retries        []time.Duration

	services *Services
	// address is asked at each step, so that a change takes effect at once.
	address func() config.Webhook
	// flushing is closed by Flush, and ends all waits.
	flushing chan struct{}

	mu     sync.Mutex
	queued burst
	latest time.Time
	// sending is nil while there is nothing to send, and is closed when it becomes so.
	sending chan struct{}
	// failure is that of the last try, which went to failedAt.
	failure  error
	failedAt config.Webhook
}

// burst is the messages that go out as one. More counts those that had no room.
type burst struct {
	messages []Message
	more     int
}

func (b *burst) add(message Message) {
	switch {
	case slices.Contains(b.messages, message):
	case len(b.messages) == maxQueued:
		b.more++
	default:
		b.messages = append(b.messages, message)
	}
}

// Notifier returns one that sends to the address that a function gives.
func (s *Services) Notifier(address func() config.Webhook) *Notifier {
	return &Notifier{
		Patience: 2 * time.Minute, quiet: 2 * time.Second, longest: 8 * time.Second,
		retries: []time.Duration{10 * time.Second, time.Minute, 5 * time.Minute}, services: s, address: address,
		flushing: make(chan struct{}),
	}
}

// IsOn reports whether the user has set an address.
func (n *Notifier) IsOn() bool { return n.address() != "" }

// Send returns at once.
func (n *Notifier) Send(message Message) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.queued.add(message)
	n.latest = time.Now()
	if n.sending == nil {
		n.sending = make(chan struct{})
		go n.deliver()
	}
}

// Flush sends what is queued at once, and waits for that up to a limit. It is called once, as the daemon stops.
func (n *Notifier) Flush(limit time.Duration) {
	close(n.flushing)
	n.mu.Lock()
	sending := n.sending
	n.mu.Unlock()
	if sending != nil {
		select {
		case <-sending:
		case <-time.After(limit):
		}
	}
}

// sleep reports false if Flush has cut it short.
func (n *Notifier) sleep(duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-n.flushing:
		return false
	}
}

// Failure says why the last message did not reach the present address. It never holds the URL.
func (n *Notifier) Failure() error {
	address := n.address()
	n.mu.Lock()
	defer n.mu.Unlock()
	if address != n.failedAt {
		return nil
	}
	return n.failure
}

// deliver runs until nothing is queued. What comes in while a burst waits for its retry joins it.
func (n *Notifier) deliver() {
	var unsent burst
	for failures := 0; n.gather(&unsent); {
		address := n.address()
		var err error
		if address != "" {
			err = n.services.post(context.Background(), address, unsent)
		}
		n.mu.Lock()
		n.failure, n.failedAt = err, address
		n.mu.Unlock()
		if down, ok := errors.AsType[*outage](err); ok && down.isTemporary() && failures < len(n.retries) {
			n.sleep(max(n.retries[failures], min(down.retryAfter, n.retries[len(n.retries)-1])))
			failures++
		} else {
			unsent, failures = burst{}, 0
		}
	}
}

// gather waits for a burst's end, and adds what is queued to it. It reports false, and ends the delivery, if there is nothing to send.
func (n *Notifier) gather(unsent *burst) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	deadline := time.Now().Add(n.longest)
	for mayWait := len(n.queued.messages) > 0; mayWait; {
		wait := min(time.Until(n.latest.Add(n.quiet)), time.Until(deadline))
		n.mu.Unlock()
		mayWait = wait > 0 && n.sleep(wait)
		n.mu.Lock()
	}
	for _, message := range n.queued.messages {
		unsent.add(message)
	}
	unsent.more += n.queued.more
	n.queued = burst{}
	if len(unsent.messages) == 0 {
		close(n.sending)
		n.sending = nil
	}
	return n.sending != nil
}
