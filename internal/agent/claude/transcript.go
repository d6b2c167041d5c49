package claude

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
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

// record is the part of a transcript's line that tells of the context.
type record[Content any] struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	Sidechain bool   `json:"isSidechain"`
	Message   struct {
		ID         payload.Loose[string] `json:"id"`
		Role       string                `json:"role"`
		Model      string                `json:"model"`
		StopReason string                `json:"stop_reason"`
		Usage      usage                 `json:"usage"`
		Content    Content               `json:"content"`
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

func (r *record[Content]) reading() event.Reading {
	switch {
	case r.Subtype == "compact_boundary" && r.Compaction.Trigger == "auto":
		return event.Reading{Compacted: true, AutoCompactedAt: r.Compaction.Tokens}
	case r.Subtype == "compact_boundary":
		return event.Reading{Compacted: true}
	case r.Type == "assistant" && r.Message.Model != "<synthetic>" && r.Message.Usage.tokens() > 0:
		model := r.Message.Model
		return event.Reading{Tokens: r.Message.Usage.tokens(), Model: payload.Identifier(model), FixedWindow: windowsOf(model) == onlySmall}
	}
	return event.Reading{ChosenModel: payload.Identifier(r.Attachment.Identity.Model)}
}

// skipped is a JSON value that is passed over.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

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
		readings = append(readings, textsIn(line)...)
		if !contains(line, `"usage"`, `"compact_boundary"`, `"modelId"`) {
			continue
		}
		var r record[skipped]
		if json.Unmarshal(line, &r, payload.Lenient) != nil || r.Sidechain && !ofSubagent {
			continue
		}
		if reading := r.reading(); reading != (event.Reading{}) {
			readings = append(readings, reading)
		}
		if _, rest, found := bytes.Cut(line, []byte(`"type":"tool_use","id":"`)); found {
			id, _, _ := bytes.Cut(rest, []byte(`"`))
			readings = append(readings, r.issued(string(id))...)
		}
	}
	return readings
}

// issued ties a call to the message that holds it, if that has an id.
func (r *record[Content]) issued(callID string) []event.Reading {
	if r.Message.ID.Value == "" {
		return nil
	}
	return []event.Reading{{Issued: payload.Identifier(callID), Reply: payload.Identifier(r.Message.ID.Value)}}
}

// textsIn returns what the model wrote in a line, or the text that a slash command or a skill stood for.
func textsIn(line []byte) []event.Reading {
	var e entry
	if !contains(line, `"isMeta":true`, `"type":"text"`) || json.Unmarshal(line, &e, payload.Lenient) != nil {
		return nil
	} else if text := e.expansion(); text != "" {
		return []event.Reading{{Expansion: text}}
	}
	var readings []event.Reading
	for _, b := range e.Message.Content {
		if b.Type == "text" && e.Type == "assistant" && !e.Sidechain {
			readings = append(readings, transcript.Said(b.Text))
		}
	}
	return readings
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
