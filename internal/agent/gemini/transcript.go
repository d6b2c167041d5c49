package gemini

import (
	"bytes"
	"strings"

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

// afterSummary is the reply that Gemini CLI writes for the model after a compaction. There is no other record of one.
const afterSummary = "Got it. Thanks for the additional context!"

func isUseful(line []byte) bool {
	return bytes.Contains(line, []byte(`"tokens"`)) || bytes.Contains(line, []byte(afterSummary))
}

var readingsIn = transcript.ByLine(isUseful, (*usage).reading)

// windowOf goes by the model's name, as no size is recorded. By default Gemini CLI compacts at half of the window.
func windowOf(use *pb.Context, _ *detectors.Settings) agent.Window {
	const size = 1 << 20
	if !strings.HasPrefix(use.GetModel(), "gemini-") {
		return agent.Window{}
	}
	return agent.Window{Size: size, CompactsAt: size / 2, Guessed: true}
}
