package engine_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"guardrails/daemon/outside"
	"guardrails/e2e/harness"
	"guardrails/internal/config"
)

func TestOnlyAPromptThatStillWaitsIsWorthAMessage(t *testing.T) {
	bodies := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	defer server.Close()
	s := newScript(t)
	s.engine.Notifier = outside.New(nil, nil).Notifier(func() config.Webhook { return config.Webhook("ntfy+" + server.URL) })
	s.engine.Notifier.Patience = 2 * time.Second

	s.bash("chmod 777 answered.txt", "")
	s.session = "two"
	s.sendBytes([]byte(`{"hook_event_name":"Notification","session_id":"two","notification_type":"permission_prompt","message":"Bash"}`))
	s.prompt("Go on")
	s.session = "three"
	s.before(s.call("Bash", harness.Input{Command: "chmod 777 open.txt"}))
	if got := <-bodies; got != "project: waiting: chmod 777 open.txt [world-writable]" {
		t.Error(got)
	}
}

func TestAnAgentsOwnPromptIsMaskedThoughItIsTheFirstEvent(t *testing.T) {
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer server.Close()
	s := newScript(t)
	s.engine.Notifier = outside.New(nil, nil).Notifier(func() config.Webhook { return config.Webhook("ntfy+" + server.URL) })
	s.engine.Notifier.Patience = 0
	s.must(s.Write(".env", "DB_PASSWORD=Alder-Medlar-Wharf\n"))
	s.sendBytes([]byte(`{"hook_event_name":"Notification","session_id":"one","notification_type":"elicitation_dialog",` +
		`"message":"Use Alder-Medlar-Wharf?"}`))
	if got := string(<-bodies); got != "project: waiting: Use [GUARDRAILS-MASKED:DB_PASSWORD]?" {
		t.Error(got)
	}
}
