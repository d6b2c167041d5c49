// Package hookfile reads and edits hooks in the form that Claude Code, Codex, Gemini CLI and Copilot CLI share:
// a JSON object whose "hooks" has a list of groups for each event.
package hookfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"guardrails/internal/agent"
	"guardrails/internal/event"
	"guardrails/internal/fs/files"
	"guardrails/internal/text/textutil"
)

// ShimName is the program that our hooks name.
const ShimName = "guardrails-shim"

// MaxSize is that of the largest settings file that is read.
const MaxSize = 16 << 20

// Command is one hook.
type Command struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	// Args, even when empty, has the program started with no shell.
	Args    []string `json:"args,omitzero"`
	Timeout float64  `json:"timeout,omitzero"`
	// TimeoutSec is Copilot CLI's own name for it.
	TimeoutSec float64 `json:"timeoutSec,omitzero"`
	Async      bool    `json:"async,omitzero"`
	// AsyncRewake implies Async.
	AsyncRewake bool `json:"asyncRewake,omitzero"`
	// If limits the hook to the calls that fit a permission rule.
	If string `json:"if,omitzero"`
}

// IsOurs reports whether a hook starts the shim.
func (c Command) IsOurs() bool {
	isShim := func(word string) bool { return filepath.Base(strings.Trim(word, `"';`)) == ShimName }
	return filepath.Base(c.Command) == ShimName || c.Args == nil && slices.ContainsFunc(strings.Fields(c.Command), isShim)
}

// Group is the hooks for the tools that a matcher fits.
type Group struct {
	Matcher string    `json:"matcher,omitzero"`
	Hooks   []Command `json:"hooks"`
}

// MatchesAll reports whether a group's hooks run for every tool.
func (g Group) MatchesAll() bool { return g.Matcher == "" || g.Matcher == "*" || g.Matcher == ".*" }

// Hooks are a file's groups, by event.
type Hooks map[string][]Group

// Ours returns our hooks for an event that run for every tool.
func (h Hooks) Ours(event string) []Command {
	var ours []Command
	for _, group := range h[event] {
		for _, hook := range group.Hooks {
			if hook.IsOurs() && hook.Type == "command" && group.MatchesAll() && !hook.Async && !hook.AsyncRewake && hook.If == "" {
				ours = append(ours, hook)
			}
		}
	}
	return ours
}

// HasOurs reports whether any event has a hook of ours, whatever limits it.
func (h Hooks) HasOurs() bool {
	groups := slices.Concat(slices.Collect(maps.Values(h))...)
	return slices.ContainsFunc(groups, func(group Group) bool { return slices.ContainsFunc(group.Hooks, Command.IsOurs) })
}

// Missing names the events that have no hook of ours.
func (h Hooks) Missing(events agent.Events) (names []string) {
	for _, known := range events {
		if len(h.Ours(known.Name)) == 0 {
			names = append(names, known.Name)
		}
	}
	return names
}

// Timeout is that of an agent.Wiring. Where an event has several hooks of ours, the longest counts.
func (h Hooks) Timeout(events agent.Events, unit time.Duration) (seconds float64) {
	for _, known := range events {
		var longest float64
		for _, hook := range h.Ours(known.Name) {
			longest = max(longest, cmp.Or(hook.TimeoutSec, hook.Timeout*unit.Seconds(), math.Inf(1)))
		}
		isAroundCall := known.Kind == event.BeforeCall || known.Kind == event.AfterCalls
		if isAroundCall && longest > 0 && !math.IsInf(longest, 1) {
			seconds = min(longest, cmp.Or(seconds, longest))
		}
	}
	return seconds
}

// Describe lists our hooks for some events.
func (h Hooks) Describe(events agent.Events) []string {
	var described []string
	for _, event := range events {
		for _, hook := range h.Ours(event.Name) {
			described = append(described, fmt.Sprint(event.Name, hook))
		}
	}
	return described
}

// WithoutMark drops the byte order mark of UTF-8. A file in UTF-16 stays as it is, and fails to parse: the agents expect UTF-8.
func WithoutMark(content []byte) []byte {
	if text := textutil.Decode(content); bytes.HasSuffix(content, text) {
		return text
	}
	return content
}

// Decode reads a settings file, which may be empty or have comments.
func Decode(text []byte, into any) error {
	text = WithoutMark(text)
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	plain, err := hujson.Standardize(bytes.Clone(text))
	if err != nil {
		return fmt.Errorf("it is not valid JSON in UTF-8: %w", err)
	} else if bytes.TrimSpace(plain)[0] != '{' {
		return errors.New("it is not a JSON object")
	}
	return json.Unmarshal(plain, into)
}

// DecodeFile is Decode for a file, which may be missing.
func DecodeFile(name string, into any) error {
	text, err := files.ReadText(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return Decode(text, into)
}

// Parse reads the hooks of a settings file.
func Parse(text []byte) (Hooks, error) {
	var file struct {
		Hooks map[string]jsontext.Value `json:"hooks"`
	}
	if err := Decode(text, &file); err != nil {
		return nil, err
	}
	hooks := Hooks{}
	for event, value := range file.Hooks {
		var groups []Group
		// Gemini CLI once kept its switches among the events.
		if err := json.Unmarshal(value, &groups); err != nil && event != "enabled" && event != "disabled" && event != "notifications" {
			return nil, fmt.Errorf("the hooks for %s are not a list of groups: %w", event, err)
		}
		hooks[event] = groups
	}
	return hooks, nil
}
