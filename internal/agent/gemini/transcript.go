package gemini

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

// usage is the part of a transcript's line that tells of the context.
type usage struct {
	Model   string         `json:"model"`
	Content jsontext.Value `json:"content"`
	Tokens  struct {
		Input int64 `json:"input"`
	} `json:"tokens"`
}

func (u *usage) reading() event.Reading {
	if u.Tokens.Input <= 0 {
		return event.Reading{Compacted: payload.TextOf(u.Content) == afterSummary}
	}
	reading := transcript.Said(payload.TextOf(u.Content))
	reading.Tokens, reading.Model = u.Tokens.Input, payload.Identifier(u.Model)
	return reading
}

// afterSummary is what Gemini CLI puts in the model's mouth after a compaction, of which there is no other record.
const afterSummary = "Got it. Thanks for the additional context!"

func tail(path string, cursor *pb.Cursor, _ bool) []event.Reading {
	return transcript.Tail(path, cursor, readingsIn)
}

func readingsIn(lines []byte) []event.Reading {
	var readings []event.Reading
	for line := range bytes.Lines(lines) {
		var use usage
		mayTell := bytes.Contains(line, []byte(`"tokens"`)) || bytes.Contains(line, []byte(afterSummary))
		if !mayTell || json.Unmarshal(line, &use, payload.Lenient) != nil {
			continue
		}
		if reading := use.reading(); reading != (event.Reading{}) {
			readings = append(readings, reading)
		}
	}
	return readings
}

// windowOf goes by the model's name, as no size is recorded. By default Gemini CLI compacts at half of the window.
func windowOf(use *pb.Context, _ *detectors.Settings) agent.Window {
	const size = 1 << 20
	if !strings.HasPrefix(use.GetModel(), "gemini-") {
		return agent.Window{}
	}
	return agent.Window{Size: size, CompactsAt: size / 2, Guessed: true}
}
