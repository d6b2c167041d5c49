package outside_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"guardrails/daemon/outside"
	"guardrails/internal/config"
)

const modelsPath, chatPath = "/v1/models", "/v1/chat/completions"

func modelServer(list string) http.HandlerFunc {
	return routes(map[string]http.HandlerFunc{modelsPath: says(list), chatPath: sound})
}

func TestOffMeansNoServices(t *testing.T) {
	if model, guard := outside.New(nil, nil).For(&config.Settings{}); model != nil || guard != nil {
		t.Errorf("got %v and %v", model, guard)
	}
}

func TestModelRequest(t *testing.T) {
	for _, suffix := range []string{"", "/v1", chatPath, "/v1/?a=b"} {
		server := serve(t, sound)
		_, err := ask(t.Context(), outside.New(nil, nil), settings(server.URL+suffix, patient))
		must(t, err)
		server.wantPaths(t, chatPath)
		for _, want := range []string{
			`"model":"small"`, `"schema":{"type":"object"}`, `"reasoning_effort":"none"`, `"enable_thinking":false`,
			`{"role":"user","content":"in"},{"role":"assistant","content":"out"},{"role":"user","content":"private"}`,
		} {
			if body := server.seen()[0].body; !strings.Contains(body, want) {
				t.Errorf("%s lacks %s", body, want)
			}
		}
	}
}

func TestFirstLocalChatModelIsFoundOnce(t *testing.T) {
	server := serve(t, modelServer(`{"data":[{"id":"nomic-Embed-text"},{"id":"big:cloud"},{"id":"chat"},{"id":"other"}]}`))
	services, unnamed := outside.New(nil, nil), settings(server.URL, patient)
	unnamed.ModelName = ""
	for range 2 {
		_, err := ask(t.Context(), services, unnamed)
		must(t, err)
	}
	server.wantPaths(t, modelsPath, chatPath, chatPath)
	if body := server.seen()[2].body; !strings.Contains(body, `"model":"chat"`) {
		t.Errorf("asked %s", body)
	}
}

func TestAChosenServerNeedNotListModels(t *testing.T) {
	unnamed := settings(serve(t, routes(map[string]http.HandlerFunc{chatPath: sound})).URL, patient)
	unnamed.ModelName = ""
	_, err := ask(t.Context(), outside.New(nil, nil), unnamed)
	must(t, err)
}

const llamaList = `{"data":[{"id":"chat","owned_by":"llamacpp"}]}`

func TestAGuessedPortGetsNoPromptOrKeyUnlessItIsLlamaCpp(t *testing.T) {
	for name, application := range map[string]http.HandlerFunc{
		"page": says("<html>My shop</html>"), "404": http.NotFound, "400": fails(400, ""), "JSON": says(`{"data":[]}`),
		"proxy":       modelServer(`{"data":[{"id":"large","owned_by":"openai"}]}`),
		"no owner":    modelServer(`{"data":[{"id":"chat"}]}`),
		"mixed proxy": modelServer(`{"data":[{"id":"chat","owned_by":"llamacpp"},{"id":"large","owned_by":"openai"}]}`),
	} {
		t.Run(name, func(t *testing.T) {
			server, services := serve(t, application), outside.New(nil, nil)
			unset := settings(server.URL, patient)
			unset.ModelFallback = config.URL(serve(t, http.NotFound).URL)
			_, err := ask(t.Context(), services, unset)
			if model := services.Model(unset); err == nil || model.Ready() || !strings.Contains(model.Trouble(), "no model server at") {
				t.Errorf("error %v, trouble %q", err, model.Trouble())
			}
			// llama.cpp takes the port, and then the application has it back, with no failure in between.
			for _, next := range []http.HandlerFunc{modelServer(llamaList), application} {
				server.become(next)
				services.SkipWaits()
				_, _ = ask(t.Context(), services, unset)
			}
			prompts := 0
			for _, r := range server.seen() {
				if r.path == chatPath {
					prompts++
				} else if r.key != "" {
					t.Errorf("%s got a key", r.path)
				}
			}
			if prompts != 1 {
				t.Errorf("%d prompts were sent, want llama.cpp's one", prompts)
			}
		})
	}
}

func TestAnswersOfReasoningModels(t *testing.T) {
	const yes, no = `{"word":"yes"}`, `{"word":"no"}`
	content := func(text string) string { return `"message":{"content":` + quote(text) + `}` }
	for choice, want := range map[string]string{
		content("```json\n" + yes + "\n```"):                                                      "yes",
		content("Not " + no + " {but} " + yes + "."):                                              "yes",
		content(`{"Word":"yes","more":` + no + `}`):                                               "yes",
		content("<think>" + no + "</think>" + yes):                                                "yes",
		content(no + "</think>\n" + yes):                                                          "yes",
		`"message":{"content":` + quote(yes) + `,"reasoning":` + quote(no) + `}`:                  "yes",
		`"message":{"content":null,"reasoning":` + quote(yes) + `}`:                               "yes",
		`"message":{"content":"","reasoning_content":` + quote(yes) + `}`:                         "yes",
		`"finish_reason":"length","message":{"reasoning_content":` + quote("maybe "+no+"?") + `}`: "",
		content("<think>" + no):                                                                   "",
		content("<think>" + no + "</think>I cannot say."):                                         "",
		content(`{"word":"ye`):                                                                    "",
		content(`{"word":7}`):                                                                     "",
		content(""):                                                                               "",
	} {
		server, services := serve(t, says(`{"choices":[{`+choice+`}]}`)), outside.New(nil, nil)
		if got, err := ask(t.Context(), services, settings(server.URL, patient)); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v; want %q", choice, got, err, want)
		}
		if wait(breaker(t, services)) != 0 {
			t.Errorf("%s opened the breaker", choice)
		}
	}
}

func TestOptionsThatAServerRejectsAreDroppedForGood(t *testing.T) {
	for option, want := range map[string]int{"reasoning_effort": 3, "chat_template_kwargs": 4, "response_format": 6} {
		server, services := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), option) {
				w.WriteHeader(http.StatusBadRequest)
			}
			sound(w, r)
		}), outside.New(nil, nil)
		for range 2 {
			_, err := ask(t.Context(), services, settings(server.URL, patient))
			must(t, err)
		}
		if got := len(server.seen()); got != want {
			t.Errorf("without %s: %d requests, want %d", option, got, want)
		}
		other := map[string]string{"reasoning_effort": "enable_thinking", "chat_template_kwargs": "reasoning_effort"}[option]
		if last := server.seen()[want-1].body; !strings.Contains(last, other) {
			t.Errorf("without %s, %s was dropped too", option, other)
		}
	}
}

func TestColdServerIsLeftToLoadItsModel(t *testing.T) {
	loaded := make(chan struct{})
	server, services := serve(t, held(loaded, sound)), outside.New(nil, nil)
	model := services.Model(settings(server.URL, impatient))
	if _, err := ask(t.Context(), services, settings(server.URL, impatient)); err == nil || model.Ready() {
		t.Fatalf("while it loads: %v, ready %v", err, model.Ready())
	}
	close(loaded)
	eventually(t, "the late answer closes the breaker", func() bool { return model.Trouble() == "" })
	server.wantPaths(t, chatPath)
}

func TestTwoQuestionsAtATime(t *testing.T) {
	release := make(chan struct{})
	server, services := serve(t, held(release, sound)), outside.New(nil, nil)
	var asking sync.WaitGroup
	for range 2 {
		asking.Go(func() { _, _ = ask(t.Context(), services, settings(server.URL, patient)) })
	}
	eventually(t, "two questions", func() bool { return len(server.seen()) == 2 })
	ctx, cancel := context.WithTimeout(t.Context(), settings("", impatient).ModelTimeout.Duration())
	defer cancel()
	if _, err := ask(ctx, services, settings(server.URL, patient)); !errors.Is(err, context.DeadlineExceeded) || len(server.seen()) != 2 {
		t.Errorf("a third did not wait its turn: %v", err)
	}
	close(release)
	asking.Wait()
}
