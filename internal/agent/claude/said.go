package claude

import (
	"bytes"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
)

// saidIn returns the texts that the model wrote in one line of a transcript.
func saidIn(line []byte) []event.Reading {
	var r record[blocks]
	if !bytes.Contains(line, []byte(`"type":"text"`)) || json.Unmarshal(line, &r, payload.Lenient) != nil || r.Type != "assistant" || r.Sidechain {
		return nil
	}
	var readings []event.Reading
	for _, b := range r.Message.Content {
		if b.Type == "text" {
			readings = append(readings, transcript.Said(b.Text))
		}
	}
	return readings
}
