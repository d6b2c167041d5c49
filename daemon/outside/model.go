package outside

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
	"guardrails/internal/config"
	"guardrails/internal/config/envvar"
)

const (
	// warmFor is how long a server is trusted to keep its model loaded. Ollama unloads after five minutes.
	warmFor = 4 * time.Minute
	// loadTime is how long a first request is left open, as Ollama abandons a load when its client hangs up.
	loadTime = 2 * time.Minute
	// maxTokens leaves room for a model that thinks although it was asked not to.
	maxTokens = 1024
)

var errNoAnswer = errors.New("the model's answer holds no JSON object")

// Model is a model behind an OpenAI-compatible server, or behind Claude Code.
type Model struct {
	services *Services
	settings *config.Settings
}

// Model returns the model that some settings name.
func (s *Services) Model(settings *config.Settings) *Model { return &Model{s, settings} }

func (m *Model) endpoint() *endpoint { return m.services.endpoint(m.settings.ModelURL) }

// Ready is false while the server's breaker is open.
func (m *Model) Ready() bool { return m.endpoint().ready() }

// Trouble says why the server is not being asked, or "".
func (m *Model) Trouble() string {
	for _, state := range m.services.Breakers() {
		if state.GetEndpoint() != nameOf(string(m.settings.ModelURL)) || state.GetOpenUntilUnixNano() == 0 {
			continue
		}
		trouble := "no model server at " + state.GetEndpoint() + ": " + state.GetReason()
		if m.settings.ModelURL == config.ViaClaude {
			trouble = "Claude Code gives no answer: " + state.GetReason()
		} else if m.settings.ModelFallback != "" {
			trouble += "; none at " + string(m.settings.ModelFallback) + " either. See guardrailsctl model"
		}
		return trouble
	}
	return ""
}

// servedModel is a model and the server that has it.
type servedModel struct {
	address config.URL
	name    string
}

// Address is where the model is asked, without the parts of a URL that may be secret.
func (m *Model) Address() string {
	return nameOf(string(cmp.Or(m.remembered().address, m.settings.ModelURL)))
}

// Name is the model that is asked: the one in the settings, or the one that Pick chooses.
func (m *Model) Name(ctx context.Context) (string, error) {
	if m.settings.ModelURL == config.ViaClaude {
		return m.claudeModel(), nil
	}
	found, err := m.find(ctx)
	return found.name, err
}

// remembered is what an earlier search found. A session that set the default URL itself does not take the fallback.
func (m *Model) remembered() servedModel {
	found := m.endpoint().found.Load()
	if found == nil || found.address != m.settings.ModelURL && found.address != m.settings.ModelFallback {
		return servedModel{}
	}
	return *found
}

// isGuess is true when no server was chosen, so that the address may be any program's.
func (m *Model) isGuess() bool { return m.settings.ModelFallback != "" }

// find looks at a guessed address before each question, as another program may have taken the port.
func (m *Model) find(ctx context.Context) (servedModel, error) {
	if !m.isGuess() && m.settings.ModelName != "" {
		return servedModel{m.settings.ModelURL, m.settings.ModelName}, nil
	} else if found := m.remembered(); !m.isGuess() && found.name != "" {
		return found, nil
	}
	found, err := m.discover(ctx, m.settings.ModelURL)
	if isOutage(err) && m.isGuess() {
		if other, otherErr := m.discover(ctx, m.settings.ModelFallback); otherErr == nil {
			found, err = other, nil
		}
	}
	if err != nil {
		return servedModel{}, err
	}
	m.endpoint().found.Store(&found)
	return servedModel{found.address, cmp.Or(m.settings.ModelName, found.name)}, nil
}

func (m *Model) discover(ctx context.Context, address config.URL) (servedModel, error) {
	ctx, cancel := context.WithTimeout(ctx, m.settings.ModelTimeout.Duration())
	defer cancel()
	key := m.settings.ModelKey
	if m.isGuess() {
		key = ""
	}
	models, err := m.services.List(ctx, address, key)
	if statusOf(err) == http.StatusNotFound && !m.isGuess() {
		// A server with one model need not list it.
		return servedModel{address, "default"}, nil
	} else if err != nil {
		return servedModel{}, err
	} else if m.isGuess() && !IsLlamaCpp(models) {
		return servedModel{}, &outage{cause: "what listens there is not llama.cpp's server with a chat model"}
	} else if name := Pick(models); name != "" {
		return servedModel{address, name}, nil
	}
	return servedModel{}, &outage{cause: "it lists no local chat model"}
}

// Ask puts a question, when its turn comes among those of all sessions.
func (m *Model) Ask(ctx context.Context, question detectors.Question, answer any) error {
	select {
	case m.services.questions <- struct{}{}:
		defer func() { <-m.services.questions }()
	case <-ctx.Done():
		return ctx.Err()
	}
	e := m.endpoint()
	var said message
	var late <-chan reply
	err := e.guard(func() (err error) {
		if m.settings.ModelURL == config.ViaClaude {
			said, err = m.askClaude(ctx, question)
			return err
		}
		found, err := m.find(ctx)
		if err == nil {
			replies := m.send(ctx, e, found, question)
			select {
			case r := <-replies:
				said, err = r.said, r.err
			case <-time.After(m.settings.ModelTimeout.Duration()):
				late, err = replies, errTimeout
			}
		}
		if isOutage(err) {
			// It may have other models by the time it answers again.
			e.found.Store(nil)
		}
		return err
	})
	if late != nil {
		go func() {
			if (<-late).err == nil {
				e.answeredLate()
			}
		}()
	}
	if err != nil {
		return err
	}
	return said.decode(answer)
}

type reply struct {
	said message
	err  error
}

// send starts a request. A cold server's stays open past the timeout, so that the model gets loaded.
func (m *Model) send(ctx context.Context, e *endpoint, found servedModel, question detectors.Question) <-chan reply {
	limit := m.settings.ModelTimeout.Duration()
	if time.Since(time.Unix(e.answered.Load(), 0)) > warmFor {
		limit = max(limit, loadTime)
	}
	replies := make(chan reply, 1)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		said, err := m.complete(ctx, e, found, question)
		replies <- reply{said, err}
	}()
	return replies
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	// Servers put a reasoning model's thoughts, and at times its whole answer, in one of these.
	Reasoning        string `json:"reasoning,omitzero"`
	ReasoningContent string `json:"reasoning_content,omitzero"`
}

type completion struct {
	Model       string    `json:"model"`
	Messages    []message `json:"messages"`
	Temperature float64   `json:"temperature"`
	MaxTokens   int       `json:"max_tokens"`
	Extras      extras    `json:",inline"`
}

// extras are the optional parts of a request.
type extras struct {
	Format   jsontext.Value `json:"response_format,omitzero"`
	Effort   string         `json:"reasoning_effort,omitzero"`
	Template jsontext.Value `json:"chat_template_kwargs,omitzero"`
}

// extrasFor returns the sets to try in turn, as a strict server rejects what it doesn't know.
func extrasFor(schema string) []extras {
	format := jsontext.Value(`{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":` + schema + `}}`)
	template := jsontext.Value(`{"enable_thinking":false}`)
	return []extras{{format, "none", template}, {format, "", template}, {format, "none", nil}, {Format: format}, {}}
}

func (m *Model) complete(ctx context.Context, e *endpoint, found servedModel, question detectors.Question) (message, error) {
	request := completion{Model: found.name, MaxTokens: maxTokens, Messages: []message{{Role: "system", Content: question.Instructions}}}
	for _, example := range question.Examples {
		request.Messages = append(request.Messages, message{Role: "user", Content: example[0]}, message{Role: "assistant", Content: example[1]})
	}
	request.Messages = append(request.Messages, message{Role: "user", Content: question.Input})
	var response struct {
		Choices []struct {
			Message message `json:"message"`
			Finish  string  `json:"finish_reason"`
		} `json:"choices"`
	}
	address, err := apiURL(found.address, "/v1/chat/completions"), errRejected
	tries := extrasFor(question.Schema)
	for i := e.extras.Load(); i < int64(len(tries)) && errors.Is(err, errRejected); i++ {
		request.Extras = tries[i]
		if err = m.services.exchange(ctx, address, m.settings.ModelKey, &request, &response); err == nil {
			e.extras.Store(i)
			e.answered.Store(time.Now().Unix())
		}
	}
	if errors.Is(err, errRejected) {
		return message{}, &outage{cause: "it rejects the request; check " + envvar.ModelName}
	} else if err != nil {
		return message{}, err
	} else if len(response.Choices) == 0 {
		return message{}, &outage{cause: "its answer is not that of a model server"}
	}
	choice := response.Choices[0]
	if choice.Finish == "length" {
		// Thoughts that were cut short hold drafts, not an answer.
		return message{Content: choice.Message.Content}, nil
	}
	return choice.Message, nil
}

// decode finds the answer: the last JSON object that follows any thinking.
func (m message) decode(answer any) error {
	const maxLength = 16 << 10
	text := cmp.Or(strings.TrimSpace(m.Content), m.ReasoningContent, m.Reasoning)
	if at := strings.LastIndex(text, "</think>"); at >= 0 {
		text = text[at:]
	} else if strings.Contains(text, "<think>") {
		return errNoAnswer
	}
	var last jsontext.Value
	for text = text[max(len(text)-maxLength, 0):]; strings.Contains(text, "{"); text = text[1:] {
		text = text[strings.IndexByte(text, '{'):]
		if value, err := jsontext.NewDecoder(strings.NewReader(text)).ReadValue(); err == nil {
			last, text = value, text[len(value)-1:]
		}
	}
	if last == nil || json.Unmarshal(last, answer, json.MatchCaseInsensitiveNames(true)) != nil {
		return errNoAnswer
	}
	return nil
}
