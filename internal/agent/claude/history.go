package claude

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/bounded"
	"guardrails/internal/event"
)

// maxOpenCalls bounds the calls that wait for a result.
const maxOpenCalls = 4096

type block struct {
	Type      string         `json:"type"`
	Text      string         `json:"text"`
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	Input     payload.Input  `json:"input"`
	ToolUseID string         `json:"tool_use_id"`
	Failed    bool           `json:"is_error"`
	Content   jsontext.Value `json:"content"`
}

// blocks is a message's content, of which a plain string is the short form.
type blocks []block

func (b *blocks) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return json.UnmarshalDecode(decoder, (*[]block)(b))
	}
	*b = blocks{{Type: "text"}}
	return json.UnmarshalDecode(decoder, &(*b)[0].Text)
}

type entry struct {
	record[blocks]
	Time    string `json:"timestamp"`
	Dir     string `json:"cwd"`
	Agent   string `json:"agentId"`
	Meta    bool   `json:"isMeta"`
	Summary bool   `json:"isCompactSummary"`
	Origin  struct {
		Kind string `json:"kind"`
	} `json:"origin"`
}

// history turns a transcript back into the events that hooks would have reported.
type history struct {
	agent.Counts
	send func(ev *event.Event, line int)

	line     int
	now      time.Time
	dir      string
	open     map[string]event.Call
	readings map[string][]event.Reading
	// said is the main agent's last message, while nothing has followed it.
	said     string
	saidLine int
}

func readHistory(text io.Reader, emit func(*event.Event, int)) (agent.Counts, error) {
	h := &history{send: emit, open: map[string]event.Call{}, readings: map[string][]event.Reading{}}
	err := payload.EachLine(text, func(line []byte) {
		h.line++
		h.readLine(line)
	})
	if err == nil {
		h.endTurn()
	}
	return h.Counts, err
}

func (h *history) readLine(line []byte) {
	if len(line) == 0 || isProgress(line) && line[len(line)-1] == '}' {
		return
	}
	var e entry
	if json.Unmarshal(line, &e, payload.Lenient) != nil {
		h.BadLines++
		return
	}
	if when, err := time.Parse(time.RFC3339Nano, e.Time); err == nil {
		h.now = when
	}
	h.dir = cmp.Or(e.Dir, h.dir)
	subagent := ""
	if e.Sidechain {
		subagent = cmp.Or(payload.Identifier(e.Agent), "sidechain")
	}
	if reading := e.reading(); reading != (event.Reading{}) {
		h.readings[subagent] = bounded.Append(h.readings[subagent], 64, reading)
	}
	if text := e.expansion(); text != "" {
		h.readings[""] = bounded.Append(h.readings[""], 64, event.Reading{Expansion: text})
	}
	if e.Type == "assistant" {
		h.readAssistant(&e, subagent)
	} else if len(e.Message.Content) > 0 {
		h.readUser(&e, subagent)
	}
}

func (h *history) readAssistant(e *entry, subagent string) {
	for _, b := range e.Message.Content {
		switch {
		case b.Type == "text" && subagent == "" && e.Message.Model != "<synthetic>":
			h.said, h.saidLine = b.Text, h.line
			h.readings[subagent] = bounded.Append(h.readings[subagent], 64, transcript.Said(b.Text))
		case b.Type == "tool_use":
			if subagent == "" {
				h.said = ""
			}
			call := newCall(b.ID, b.Name, b.Input)
			if _, repeated := h.open[call.ID]; repeated {
				continue
			} else if len(h.open) >= maxOpenCalls {
				delete(h.open, slices.Min(slices.Collect(maps.Keys(h.open))))
			}
			h.open[call.ID] = call
			h.Calls++
			if e.Message.ID.Value != "" {
				h.readings[subagent] = append(h.readings[subagent], e.issued(b.ID))
			}
			h.emit(&event.Event{Kind: event.BeforeCall, Subagent: subagent, Calls: []event.Call{call}}, h.line)
		}
	}
}

func (h *history) readUser(e *entry, subagent string) {
	var prompt []string
	for _, b := range e.Message.Content {
		if call, open := h.open[b.ToolUseID]; b.Type == "tool_result" && open {
			delete(h.open, b.ToolUseID)
			text := payload.TextOf(b.Content)
			finish(&call, text, b.Failed || strings.HasPrefix(text, errorTag))
			call.Ran = call.Outcome != event.NotRun
			h.emit(&event.Event{Kind: event.AfterCalls, Subagent: subagent, Calls: []event.Call{call}}, h.line)
		} else if b.Type == "text" {
			prompt = append(prompt, b.Text)
		}
	}
	text := strings.Join(prompt, "\n")
	if text == "" || e.Meta || e.Summary || subagent != "" && subagent != "sidechain" {
		return
	} else if subagent != "" {
		// Old transcripts name no subagent, so a new one shows only by its prompt.
		h.emit(&event.Event{Kind: event.SubagentStop, Subagent: subagent}, h.line)
		return
	}
	if strings.HasPrefix(text, "[Request interrupted") {
		h.said = ""
	}
	h.endTurn()
	fromPerson := typedByPerson(text) && (e.Origin.Kind == "" || e.Origin.Kind == "human")
	h.emit(&event.Event{Kind: event.Prompt, Text: text, FromPerson: fromPerson}, h.line)
}

func (h *history) endTurn() {
	if h.said != "" {
		h.emit(&event.Event{Kind: event.Stop, Text: h.said}, h.saidLine)
		h.said = ""
	}
}

func (h *history) emit(ev *event.Event, line int) {
	ev.Time, ev.Dir, ev.Readings = h.now, h.dir, h.readings[ev.Subagent]
	delete(h.readings, ev.Subagent)
	h.send(ev, line)
}
