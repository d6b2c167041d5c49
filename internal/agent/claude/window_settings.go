package claude

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/bounded"
	"guardrails/internal/fs/files"
)

// minChosenWindow is the smallest autoCompactWindow that Claude Code obeys.
const minChosenWindow = 100_000

// compactSetting holds a number of tokens, or "auto".
type compactSetting struct {
	Window any `json:"autoCompactWindow"`
}

type compactSettings struct {
	compactSetting
	// Models is where /autocompact saves.
	Models payload.Loose[map[string]compactSetting] `json:"modelSettings"`
}

type fileVersion struct {
	path    string
	version files.Version
}

var windowsByFile = bounded.NewCache[fileVersion, []detectors.ModelWindow](64)

var modelNames = agent.Finder(`claude-[a-z]+(?:-\d\d?\b)+`)

// modelWindows lists each autoCompactWindow in the settings files, the one that wins first.
func modelWindows(dir, root string) []detectors.ModelWindow {
	var all []detectors.ModelWindow
	for level := agent.Local; level >= agent.User; level-- {
		path := levels.File(agent.Site{Dir: dir, Root: root, Level: level})
		key := fileVersion{path, files.VersionOf(path)}
		if level != agent.User && root == "" || key.version == (files.Version{}) {
			continue
		}
		found, cached := windowsByFile.Get(key)
		if !cached {
			found = readModelWindows(path)
			windowsByFile.Add(key, found)
		}
		all = append(all, found...)
	}
	return all
}

// readModelWindows finds nothing in a file that doesn't parse, which Claude Code ignores too.
func readModelWindows(path string) []detectors.ModelWindow {
	var settings compactSettings
	if text, err := files.ReadText(path); err != nil || json.Unmarshal(text, &settings, payload.Lenient) != nil {
		return nil
	}
	var found []detectors.ModelWindow
	for _, model := range slices.Sorted(maps.Keys(settings.Models.Value)) {
		found = append(found, settings.Models.Value[model].windowFor(canonicalModel(model))...)
	}
	return append(found, settings.windowFor("")...)
}

// windowFor is empty for a value that Claude Code ignores.
func (s compactSetting) windowFor(model string) []detectors.ModelWindow {
	if tokens, _ := s.Window.(float64); tokens >= minChosenWindow || s.Window == "auto" {
		return []detectors.ModelWindow{{Model: model, Tokens: int64(min(tokens, largeWindow))}}
	}
	return nil
}

// canonicalModel drops a date, [1m] and a cloud provider's additions.
func canonicalModel(name string) string {
	name = strings.ToLower(name)
	if found := modelNames(name); found != nil {
		return found[0]
	}
	return name
}

func windowChosenFor(model string, chosen []detectors.ModelWindow) int64 {
	for _, window := range chosen {
		if window.Model == "" || window.Model == model {
			return window.Tokens
		}
	}
	return 0
}
