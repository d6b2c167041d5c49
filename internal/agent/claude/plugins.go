package claude

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent/hookfile"
)

// installation is an entry of installed_plugins.json.
type installation struct {
	Path     string `json:"installPath"`
	Project  string `json:"projectPath"`
	Declared struct {
		Source string `json:"relativeSource"`
	} `json:"entryDeclarations"`
}

// marketplace is an entry of known_marketplaces.json.
type marketplace struct {
	Location string `json:"installLocation"`
	Source   struct {
		Kind string `json:"source"`
	} `json:"source"`
}

// decode leaves the value empty for a file that is missing or bad: Claude Code loads no plugin from one.
func decode[Value any](m machine, path string) Value {
	var value, empty Value
	text, err := m.read(path)
	if err != nil || json.Unmarshal(hookfile.WithoutMark(text), &value) != nil {
		return empty
	}
	return value
}

// pluginFiles returns the files in which enabled plugins wire us.
func (m machine) pluginFiles(settings []File, dir, root string) []File {
	enabled := map[string]*File{}
	for _, file := range settings {
		for id, value := range file.Plugins {
			// A list of versions enables it too.
			if value.Kind() == 't' || value.Kind() == '[' {
				enabled[id] = &file
			} else {
				delete(enabled, id)
			}
		}
	}
	if len(enabled) == 0 {
		return nil
	}
	installed := decode[struct {
		Plugins map[string][]installation `json:"plugins"`
	}](m, dir+"/plugins/installed_plugins.json").Plugins
	marketplaces := decode[map[string]marketplace](m, dir+"/plugins/known_marketplaces.json")
	var found []File
	for _, id := range slices.Sorted(maps.Keys(enabled)) {
		_, market, _ := strings.Cut(id, "@")
		for _, file := range m.hookFiles(pluginFolder(installed[id], marketplaces[market], root)) {
			file.plugin, file.enabledBy = id, enabled[id]
			found = append(found, file)
		}
	}
	return found
}

// pluginFolder is where a plugin is loaded from in a project, or "".
func pluginFolder(installations []installation, market marketplace, root string) string {
	if len(installations) == 0 {
		return ""
	}
	chosen := installations[0]
	for _, candidate := range installations {
		if candidate.Project == "" && chosen.Project != root || candidate.Project == root {
			chosen = candidate
		}
	}
	// A marketplace that is a local folder is used in place, and the cached copy is not.
	if market.Source.Kind == "directory" && chosen.Declared.Source != "" {
		return filepath.Join(market.Location, chosen.Declared.Source)
	}
	return chosen.Path
}

// hookFiles reads a plugin's usual file of hooks, and those that its manifest names or holds.
func (m machine) hookFiles(folder string) []File {
	if !filepath.IsAbs(folder) {
		return nil
	}
	var found []File
	add := func(path string, hooks hookfile.Hooks) {
		isKnown := slices.ContainsFunc(found, func(file File) bool { return file.Path == path })
		if !isKnown && hooks.HasOurs() {
			expandPluginRoot(hooks, folder)
			found = append(found, File{Settings: &Settings{Hooks: hooks}, Level: pluginLevel, Path: path})
		}
	}
	addFile := func(name string) {
		path := filepath.Join(folder, name)
		add(path, decode[Settings](m, path).Hooks)
	}
	addFile("hooks/hooks.json")
	manifest := filepath.Join(folder, ".claude-plugin/plugin.json")
	declared := decode[struct {
		Hooks jsontext.Value `json:"hooks"`
	}](m, manifest).Hooks
	var entries []jsontext.Value
	if json.Unmarshal(declared, &entries) != nil {
		entries = []jsontext.Value{declared}
	}
	for _, entry := range entries {
		var name string
		var inline hookfile.Hooks
		if json.Unmarshal(entry, &name) == nil {
			addFile(name)
		} else if json.Unmarshal(entry, &inline) == nil {
			add(manifest, inline)
		}
	}
	return found
}

func expandPluginRoot(hooks hookfile.Hooks, folder string) {
	expand := strings.NewReplacer("${CLAUDE_PLUGIN_ROOT}", folder, "$CLAUDE_PLUGIN_ROOT", folder)
	for _, groups := range hooks {
		for _, group := range groups {
			for i := range group.Hooks {
				group.Hooks[i].Command = expand.Replace(group.Hooks[i].Command)
			}
		}
	}
}
