package claude

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/bounded"
	"guardrails/internal/fs/files"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

const (
	smallWindow, largeWindow = 200_000, 1_000_000
	// headroom is how far below its window Claude Code compacts.
	headroom = 33_000
	// replyRoom is the part of the headroom that is taken off before a percentage applies.
	replyRoom = 20_000
	// tunedWindow is the smaller window that Claude Code picks by itself for tunedModel.
	tunedWindow, tunedModel = 400_000, "claude-opus-5-6"
)

// windows are the sizes that a model comes in.
type windows int

const (
	unknownModel windows = iota
	onlySmall
	smallOrLarge
	onlyLarge
)

func windowsOf(model string) windows {
	switch {
	case textutil.Mentions(model, "opus-4-7", "opus-4-8", "opus-5", "sonnet-5", "fable-5"):
		return onlyLarge
	case textutil.Mentions(model, "opus-4-6", "sonnet-4"):
		return smallOrLarge
	case textutil.Mentions(model, "haiku-4", "claude-3", "opus-4-5", "opus-4-1", "opus-4-0", "opus-4-2025"):
		return onlySmall
	}
	return unknownModel
}

// sizeOf goes from the strongest evidence to the weakest. Zero means that there is none.
// The size is assumed if the model comes in two, and nothing shows which.
func sizeOf(use *pb.Context, set *variables) (size int64, isAssumed bool) {
	chosen, isLarge := strings.CutSuffix(strings.ToLower(use.GetChosenModel()), "[1m]")
	model := cmp.Or(use.GetModel(), chosen)
	compactedSmall := use.GetAutoCompactedAt() > 0 && use.GetAutoCompactedAt() <= smallWindow
	switch sizes := windowsOf(model); {
	case use.GetStatedWindow() > 0 && use.GetStatedWindow() >= use.GetTokens():
		return use.GetStatedWindow(), false
	case use.GetPeakTokens() > smallWindow && sizes != unknownModel && !compactedSmall:
		return largeWindow, false
	case bool(set.NoLargeWindow), compactedSmall:
		return smallWindow, false
	case sizes == onlyLarge, isLarge && strings.Contains(model, chosen):
		return largeWindow, false
	case sizes != unknownModel:
		return smallWindow, sizes == smallOrLarge
	}
	return 0, false
}

func windowOf(use *pb.Context, settings *detectors.Settings) agent.Window {
	set := detectors.AdapterSettings[variables](settings)
	size, isAssumed := sizeOf(use, set)
	window := agent.Window{Size: size}
	model := canonicalModel(cmp.Or(use.GetModel(), use.GetChosenModel()))
	chosen := cmp.Or(set.CompactWindow, windowChosenFor(model, settings.ModelWindows))
	if chosen > 0 && (window.Size == 0 || chosen < window.Size) {
		window.Size = chosen
	}
	// Left to itself, Claude Code may compact a large window much earlier.
	window.Guessed = chosen == 0 && window.Size > smallWindow || isAssumed && chosen != window.Size
	usable := window.Size
	if window.Guessed && model == tunedModel && use.GetPeakTokens() <= tunedWindow {
		usable = min(usable, tunedWindow)
	}
	window.CompactsAt = max(usable-headroom, 0)
	switch at := use.GetAutoCompactedAt(); {
	case at > headroom:
		window.Guessed = false
		// A compaction that came well before that point shows a lower setting.
		if at < window.CompactsAt*9/10 || window.CompactsAt == 0 {
			window.CompactsAt = at
		}
	case set.CompactPercent > 0 && window.CompactsAt > 0:
		window.CompactsAt = min(window.CompactsAt, int64(float64(usable-replyRoom)*set.CompactPercent/100))
	}
	return window
}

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
