package codex

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"

	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/fs/files"
)

// requirementsFile is an administrator's.
const requirementsFile = "/etc/codex/requirements.toml"

// config is the part of a config.toml that bears on hooks.
type config struct {
	OnlyManaged bool `toml:"allow_managed_hooks_only"`
	Features    struct {
		Hooks   *bool `toml:"hooks"`
		OldName *bool `toml:"codex_hooks"`
	} `toml:"features"`
	Hooks struct {
		State map[string]hookState `toml:"state"`
	} `toml:"hooks"`
}

type hookState struct {
	Enabled *bool  `toml:"enabled"`
	Hash    string `toml:"trusted_hash"`
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

func readConfig(path string) (settings config, err error) {
	text, err := files.ReadText(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = toml.Unmarshal(text, &settings)
	}
	return settings, err
}

// listedHook is one of our hooks, as Codex's trust records name it.
type listedHook struct{ place, hash string }

func listHooks(text []byte) []listedHook {
	hooks, _ := hookfile.Parse(text)
	var listed []listedHook
	for _, event := range form.Events {
		name := strings.ToLower(strings.Join(wordsOf(event.Name), "_"))
		for i, group := range hooks[event.Name] {
			for j, hook := range group.Hooks {
				if hook.IsOurs() {
					listed = append(listed, listedHook{fmt.Sprintf("%s:%d:%d", name, i, j), hashOf(name, group.Matcher, hook)})
				}
			}
		}
	}
	return listed
}

// wordsOf splits an event's name at its capitals.
var wordsOf = agent.Finder(`[A-Z][a-z]*`)

// hashOf is the digest that Codex stores when the person trusts a hook. The fields are in the order of their names.
func hashOf(event, matcher string, hook hookfile.Command) string {
	type handler struct {
		Async   bool    `json:"async"`
		Command string  `json:"command"`
		Timeout float64 `json:"timeout"`
		Type    string  `json:"type"`
	}
	text, _ := json.Marshal(struct {
		Event   string    `json:"event_name"`
		Hooks   []handler `json:"hooks"`
		Matcher string    `json:"matcher,omitzero"`
	}{event, []handler{{hook.Async, hook.Command, hook.Timeout, hook.Type}}, matcher})
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

func obstacles(site agent.Site) agent.Obstacles {
	userConfig := filepath.Join(site.Dir, configFile)
	settings, err := readConfig(userConfig)
	if err != nil {
		return agent.Obstacles{{Cause: fmt.Sprintf("Codex's settings can't be read (%v)", err), Step: "Mend " + userConfig + "."}}
	}
	var found agent.Obstacles
	for _, path := range slices.Compact([]string{requirementsFile, userConfig, filepath.Join(site.Root, ".codex", configFile)}) {
		layer, _ := readConfig(path)
		if isOff(layer.Features.Hooks) || isOff(layer.Features.OldName) {
			found.Add("hooks are switched off in "+path, "Set hooks = true under [features] there.")
		}
		if layer.OnlyManaged && path == requirementsFile {
			found.Add(path+" allows only managed hooks", "Ask your administrator to add the hooks there.")
		}
	}
	return append(found, trustObstacles(filepath.Join(site.Dir, hooksFile), settings.Hooks.State)...)
}

func trustObstacles(path string, states map[string]hookState) agent.Obstacles {
	text, _ := files.Read(path, hookfile.MaxSize)
	if len(bytes.TrimSpace(text)) > 0 && !jsontext.Value(text).IsValid() {
		cause := "Codex ignores " + path + ", which is not plain JSON"
		return agent.Obstacles{{Cause: cause, Step: "Take out any comment, trailing comma or byte order mark."}}
	}
	realDir, _ := filepath.EvalSymlinks(filepath.Dir(path))
	for _, hook := range listHooks(text) {
		state, known := states[path+":"+hook.place]
		if !known {
			state = states[filepath.Join(realDir, hooksFile)+":"+hook.place]
		}
		if isOff(state.Enabled) {
			return agent.Obstacles{{
				Cause: "a hook of Guardrails is switched off in Codex",
				Step:  "Start codex, and switch it on under /hooks.",
			}}
		} else if state.Hash != hook.hash {
			return agent.Obstacles{{
				Cause: "Codex skips hooks that you have not trusted",
				Step:  "Start codex, and trust the guardrails-shim hooks when it offers a review, or under /hooks.",
			}}
		}
	}
	return nil
}
