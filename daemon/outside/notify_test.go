package outside

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"guardrails/internal/config"
)

// webhookAt serves some statuses in turn, and then 204, as Discord does.
func webhookAt(t *testing.T, statuses ...int) (url string, bodies chan string) {
	bodies = make(chan string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := http.StatusNoContent
		if len(statuses) > 0 {
			status, statuses = statuses[0], statuses[1:]
		}
		bodies <- r.Header.Get("Content-Type") + " " + string(body)
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	return server.URL, bodies
}

func quickNotifier(address string) *Notifier {
	n := New(nil, nil).Notifier(func() config.Webhook { return config.Webhook(address) })
	n.quiet, n.retries = 0, []time.Duration{0}
	return n
}

func (n *Notifier) awaitIdle() {
	for sending := true; sending; time.Sleep(time.Millisecond) {
		n.mu.Lock()
		sending = n.sending != nil
		n.mu.Unlock()
	}
}

func TestEachServiceGetsItsOwnForm(t *testing.T) {
	for form, want := range map[string]string{
		"ntfy+URL/topic": "text/plain; charset=utf-8 shop: error: <!here> & `@everyone`",
		"URL/services/T1/B2/key": `application/json {"text":"shop: error: &lt;!here&gt; &amp; ` + "`@everyone`" +
			`","mrkdwn":false,"unfurl_links":false,"unfurl_media":false}`,
		"URL/api/webhooks/1/key": `application/json {"content":"` + "```" + `\nshop: error: <!here> & '@everyone'\n` + "```" +
			`","flags":4,"allowed_mentions":{"parse":[]}}`,
		"URL/hook": `application/json {"project":"shop","kind":"error","text":"shop: error: <!here>`,
	} {
		url, bodies := webhookAt(t)
		quickNotifier(strings.Replace(form, "URL", url, 1)).Send(Message{"shop", "error", "<!here> & `@everyone`"})
		if got := <-bodies; !strings.HasPrefix(got, want) {
			t.Errorf("%s got %s", form, got)
		}
	}
}

func TestABurstBecomesOneMessageThatFits(t *testing.T) {
	url, bodies := webhookAt(t)
	n := quickNotifier("ntfy+" + url)
	// Nothing goes out until all is queued.
	n.sending = make(chan struct{})
	for i := range 50 {
		n.Send(Message{"shop", "lost", strconv.Itoa(i) + strings.Repeat("語", 300)})
	}
	go n.deliver()
	if got := <-bodies; !strings.HasSuffix(got, "and 42 more: guardrailsctl report") || len(got) > 4096 || len([]rune(got)) > 2000 {
		t.Errorf("%d bytes: %s", len(got), got)
	}
}

func TestOnlyAFailureThatMayPassIsRetried(t *testing.T) {
	url, bodies := webhookAt(t, http.StatusBadGateway, http.StatusOK, http.StatusNotFound)
	n := quickNotifier(url + "/hidden-key")
	n.Send(Message{"shop", "died", "first"})
	if first, again := <-bodies, <-bodies; first != again {
		t.Errorf("%s came after %s", again, first)
	}
	if n.awaitIdle(); n.Failure() != nil {
		t.Error(n.Failure())
	}
	n.Send(Message{"shop", "died", "second"})
	<-bodies
	if n.awaitIdle(); n.Failure() == nil || n.Failure().Error() != "it answered 404 Not Found" {
		t.Errorf("the failure is %v", n.Failure())
	}
}

func TestAFlushSendsWhatIsQueued(t *testing.T) {
	url, bodies := webhookAt(t)
	n := quickNotifier("ntfy+" + url)
	n.quiet, n.longest = time.Hour, time.Hour
	n.Send(Message{"shop", "ended", "Done"})
	got := make(chan string, 1)
	go func() { got <- <-bodies }()
	n.Flush(time.Minute)
	if body := <-got; !strings.HasSuffix(body, "shop: ended: Done") {
		t.Error(body)
	}
}

func TestACancelledRequestDoesNotShowTheAddress(t *testing.T) {
	url, _ := webhookAt(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := New(nil, nil).TryWebhook(ctx, config.Webhook(url+"/hidden-key"))
	if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "hidden-key") {
		t.Errorf("the error is %v", err)
	}
}
