package claude

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/agent/payload"
	"guardrails/internal/text/textutil"
)

// Settings is the part of a settings file that bears on Guardrails.
type Settings struct {
	Hooks           hookfile.Hooks            `json:"hooks"`
	DisableAllHooks *bool                     `json:"disableAllHooks"`
	OnlyPlugins     jsontext.Value            `json:"strictPluginOnlyCustomization"`
	Plugins         map[string]jsontext.Value `json:"enabledPlugins"`
	OnlyManaged     *bool                     `json:"allowManagedHooksOnly"`
	Env             map[string]jsontext.Value `json:"env"`
	StatusLine      *hookfile.Command         `json:"statusLine"`
}

// ParseSettings reads a settings file, which is strict JSON. An error names the line.
func ParseSettings(text []byte) (*Settings, error) {
	text = hookfile.WithoutMark(text)
	var settings Settings
	if len(bytes.TrimSpace(text)) == 0 {
		return &settings, nil
	}
	err := json.Unmarshal(text, &settings)
	lineAt := func(offset int64) int { return 1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n")) }
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("line %d: it is not valid JSON in UTF-8: %w", lineAt(bad.ByteOffset), bad.Err)
	} else if bad, ok := errors.AsType[*json.SemanticError](err); ok {
		const format = "line %d: the value at %q is not of the kind that Claude Code expects"
		return nil, fmt.Errorf(format, lineAt(bad.ByteOffset), bad.JSONPointer)
	} else if err == nil && bytes.TrimSpace(text)[0] != '{' {
		err = errors.New("line 1: it is not a JSON object")
	}
	return &settings, err
}

// Variables are those that the file adds to each hook's environment.
func (s *Settings) Variables() map[string]string {
	variables := map[string]string{}
	for name, value := range s.Env {
		if variables[name] = string(value); value.Kind() == '"' {
			variables[name] = payload.Unquote(value)
		}
	}
	return variables
}

// readVariables reads a file as leniently as Claude Code does, and whatever else it holds.
func readVariables(text []byte) map[string]string {
	env := payload.InputOf(payload.InputOf(text)["env"])
	variables := (&Settings{Env: env}).Variables()
	for name, value := range env {
		if value.Kind() != '"' && !textutil.IsNumber(string(value)) {
			variables[name] = agent.AnyValue
		}
	}
	return variables
}

// Unloadable names a gating hook that Claude Code can't load, or is "". For one of those it drops the whole file.
func (s *Settings) Unloadable() string {
	isIncomplete := func(hook hookfile.Command) bool {
		return hook.Type == "" || hook.Type == "command" && hook.Command == ""
	}
	for _, event := range []string{preToolUse, "PermissionRequest"} {
		for i, group := range s.Hooks[event] {
			if group.Hooks == nil {
				return fmt.Sprintf(`hooks.%s.%d has no inner "hooks" list`, event, i)
			} else if slices.ContainsFunc(group.Hooks, isIncomplete) {
				return fmt.Sprintf(`hooks.%s.%d has a hook with no "type" or no "command"`, event, i)
			}
		}
	}
	return ""
}
