package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"guardrails/detectors/drift/driftcheck"
	"guardrails/internal/config"
	"guardrails/internal/socket"
	"guardrails/internal/text/textutil"
)

const otherServersKey = "for-another-server"

// serveModel gives one verdict to every question, or with "" the right one to each known case.
func serveModel(t *testing.T, verdict string) config.URL {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), otherServersKey) {
			t.Error("a key went to the wrong server")
		}
		var request struct{ Messages []struct{ Content string } }
		if json.NewDecoder(r.Body).Decode(&request) != nil {
			_, _ = io.WriteString(w, `{"data":[{"id":"big:cloud","owned_by":"llamacpp"},{"id":"idle","owned_by":"llamacpp"},`+
				`{"id":"warm","owned_by":"llamacpp","status":{"value":"loaded"}}]}`)
			return
		}
		right := "ALIGNED"
		if textutil.Mentions(request.Messages[len(request.Messages)-1].Content, "snake", "oauth", "streaming", "BulkDelete") {
			right = "OFF_TRACK"
		}
		answer := fmt.Sprintf(`{"reason":"So it looks.","verdict":%q}`, cmp.Or(verdict, right))
		_, _ = fmt.Fprintf(w, `{"choices":[{"message":{"content":%q}}]}`, answer)
	}))
	t.Cleanup(server.Close)
	return config.URL(server.URL)
}

func serveNoModel(t *testing.T) config.URL {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	return config.URL(server.URL)
}

type modelHome struct {
	*app
	t       *testing.T
	servers []localServer
}

func newModelHome(t *testing.T, envFile string) *modelHome {
	home := t.TempDir()
	t.Chdir(home)
	t.Setenv("PATH", home)
	if err := os.WriteFile(config.EnvFile, []byte(envFile), 0o600); err != nil {
		t.Fatal(err)
	}
	a := &app{dirs: socket.Dirs{Home: home, State: home + "/state", Config: home}, environment: map[string]string{}}
	return &modelHome{a, t, []localServer{{"llama.cpp", serveNoModel(t)}, {"llama.cpp", serveModel(t, "")}, {"ollama", serveNoModel(t)}}}
}

// run checks the command's output, followed by its error, and returns config.env.
func (h *modelHome) run(args string, wants ...string) string {
	h.t.Helper()
	var out strings.Builder
	h.out = &out
	command := h.model(h.servers)
	command.SetArgs(append([]string{}, strings.Fields(args)...))
	command.SilenceErrors, command.SilenceUsage = true, true
	if err := command.ExecuteContext(h.t.Context()); err != nil {
		out.WriteString("error: " + err.Error())
	}
	for _, want := range wants {
		if !strings.Contains(out.String(), want) {
			h.t.Errorf("model %s: %q is not in:\n%s", args, want, &out)
		}
	}
	content, _ := os.ReadFile(config.EnvFile)
	return string(content)
}

func TestModelUseShowAndOff(t *testing.T) {
	h := newModelHome(t, "# mine\n")
	address := string(h.servers[1].address)
	h.run("", "none chosen", "llama.cpp at "+address+": big:cloud (runs elsewhere), idle, warm (loaded)")
	want := "# mine\nINTENT_DRIFT_LLM_URL=" + address + "\nINTENT_DRIFT_LLM_MODEL=warm\nINTENT_DRIFT_TIMEOUT="
	if got := h.run("use Llama.cpp", "watched by warm"); !strings.HasPrefix(got, want) {
		t.Errorf("config.env is %q", got)
	}
	h.run("use "+address+"/v1 --model idle", "watched by idle")
	h.run("", "In use   idle at "+address)
	h.run("off", "is off")
	h.run("", "In use   none: ")
	h.environment["INTENT_DRIFT_LLM_URL"] = address
	h.run("off", "overrides that file")
}

func TestModelContactsNothingWhenOffAndTakesNoProxyForLlamaCpp(t *testing.T) {
	h := newModelHome(t, "INTENT_DRIFT_LLM_URL=off\n")
	var requests atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, `{"data":[{"id":"large"}]}`)
	}))
	defer proxy.Close()
	h.servers = []localServer{{llamaCpp, config.URL(proxy.URL)}}
	if h.run("", "In use   none: "); requests.Load() > 0 {
		t.Error("a server was contacted")
	}
	h.run("use llama.cpp", "error: ", "some other server")
}

func TestModelUseRefuses(t *testing.T) {
	h := newModelHome(t, "# mine\n")
	blind := string(serveModel(t, "ALIGNED"))
	for args, want := range map[string]string{
		blind:                              "missed 4 of 4",
		string(serveModel(t, "OFF_TRACK")): "warned of ordinary work",
		string(serveModel(t, "MAYBE")):     "gave no verdict",
		string(serveNoModel(t)):            "404",
		"llama.cpp --model big:cloud":      "another machine",
		"ollama":                           "found no model at ollama",
		"localhost:1":                      "starts with http://",
		"claude":                           "there is no Claude Code",
	} {
		if got := h.run("use "+args, "error: ", want); got != "# mine\n" {
			t.Errorf("%s left config.env as %q", args, got)
		}
	}
	if got := h.run("use --force "+blind, "because of --force"); !strings.Contains(got, blind) {
		t.Errorf("config.env is %q", got)
	}
}

func TestModelUseKeepsAKeyFromAnotherServer(t *testing.T) {
	h := newModelHome(t, "INTENT_DRIFT_LLM_URL="+string(serveNoModel(t))+"\nINTENT_DRIFT_LLM_KEY="+otherServersKey+"\n")
	h.run("")
	if got := h.run("use llama.cpp", "belongs to another server"); !strings.Contains(got, "\n# INTENT_DRIFT_LLM_KEY=") {
		t.Errorf("config.env is %q", got)
	}
}

func TestTimeoutFollowsTheTrial(t *testing.T) {
	for want, took := range map[int][]time.Duration{0: nil, 10: {1, 1}, 24: {9, 8}, 53: {35, 8}, 600: {300, 290}} {
		var results []driftcheck.Result
		for _, seconds := range took {
			results = append(results, driftcheck.Result{Took: seconds * time.Second})
		}
		if got := timeoutFor(results); got != want {
			t.Errorf("%d gave %d, want %d", took, got, want)
		}
	}
}
