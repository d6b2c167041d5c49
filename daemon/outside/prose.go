package outside

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"guardrails/internal/config"
	pb "guardrails/proto/guardrails/v1"
)

const (
	pieceSize = 8000
	// overlap keeps a sentence that straddles two pieces whole in one.
	overlap   = 400
	maxPieces = 9
	// replyTime is kept back from the hook's deadline, so that the verdict on a failure still arrives.
	replyTime = 100 * time.Millisecond
	// minRequestTime is the least that a request is given. A timeout after less would open the breaker on a sound server.
	minRequestTime = 200 * time.Millisecond

	selfHostedPath = "/guard/check"
	hostedPath     = "/v1/guard/check"
)

var errNoTime = errors.New("the hook's time was used up")

// proseGuard is an Axiom guard, self-hosted or hosted.
type proseGuard struct {
	services *Services
	settings *config.Settings
}

// Check sends the pieces of a text at once, and returns the class of the first that is blocked.
func (g *proseGuard) Check(ctx context.Context, text string) (string, error) {
	var unknown []string
	for start := 0; start == 0 || start+overlap < len(text); start += pieceSize - overlap {
		piece := strings.ToValidUTF8(text[start:min(start+pieceSize, len(text))], "")
		if class, cached := g.services.verdicts.Get(g.cacheKey(piece)); class != "" {
			return class, nil
		} else if !cached {
			unknown = append(unknown, piece)
		}
	}
	if len(unknown) == 0 {
		return "", nil
	}
	timeout := g.settings.ProseTimeout.Duration()
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline) - replyTime
		if left < min(timeout, minRequestTime) {
			return "", errNoTime
		}
		timeout = min(timeout, left)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	e := g.services.endpoint(g.settings.ProseURL)
	classes, errs := make([]string, len(unknown)), make([]error, len(unknown))
	err := e.guard(func() error {
		// The first goes alone: it finds the path, and an outage then costs one request.
		if classes[0], errs[0] = g.checkPiece(ctx, e, unknown[0]); errs[0] != nil || classes[0] != "" {
			return errs[0]
		}
		var others sync.WaitGroup
		for i := 1; i < len(unknown); i++ {
			others.Go(func() { classes[i], errs[i] = g.checkPiece(ctx, e, unknown[i]) })
		}
		others.Wait()
		// One piece that was rejected must not hide an outage from the breaker.
		if fault, ok := errors.AsType[*outage](errors.Join(errs...)); ok {
			return fault
		}
		return cmp.Or(errs...)
	})
	return cmp.Or(classes...), err
}

func (g *proseGuard) cacheKey(piece string) [sha256.Size]byte {
	return sha256.Sum256([]byte(string(g.settings.ProseURL) + "\x00" + piece))
}

type proseAnswer struct {
	Verdict  string `json:"verdict"`
	Blocked  bool   `json:"blocked"`
	Manifest struct {
		Class string `json:"constitutional_block"`
	} `json:"manifest"`
	Intent struct {
		Class string `json:"class"`
	} `json:"intent"`
}

func (g *proseGuard) checkPiece(ctx context.Context, e *endpoint, piece string) (string, error) {
	route := cmp.Or(e.copyOfState().GetPath(), selfHostedPath)
	answer, named, err := g.post(ctx, route, piece)
	if statusOf(err) == http.StatusNotFound && !named {
		route = map[string]string{selfHostedPath: hostedPath, hostedPath: selfHostedPath}[route]
		if answer, _, err = g.post(ctx, route, piece); err == nil {
			e.update(func(state *pb.Breaker) bool { state.Path = route; return true })
		}
	}
	if err != nil {
		return "", err
	}
	var class string
	switch verdict := strings.ToLower(answer.Verdict); {
	case answer.Blocked || verdict == "blocked" || verdict == "block":
		class = cmp.Or(answer.Manifest.Class, answer.Intent.Class, "BLOCKED")
	case verdict != "verified" && verdict != "suspicious" && verdict != "allow":
		return "", &outage{cause: "its answer has no verdict"}
	}
	g.services.verdicts.Add(g.cacheKey(piece), class[:min(len(class), 200)])
	return class, nil
}

// post also reports whether the URL itself names the path.
func (g *proseGuard) post(ctx context.Context, route, piece string) (answer proseAnswer, named bool, err error) {
	request := struct {
		Text      string `json:"text"`
		Direction string `json:"direction,omitzero"`
	}{Text: piece}
	address := withPath(g.settings.ProseURL, func(path string) string {
		if named = strings.HasSuffix(path, "/check"); !named {
			path += route
		}
		if !strings.HasSuffix(path, hostedPath) {
			request.Direction = "INPUT"
		}
		return path
	})
	err = g.services.exchange(ctx, address, g.settings.ProseKey, &request, &answer)
	return answer, named, err
}
