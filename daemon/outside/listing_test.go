package outside_test

import (
	"net/http"
	"testing"

	"guardrails/daemon/outside"
	"guardrails/internal/config"
)

func TestWhichModelIsPicked(t *testing.T) {
	ollama := says(`{"data":[{"id":"mine:latest","owned_by":"library"},{"id":"a:1b","owned_by":"library"},{"id":"b:3b","owned_by":"library"}]}`)
	tags := says(`{"models":[{"name":"mine:latest","remote_host":"https://example.com"},{"name":"a:1b"},{"name":"b:3b"}]}`)
	type paths = map[string]http.HandlerFunc
	for name, test := range map[string]struct {
		paths paths
		want  string
	}{
		"router":              {paths{modelsPath: says(`{"data":[{"id":"a","status":{"value":"unloaded"}},{"id":"b","status":{"value":"loaded"}}]}`)}, "b"},
		"another status":      {paths{modelsPath: says(`{"data":[{"id":"a","status":"ready"},{"id":"b"}]}`)}, "a"},
		"Ollama, idle":        {paths{modelsPath: ollama, "/api/tags": tags}, "a:1b"},
		"Ollama, loaded":      {paths{modelsPath: ollama, "/api/tags": tags, "/api/ps": says(`{"models":[{"name":"mine:latest"},{"name":"b:3b"}]}`)}, "b:3b"},
		"Ollama does not say": {paths{modelsPath: ollama, "/api/tags": fails(500, "")}, ""},
		"only forwarded":      {paths{modelsPath: says(`{"data":[{"id":"mine:latest"}]}`), "/api/tags": tags}, ""},
		"LM Studio": {paths{
			modelsPath:       says(`{"data":[{"id":"e5","owned_by":"organization_owner"},{"id":"a"},{"id":"b"}]}`),
			"/api/tags":      says(`{"error":"Unexpected endpoint"}`),
			"/api/v0/models": says(`{"data":[{"id":"e5","type":"embeddings","state":"loaded"},{"id":"a","state":"not-loaded"},{"id":"b","state":"loaded"}]}`),
		}, "b"},
	} {
		unnamed := settings(serve(t, routes(test.paths)).URL+"/v1", patient)
		unnamed.ModelName = ""
		if got, err := outside.New(nil, nil).Model(unnamed).Name(t.Context()); got != test.want || (err == nil) != (got != "") {
			t.Errorf("%s: picked %q, %v; want %q", name, got, err, test.want)
		}
	}
}

func TestSecondDefaultPort(t *testing.T) {
	application, llama := serve(t, says("<html>My shop</html>")), serve(t, modelServer(llamaList))
	services, unset := outside.New(nil, nil), settings(application.URL, patient)
	unset.ModelFallback = config.URL(llama.URL)
	for range 2 {
		_, err := ask(t.Context(), services, unset)
		must(t, err)
	}
	if got := services.Model(unset).Address(); got != llama.URL {
		t.Errorf("the address is %s", got)
	}
	// An application that takes the second port gets no prompt.
	llama.become(http.NotFound)
	for range 2 {
		services.SkipWaits()
		_, _ = ask(t.Context(), services, unset)
	}
	application.wantPaths(t, modelsPath, modelsPath, modelsPath, modelsPath)
	llama.wantPaths(t, modelsPath, chatPath, modelsPath, chatPath, modelsPath, modelsPath)
}
