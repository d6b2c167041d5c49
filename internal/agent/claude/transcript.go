package claude

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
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
		return event.Reading{Tokens: r.Message.Usage.tokens(), Model: payload.Identifier(r.Message.Model), FixedWindow: windowsOf(r.Message.Model) == onlySmall}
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
		if _, rest, found := bytes.Cut(line, []byte(`"tool_use_id":"`)); found && bytes.Contains(line, []byte(`"type":"tool_result"`)) {
			id, _, _ := bytes.Cut(rest, []byte(`"`))
			if !bytes.Contains(line, []byte(`"is_error":true`)) && !bytes.Contains(line, []byte(`"isSidechain":true`)) {
				readings = append(readings, event.Reading{Finished: payload.Identifier(string(id))})
			}
			continue
		}
		if text := expansionIn(line); text != "" {
			readings = append(readings, event.Reading{Expansion: text})
		}
		readings = append(readings, saidIn(line)...)
		if !bytes.Contains(line, []byte(`"usage"`)) && !bytes.Contains(line, []byte(`"compact_boundary"`)) && !bytes.Contains(line, []byte(`"modelId"`)) {
			continue
		}
		var r record[skipped]
		if json.Unmarshal(line, &r, payload.Lenient) != nil || r.Sidechain && !ofSubagent {
			continue
		}
		if reading := r.reading(); reading != (event.Reading{}) {
			readings = append(readings, reading)
		}
		if _, rest, found := bytes.Cut(line, []byte(`"type":"tool_use","id":"`)); found && r.Message.ID.Value != "" {
			id, _, _ := bytes.Cut(rest, []byte(`"`))
			readings = append(readings, r.issued(string(id)))
		}
	}
	return readings
}

// issued ties a call to the message that holds it.
func (r *record[Content]) issued(callID string) event.Reading {
	return event.Reading{Issued: payload.Identifier(callID), Reply: payload.Identifier(r.Message.ID.Value)}
}
