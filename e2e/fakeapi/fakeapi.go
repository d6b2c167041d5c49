// Package fakeapi stands in for the agents' model APIs. It plays a script to an agent, and keeps what a model would have seen.
package fakeapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"

	"guardrails/e2e/harness"
)

// Step is one reply of the model: a tool call, or else Text, which ends the turn.
type Step struct {
	Tool  string
	Input harness.Input
	// Namespace is the tool's, in the API that has them.
	Namespace string
	// JSON, if set, is the input of a tool that Input has no fields for.
	JSON string
	// FreeText, if set, is the input of a tool that takes no JSON, such as Codex's apply_patch.
	FreeText string
	Text     string
	// Failure, if set, is the message of an error that the API answers with.
	Failure string
	// Tokens is the size of the context that the reply reports.
	Tokens int
	// Before, if set, runs when the reply is asked for, and holds it back.
	Before func()
	// Subagent, if set, answers the subagent that this step starts.
	Subagent *API
}

// Bash is a step that runs a command.
func Bash(command string) Step { return Step{Tool: "Bash", Input: harness.Input{Command: command}} }

// Read is a step that reads a file.
func Read(path string) Step { return Step{Tool: "Read", Input: harness.Input{FilePath: path}} }

// Write is a step that writes a file.
func Write(path, content string) Step {
	return Step{Tool: "Write", Input: harness.Input{FilePath: path, Content: content}}
}

// Edit is a step that replaces text in a file.
func Edit(path, old, replacement string) Step {
	return Step{Tool: "Edit", Input: harness.Input{FilePath: path, OldString: old, NewString: replacement}}
}

// Call is a step that uses any tool, with its input as JSON.
func Call(tool, input string) Step { return Step{Tool: tool, JSON: input} }

// API is an http.Handler. After the last step of its Script it says "Done."
type API struct {
	Script []Step
	// Aside, if set, answers the requests that offer no tools.
	Aside string
	// Prompt is the person's. A conversation that lacks it is a subagent's.
	Prompt string

	mu         sync.Mutex
	turns, all []string
}

// Turns are the conversations sent so far: the one at index i is what step i answered.
func (a *API) Turns() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.turns)
}

// Bodies are all requests in full, also those that the agent makes on the side.
func (a *API) Bodies() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.all)
}

// subagent is the latest that a step has started, or nil.
func (a *API) subagent() *API {
	played := min(len(a.Turns()), len(a.Script))
	for _, step := range slices.Backward(a.Script[:played]) {
		if step.Subagent != nil {
			return step.Subagent
		}
	}
	return nil
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if subagent := a.subagent(); subagent != nil && !bytes.Contains(body, []byte(a.Prompt)) {
		subagent.answer(w, r, body)
		return
	}
	a.answer(w, r, body)
}

func (a *API) answer(w http.ResponseWriter, r *http.Request, body []byte) {
	var request struct {
		Model    string            `json:"model"`
		Messages json.RawMessage   `json:"messages"`
		Input    json.RawMessage   `json:"input"`
		Contents json.RawMessage   `json:"contents"`
		Tools    []json.RawMessage `json:"tools"`
	}
	reply := formatAt(r.URL.Path)
	isMessage := reply != nil && json.Unmarshal(body, &request) == nil
	step := Step{Text: "Done."}
	a.mu.Lock()
	a.all = append(a.all, string(body))
	// Only the agent's own requests offer tools.
	if isMessage && len(request.Tools) > 0 {
		if len(a.turns) < len(a.Script) {
			step = a.Script[len(a.turns)]
		}
		// Each format has one of these.
		a.turns = append(a.turns, string(slices.Concat(request.Messages, request.Input, request.Contents)))
	} else if a.Aside != "" {
		step.Text = a.Aside
	}
	a.mu.Unlock()
	if !isMessage {
		http.NotFound(w, r)
		return
	}
	if step.Before != nil {
		step.Before()
	}
	if step.Failure != "" {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"type":"error","error":{"type":"invalid_request_error","message":`+quote(step.Failure)+`}}`)
		return
	}
	reply(step, w, request.Model)
}

func quote(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (s Step) arguments() string { return cmp.Or(s.JSON, quote(s.Input)) }

func (s Step) tokens() int { return cmp.Or(s.Tokens, 1000) }
