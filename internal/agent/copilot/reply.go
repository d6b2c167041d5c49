package copilot

import (
	"strings"

	"github.com/go-json-experiment/json"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/reply"
	"guardrails/internal/event"
)

// sentBack starts what we say at a stop, so that it is not taken for the person's prompt.
const sentBack = "Stop hook feedback from Guardrails:"

type hookOutput struct {
	Decision string         `json:"decision,omitzero"`
	Reason   string         `json:"reason,omitzero"`
	Specific reply.Specific `json:"hookSpecificOutput,omitzero"`
	// Context reaches the model only from the top level.
	Context string     `json:"additionalContext,omitzero"`
	Result  toolResult `json:"modifiedResult,omitzero"`
}

type toolResult struct {
	Type string `json:"resultType"`
	Text string `json:"textResultForLlm"`
}

// progress is a line before the reply, and the one way to tell the person something.
type progress struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

// replier answers one event.
type replier struct{ event, output string }

func (r replier) reply(findings []detectors.Finding) []byte {
	answer := agent.NewAnswer(findings)
	var lines []byte
	if notice := answer.NoticeWithRefusal(); notice != "" {
		lines = appendLine(lines, progress{Type: "progress", Message: notice})
	}
	if out := r.outputFor(answer); out != (hookOutput{}) {
		lines = appendLine(lines, out)
	}
	return lines
}

func (r replier) outputFor(answer agent.Answer) hookOutput {
	out := hookOutput{Context: answer.Context}
	switch kind := kinds[r.event]; {
	case kind == event.SessionEnd:
		return hookOutput{}
	case (kind == event.Stop || kind == event.SubagentStop) && answer.Context != "":
		return hookOutput{Decision: "block", Reason: strings.Join([]string{sentBack, answer.Context}, "\n\n")}
	case kind == event.BeforeCall && answer.Verdict == detectors.Ask:
		out.Specific = reply.Specific{Event: r.event, Decision: "ask", Reason: answer.Prompt}
	case kind == event.BeforeCall && answer.Verdict == detectors.Deny:
		out.Specific = reply.Specific{Event: r.event, Decision: "deny", Reason: answer.Reason}
	case r.event == postToolUse && answer.Rewrite != nil:
		if rewritten := answer.Rewrite(r.output); rewritten != r.output {
			out.Result = toolResult{Type: "success", Text: rewritten}
		}
	}
	return out
}

func appendLine(lines []byte, value any) []byte {
	data, _ := json.Marshal(value, payload.Lenient)
	return append(append(lines, data...), '\n')
}

func refusal(stop detectors.Finding) []byte {
	return replier{event: preToolUse}.reply([]detectors.Finding{stop})
}
