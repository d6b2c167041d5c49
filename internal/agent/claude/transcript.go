package claude

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

type usage struct {
	Type       string  `json:"type"`
	Input      int64   `json:"input_tokens"`
	CacheRead  int64   `json:"cache_read_input_tokens"`
	CacheWrite int64   `json:"cache_creation_input_tokens"`
	Iterations []usage `json:"iterations"`
}

// tokens is the context in use. With iterations the top-level figures are their sum, which is too much.
func (u *usage) tokens() int64 {
	for _, iteration := range slices.Backward(u.Iterations) {
		if iteration.Type == "message" {
			return iteration.tokens()
		}
	}
	return u.Input + u.CacheRead + u.CacheWrite
}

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

// entry is a line of a transcript.
type entry struct {
	Time    string `json:"timestamp"`
	Dir     string `json:"cwd"`
	Agent   string `json:"agentId"`
	Meta    bool   `json:"isMeta"`
	Summary bool   `json:"isCompactSummary"`
	Origin  struct {
		Kind string `json:"kind"`
	} `json:"origin"`
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	Sidechain bool   `json:"isSidechain"`
	Message   struct {
		ID         payload.Loose[string] `json:"id"`
		Role       string                `json:"role"`
		Model      string                `json:"model"`
		StopReason string                `json:"stop_reason"`
		Usage      usage                 `json:"usage"`
		Content    blocks                `json:"content"`
	} `json:"message"`
	Compaction struct {
		Trigger string `json:"trigger"`
		Tokens  int64  `json:"preTokens"`
	} `json:"compactMetadata"`
	Attachment struct {
		Identity struct {
			Model string `json:"modelId"`
		} `json:"identity"`
	} `json:"attachment"`
}

// decode reports whether a line could be read. Content of an unexpected type is left out, as the token count follows it.
func (e *entry) decode(line []byte) bool {
	if json.Unmarshal(line, e, payload.Lenient) == nil {
		return true
	}
	*e = entry{}
	skipContent := json.UnmarshalFunc(func([]byte, *blocks) error { return nil })
	return json.Unmarshal(line, e, payload.Lenient, json.WithUnmarshalers(skipContent)) == nil
}

func (e *entry) reading() event.Reading {
	switch model := e.Message.Model; {
	case e.Subtype == "compact_boundary" && e.Compaction.Trigger == "auto":
		return event.Reading{Compacted: true, AutoCompactedAt: e.Compaction.Tokens}
	case e.Subtype == "compact_boundary":
		return event.Reading{Compacted: true}
	case e.Type == "assistant" && model != "<synthetic>" && e.Message.Usage.tokens() > 0:
		return event.Reading{Tokens: e.Message.Usage.tokens(), Model: payload.Identifier(model), FixedWindow: windowsOf(model) == onlySmall}
	}
	return event.Reading{ChosenModel: payload.Identifier(e.Attachment.Identity.Model), Expansion: e.expansion()}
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

// isProgress spots, undecoded, the lines that repeat a subagent's work. They are most of a transcript's bytes.
func isProgress(line []byte) bool {
	start := line[:min(len(line), 1024)]
	at := bytes.Index(start, []byte(`"type":"`))
	return at >= 0 && bytes.HasPrefix(start[at:], []byte(`"type":"progress"`))
}

// readingsIn returns the evidence in whole lines. Sidechain lines count only in a subagent's own transcript.
func readingsIn(lines []byte, ofSubagent bool) []event.Reading {
	var readings []event.Reading
	for line := range bytes.Lines(lines) {
		if isProgress(line) {
			continue
		}
		// A result's line can be megabytes, of which only the id is wanted.
		if _, rest, found := bytes.Cut(line, []byte(`"tool_use_id":"`)); found && contains(line, `"type":"tool_result"`) {
			id, _, _ := bytes.Cut(rest, []byte(`"`))
			if !contains(line, `"is_error":true`, `"isSidechain":true`) {
				readings = append(readings, event.Reading{Finished: payload.Identifier(string(id))})
			}
			continue
		}
		var e entry
		mayTell := contains(line, `"usage"`, `"compact_boundary"`, `"modelId"`, `"isMeta":true`, `"type":"text"`)
		if !mayTell || !e.decode(line) || e.Sidechain && !ofSubagent {
			continue
		}
		if reading := e.reading(); reading != (event.Reading{}) {
			readings = append(readings, reading)
		}
		for _, b := range e.Message.Content {
			if b.Type == "tool_use" {
				readings = append(readings, e.issued(b.ID)...)
			} else if b.Type == "text" && e.Type == "assistant" && !e.Sidechain {
				readings = append(readings, transcript.Said(b.Text))
			}
		}
	}
	return readings
}

// issued ties a call to the message that holds it, if that has an id.
func (e *entry) issued(callID string) []event.Reading {
	if e.Message.ID.Value == "" {
		return nil
	}
	return []event.Reading{{Issued: payload.Identifier(callID), Reply: payload.Identifier(e.Message.ID.Value)}}
}

func contains(line []byte, anyOf ...string) bool {
	return slices.ContainsFunc(anyOf, func(text string) bool { return bytes.Contains(line, []byte(text)) })
}

// Tail returns what a transcript has gained since the cursor, and moves the cursor.
func Tail(path string, cursor *pb.Cursor, ofSubagent bool) []event.Reading {
	if ofSubagent && path != "" {
		path = findSubagent(path)
	}
	var read transcript.Reader = func(lines []byte) []event.Reading { return readingsIn(lines, ofSubagent) }
	return read.Tail(path, cursor, ofSubagent)
}

// findSubagent also looks in the folder of each workflow, as a hook's payload doesn't say which one an agent belongs to.
func findSubagent(path string) string {
	if _, err := os.Stat(path); err == nil {
		return path
	}
	dir, name := filepath.Split(path)
	workflows, _ := os.ReadDir(filepath.Join(dir, "workflows"))
	for _, workflow := range workflows {
		candidate := filepath.Join(dir, "workflows", workflow.Name(), name)
		if _, err := os.Stat(candidate); err == nil {
			return candidate
		}
	}
	return path
}

const unnamedSubagent = "sidechain"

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
		p.Prompt(text, !machinePrompts.Match(text) && cmp.Or(e.Origin.Kind, "human") == "human")
	}
}

func (b *block) finish(call *event.Call) {
	text := payload.TextOf(b.Content)
	finish(call, text, b.Failed || strings.HasPrefix(text, errorTag))
}
