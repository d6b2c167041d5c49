package claude

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent/payload"
	"guardrails/internal/text/textutil"
)

// maxExpansionLength bounds what is passed on of a command's text.
const maxExpansionLength = 16 << 10

// notExpansions start the other texts that Claude Code adds to a conversation.
var notExpansions = []string{"<local-command-", "<system-reminder", "Caveat:", "Stop hook feedback", "[Image", "Continue from where"}

// expansionIn returns the text that a slash command or a skill stood for, if a transcript's line holds one.
func expansionIn(line []byte) string {
	var e entry
	if !bytes.Contains(line, []byte(`"isMeta":true`)) || json.Unmarshal(line, &e, payload.Lenient) != nil {
		return ""
	}
	return e.expansion()
}

func (e *entry) expansion() string {
	if !e.Meta || e.Sidechain || e.Type != "user" || len(e.Message.Content) == 0 {
		return ""
	}
	text := strings.TrimSpace(e.Message.Content[0].Text)
	if textutil.StartsWithAny(text, notExpansions...) {
		return ""
	}
	return text[:min(len(text), maxExpansionLength)]
}
