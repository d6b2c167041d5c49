package opencode

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent/hookfile"
	"guardrails/internal/text/textutil"
)

//go:embed plugin.js
var source string

// declaration starts the line of the plugin that has the shim's command, as a JSON list.
const declaration = "const guardrailsShim = "

var errNotOurs = errors.New("it is not the plugin of Guardrails, so give it another name")

// plugin is an agent.Form for a file that is all ours.
type plugin struct{}

func (plugin) Wire(text []byte, shim []string) ([]byte, error) {
	if strings.TrimSpace(string(text)) != "" && !isOurs(string(text)) {
		return nil, errNotOurs
	}
	words, err := json.Marshal(shim)
	if err != nil {
		return nil, fmt.Errorf("%q can't be put in the plugin: %w", shim, err)
	}
	return []byte(strings.Replace(source, declaration+"[]", declaration+string(words), 1)), nil
}

func (plugin) Unwire(text []byte) ([]byte, error) {
	if isOurs(string(text)) {
		return nil, nil
	}
	return text, nil
}

// Read reports a plugin that was edited, or is from another release, as missing its handlers.
func (p plugin) Read(text []byte) (hookfile.Wired, error) {
	var wired hookfile.Wired
	if _, rest, found := strings.Cut(string(text), "\n"+declaration); found {
		line, _, _ := strings.Cut(rest, "\n")
		if err := json.Unmarshal([]byte(line), &wired.Shim); err != nil || len(wired.Shim) == 0 {
			return hookfile.Wired{}, errors.New("the plugin's command can't be read")
		}
	}
	current, err := p.Wire(nil, wired.Shim)
	if plain := textutil.UnixLines(string(hookfile.WithoutMark(text))); wired.Shim == nil || plain != string(current) {
		wired.Missing = []string{beforeTool, afterTool}
	}
	return wired, err
}

func isOurs(text string) bool { return strings.Contains(text, "\n"+declaration) }

// wiring is the whole plugin, as any change to it can switch it off.
func wiring(text string) []string {
	if !isOurs(text) {
		return nil
	}
	return []string{text}
}
