// Package outside calls the model server and the prose guard, each behind a circuit breaker, and the webhook.
package outside

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
	"guardrails/internal/bounded"
	"guardrails/internal/config"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store"
)

const (
	maxAnswer = 1 << 20
	// maxQuestions is how many requests all sessions together have at model servers.
	maxQuestions = 2
	maxEndpoints = 64
)

// Services are the outside servers that sessions have named.
type Services struct {
	// StateDir, if set before the first question, is where those put to Claude Code are counted.
	StateDir string
	counting sync.Mutex

	client    *http.Client
	changed   func(name string, encode store.Encoder)
	questions chan struct{}
	verdicts  *bounded.Cache[[sha256.Size]byte, string]

	mu        sync.Mutex
	endpoints map[string]*endpoint
}

// New starts from stored breakers. Changed, which may be nil, is told of each change to one.
func New(stored []*pb.Breaker, changed func(string, store.Encoder)) *Services {
	s := &Services{
		// No proxy and no redirect: text and keys go to the URL that the user set, and nowhere else.
		client: &http.Client{
			Transport:     &http.Transport{MaxIdleConnsPerHost: maxPieces, IdleConnTimeout: 5 * time.Minute},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		changed: changed, questions: make(chan struct{}, maxQuestions), endpoints: map[string]*endpoint{},
		verdicts: bounded.NewCache[[sha256.Size]byte, string](4096),
	}
	for _, state := range stored {
		s.endpoints[state.GetEndpoint()] = &endpoint{services: s, state: state}
	}
	return s
}

// For returns the services that some settings name, or nil for each that is off.
func (s *Services) For(settings *config.Settings) (model detectors.Model, guard detectors.ProseGuard) {
	if settings.ModelURL != "" {
		model = s.Model(settings)
	}
	if settings.ProseURL != "" {
		guard = &proseGuard{s, settings}
	}
	return model, guard
}

func (s *Services) endpoint(address config.URL) *endpoint {
	name := nameOf(string(address))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.endpoints[name] == nil {
		for other, e := range s.endpoints {
			if len(s.endpoints) >= maxEndpoints {
				e.update(func(*pb.Breaker) bool { e.dropped = true; return true })
				delete(s.endpoints, other)
			}
		}
		s.endpoints[name] = &endpoint{services: s, state: &pb.Breaker{Endpoint: name}}
	}
	return s.endpoints[name]
}

// Breakers describes each endpoint's breaker.
func (s *Services) Breakers() []*pb.Breaker {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []*pb.Breaker
	for _, e := range s.endpoints {
		all = append(all, e.copyOfState())
	}
	slices.SortFunc(all, func(a, b *pb.Breaker) int { return cmp.Compare(a.GetEndpoint(), b.GetEndpoint()) })
	return all
}

// outage is a failure of the server rather than of one request. It opens the breaker.
type outage struct {
	cause      string
	status     int
	retryAfter time.Duration
}

func (o *outage) Error() string { return o.cause }

var (
	errRejected = errors.New("the server rejected the request")
	errTimeout  = &outage{cause: "it did not answer in time"}
)

func isOutage(err error) bool { return errors.As(err, new(*outage)) }

// statusOf is the HTTP status that a request was refused with, or zero.
func statusOf(err error) int {
	if fault, ok := errors.AsType[*outage](err); ok {
		return fault.status
	}
	return 0
}

// do makes a request, and returns the body of a successful answer. Its errors never hold the URL, which may be a secret.
func (s *Services) do(ctx context.Context, method, address string, header http.Header, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, &outage{cause: "the URL is not valid"}
	}
	request.Header = header
	response, err := s.client.Do(request)
	if err != nil {
		return nil, transportFailure(err)
	} else if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, refusal(response.StatusCode, retryAfter(response.Header.Get("Retry-After")))
	}
	return response.Body, nil
}

// exchange posts a body as JSON, or with none gets, and decodes the answer.
func (s *Services) exchange(ctx context.Context, address, key string, body, answer any) error {
	method, content := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		content, _ = json.Marshal(body, jsontext.AllowInvalidUTF8(true))
	}
	// Idempotency-Key lets the transport repeat a request on a kept connection that the server has closed. It is not sent.
	header := http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": nil}
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	stream, err := s.do(ctx, method, address, header, content)
	if slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge}, statusOf(err)) {
		return errRejected
	} else if err != nil {
		return err
	}
	defer stream.Close()
	switch content, err := io.ReadAll(io.LimitReader(stream, maxAnswer+1)); {
	case err != nil:
		return transportFailure(err)
	case len(content) > maxAnswer:
		return &outage{cause: "its answer is over 1 MiB"}
	case json.Unmarshal(content, answer, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil:
		return &outage{cause: "its answer is not the JSON of such a server"}
	}
	return nil
}

// refusal tells a used-up allowance from a rate limit by the wait that the server asks for.
func refusal(status int, wait time.Duration) *outage {
	cause := fmt.Sprintf("it answered %d %s", status, http.StatusText(status))
	if status == http.StatusTooManyRequests && wait > time.Hour {
		until := time.Now().Add(min(wait, maxRetryAfter)).Format("2 Jan 15:04")
		cause = "its cap on requests is used up until " + until + " (" + cause + ")"
	}
	return &outage{cause, status, wait}
}

func transportFailure(err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	} else if errors.Is(err, context.DeadlineExceeded) {
		return errTimeout
	} else if wrapped, ok := errors.AsType[*url.Error](err); ok {
		// Its own text repeats the URL, which may hold a key.
		err = wrapped.Err
	}
	return &outage{cause: err.Error()}
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	} else if when, err := http.ParseTime(header); err == nil {
		return max(time.Until(when), 0)
	}
	return 0
}

// withPath returns a URL whose path has been changed, keeping its query.
func withPath(address config.URL, change func(string) string) string {
	parsed, err := url.Parse(string(address))
	if err != nil {
		return ""
	}
	parsed.Path = change(strings.TrimRight(parsed.Path, "/"))
	return parsed.String()
}
