package outside

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/config"
	"guardrails/internal/text/textutil"
)

// Listed is a chat model that a server offers.
type Listed struct {
	Name string
	// Loaded is true if the server says that the model is in memory.
	Loaded bool
	// Remote is true if the server forwards the model's prompts to another machine.
	Remote bool
	// OfLlamaCpp is true if the server says that it is llama.cpp's, and runs the model itself.
	OfLlamaCpp bool
}

const llamaCppOwner = "llamacpp"

// IsLlamaCpp reports whether a list is from llama.cpp's server. A proxy's has other owners, at least for some models.
func IsLlamaCpp(models []Listed) bool {
	return len(models) > 0 && !slices.ContainsFunc(models, func(model Listed) bool { return !model.OfLlamaCpp })
}

// Pick returns the first loaded model, or else the first, and never a remote one. It returns "" if there is none.
func Pick(models []Listed) string {
	first := ""
	for _, model := range models {
		if model.Remote {
			continue
		} else if model.Loaded {
			return model.Name
		} else if first == "" {
			first = model.Name
		}
	}
	return first
}

// listEntry has the fields of /v1/models, and of Ollama's and LM Studio's own lists.
type listEntry struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Owner      string `json:"owned_by"`
	RemoteHost string `json:"remote_host"`
	// Status is an object in llama.cpp's router, and a string in some other servers.
	Status jsontext.Value `json:"status"`
	State  string         `json:"state"`
	Type   string         `json:"type"`
}

func (e listEntry) isLoaded() bool {
	var status struct {
		Value string `json:"value"`
	}
	return e.State == "loaded" || json.Unmarshal(e.Status, &status) == nil && status.Value == "loaded"
}

type modelList struct {
	Data []listEntry `json:"data"`
	// Models is Ollama's form.
	Models []listEntry `json:"models"`
}

// apiURL is a route of a model server, whose address may end in /v1 or /v1/chat/completions.
func apiURL(address config.URL, route string) string {
	return withPath(address, func(path string) string {
		return strings.TrimSuffix(strings.TrimSuffix(path, "/chat/completions"), "/v1") + route
	})
}

// List returns a server's chat models. It sends no prompt.
func (s *Services) List(ctx context.Context, address config.URL, key string) ([]Listed, error) {
	get := func(route string) (list modelList, err error) {
		err = s.exchange(ctx, apiURL(address, route), key, nil, &list)
		return list, err
	}
	list, err := get("/v1/models")
	if err != nil && !errors.Is(err, errRejected) {
		return nil, err
	}
	var models []Listed
	for _, entry := range list.Data {
		name := strings.ToLower(entry.ID)
		if name != "" && !textutil.Mentions(name, "embed", "rerank", "bge-", "minilm", "whisper") {
			remote := entry.RemoteHost != "" || textutil.Mentions(name, ":cloud", "-cloud")
			ofLlamaCpp := entry.Owner == llamaCppOwner
			models = append(models, Listed{Name: entry.ID, Loaded: entry.isLoaded(), Remote: remote, OfLlamaCpp: ofLlamaCpp})
		}
	}
	if Pick(models) == "" || !mayHaveOwnList(list.Data) {
		return models, nil
	}
	tags, err := get("/api/tags")
	if len(tags.Models) > 0 {
		running, _ := get("/api/ps")
		return withOllamaDetails(models, tags.Models, running.Models), nil
	}
	isOllama := slices.ContainsFunc(list.Data, func(entry listEntry) bool { return entry.Owner == "library" })
	if err != nil && isOllama && statusOf(err) != http.StatusNotFound {
		return nil, &outage{cause: "it does not say which of its models are local: " + err.Error()}
	}
	// Only LM Studio has this list, so a failure is no fault.
	studio, _ := get("/api/v0/models")
	return withStudioDetails(models, studio.Data), nil
}

// mayHaveOwnList is true for what may be Ollama or LM Studio, whose /v1/models leaves out where a model runs.
func mayHaveOwnList(entries []listEntry) bool {
	allTagged := !slices.ContainsFunc(entries, func(entry listEntry) bool { return !strings.Contains(entry.ID, ":") })
	owner := entries[0].Owner
	return owner != llamaCppOwner && owner != "vllm" && (owner != "" || allTagged)
}

func withOllamaDetails(models []Listed, tags, running []listEntry) []Listed {
	for i, model := range models {
		forwarded := slices.ContainsFunc(tags, func(tag listEntry) bool { return tag.Name == model.Name && tag.RemoteHost != "" })
		models[i].Remote = model.Remote || forwarded
		models[i].Loaded = slices.ContainsFunc(running, func(entry listEntry) bool { return entry.Name == model.Name })
	}
	return models
}

func withStudioDetails(models []Listed, details []listEntry) []Listed {
	for _, entry := range details {
		at := slices.IndexFunc(models, func(model Listed) bool { return model.Name == entry.ID })
		if at >= 0 && entry.Type == "embeddings" {
			models = slices.Delete(models, at, at+1)
		} else if at >= 0 && entry.isLoaded() {
			models[at].Loaded = true
		}
	}
	return models
}
