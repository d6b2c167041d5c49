package opencode

import (
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
)

// hookOutput is what the plugin reads.
type hookOutput struct {
	Decision string `json:"decision,omitzero"`
	Reason   string `json:"reason,omitzero"`
	Context  string `json:"context,omitzero"`
	Notice   string `json:"notice,omitzero"`
	// Halt has the plugin end the turn, and is its reason.
	Halt string `json:"halt,omitzero"`
	// Output replaces a tool's output or error, and Content the texts from an MCP server.
	Output  jsontext.Value `json:"output,omitzero"`
	Content jsontext.Value `json:"content,omitzero"`
}

// replier answers one event.
type replier struct{ output, content jsontext.Value }

func (r replier) reply(findings []detectors.Finding) []byte {
	answer := agent.NewAnswer(findings)
	out := hookOutput{Context: answer.Context, Notice: answer.NoticeWithRefusal(), Halt: answer.Halt}
	if answer.Verdict >= detectors.Ask {
		out.Decision, out.Reason = "deny", answer.Reason
	}
	if answer.Rewrite != nil && len(r.content) > 0 {
		out.Content = payload.Rewrite(r.content, answer.Rewrite)
	} else if answer.Rewrite != nil && len(r.output) > 0 {
		out.Output = payload.Rewrite(r.output, answer.Rewrite)
	}
	return agent.JSONLine(out)
}
