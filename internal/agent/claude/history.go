package claude

import (
	"cmp"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

const unnamedSubagent = "sidechain"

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

func readHistory(text io.Reader, emit func(*event.Event, int)) (agent.Counts, error) {
	isWholeProgress := func(line []byte) bool { return isProgress(line) && line[len(line)-1] == '}' }
	return transcript.Play(text, emit, isWholeProgress, readEntry)
}

func readEntry(p *transcript.Player, e *entry) {
	p.At(e.Time)
	p.Dir, p.Subagent = cmp.Or(e.Dir, p.Dir), ""
	if e.Sidechain {
		p.Subagent = cmp.Or(payload.Identifier(e.Agent), unnamedSubagent)
	}
	p.Note(e.reading())
	p.Note(event.Reading{Expansion: e.expansion()})
	if e.Type == "assistant" {
		readAssistant(p, e)
	} else {
		readUser(p, e)
	}
}

func readAssistant(p *transcript.Player, e *entry) {
	for _, b := range e.Message.Content {
		switch {
		case b.Type == "text" && !e.Sidechain && e.Message.Model != "<synthetic>":
			p.Said, p.SaidLine = b.Text, p.Line
			p.Note(transcript.Said(b.Text))
		case b.Type == "tool_use":
			if !e.Sidechain {
				p.Said = ""
			}
			p.Begin(newCall(b.ID, b.Name, b.Input), e.issued(b.ID)...)
		}
	}
}

func readUser(p *transcript.Player, e *entry) {
	var prompt []string
	for _, b := range e.Message.Content {
		switch b.Type {
		case "tool_result":
			p.End(b.ToolUseID, b.finish)
		case "text":
			prompt = append(prompt, b.Text)
		}
	}
	switch text := strings.Join(prompt, "\n"); {
	case text == "", e.Meta, e.Summary:
	case p.Subagent == unnamedSubagent:
		// Old transcripts name no subagent, so a new one shows only by its prompt.
		p.Emit(&event.Event{Kind: event.SubagentStop})
	case p.Subagent == "":
		if strings.HasPrefix(text, "[Request interrupted") {
			p.Said = ""
		}
		p.EndTurn()
		fromPerson := !machinePrompts.Match(text) && cmp.Or(e.Origin.Kind, "human") == "human"
		p.Emit(&event.Event{Kind: event.Prompt, Text: text, FromPerson: fromPerson})
	}
}

func (b *block) finish(call *event.Call) {
	text := payload.TextOf(b.Content)
	finish(call, text, b.Failed || strings.HasPrefix(text, errorTag))
}

// maxExpansionLength bounds what is passed on of a command's text.
const maxExpansionLength = 16 << 10

// notExpansions start the other texts that Claude Code adds to a conversation.
var notExpansions = []string{"<local-command-", "<system-reminder", "Caveat:", "Stop hook feedback", "[Image", "Continue from where"}

// expansion is the text that a slash command or a skill stood for, if the entry holds one.
func (e *entry) expansion() string {
	if !e.Meta || e.Sidechain || e.Type != "user" || len(e.Message.Content) == 0 {
		return ""
	}
	text := strings.TrimSpace(e.Message.Content[0].Text)
	if textutil.StartsWithAny(text, notExpansions...) {
		return ""
	}
	return textutil.Head(text, maxExpansionLength)
}
