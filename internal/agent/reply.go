package agent

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
)

// Reply is what a command hook prints. Codex drops a reply with a key that it doesn't expect, even a refusal,
// so each adapter sets only what its agent takes at that event.
type Reply struct {
	Decision string `json:"decision,omitzero"`
	Reason   string `json:"reason,omitzero"`
	Notice   string `json:"systemMessage,omitzero"`
	Terminal string `json:"terminalSequence,omitzero"`
	// Continue, when false, ends the turn.
	Continue   *bool    `json:"continue,omitzero"`
	StopReason string   `json:"stopReason,omitzero"`
	Specific   Specific `json:"hookSpecificOutput,omitzero"`
	// Context and Result are for Copilot CLI, which reads them only at the top level.
	Context string `json:"additionalContext,omitzero"`
	Result  struct {
		Type string `json:"resultType"`
		Text string `json:"textResultForLlm"`
	} `json:"modifiedResult,omitzero"`
}

// Specific is the part of a reply that belongs to one event.
type Specific struct {
	Event    string         `json:"hookEventName"`
	Decision string         `json:"permissionDecision,omitzero"`
	Reason   string         `json:"permissionDecisionReason,omitzero"`
	Context  string         `json:"additionalContext,omitzero"`
	Output   jsontext.Value `json:"updatedToolOutput,omitzero"`
}

const (
	// Replaced starts a replaced output. The agents present one as a failure, and the model would try the call again.
	Replaced = "The call ran. Guardrails changed parts of its output, which follows."
	// SentBack starts what we say at a stop, for the agents that report it as a prompt like the person's.
	SentBack = "Stop hook feedback from Guardrails:"
)

// Decide asks about a call or refuses it, if the answer stops it. It never says "allow", which would skip the user's own permissions.
func (r *Reply) Decide(event string, answer Answer) {
	switch answer.Verdict {
	case detectors.Ask:
		r.Specific = Specific{Event: event, Decision: "ask", Reason: answer.Prompt}
	case detectors.Deny:
		r.Specific = Specific{Event: event, Decision: "deny", Reason: answer.Reason}
	default:
	}
}

// Halt ends the turn, if there is a reason.
func (r *Reply) Halt(reason string) {
	if reason != "" {
		r.Continue, r.StopReason = new(false), reason
	}
}

// Block gives the model some texts: in place of a call's output, or at a stop as more work.
func (r *Reply) Block(texts ...string) {
	r.Decision, r.Reason = "block", strings.TrimSpace(strings.Join(texts, "\n\n"))
}

// AddContext gives the model a text beside the prompt or the output.
func (r *Reply) AddContext(event, text string) {
	if text != "" {
		r.Specific.Event, r.Specific.Context = event, text
	}
}

// Replace blocks an output and gives it rewritten, with the answer's warnings.
// It reports false if the answer's Rewrite changes nothing.
func (r *Reply) Replace(output string, answer Answer) bool {
	rewritten := answer.Rewrite(output)
	if rewritten != output {
		r.Block(Replaced, rewritten, answer.Context)
	}
	return rewritten != output
}

// JSONLine encodes a reply of any shape. It returns nil for one that says nothing.
func JSONLine(reply any) []byte {
	data, _ := json.Marshal(reply, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if string(data) == "{}" {
		return nil
	}
	return append(data, '\n')
}
